"""The policy of `pick-occluded`, on rendered frames and in MuJoCo."""

import numpy as np
import pytest

from dataflows.graph.task import Params
from dataflows.nodes import end_grasp, grasp
from dataflows.nodes.pose import locate
from dataflows.nodes.route import waypoints
from dataflows.nodes.trajectory import Trajectory
from dataflows.nodes.vision import flanks, search
from tests.support.pick import WORKING
from tests.support.turns import Turns, sent

QUICK = WORKING | {"approach_speed_m_s": 0.8, "transit_speed_m_s": 0.8, "clearance_m": 0.13}
SEEDS = [0, 2, 4]  # the blocker is found at the second try, at the first, and has no rival


@pytest.fixture(scope="module")
def turns():
    return Turns("pick-occluded", len(SEEDS))


@pytest.fixture(scope="module")
def first(turns):
    """The first turn, and what is seen in it."""
    turn = turns.begin(SEEDS, **QUICK)
    return turn, sent(flanks.detect(turn.frames, turn.params["detector"]))


def searching(turn):
    seen = sent(flanks.detect(turn.frames, turn.params["detector"]))
    return search.choose(turn.task, seen, turn.params["pose"])


def changed(params, **changes):
    return Params(**vars(params) | changes)


def test_it_searches_until_the_target_shows_and_delivers_it(turns):
    verdicts = turns.play(SEEDS, searching, **QUICK)
    assert {verdict.outcome for verdict in verdicts.values()} == {"success"}
    assert {verdict.turns for verdict in verdicts.values()} == {2, 3}
    for verdict in verdicts.values():
        marks_s = [0, *map(float, verdict.turns_at_s.split()), verdict.duration_s]
        assert len(marks_s) == verdict.turns + 1 and (np.diff(marks_s) > 2).all()


def test_a_blocker_released_too_high_is_harmed(turns):
    (verdict,) = turns.play([4], searching, **QUICK | {"release_height_m": 0.04}).values()
    assert (verdict.outcome, verdict.turns) == ("harmed", 1)


@pytest.mark.parametrize("node", [grasp, end_grasp])
def test_true_poses_do_not_get_the_target_past_its_blocker(turns, node):
    def direct(turn):
        silent = np.full(len(SEEDS), "")
        return locate(*turn.current.briefing()), {"act": silent, "text": silent}

    verdicts = turns.play(SEEDS, direct, node.plan_grasp, **WORKING)
    assert {verdict.outcome for verdict in verdicts.values()} <= {"collision", "harmed"}


def test_all_but_the_hidden_cartons_are_found_where_they_are(first):
    turn, seen = first
    layout, blocks = turn.current.layout, turn.current.rules.blocks
    for row, names in enumerate(seen["name"]):
        assert turn.task["target"][row] not in names
        assert (names != "").sum() == 5 - blocks[row].sum()
        for place in np.flatnonzero(names != ""):
            (true_m,) = layout.position_m[row, layout.names[row] == names[place]]
            assert seen["position_m"][row, place] == pytest.approx(true_m, abs=0.006)


@pytest.mark.parametrize(
    ("sizes_mm", "complaint"),
    [("tea=50x30", "cannot read 'tea=50x30'"), ("tea=50x30x85", "add oats, rice, salt, soap")],
)
def test_a_bad_list_of_sizes_is_named(first, sizes_mm, complaint):
    turn, _ = first
    with pytest.raises(ValueError, match=complaint):
        flanks.detect(turn.frames, changed(turn.params["detector"], sizes_mm=sizes_mm))


@pytest.mark.parametrize(
    ("change", "reason"),
    [({"room_m": 0.5}, "nothing left that I may move"), ({"spacing_m": 1.0}, "no free place")],
)
def test_it_refuses_with_nothing_to_try_or_nowhere_to_put_it(first, change, reason):
    turn, seen = first
    target, say = search.choose(turn.task, seen, changed(turn.params["pose"], **change))
    assert (say["act"] == "refuse").all() and all(reason in text for text in say["text"])
    assert np.isnan(target["position_m"]).all()


def test_a_tall_carton_with_no_room_behind_it_is_left_alone(first):
    turn, seen = first
    blockers = turn.current.layout.names[2, turn.current.rules.blocks[2]]
    gone = np.isin(seen["name"], blockers)[..., None]
    without = seen | {"position_m": np.where(gone, np.nan, seen["position_m"])}
    assert (without["size_m"][2, ~gone[2, :, 0], 2] > 0.15).any()
    assert search.choose(turn.task, without, turn.params["pose"])[1]["act"][2] == "refuse"


def test_a_carton_placed_elsewhere_is_lifted_plumb_and_carried_level_above_what_is_between(
    first, turns
):
    turn, seen = first
    target, _ = search.choose(turn.task, seen, turn.params["pose"])
    target["over_m"][:] = 0.35
    arm, params = turns.arm, changed(turn.params["trajectory"], blend=0)
    plan = grasp.plan_grasp(turn.task, target, turn.params["grasp"], arm)

    def tool_m(joints_rad):
        poses, _ = arm.chain.pose_and_jacobian(joints_rad.reshape(-1, len(arm.joints)))
        return poses[:, :3, 3].reshape(len(SEEDS), -1, 3)

    hang_m = target["size_m"][:, 2:] - QUICK["grasp_depth_m"]
    carry_m = tool_m(waypoints(plan, params.clearance_m, arm))[:, 3:5, 2] - hang_m
    assert carry_m == pytest.approx(0.35, abs=0.001)
    command = Trajectory(plan, params, arm).command(0, 600)
    path_m = tool_m(command["joints_rad"])
    for row in range(len(SEEDS)):
        held_m = path_m[row, command["gripper_m"][row] == plan["closed_m"][row]]
        lift_m = held_m[: (held_m[:, 2] > 0.349 + hang_m[row]).argmax()]
        assert np.abs(lift_m[:, :2] - plan["pick_m"][row, :2]).max() < 0.004
