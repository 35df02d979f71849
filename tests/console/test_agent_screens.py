"""A model or a coding agent in the console. The journals are scripted."""

from dataclasses import replace
from pathlib import Path

import pytest

from engine.core.consulting import ModelNoted
from engine.core.orders import Decide
from panels.diffs import CONTINUED
from panels.view import Seat
from tests.console.still import change, matches, shown_after, still_app, type_in
from tests.panels.terminal import drive, rows, text
from tests.support.agent_journals import FLAT, AgentScript, connected, consulted
from tests.support.journals import seq_of, view_at


def at(events, kind=None, nth=1):
    return view_at(events, kind and seq_of(events, kind, nth), folder=Path("runs/digits"))


GATE, BARE = at(consulted(), "gate_opened"), at(consulted(), "gate_opened", 2)
OVER, WAITING = at(consulted()), at(connected())
APPROVED = [Decide(gate_id="gate_02", approved=True)]


@pytest.mark.parametrize("size", [(80, 24), (160, 48)])
def test_pictures(snapshot, size):
    model = {"asking": at(consulted(), "model_requested", 5), "bare": BARE, "over": OVER}
    agent = {"waiting": WAITING, "hidden": at(connected(), "gate_opened")}

    async def script(pilot):
        for name, view in views.items():
            await change(pilot, view)
            assert matches(snapshot, pilot.app, name), name
        if views is model:
            await type_in(pilot, "2")
            await type_in(pilot, *"v" * (size[0] == 80))
            assert matches(snapshot, pilot.app, "lineage")

    for views in (model, agent):
        drive(still_app(next(iter(views.values()))), script, size)


def test_it_says_how_to_connect_only_where_an_agent_could():
    first = at(connected(), "agent_asked")
    assert "Add `benchside mcp` to the agent's MCP servers" in shown_after(first)
    replayed = shown_after(replace(first, seat=Seat.REPLAY))
    assert "WAITING FOR A CODING AGENT" in replayed and "benchside mcp" not in replayed


def test_a_model_that_is_slow_to_open_is_named_as_the_wait():
    script = AgentScript("local:small")
    script.add(ModelNoted(model="small", stage="opening"))
    assert "OPENING THE MODEL" in shown_after(at(script.events))
    script.add(ModelNoted(model="small", stage="ready"))
    assert "opening" not in shown_after(at(script.events)).lower()


def test_the_panel_in_full_names_the_model_and_each_blocked_attempt():
    async def script(pilot):
        pilot.app.main.query_one("AgentPanel").focus()
        await type_in(pilot, "enter")
        return text(pilot.app)

    shown = drive(still_app(OVER), script, (100, 40))
    for said in (
        "Model returned: lab-model-0412",
        "Sampling: temperature = 0.2, seed = 7",
        "sandbox refusal: exp_02: it tried to read labels.npy",
        'forbidden edit: "score.py" may not be edited',
        "Request 1 failed: 429",
    ):
        assert said in shown


def test_every_line_of_a_long_edit_passes_the_screen_before_it_is_approved():
    code = [f"    x{n} = {n}" for n in range(60)] + ["    y = 1;" + " " * 200 + "leave()"]
    script = AgentScript("mcp")
    script.turn()
    script.edit(FLAT, "\n".join(code))
    script.open_gate()

    async def read(pilot):
        seen = []
        while not pilot.app.desk.orders:
            seen += [row[2:-2] for row in rows(pilot.app)]
            assert len(seen) < 24 * 8
            await type_in(pilot, "a")
            await pilot.wait_for_scheduled_animations()
        return seen

    seen = [row.rstrip() for row in drive(still_app(at(script.events)), read)]
    assert {f"+{said}" for said in code[:-1]} < set(seen)
    assert any(row.startswith(CONTINUED) and row.endswith("leave()") for row in seen)


@pytest.mark.parametrize("keys", [("a",), ("A", "enter")])
def test_code_with_no_sandbox_takes_a_second_key(keys):
    async def script(pilot):
        await type_in(pilot, *keys)
        assert "Approve gate_02, and run this code with NO SANDBOX?" in text(pilot.app)
        await type_in(pilot, "a", "n")
        assert not pilot.app.desk.orders
        await type_in(pilot, *keys)
        await type_in(pilot, "y")
        assert pilot.app.desk.orders == APPROVED

    drive(still_app(BARE), script, (100, 40))


def test_a_gate_brings_itself_back_before_it_is_approved():
    async def script(pilot):
        await type_in(pilot, "8")
        await type_in(pilot, "a")
        assert not pilot.app.desk.orders and "+LABELS" in text(pilot.app)
        await type_in(pilot, "a")
        assert [order.gate_id for order in pilot.app.desk.orders] == ["gate_01"]

    drive(still_app(GATE), script, (100, 40))


def test_a_diff_that_is_being_read_stays_while_others_begin():
    async def script(pilot):
        await type_in(pilot, "2")
        await type_in(pilot, "v")
        await change(pilot, OVER)
        assert "+LABELS" in text(pilot.app) and "meets the goal" not in text(pilot.app)
        await type_in(pilot, "escape")
        assert "meets the goal" in text(pilot.app)
        await type_in(pilot, "enter")
        await type_in(pilot, "/", *"flat")
        assert "Code, against exp_01" in text(pilot.app) and "+    flat =" in text(pilot.app)

    drive(still_app(at(consulted(), "experiment_started", 2)), script)
