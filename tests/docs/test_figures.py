import json

import pytest

from scripts import figures

PAGE = """It scored <!-- from r.json: {best[accuracy]:.2f} -->0.81<!-- end --> in all.

<!-- from r.json: each runs: Seed {seed} | Held out {score:.0%} -->

| Seed | Held out |
|---|---|
| 1 | 75% |

<!-- end -->
"""
RECORD = {"best": {"accuracy": 0.8125}, "runs": [{"seed": 1, "score": 0.75}]}


def check(root, page=PAGE, record=RECORD, *options):
    (root / "README.md").write_text(page)
    (root / "r.json").write_text(json.dumps(record))
    return figures.main(options, root)


def test_the_figures_in_the_docs_are_those_of_their_records():
    found = list(figures.problems(figures.ROOT))
    assert not found, "\n".join([*found, "Run scripts/figures.py --update"])


@pytest.mark.parametrize(("true", "false"), [("0.81", "0.91"), ("75%", "76%")])
def test_a_changed_figure_fails_until_it_is_written_anew(tmp_path, capsys, true, false):
    assert check(tmp_path) == 0
    assert check(tmp_path, PAGE.replace(true, false)) == 1
    assert false in capsys.readouterr().out
    assert figures.main(["--update"], tmp_path) == 0
    assert (tmp_path / "README.md").read_text() == PAGE


def test_a_changed_record_fails(tmp_path):
    assert check(tmp_path, PAGE, RECORD | {"best": {"accuracy": 0.5}}) == 1


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("r.json: {", "gone.json: {"),
        ("[accuracy]", "[speed]"),
        ("0.81<!-- end -->", "0.81"),
        ("r.json: {", "r.json {"),
        ("{best[accuracy]:.2f}", "0.81"),
    ],
)
def test_a_mark_that_cannot_be_followed_fails_and_loses_no_text(tmp_path, right, wrong):
    page = PAGE.replace(right, wrong)
    assert check(tmp_path, page, RECORD, "--update") == 1
    assert (tmp_path / "README.md").read_text() == page
