"""A model or a coding agent in the log, the report, the tables and CI's files."""

import os
import pty
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pyarrow.parquet
import pytest
from markdown_it import MarkdownIt

from console import summary
from console.ci.junit import junit_xml
from console.ci.markdown import markdown
from console.output import Output
from console.replaying import replay_run
from engine.core.fold import fold
from engine.core.result import result_of
from engine.core.verdicts import Status
from tests.support.agent_journals import FLAT, AgentScript, connected, consulted
from tests.support.journals import seq_of, write_run

FACTS = [
    "lab-model-0412",
    "fp_3c9a",
    "temperature = 0.2, seed = 7",
    "13,200 of 50,000 tokens, 7 of 20 calls (1 failed, 1 of unknown outcome)",
    "3 (1 repaired, 1 sent back)",
    "1 forbidden edit, 1 sandbox refusal",
    "the agent's code was let run at gate_02",
    "+    flat = images.reshape(len(images), -1) / 255",
]


class Read(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def pages(cli, events, folder):
    """The HTML report, and the Markdown report and summary as a reader gets them."""
    written, state = cli("report", write_run(events, folder)), fold(events)
    texts = Path(written["markdown"]).read_text(), markdown(state, result_of(state), folder)
    rendered = map(MarkdownIt("commonmark").enable("table").render, texts)
    return [Read(page) for page in (Path(written["html"]).read_text(), *rendered)]


def log(events, folder, capfd):
    replay_run(write_run(events, folder), no_tui=True)
    return capfd.readouterr().out


def test_each_page_has_the_model_its_costs_and_its_code(cli, tmp_path):
    *reports, short = pages(cli, consulted(), tmp_path)
    for page in (*reports, short):
        assert [said for said in FACTS if said not in page.text] == []
    for page in reports:
        assert '+LABELS = np.load("labels.npy")' in page.text and "429: the rate" in page.text
        assert "Nothing kept it from the scorer" in page.text


def test_an_agents_text_stays_text(cli, tmp_path, capfd):
    script = AgentScript("mcp")
    script.events, script.state = [*connected()], fold(connected())
    events = script.end(Status.STOPPED, "by ada")
    for page in pages(cli, events, tmp_path / "a"):
        assert not page.tags & {"script", "img"} and not {*"\x1b\u202e\u200b\r"} & {*page.text}
        assert "# note<U+2028>import os" in page.text and "+    x<U+200B> = 1" in page.text
        assert "<script>x()</script>" in page.text and "can hide or reorder" in page.text
    assert log(events, tmp_path / "b", capfd).replace("\n", "").isprintable()


def test_each_page_has_all_the_code_that_waits_at_a_gate(cli, tmp_path):
    script, code = AgentScript("mcp"), [f"    x{n} = {n}" for n in range(300)]
    script.turn()
    script.edit(FLAT, "\n".join(code))
    script.open_gate("it is missing")
    for page in pages(cli, script.end(Status.WAITING, "at gate_01"), tmp_path):
        assert all(f"+{said}" in page.text for said in code) and "NO SANDBOX. " in page.text


def test_junit_has_the_figures(tmp_path):
    state = fold(consulted())
    suite = ElementTree.fromstring(junit_xml(state, Status.ACHIEVED, tmp_path))
    found = {each.get("name"): each.get("value") for each in suite.iter("property")}
    expected = {"model_returned": "lab-model-0412", "model_tokens": "13200", "model_calls": "7"}
    expected |= {"model_failures": "1", "blocked_attempts": "2", "no_sandbox_approvals": "1"}
    assert expected.items() < found.items()


def test_tables_have_each_call_and_each_edit(cli, tmp_path):
    run = write_run(consulted(), tmp_path)

    def table(name):
        written = cli("export", run, "--table", name, "--format", "parquet")
        return pyarrow.parquet.read_table(written["path"]).to_pydict()

    calls = table("calls")
    assert sum(filter(None, calls["tokens"])) == 13_200 and calls["kind"].count("tool") == 3
    assert (calls["requested_model"][1], calls["model"][1]) == ("lab-model", "lab-model-0412")
    first, second, _ = table("experiments")["diff"]
    assert first is None and "\n+LABELS" in second


def test_the_log_tells_each_call_and_ends_with_how_to_apply(tmp_path, capfd):
    told = log(consulted(), tmp_path, capfd).splitlines()
    start = told.index("Waiting for the model")
    assert told[start + 1 : start + 4] == [
        "  Request 1 failed: 429: the rate limit is reached",
        "  Request 2 answered by lab-model-0412, for 1,840 tokens",
        "  Called evidence",
    ]
    assert told[-1] == f"To apply exp_03's code (model.py +2 −1): benchside apply {tmp_path}"


def test_an_agent_cannot_flood_the_log(tmp_path, capfd):
    script = AgentScript("mcp")
    script.turn()
    for _ in range(200):
        script.call("evidence", "x" * 2000)
    told = log(script.events, tmp_path, capfd)
    assert told.count("Called evidence") == 40 and "only in the journal" in told
    assert len(told) < 6000 and "benchside apply" not in told


@pytest.mark.parametrize("no_colour", ["", "1"])
def test_a_headless_gate_has_the_whole_diff_and_its_warning_last(monkeypatch, no_colour):
    monkeypatch.setenv("NO_COLOR", no_colour)
    gate = fold(consulted()[: seq_of(consulted(), "gate_opened", 2)]).open_gate
    near, far = pty.openpty()
    Output(far).say(*summary.asked(gate))
    os.close(far)
    shown = os.read(near, 4096).decode()
    os.close(near)
    assert shown.startswith("gate_02 asks, with NO SANDBOX") and "+ 1e-6)" in shown
    assert "NO SANDBOX" in shown.splitlines()[-1]
    assert ("\x1b[32m    +    flat" in shown) == ("\x1b" in shown) == (not no_colour)
