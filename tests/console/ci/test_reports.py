"""The JUnit file and the Markdown summary, read back with real parsers."""

from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from console.ci import markup
from console.ci.reports import Reports
from engine.core import events as ev
from engine.core.errors import BadInputError
from engine.core.fold import fold
from engine.core.result import result_of
from engine.core.verdicts import EXIT_CODES, Status
from panels.wording import plain
from tests.console.start.lab import record, until
from tests.support import journals, rig

HOSTILE = (
    "a|b \\| <img src=x> [x](http://a.example) www.a.example @ada #12 :tada: *b* `c` ``` $x$ "
    "&amp; ]]> \x00\x1b[2J\ufffe\n# heading"
)
MARKDOWN = MarkdownIt("gfm-like")


def written(state, folder):
    junit, summary = folder / "ci" / "junit.xml", folder / "ci" / "summary.md"
    Reports(junit, summary).write(state, result_of(state), folder)
    return ElementTree.parse(junit).getroot(), summary.read_text()


def ended(folder, events, status=None, reason="why"):
    ending = [ev.CampaignTerminated(status=status, reason=reason)] if status else []
    return written(fold([*events, *ending]), record(folder, events, *ending))


def cases(root):
    """What each holds, by the end of its class and its name."""
    found = root.iter("testcase")
    return {(c.get("classname").rpartition(".")[2], c.get("name")): c[0] for c in found}


def prose(markdown):
    """All that is outside code, and the kinds of inline markup."""
    tokens = [child for token in MARKDOWN.parse(markdown) for child in token.children or ()]
    return " ".join(t.content for t in tokens if t.type == "text"), {t.type for t in tokens}


@pytest.mark.parametrize("status", Status)
def test_the_file_fails_exactly_when_the_exit_code_is_not_0(tmp_path, status):
    for number, kind in enumerate(["campaign_started", "gate_opened", "verification_completed"]):
        root, _ = ended(tmp_path / str(number), until(journals.bench(), kind), status)
        failures, errors = (len(root.findall(f".//{tag}")) for tag in ("failure", "error"))
        assert bool(failures + errors) == bool(EXIT_CODES[status])
        assert errors == (status is Status.BLOCKED)
        for counted in (root, root[0]):
            counts = [int(counted.get(key)) for key in ("tests", "failures", "errors")]
            assert counts == [len(cases(root)), failures, errors]


def test_an_achieved_goal_passes_on_held_out_bounds_whatever_failed_on_the_way(tmp_path):
    root, summary = ended(tmp_path, journals.bench())
    assert [held.tag for held in cases(root).values()] == ["system-out"] * 4
    for text in (cases(root)["goal", "success_rate >= 0.95"].text, summary):
        assert "0.9906 (lower bound 0.9" in text
        assert "640 held-out episodes in simulation" in text
    said, _ = prose(summary)
    for words in ("The wrist whips", "too close to the shelf", "grace", "paused"):
        assert words in said
    assert "node_crash" in summary


def test_only_the_criterion_that_missed_fails_and_an_injected_fault_is_labelled(tmp_path):
    root, summary = ended(tmp_path, journals.program())
    assert {name: held.tag for (_, name), held in cases(root).items()} == {
        "verdict": "failure",
        "latency_ms <= 100": "system-out",
        "accuracy >= 0.97": "failure",
    }
    assert "`exp_03` (injected)" in summary
    assert "| Best observed | `exp_02` | 156.9 | 0.974 | rejected for" in summary


def test_figures_from_the_search_never_pass_a_criterion(tmp_path):
    events = until(journals.bench(), "verification_started")
    root, summary = ended(tmp_path, events, Status.STOPPED)
    assert [held.tag for held in cases(root).values()] == ["failure"] + ["skipped"] * 3
    assert f"benchside resume {tmp_path}" in summary


