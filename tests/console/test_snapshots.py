"""Pictures of the overview in each safety state, and of each dialog."""

from dataclasses import replace

import pytest

from console.tui import challenge
from engine.core.live import Motion
from engine.core.state import EDIT
from panels.view import Seat
from tests.console.still import change, matches, settle, still_app, type_in, until
from tests.panels import programs, rig_views, views
from tests.panels.terminal import drive, text
from tests.support import journals
from tests.support.journals import seq_of, view_at

BENCH, PROGRAM = journals.bench(), journals.program()
AT_WORK = seq_of(BENCH, "experiment_started", 7)
MOVING = view_at(BENCH, AT_WORK, views.MOVING.live)
_STILL = replace(MOVING.live, motion=Motion.IDLE)
GATED = view_at(BENCH, seq_of(BENCH, "gate_opened", 2), _STILL)
_LATCHED = replace(MOVING.state, latched=True, paused=True)
_EDIT = replace(
    GATED.state.open_gate,
    point=EDIT,
    question="Take up the edit, and run exp_06 again with it?",
    changes=("budget.minutes 15 → 20", "grasp.py", "@@ -8 +8 @@", "-DEPTH = 2", "+DEPTH = [b]3"),
)
_PROBLEM = (
    "ada rejected gate_03, so the campaign keeps revision 1\n"
    "To restore [b]grasp.py, copy runs/pick/sources/d2aba7cc over it"
)
_BETWEEN = view_at(BENCH, AT_WORK - 1, _STILL)
_AWAITING = {"edit_problem": _PROBLEM, "awaited": ("grasp.py",)}

SCREENS = {
    "bench": {
        "starting": view_at(BENCH, 2, views.STARTING.live),
        "moving": MOVING,
        "idle": replace(MOVING, live=_STILL),
        "held": replace(MOVING, live=views.HELD.live),
        "braking": replace(MOVING, state=_LATCHED, live=views.BRAKING.live),
        "halted": replace(MOVING, state=_LATCHED, live=views.HALTED.live),
        "paused": view_at(BENCH, seq_of(BENCH, "stepped") - 1, _STILL),
        "gated": GATED,
        "edit": replace(GATED, state=replace(GATED.state, gates=(_EDIT,))),
        "edit_unused": replace(MOVING, state=replace(MOVING.state, edit_problem=_PROBLEM)),
        "restore": replace(_BETWEEN, state=replace(_BETWEEN.state, **_AWAITING)),
        "achieved": view_at(BENCH, None, _STILL),
        "attached": replace(MOVING, seat=Seat.ATTACHED, others=("ada", "grace")),
        "watching": replace(GATED, seat=Seat.WATCHING, others=("ada",)),
        "lost": replace(MOVING, seat=Seat.ATTACHED, lost="The campaign has not answered for 3 s."),
    },
    "replay": {"gate": view_at(BENCH, GATED.seq, seat=Seat.REPLAY)},
    "program": {
        "running": view_at(
            PROGRAM, seq_of(PROGRAM, "experiment_started", 5), programs.RUNNING.live
        ),
        "over": view_at(PROGRAM),
    },
    "crowded": {"running": programs.crowded(300)},
    "unguarded": {"gated": programs.HARDWARE_GATED},
    "rig": {
        name: getattr(rig_views, name.upper())
        for name in ("gated", "scene", "armed", "moving", "latched", "alarm", "over")
    },
    "task": {"gated": rig_views.TASK_GATED, "verdict": rig_views.VERDICT},
}
SIZES = [(80, 24), (160, 48)]


@pytest.mark.parametrize("kind", SCREENS)
def test_overview(snapshot, kind):
    async def script(pilot):
        for size in SIZES:
            await pilot.resize_terminal(*size)
            for name, view in SCREENS[kind].items():
                await change(pilot, view)
                assert matches(snapshot, pilot.app, f"{kind}_{name}"), (name, size)

    drive(still_app(next(iter(SCREENS[kind].values()))), script)


def test_vast(snapshot):
    async def script(pilot):
        await settle(pilot)
        assert matches(snapshot, pilot.app, "moving")

    drive(still_app(MOVING), script, (220, 50))


def test_dialog(snapshot):
    dialogs = {
        "keys": "?",
        "palette": ":st",
        "quit": "q",
        "stop": "S",
        "reason": "Xtoo near the shelf",
        "note": "nThe wrist whips.",
        "budget": ("b", *"ten", "enter"),
        "proposal": ("e", *"Faster, cycle_time_s < 4.4", "down", *"0.03", "down"),
    }

    async def script(pilot):
        for name, keys in dialogs.items():
            await type_in(pilot, *keys)
            assert matches(snapshot, pilot.app, name)
            if name in ("keys", "proposal"):
                await pilot.resize_terminal(*SIZES[1])
                await settle(pilot)
                assert matches(snapshot, pilot.app, name)
                await pilot.resize_terminal(*SIZES[0])
            await type_in(pilot, "escape")

    drive(still_app(GATED), script)


def test_confirmation(snapshot, monkeypatch):
    monkeypatch.setattr(challenge, "LETTERS", "t")
    monkeypatch.setattr(challenge, "QUIET_BEFORE_S", 0.01)

    async def script(pilot):
        for name, key in [("arm", "m"), ("armed", "k"), ("over", "o")]:
            await change(pilot, getattr(rig_views, name.upper()))
            await type_in(pilot, key)
            await until(lambda: "Any other key" in text(pilot.app))
            assert matches(snapshot, pilot.app, f"{name}_{key}")
            await type_in(pilot, "escape")

    drive(still_app(rig_views.ARM), script)
