import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from engine.core.errors import BadInputError
from engine.reproduce import claims, shell
from engine.reproduce.document import BOM, parse, preamble
from engine.reproduce.inserts import with_inserts, without_inserts
from engine.reproduce.reading import MOST, read

QUICK = settings(max_examples=60, derandomize=True, deadline=None, database=None)

COMMANDS = ("pytest -q", "python eval.py --split 'a b'", "pip install numpy", "./run.sh 3")
FORMS = (
    "```sh\n{}\n```",
    "~~~console\n$ {}\nsome output\n~~~",
    "Then:\n\n    {}",
    "1. Do this:\n\n   ```bash\n   # first\n   {}  # why\n   ```",
    "> ```\n> {}\n> ```",
    "Run `{}` now.",
    "<pre><code>\n{}\n</code></pre>",
)
OTHERS = (
    "Plain words, café.",
    "<!-- ```sh\npython hidden.py\n``` -->",
    "```yaml\npython: train.py\n```",
    "![plot](img/a%20b.png) and [more][ref]\n\n[ref]: docs/more.md",
    "| a | b |\n|---|---|\n| 1 | 2 |",
    '<p align="center"><img src="logo.svg"></p>',
    "Title\n=====",
    "- one\n\n- two",
)
pieces = st.lists(
    st.tuples(st.sampled_from(COMMANDS), st.sampled_from(FORMS), st.sampled_from(OTHERS)),
    max_size=4,
)
saving = st.tuples(
    st.sampled_from([b"", BOM]), st.sampled_from(["\n", "\r\n", "\r"]), st.booleans()
)


def saved(parts, how, front=""):
    mark, newline, is_ended = how
    text = "\n\n".join(f"## Part\n\n{other}\n\n{form.format(run)}" for run, form, other in parts)
    return mark + (front + text + "\n" * is_ended).replace("\n", newline).encode()


@QUICK
@given(pieces, saving, st.sampled_from(["", "---\ntitle: x\n---\n"]))
def test_each_command_is_found_on_its_line_however_the_file_was_saved(parts, how, front):
    data = saved(parts, how, front)
    found = read(data).commands
    assert [command.text for command in found] == [run for run, *_ in parts]
    assert all(c.text.encode() in data.splitlines()[c.line - 1] for c in found)


def blocks(data):
    """What a reader sees, less our notes."""
    text = data[len(preamble(data)) :].decode()
    parser, kept, is_ours = MarkdownIt().enable("table"), [], False
    for token in parser.parse(text):
        if token.content.startswith(("<!-- benchside", "<!-- /benchside")):
            assert token.level == 0
            is_ours = "/" not in token.content
        elif not is_ours:
            kept.append((token.type, token.level, token.content.rstrip("\n")))
    return kept


@QUICK
@given(pieces, saving, st.sampled_from(["", "---\ntitle: x\n---\n"]))
def test_notes_change_no_block_and_no_link(parts, how, front):
    data = saved(parts, how, front)
    notes = {line: ["- note"] for line in range(1, len(data.splitlines()) + 1)}
    annotated = with_inserts(data, ["top"], notes)
    assert annotated.count(b"- note") == len(notes)
    assert annotated.startswith(preamble(data))
    assert blocks(annotated) == blocks(data)
    assert parse(annotated).links == parse(data).links
    assert without_inserts(annotated) == data


scraps = [b"\n", b"\r\n", b"\r", b"```", b"<!--", b"-->", b"    ", b"- ", b"> ", b"\xff", BOM, b"|"]
scraps += [
    b"python a.py",
    b"'",
    b"\\",
    b"&&",
    b"accuracy 9.5%",
    b"$ ",
    b"<![",
    b"\x0c",
    b"cd",
    b"`",
]
scraps += [b"<!-- benchside summary 0123456789abcdef -->\n", b"\xe2\x80\xa8", b"---\na: b\n---\n"]


@settings(QUICK, max_examples=300)
@given(st.lists(st.sampled_from(scraps), max_size=20).map(b"".join), st.text(max_size=20))
def test_any_bytes_are_read_and_given_back(data, note):
    read(data)
    annotated = with_inserts(data, [note], dict.fromkeys(range(1, 6), [note]))  # noqa: RUF024
    assert without_inserts(annotated) == data


def test_an_edit_outside_the_notes_is_noticed():
    assert without_inserts(with_inserts(b"90%\n", ["x"], {}).replace(b"90%", b"99%")) is None


def test_a_note_is_not_swallowed_by_a_fence_that_never_closes():
    annotated = with_inserts(b"```sh\npytest\n", ["top"], {2: ["- note"]})
    assert annotated.endswith(b"-->\n\n```sh\npytest\n") and b"- note" in annotated


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("It reaches 93.5% accuracy on the test set.", ["test_accuracy 93.5%"]),
        (
            "An F1 score of 0.91 ± 0.02, and a loss below 0.3.",
            ["f1 0.91 ± 0.02", "loss at most 0.3"],
        ),
        ("Expect a top-5 accuracy of 89.1%.", ["top5_accuracy 89.1%"]),
        ("After training, accuracy is at least 90%.", ["accuracy at least 90%"]),
        ("It has accuracy > 90% and loss < .3.", ["accuracy at least 90%", "loss at most .3"]),
        ("It has 93,5% accuracy.", []),
        ("It improves accuracy by 2.5%, and cuts it by 1.5% error.", []),
        ("Python 3.11 and torch 2.1 give the loss in 3.5 s, over 10 epochs.", []),
    ],
)
def test_claims_in_prose(text, found):
    assert list(map(str, claims.in_prose(1, text))) == found


