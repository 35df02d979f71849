"""The start screen, on a real folder and with a fixed clock."""

import time
from pathlib import Path

import pytest

from console.start.app import StartApp
from engine.journal.store import Journal
from tests.console.start.lab import NOW, PROGRAM, furnish, record, until
from tests.panels import rig_views
from tests.panels.terminal import drive, text
from tests.support import journals


@pytest.fixture(autouse=True)
def in_utc():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "UTC")
        time.tzset()
        yield
    time.tzset()


async def settled(pilot, *keys):
    await pilot.press(*keys)
    await pilot.pause()
    while pilot.app.workers:
        await pilot.pause(0.02)
    await pilot.pause()


def after(*keys):
    """What was chosen."""

    async def script(pilot):
        await settled(pilot)
        await pilot.press(*keys)

    app = StartApp(PROGRAM, lambda: NOW)
    drive(app, script)
    return app.return_value


@pytest.mark.parametrize(
    ("size", "keys"),
    [((80, 24), None), ((80, 24), ("tab", "down")), ((160, 48), ("tab", "end"))],
    ids=["empty", "80x24", "160x48"],
)
def test_screen(snap_compare, tmp_path, size, keys):
    async def prepare(pilot):
        await settled(pilot)
        await settled(pilot, *keys or ())

    if keys:
        furnish(tmp_path)
    assert snap_compare(StartApp(PROGRAM, lambda: NOW), terminal_size=size, run_before=prepare)


def test_each_key_hands_over_the_command_that_it_shows(tmp_path):
    journal, _ = Journal.reopen(furnish(tmp_path) / "runs" / "pick-20270118-073044")
    assert after("end", "down", "enter") == ("attach", "runs/pick-20270118-073044")
    journal.close()
    assert after("tab", "end", "r", "enter") == ("replay", "runs/pick-20270115-091500")
    assert after(*"/_0", "enter", "r") == ("resume", "runs/pick-20270118-065512")


def test_nothing_that_could_move_hardware_is_started(tmp_path):
    first, *rest = until(journals.bench(), "gate_opened")
    on_a_rig = first.model_copy(update={"rig": rig_views.CHOICE})
    record(furnish(tmp_path) / "runs" / "rig", [on_a_rig, *rest], ago_s=1)

    async def script(pilot):
        await settled(pilot)
        for keys, command in (
            (["enter"], "run gantry.toml"),
            (["down", "enter"], "run pour.toml --rig RIG"),
            (["tab", "r"], "resume runs/rig"),
        ):
            await pilot.press(*keys)
            assert "Nothing here starts hardware" in text(pilot.app)
            assert f"$ benchside {command}" in text(pilot.app)

    drive(app := StartApp(PROGRAM, lambda: NOW), script)
    assert app.return_value is None


def test_space_runs_the_estop_even_from_a_dialog_and_shows_its_answer():
    async def script(pilot):
        await settled(pilot, "?", "space", "q")
        return text(pilot.app)

    assert "NOTHING STOPPED: no rig" in drive(StartApp(PROGRAM), script)


def test_names_stay_text_at_any_size_and_are_never_taken_for_options(tmp_path):
    name = "-[b]x\x1b[2J"
    Path(f"{name}.toml").write_text("[goal]\nnot toml")

    async def script(pilot):
        await settled(pilot)
        assert text(pilot.app).count("-[b]x\\x1b[2J.toml") >= 3
        for size in ((1, 1), (9, 4), (150, 3)):
            await pilot.resize_terminal(*size)
        await pilot.press("enter")

    drive(app := StartApp(PROGRAM), script)
    assert app.return_value == ("validate", f"./{name}.toml")
