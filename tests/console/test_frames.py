"""What is really sent to the terminal, which the other tests do not see: they draw afresh."""

import asyncio

from tests.console.still import change, still_app, type_in, until
from tests.panels import views
from tests.panels.terminal import drive


def recording(app):
    frames = []

    def display(screen, update):
        if update is not None and screen is app.screen:
            frames.append(update.render_segments(app.console))

    app._display = display
    return frames


async def quiet(frames):
    count = None
    async with asyncio.timeout(20):
        while count != len(frames):
            count = len(frames)
            await asyncio.sleep(0.1)


def test_a_stop_is_painted_behind_a_dialog_and_painting_then_ends():
    async def script(pilot):
        frames = recording(pilot.app)
        await type_in(pilot, "?")
        await until(lambda: any("? closes" in frame for frame in frames))
        await change(pilot, views.HALTED)
        await until(lambda: any("HALTED" in frame for frame in frames))
        await quiet(frames)
        frames.clear()
        await type_in(pilot, "?")
        await until(lambda: any("Hypotheses" in frame for frame in frames))

    drive(still_app(views.MOVING), script)


def test_no_frame_shows_a_layout_that_has_not_settled(monkeypatch):
    monkeypatch.setattr("console.tui.steady._SETTLING_S", 20)
    monkeypatch.setattr("console.tui.screen._PREPARE_S", 100)

    async def script(pilot):
        frames = recording(pilot.app)
        await quiet(frames)
        frames.clear()
        await type_in(pilot, "enter")
        await until(lambda: frames)
        await quiet(frames)
        assert len(frames) == 1 and "exp_07" in frames[0] and "Guard clamps" not in frames[0]

    drive(still_app(views.MOVING), script, (160, 48))
