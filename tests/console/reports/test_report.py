"""`benchside report`, on every kind of run."""

import math
import re
import shutil
from html.parser import HTMLParser
from itertools import combinations
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from console.reports.document import Axis
from console.reports.report import report_run
from console.reports.scale import Scale
from engine.core.errors import BadInputError
from engine.core.verdicts import Status
from engine.evidence.audit import audit
from engine.evidence.report_passing import pass_at
from panels.wording import plain
from tests.support import journals, rig
from tests.support.programs import Lab
from tests.support.script import Script, faulted

TAGS = """html head meta link title style body main header nav section a h1 h2 h3 p div span strong
dl dt dd ul li table thead tbody tr th td figure figcaption svg path text"""


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(Path(path).read_text())
        self.text = "\n".join(self.texts)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.texts.append(data)


def test_pass_at_k_counts_the_sets_that_hold_a_pass_and_is_unbiased():
    sets = list(combinations([True] * 3 + [False] * 6, 4))
    assert pass_at(9, 3, 4) == pytest.approx(sum(map(any, sets)) / len(sets))
    n, p, k = 12, 0.2, 5
    mean = sum(math.comb(n, c) * p**c * (1 - p) ** (n - c) * pass_at(n, c, k) for c in range(n + 1))
    assert mean == pytest.approx(1 - (1 - p) ** k)


def test_both_forms_tell_a_campaign_at_the_bench(tmp_path, cli):
    told = cli("report", journals.write_run(journals.bench(), tmp_path))
    counts = [(each["passes"], each["tries"]) for each in told["episodes"]]
    assert counts == [(52, 128), (128, 128), (603, 640), (634, 640)]
    assert (told["search"]["passes"], told["search"]["tries"]) == (1, 9)  # exp_08 failed held out
    page, markdown = Page(told["html"]), Path(told["markdown"]).read_text().replace("`", "")
    for words in (
        told["reason"],
        told["audit"]["head"],
        "0.9906 (lower bound",
        "634 of 640",
        "Simulation only",
        "ValueError: no grasp",
        "rejected by ada: too close to the shelf",
        "The wrist whips",
        "1,280 held out",
    ):
        assert words in page.text and words in markdown
    assert page.attributes.count(("role", "img")) == 5  # three criteria, trade-off and lineage


def test_the_best_observed_stands_beside_the_best_valid_and_injection_is_a_limit(tmp_path, cli):
    told = cli("report", journals.write_run(journals.program(), tmp_path))
    text = Page(told["html"]).text
    assert "Result\nexp_05\nexp_02\n" in text and "rejected for latency_ms 157" in text
    assert "exp_03 (injected)" in text
    assert (told["episodes"], told["search"]["tries"]) == ([], 4)
    assert {"Injected faults", "No result is verified"} <= {
        re.split("[:.]", limit)[0] for limit in told["limits"]
    }


@pytest.mark.parametrize("kind", ["campaign_started", "experiment_started", "verification_started"])
def test_an_unfinished_run_says_so(tmp_path, cli, kind):
    events = journals.bench()[: journals.seq_of(journals.bench(), kind)]
    told = cli("report", journals.write_run(events, tmp_path))
    assert told["status"] is None and "UNFINISHED" in Page(told["html"]).texts
    assert cli("export", tmp_path)["rows"] == sum(e.type == "experiment_started" for e in events)


def test_an_old_run_says_what_it_did_not_record(tmp_path, cli):
    run = shutil.copytree(Path(__file__).parents[1] / "stored" / "run", tmp_path / "run")
    text = Page(cli("report", run)["html"]).text
    for words in ("WAITING", "Protocol, as its profile implies", "Environment\nRecorded\nno"):
        assert words in text


@pytest.mark.parametrize("is_task", [False, True])
def test_results_on_an_emulator_are_labelled(tmp_path, cli, is_task):
    goal = {"targets": ["success_rate >= 0.5"]}
    profile = rig.task_profile(verify={}, goal=goal) if is_task else None
    rig.approving(rig.create(tmp_path, rig.ScriptedRig(), profile, attended=True)).run()
    told = cli("report", tmp_path)
    assert "on the emulator" in told["episodes"][-1]["what"]
    assert any(limit.startswith("Emulated") for limit in told["limits"])
    assert "svg" in Page(told["html"]).tags
    assert cli("export", tmp_path)["rows"] >= 1
    assert cli("export", tmp_path, "--table", "verifications")["rows"] == 1


