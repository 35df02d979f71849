from dataclasses import replace

from engine.core.state import Gate
from panels.detail.tree import branches, refusals
from panels.pages.lineage import LineagePage
from tests.panels.one_page import operate
from tests.support.journals import bench, endless, seq_of, view_at


def started(name):
    return view_at(bench(), seq_of(bench(), "experiment_started", experiment_id=name))


def test_the_cursor_follows_the_newest_until_it_is_moved_and_outlasts_going_back_in_time():
    async def script(operator):
        await operator.show(started("exp_03"))
        assert "exp_03" in operator.cursor
        await operator.press("up")
        await operator.show(started("exp_05"))
        assert "exp_02" in operator.cursor
        await operator.show(started("exp_01"))
        assert "exp_01" in operator.cursor
        await operator.show(started("exp_05"))
        assert "exp_02" in operator.cursor
        await operator.press("end")
        await operator.show(view_at(bench()))
        assert "verified, leader, best valid" in operator.cursor
        await operator.press("t", "enter")
        assert operator.app.heard == ["exp_02", "exp_05", "exp_08", ("Experiment", "exp_08")]

        await operator.select("exp_03")
        assert "exp_03 against the best valid, exp_09" in await operator.press("c")
        screen = await operator.show(view_at(bench()), "SHELF")
        assert "1 of 1 found" in screen
        assert "ada rejected it at gate_01: too close to the shelf" in operator.cursor
        assert "Nothing matches" in await operator.show(view_at(bench()), "zebra")

    operate(LineagePage, started("exp_02"), script)


def test_refusals_hang_under_their_parents_and_each_is_listed_once():
    view = view_at(bench())
    config = view.state.experiment("exp_08").config
    gate = Gate("gate_03", "verification", "Verify exp_08?", config, False, "grace", "not yet")
    view = replace(view, state=replace(view.state, gates=(*view.state.gates, gate)))
    assert [(each.parent_id, each.verb) for each in refusals(view).values()] == [
        ("exp_02", "blocked"),
        ("exp_05", "rejected"),
        ("exp_08", "rejected"),
    ]


def test_a_long_chain_stays_at_the_left_edge_and_every_row_comes_after_its_parent():
    state = view_at(endless(1500)).state
    leads = branches(state, {})
    place = {name: at for at, name in enumerate(leads)}
    assert len(leads) == 1500
    assert max(map(len, leads.values())) <= 10
    assert all(place[each.parent_id] < place[each.id] for each in state.experiments[1:])
