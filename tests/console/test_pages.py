"""The pages under the one safety bar, at any size, live and in a replay."""

import random
import sys
import threading
from dataclasses import replace
from unittest.mock import Mock

from console.replaying import ReplayDesk
from console.tui import desk_app, pages
from console.tui.app import ConsoleApp
from console.tui.keys import keys_for
from engine.core import orders
from engine.core.live import Interest
from engine.core.timeline import Timeline
from panels.page import Page
from tests.console.still import change, settle, still_app, type_in, until
from tests.console.test_snapshots import BENCH, GATED, MOVING, PROGRAM
from tests.panels import programs, rig_views, views
from tests.panels.terminal import drive, rows, text
from tests.panels.views import vary
from tests.support.journals import seq_of, view_at


def test_no_size_breaks_a_page_or_lets_anything_cover_the_safety_bar():
    draw = random.Random(5)

    async def holds_at(pilot, *sizes):
        for width, height in sizes:
            await pilot.resize_terminal(width, height)
            await settle(pilot)
            top = " ".join(rows(pilot.app)[: 3 if height >= 40 else 1])
            assert width < 12 or "■ IDLE" in top, (width, height)
            assert width < 30 or "NEEDS YOU" in top or "┏┓╻ ┏━╸ ┏━╸" in top, (width, height)

    def sizes(widest, tallest):
        return (1, 1), (draw.randint(12, widest), draw.randint(1, tallest))

    async def script(pilot):
        await holds_at(pilot, (400, 120), (12, 45), (200, 3))
        for key in ("?", ":", "e", "q", "/", "enter"):
            await type_in(pilot, key)
            await holds_at(pilot, *sizes(80, 8))
            await type_in(pilot, "escape")
        for key in "2345678":
            await type_in(pilot, key)
            await holds_at(pilot, *sizes(120, 39))

    drive(still_app(GATED), script, (2, 2))


def test_a_gate_is_decided_from_every_page_and_only_the_page_shown_is_gathered_for():
    async def script(pilot):
        app = pilot.app
        for number, title in enumerate(pages.PAGES, 1):
            await type_in(pilot, str(number))
            assert f"{number} {title}" in rows(app)[-1]
            assert "APPROVE?" in rows(app)[2]
            await type_in(pilot, "a")
            assert app.desk.orders.pop() == orders.Decide(gate_id="gate_02", approved=True)
            assert app.desk.interests[-1:] in ([], [app.main.page.interest])
        assert Interest(scene=True) in app.desk.interests
        assert app.desk.interests[-1] == Interest()

    drive(still_app(GATED), script)


def test_the_selected_experiment_follows_a_link_and_escape_comes_back():
    async def script(pilot):
        main = pilot.app.main
        await type_in(pilot, "2")
        main.page.post_message(Page.Followed("Experiment", "exp_03"))
        await until(lambda: main.page.TITLE == "Experiment" and "exp_03" in text(pilot.app))
        await type_in(pilot, "e")
        assert "Propose an experiment from exp_03" in text(pilot.app)
        await type_in(pilot, "escape", "escape")
        assert (main.page.TITLE, main.selected) == ("Lineage", "exp_03")
        await type_in(pilot, "escape")
        assert main.page.TITLE == "Overview"

    drive(still_app(MOVING), script)


def test_space_acts_while_a_page_is_imported_and_an_absent_page_says_why(monkeypatch):
    view, let_go = view_at(PROGRAM, 20), threading.Event()
    real = pages.import_module
    monkeypatch.setattr(pages, "import_module", lambda name: let_go.wait(20) and real(name))

    async def script(pilot):
        await pilot.press("6", "space")
        assert pilot.app.desk.orders == [orders.Estop()]
        let_go.set()
        await settle(pilot)
        why = sys.modules["panels.pages.scene"].ScenePage.why_absent(view)
        assert (pilot.app.main.hints.notice, pilot.app.main.page.TITLE) == (why, "Overview")

    drive(still_app(view), script)


def test_no_page_hides_a_hardware_gate_or_a_prompt():
    async def script(pilot):
        app = pilot.app
        await type_in(pilot, "2")
        await change(pilot, rig_views.GATED)
        assert "1 Overview" in rows(app)[-1]
        await type_in(pilot, "2")
        assert "APPROVE? gate_01, hash" in rows(app)[2]
        await type_in(pilot, "a")
        assert (app.desk.orders, app.main.page.TITLE) == ([], "Overview")
        await change(pilot, rig_views.SCENE)
        await type_in(pilot, "2")
        assert "SET THE SCENE" in rows(app)[2]

    drive(still_app(rig_views.SIMULATING), script)


def test_the_bell_rings_once_for_each_thing_that_needs_the_operator():
    async def script(pilot):
        pilot.app.bell = bell = Mock()
        gated = views.GATED
        for view, rung in [(gated, 1), (replace(gated, active_s=9), 1), (views.MOVING, 1)]:
            await change(pilot, view)
            assert bell.call_count == rung
        assert "NEEDS YOU" not in text(pilot.app)
        await change(pilot, views.HALTED)
        assert bell.call_count == 2

    drive(still_app(views.MOVING), script)


def test_the_help_scrolls_to_every_key_of_a_rig():
    async def script(pilot):
        seen = ""
        for key in ("?", "pagedown", "pagedown", "pagedown"):
            await type_in(pilot, key)
            await pilot.wait_for_scheduled_animations()
            seen += text(pilot.app)
        return seen

    seen = drive(still_app(rig_views.MOVING), script)
    listed = [key for keys in keys_for(rig_views.MOVING).values() for key in keys]
    assert [key.label for key in listed if key.help not in seen] == []


def test_a_replay_goes_back_and_forth_and_never_speaks_of_space(tmp_path):
    def started(nth):
        return seq_of(BENCH, "experiment_started", nth)

    async def script(pilot):
        app, tenth, last = pilot.app, len(BENCH) // 10, len(BENCH)
        assert "ACHIEVED" in text(app)
        moves = [("g", 1), ("left", 1), ("]", started(1)), ("]", started(2)), ("[", started(1))]
        moves += [("right", started(1) + 1), (">", started(1) + 1 + tenth), ("G", last)]
        for key, seq in [*moves, ("<", last - tenth)]:
            await type_in(pilot, key)
            assert f"{seq}/{last}" in rows(app)[2]
            assert ("was over" in rows(app)[0]) == ("ACHIEVED" in text(app)) == (seq == last)
            assert "Space" not in text(app)
        await type_in(pilot, "?")
        assert "Space" not in text(app)

    drive(ConsoleApp(ReplayDesk(Timeline(BENCH), tmp_path)), script)


def test_a_view_that_has_not_changed_repaints_nothing():
    async def script(pilot):
        await settle(pilot)
        pilot.app.post_display_hook = painted = Mock()
        pilot.app.desk.now = vary(programs.ACHIEVED)
        pilot.app._poll()
        await change(pilot, replace(programs.ACHIEVED, seq=9))
        assert not painted.called

    drive(still_app(programs.ACHIEVED), script)


def test_behind_a_dialog_progress_waits_and_a_change_in_safety_does_not(monkeypatch):
    monkeypatch.setattr(desk_app, "_METERS_S", 600)

    async def script(pilot):
        app = pilot.app
        await change(pilot, views.MOVING)
        await type_in(pilot, "?")
        app.desk.now = vary(views.MOVING, {"episodes_done": 99})
        app._poll()
        assert app.view == views.MOVING
        app.desk.now = views.HELD
        await until(lambda: "HELD" in rows(app)[0])

    drive(still_app(views.IDLE), script)
