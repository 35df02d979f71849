"""The screen of a campaign on a program, drawn from fixed views."""

from dataclasses import replace

import pytest

from engine.core.verdicts import Status
from panels.drawing import GOOD
from panels.safety import safety
from tests.console.still import shown_after
from tests.panels import programs
from tests.panels.programs import FIRST, HARDWARE, INJECTED, RUNNING
from tests.panels.views import vary

CROWDED = programs.crowded(300)
BETWEEN = {"experiments": RUNNING.state.experiments[:-1]}
STATES = [
    {},
    {"latched": True},
    BETWEEN,
    BETWEEN | {"latched": True},
    BETWEEN | {"paused": True},
    BETWEEN | {"gates": programs.HARDWARE_GATED.state.gates},
    BETWEEN | {"status": Status.STOPPED},
]


def test_nothing_of_the_bench_is_shown():
    screen = shown_after(RUNNING, size=(120, 40)) + shown_after(RUNNING, "question_mark")
    words = ("episode", "clamp", "lease", "dora topics", " arm", "simulation")
    assert [word for word in words if word in screen.lower()] == []


@pytest.mark.parametrize("changes", STATES)
def test_hardware_is_never_shown_as_safe_or_stoppable(changes):
    view = vary(HARDWARE, **changes)
    first, second, *_ = shown_after(view, "question_mark").splitlines()
    assert safety(view).colour != GOOD
    assert "nothing" not in first
    assert "No guard bounds motion. Space is no e-stop: it only ends the graph's" in second


def test_halted_is_claimed_only_once_the_program_has_ended():
    assert "ENDING" in safety(vary(RUNNING, latched=True)).label
    assert "HALTED" in safety(vary(RUNNING, latched=True, **BETWEEN)).label


def test_output_is_text_and_its_end_is_in_sight():
    view = vary(RUNNING, {"output": (*RUNNING.live.output, "[red]x[/b]\x1b[2J " + "y" * 99 + "z")})
    screen = shown_after(view)
    assert r"[red]x[/b]\x1b[2J y" in screen
    assert "epoch 1 " not in screen
    whole = shown_after(view, "tab", "tab", "tab", "enter")
    assert [words for words in ("$ /lab/bin/python", "epoch 1 ", "yz") if words not in whole] == []


def test_an_earlier_runs_output_is_not_put_down_to_an_injected_fault():
    screen = shown_after(vary(RUNNING, experiments=(FIRST, INJECTED), leader_id="exp_01"))
    assert "The fault was injected, so nothing ran." in screen
    assert "epoch" not in screen


def test_injected_figures_are_labelled_and_never_charted():
    altered = replace(FIRST, **programs.scored(0.961, 777, injected="goal_drift"))
    view = vary(
        RUNNING,
        experiments=(altered,),
        recoveries=RUNNING.state.recoveries[:1],
        leader_id="exp_01",
        best_valid_id=None,
        best_observed_id=None,
    )
    screen = shown_after(view)
    labels = ("leader exp_01 (injected)", "measured injected", "exp_01 injected broke")
    assert [label for label in labels if label not in screen] == []
    assert "by experiment" not in shown_after(view, size=(120, 40))


def test_memory_in_full_gives_each_step_to_the_best_and_why_others_were_rejected():
    screen = " ".join(shown_after(RUNNING, "tab", "enter").split())
    assert "best observed exp_01 0.961 ✗ broke latency_ms" in screen
    assert "exp_03 hidden_size 128→64" in screen
    assert "✗ exp_01 had latency_ms 157, needs <= 100" in screen
    assert "injected" in screen.split("✗ exp_01 had")[0]


def test_a_long_name_is_shortened_until_its_panel_is_shown_in_full():
    assert programs.LIKELIHOOD not in shown_after(CROWDED).split("Hypotheses")[0]
    assert programs.LIKELIHOOD in shown_after(CROWDED, "shift+tab", "enter")
