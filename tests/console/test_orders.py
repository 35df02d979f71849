"""Forms and the palette, against a real campaign and against fixed views."""

from dataclasses import replace

import pytest
from textual import events

from console.tui import desk_app
from engine.core import orders
from engine.core.verdicts import Status
from panels.view import Seat
from tests.console.still import change, settle, still_app, type_in, until
from tests.console.test_keys import GATED, play  # noqa: F401
from tests.panels import programs, rig_views, views
from tests.panels.terminal import drive, rows, text
from tests.panels.views import vary


def test_each_order_reaches_the_journal_with_who_gave_it(play):  # noqa: F811
    async def script(bench, press):
        async def write(*keys):
            await type_in(bench.pilot, *keys)

        await bench.sees("gate_01, before experiment")
        await write(*"nwatch the wrist", "enter", "b", "down", *"lots", "enter")
        await bench.sees("For experiments, write a whole number")
        await write("ctrl+u", "5", "enter", *"Xnot yet", "enter")
        await bench.sees("gate_02, before experiment")
        await write(*"emy own idea", "down", *"1e9", "enter")
        await bench.sees("Cannot propose that")
        assert "my own idea" in text(bench.app)
        await write("ctrl+u", *"0.37", "enter")
        await bench.sees("1 queued")
        await write("p", *"Alooks fine", "enter", ".")
        await until(lambda: bench.state.spent == 1 and bench.state.paused)
        await write("S", "y")
        await until(lambda: bench.state.status is Status.STOPPED)

    bench = play(script, episode_s=0, **GATED, budget={"experiments": 9})
    state = bench.state
    assert [(note.text, note.by) for note in state.notes] == [("watch the wrist", "ada")]
    assert state.profile.budget.experiments == 14
    assert [(g.approved, g.reason) for g in state.gates[:2]] == [
        (False, "not yet"),
        (True, "looks fine"),
    ]
    (queued,) = (e for e in bench.campaign.timeline.events if e.type == "proposal_queued")
    assert (queued.by, queued.proposal.hypothesis.text) == ("ada", "my own idea")
    assert 0.37 in queued.proposal.config.values()


def test_in_a_form_space_is_text_and_ctrl_c_stops_and_keeps_the_draft():
    told = []

    async def script(pilot):
        app = pilot.app
        await type_in(pilot, *"npar x")
        app.post_message(events.Paste("\n[b]\x1b[2J"))
        await until(lambda: len(told) > 1 and r"par x [b]\x1b[2J" in text(app))
        assert (app.desk.orders, set(told)) == ([], {True})
        assert "Ctrl+C stops" in rows(app)[0]
        assert "Space" not in text(app)
        await type_in(pilot, "ctrl+c")
        assert (app.desk.orders, told[-1]) == ([orders.Estop()], False)
        assert "Space stops" in rows(app)[0]
        await type_in(pilot, "n")  # stay
        await type_in(pilot, "n")
        assert "par x" in text(app)

    drive(still_app(views.MOVING, told.append), script)


@pytest.mark.parametrize(
    ("safe", "moving"),
    [(rig_views.SCENE, rig_views.ARMED), (programs.HARDWARE_GATED, programs.HARDWARE)],
)
def test_no_text_field_is_open_while_hardware_may_move(safe, moving, monkeypatch):
    monkeypatch.setattr(desk_app, "QUIET_S", 600)
    told = []

    async def script(pilot):
        app = pilot.app
        for key in "nb:":
            await type_in(pilot, key)
            assert "No text field opens" in rows(app)[-1]
        await change(pilot, safe)
        await type_in(pilot, *"nit m")
        await change(pilot, moving)
        assert (app.screen, told[-1]) == (app.main, False)
        await type_in(pilot, *"ay pay x")  # the rest of the sentence
        assert app.desk.orders == [orders.Estop()] * 2
        app._deaf_until_s = 0
        await change(pilot, safe)
        await type_in(pilot, "n")
        assert "it m" in text(app)

    drive(still_app(moving, told.append), script)