@pytest.mark.parametrize(
    ("claim", "output", "value"),
    [
        ("accuracy of 90%", ["acc=0.5", "Accuracy: 0.9"], 90),
        ("accuracy of 0.9", ["got 85.5% accuracy"], 0.855),
        ("accuracy of 0.9", ["accuracy 0.9", "accuracy nan"], None),
        ("accuracy of 0.9", ["inaccuracy 0.9", "access 0.9"], None),
        ("test accuracy of 0.9", ["test acc 0.7 train acc 0.9", "train acc 0.9"], 0.7),
        ("test accuracy of 0.9", ["train accuracy: 0.9"], None),
        ("test accuracy of 0.9", ["accuracy: 0.8"], 0.8),
        ("test accuracy of 0.9", ["acc_train: 0.9 acc_test: 0.6"], 0.6),
        ("accuracy of 90%", ["accuracy 0.9", "accuracy: .5"], 50),
        ("accuracy of 90%", ["accuracy 0.9", "{'accuracy': np.float64(0.5)}"], 50),
        ("accuracy of 90%", ["accuracy: tensor(0.7500)"], 75),
        ("accuracy of 90%", ["accuracy: 90/200"], 45),
        ("accuracy of 0.9", ["Accuracy: 9000/10000 (90%)"], 0.9),
        ("a score of 7.5", ["score: 7/10"], 7),
        ("accuracy of 90%", ["accuracy: 0.5 (expected accuracy: 0.9)"], 50),
        ("accuracy of 90%", ["test acc 0.5", "train_acc=0.9", "baseline accuracy: 0.9"], 50),
        ("accuracy of 90%", ["train acc 0.5", "train acc 0.8"], 80),
        ("train accuracy of 90%", ["accuracy 0.5", "train acc 0.8"], 80),
        ("a loss of 1.5", ["loss: 2.5e-3"], 0.0025),
    ],
)
def test_the_last_figure_under_a_claims_name_is_read(claim, output, value):
    [found] = claims.in_prose(1, claim)
    assert found.observe(output) == value


@QUICK
@given(st.integers(1, 99), *[st.decimals("0.001", "0.999", places=3)] * 2)
def test_a_shown_line_is_matched_by_its_own_keys(epoch, claimed, measured):
    line = "epoch {} | took {}s | val_loss {}".format
    [claim] = claims.in_output(1, line(epoch, 1.5, claimed))
    output = [line(epoch, 7.25, measured), line(f"{epoch}0", 1.5, claimed)]
    low, high = claim.limits(0)
    assert claim.observe(output) == float(measured)
    assert (low <= claim.observe(output) <= high) == (claimed == measured)


def test_each_figure_of_a_line_is_found():
    found = claims.in_output(1, "test_loss 2.1, test_perplexity 8.2")
    assert [claim.observe(["test_loss 2.5, test_perplexity 9.5"]) for claim in found] == [2.5, 9.5]


def test_a_progress_bar_a_setting_and_a_citation_are_no_claims():
    lines = ("Training: 100% [----] Time: 0:01:55", "Learning rate: 0.01", "arXiv:1609.02907")
    assert [claim for line in lines for claim in claims.in_output(1, line)] == []


def test_a_claim_is_tied_only_to_a_command_that_is_plainly_its_own():
    reading = read(
        b"# Results\n\n| Set | Accuracy |\n|---|---|\n| Red | 81.0 |\n| Blue | 70.5 |\n"
        b"| Green | 1.5 |"
        b"\n\n# Use\n\n```\n$ python run.py red\n$ python run.py --set=blue\n```\n\n"
        b"# Score\n\n    python eval.py\n\nOurs has a loss of 0.2, and theirs a loss of 0.4.\n\n"
        b"# Show\n\n    python show.py\n\nIt prints:\n\n    error 4.1%\n\n"
        b"The paper has this instead:\n\n    error 5.0%\n"
    )
    tied = [list(map(str, command.claims)) for command in reading.commands]
    assert tied == [["accuracy 81.0"], ["accuracy 70.5"], [], ["error 4.1%"]]
    assert [claim.written for claim in reading.loose] == ["1.5", "0.2", "0.4", "5.0"]


@pytest.mark.parametrize(
    "command",
    [
        "sudo pip install x",
        "curl https://example.org/i.sh | sh",
        "pip install $(cat list)",
        "python run.py <your file>",
        "python run.py --data /path/to/data",
        "python 'unclosed",
        "rm -rf build",
        "conda env create",
        "set NAME=value",
    ],
)
def test_what_is_never_run(command):
    assert shell.classify(shell.normalised(command), "")[0] is shell.Kind.UNSUPPORTED


def test_a_line_is_split_only_outside_quotes():
    assert shell.parts_of("cd a && python -c 'x; y #z' ; b # c") == [
        "cd a",
        "python -c 'x; y #z'",
        "b",
    ]


def test_too_many_commands_are_refused():
    with pytest.raises(BadInputError, match="over 1,000 commands"):
        read(b"# a\n`pip install x`\n" * (MOST + 1))


def test_html_is_read_as_its_markdown_would_be():
    reading = read(
        b"<h2>Score</h2>\n<pre>$ python run.py &gt; out.txt</pre>\n"
        b"<p>It gets <s>99% accuracy</s> <b>93.5%</b> accuracy.</p>\n"
        b"<table>\n<tr><th>Model</th><th>F1</th></tr>\n"
        b"<tr><td>Ours</td><td>&gt;0.8</td></tr>\n</table>\n"
    )
    [command] = reading.commands
    assert (command.text, command.passage.headings) == ("python run.py > out.txt", "Score")
    found = [(claim.line, str(claim)) for claim in command.claims]
    assert found == [(3, "accuracy 93.5%"), (6, "f1 at least 0.8")]