@pytest.mark.parametrize(("word", "tag"), [("success", "system-out"), ("failure", "failure")])
def test_a_trial_on_a_rig_has_cases_of_its_own_and_says_that_it_is_emulated(tmp_path, word, tag):
    campaign = rig.approving(rig.create(tmp_path, rig.ScriptedRig(*[word] * 5)))
    campaign.run()
    root, summary = written(campaign.state, tmp_path)
    found = {group: held for (group, name), held in cases(root).items() if "success" in name}
    assert (found["goal"].tag, found["rig"].tag) == ("system-out", tag)
    assert "on the emulator" in found["rig"].text
    assert "EMULATED" in summary


def test_a_task_is_judged_by_its_held_out_episodes(tmp_path):
    profile = rig.task_profile(verify={}, goal={"targets": ["success_rate >= 0.5"]})
    campaign = rig.approving(rig.create(tmp_path, rig.ScriptedRig(), profile, attended=True))
    assert campaign.run().status is Status.ACHIEVED
    held = cases(written(campaign.state, tmp_path)[0])["goal", "success_rate >= 0.5"]
    assert held.text.startswith("verified: success_rate 1 (lower bound")
    assert "on the emulator" in held.text


def test_text_from_users_stays_text(tmp_path):
    first, *rest = until(journals.program(), "note_added")
    profile = first.profile.model_copy(update={"name": HOSTILE})
    note = ev.NoteAdded(text=HOSTILE, by=HOSTILE)
    events = [first.model_copy(update={"profile": profile}), *rest, note]
    root, summary = ended(tmp_path / "a```b", events, Status.STOPPED, HOSTILE)
    assert root.find(".//failure").get("message") == f"STOPPED: {plain(HOSTILE)}"
    said, kinds = prose(summary)
    assert kinds == {"text", "code_inline", "strong_open", "strong_close"}
    assert [mark for mark in ("@", "#", ":tada:", "$", "www", "<img") if mark in said] == []
    assert "<h1" not in MARKDOWN.render(summary)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"|\\`*_<>[]()!&~ \n.:", "a", "1", " [a]", "<="])).map("".join))
def test_a_cell_reads_as_it_was_given(text):
    tokens = MARKDOWN.parse(markup.table(("a", "b"), [(text, "end")]))
    *_, cell, last = (token for token in tokens if token.type == "inline")
    assert "".join(child.content for child in cell.children).split() == text.split()
    assert last.content == "end"


def test_the_summary_of_a_long_campaign_is_short(tmp_path):
    _, summary = ended(tmp_path, journals.endless(120), Status.STOPPED)
    assert "90 more are in `events.jsonl`" in summary
    assert len(summary) < 20_000


def test_the_summary_is_appended_and_the_junit_file_replaced(tmp_path):
    _, once = ended(tmp_path, journals.program())
    root, twice = written(fold(journals.program()), tmp_path)
    assert (len(root), twice) == (1, once * 2)


@pytest.mark.parametrize(
    ("junit", "summary", "cause"),
    [
        ("folder", None, "it is a folder"),
        (None, "file/summary.md", "file is a file"),
        ("x" * 300, None, "too long"),
        ("file", "folder/../file", "each its own file"),
        ("folder/events.jsonl", None, "a run keeps its own"),
    ],
)
def test_a_path_that_will_not_do_is_refused_at_once(tmp_path, junit, summary, cause):
    (tmp_path / "folder").mkdir()
    (tmp_path / "file").write_text("kept")
    with pytest.raises(BadInputError, match=cause):
        Reports(junit and tmp_path / junit, summary and tmp_path / summary)
    assert (tmp_path / "file").read_text() == "kept"


def test_a_full_disk_or_a_lost_journal_is_reported_and_costs_nothing_else(tmp_path, capfd):
    state = replace(fold(journals.bench()), reason="it held")
    Reports(Path("/dev/full"), tmp_path / "s.md").write(state, result_of(state), tmp_path)
    assert "--junit /dev/full was not written (No space left" in capfd.readouterr().err
    assert "it held" in (summary := (tmp_path / "s.md").read_text())
    assert "Not known" in summary