@pytest.mark.usefixtures("surveyed")
def test_it_spoils_neither_the_evidence_nor_a_file_of_the_users(tmp_path, cli):
    lab = Lab(tmp_path).write(goal={"targets": ["accuracy >= 0.9"]}, verify={"repeats": 3})
    head, run = lab.run()[0].head, lab.out
    first = cli("report", run, "--head", head)
    assert first == cli("report", run, "--head", head) and first["audit"]["head_matches"]
    (mine := run / "report.md").write_text(edited := f"Mine\n{mine.read_text()}")
    (run / "experiments.csv").write_text("mine")
    assert cli("report", run)["markdown"] == str(run / "report-2.md")
    assert {cli("export", run)["path"] for _ in range(2)} == {str(run / "experiments-2.csv")}
    assert (mine.read_text(), (run / "experiments.csv").read_text()) == (edited, "mine")
    (tmp_path / "link").symlink_to(run / "experiments")
    for command, out in (("report", tmp_path / "link"), ("export", run / "sources" / "a.csv")):
        with pytest.raises(BadInputError, match="the run's evidence"):
            cli(command, run, "--out", out)
    assert audit(run, head).admissible

    (run / "experiments" / "exp_01" / "stdout.log").write_text("better")
    texts = Page(cli("report", run, "--out", tmp_path / "a.html")["html"]).texts
    assert texts.index("INADMISSIBLE") < texts.index("Verdict claimed ") < texts.index("ACHIEVED")


def test_text_stays_text_and_the_page_asks_for_nothing(hostile, cli):
    run, _, text = hostile
    told = cli("report", run)
    page = Page(told["html"])
    assert set(page.tags) <= set(TAGS.split()) and page.text.count(plain(text)) > 10
    assert not [name for name, _ in page.attributes if name.startswith(("on", "src"))]
    assert all(re.fullmatch(r"#s\d+|data:,", v) for name, v in page.attributes if name == "href")
    assert not re.search(r"url\(|@import", page.text)
    assert not [v for name, v in page.attributes if name == "d" and re.search("nan|inf", v)]
    markdown = Path(told["markdown"]).read_text()
    *tokens, seal = MarkdownIt("gfm-like").parse(markdown)
    inline = {child.type for token in tokens for child in token.children or ()}
    assert inline == {"text", "code_inline", "strong_open", "strong_close"}
    assert [t.type for t in tokens if t.tag == "h1" or "html" in t.type] == [
        "heading_open",
        "heading_close",
    ]
    assert seal.content.startswith("<!-- benchside")
    assert (markdown + Path(told["html"]).read_text()).replace("\n", "").isprintable()


@pytest.mark.parametrize(
    "values",
    [
        [0],
        [5, 5],
        [-1.7e308, 1.7e308],
        [5e-324, 1e308],
        [0, 5e-324],
        [1, 1 + 1e-15],
        [1e9, 1e9 + 3],
    ],
)
def test_any_values_fit_an_axis_whose_ticks_read_apart(values):
    scale = Scale(Axis("m"), values, [-math.inf, math.inf], (0, 100))
    assert all(0 < scale(value) < 100 for value in values)
    labels = [label for _, label in scale.ticks()]
    assert 2 <= len(labels) == len(set(labels)) <= 7


def test_a_long_campaign_has_a_short_report_and_a_whole_table(tmp_path, cli):
    told = cli("report", journals.write_run(journals.endless(150), tmp_path))
    page = Page(told["html"])
    assert "The first and last 30 of 150 are shown" in page.text and page.tags.count("tr") < 320
    assert cli("export", tmp_path)["rows"] == 150


def test_a_journal_whose_events_make_no_sense_is_refused(tmp_path, cli):
    first, *rest = journals.bench()
    journals.write_run([first, next(e for e in rest if e.type == "gate_decided")], tmp_path)
    for command in ("report", "export"):
        with pytest.raises(BadInputError, match="benchside audit"):
            cli(command, tmp_path)


def test_an_older_journals_secret_stays_out_and_a_failed_audit_leaves_a_claim(tmp_path, capfd):
    runner = {"command": ["train", "--api-key", "an-older-secret"]}
    script = Script(journals.program()[0].profile.model_dump() | {"runner": runner})
    script.propose()
    script.run(faulted("tool_error", "refused an-older-secret"))
    run = journals.write_run(script.end(Status.STOPPED, "by ada"), tmp_path)
    assert "an-older-secret" in (run / "events.jsonl").read_text()
    report_run(run, None, "0" * 64, as_json=False)
    assert capfd.readouterr().out.startswith("Only claimed: STOPPED")
    text = (run / "report.md").read_text()
    assert "an-older-secret" not in text and "refused" in text