def test_no_single_key_steps_or_approves_hardware_by_any_route():
    async def script(pilot):
        app = pilot.app
        for keys in (".", (*"Aok", "enter"), (*":approve the", "enter")):
            await type_in(pilot, *keys)
            assert "Hardware will move" in text(app)
            assert app.desk.orders == []
            await type_in(pilot, "y")
            assert orders.may_start_work(app.desk.orders.pop())

    drive(still_app(vary(programs.HARDWARE_GATED, paused=True)), script)


def test_a_step_with_the_rig_armed_needs_the_letter():
    async def script(pilot):
        await type_in(pilot, ".")
        assert "Step, with left-bench (hardware) armed?" in text(pilot.app)
        await type_in(pilot, "y")
        assert pilot.app.desk.orders == []

    drive(still_app(vary(rig_views.ARMED, paused=True)), script)


def test_the_palette_says_why_not_and_approves_no_gate_that_opened_behind_it():
    async def script(pilot):
        await type_in(pilot, "ctrl+p", *"approve the")
        assert "No gate is open" in text(pilot.app)
        await change(pilot, views.GATED)
        await type_in(pilot, "enter")
        assert "Read it" in rows(pilot.app)[-1]
        await type_in(pilot, *":pause after", "enter")
        assert pilot.app.desk.orders == [orders.Pause()]

    drive(still_app(views.IDLE), script)


def test_each_seat_gives_only_the_orders_that_it_may():
    paused = vary(rig_views.SCENE, paused=True)

    async def script(pilot):
        app = pilot.app
        for changes, keys, why in [
            ({"seat": Seat.WATCHING}, "rp.axAXenbSmhkodsf", "You are watching"),
            ({"seat": Seat.ATTACHED}, "mhkodsf", "Only the rig's own console"),
            ({"seat": Seat.ATTACHED, "lost": "gone"}, "rp.axnS", "link to the campaign is lost"),
            ({"seat": Seat.REPLAY}, " rp.axAXenbSmhkodsf", "This is a replay"),
        ]:
            await change(pilot, replace(paused, **changes))
            for key in keys:
                await app._check_bindings({" ": "space", ".": "full_stop"}.get(key, key), True)
                assert why in app.main.hints.notice, key
                app.notify("")
        await change(pilot, replace(paused, seat=Seat.WATCHING))
        await type_in(pilot, " ")
        await change(pilot, replace(paused, seat=Seat.ATTACHED))
        await settle(pilot)
        await pilot.press("q")
        assert (app.desk.orders, app.return_code) == ([orders.Estop()], 0)

    drive(still_app(paused), script)


def test_a_reason_typed_after_its_gate_has_gone_gives_no_order_but_a_stop(monkeypatch):
    monkeypatch.setattr(desk_app, "QUIET_S", 600)

    async def script(pilot):
        await type_in(pilot, *"Xpoor plan")
        assert pilot.app.desk.orders == [orders.Estop()]
        assert pilot.app.screen is pilot.app.main

    drive(still_app(views.MOVING), script)


def test_a_wait_for_a_restore_calls_the_operator_on_every_page_and_an_unused_edit_does_not():
    unused = replace(views.MOVING.state, edit_problem="grasp.py is not valid\nRestore it")
    waiting = replace(unused, awaited=("grasp.py",))

    async def script(pilot):
        for page in "128":
            await type_in(pilot, page)
            for state, label in ((unused, "EDIT NOT USED"), (waiting, "RESTORE")):
                await change(pilot, replace(views.MOVING, state=state))
                assert label in text(pilot.app)
                assert "grasp.py is not valid" in text(pilot.app)
                assert ("NEEDS YOU" in rows(pilot.app)[0]) == (state is waiting)

    drive(still_app(views.MOVING), script)
