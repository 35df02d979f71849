import numpy as np
import pytest

from console.results import resets
from dataflows.runtime.results import measure
from dataflows.trusted.episodes import deal_rounds, rules_for
from dataflows.trusted.reset import RobotReset
from dataflows.trusted.shelf import draw_layout
from engine.core.observation import Observation
from tests.support.pick import WORKING, WORKING_ON
from tests.support.rounds import Rounds


class Chain(Rounds):
    def __init__(self, arm, batch):
        super().__init__(arm, batch)
        self.scene = self.bench.settings.scene
        self.reset = RobotReset(self.world, self.guard, self.scene)

    def episodes(self, seeds, may_move=lambda current: True, **changes):
        rules = rules_for(seeds, self.world, self.scene)
        rules.layout = self.reset.carry_over(rules.layout)
        verdicts = self.play(seeds, rules, **changes).values()
        told = self.reset.run(self.current, [*verdicts], may_move)
        return sorted(told, key=lambda verdict: verdict.row)


@pytest.mark.parametrize("arm", ["panda", "so101"])
def test_the_next_episode_begins_where_the_robot_put_the_carton_back(arm):
    chain, working = Chain(arm, 2), WORKING_ON.get(arm, WORKING)
    first = chain.episodes([1, 2], **working)
    assert [(v.outcome, v.reset, v.carried) for v in first] == [("success", "done", False)] * 2
    assert all(verdict.reset_s > 2 for verdict in first)

    second = chain.episodes([3, 4], **working)
    began, laid = chain.current.layout, draw_layout([1, 2], chain.scene, chain.world.arm)
    drift_m = np.linalg.norm(began.position_m - laid.position_m, axis=2)
    assert [(v.outcome, v.carried) for v in second] == [("success", True)] * 2
    assert 1e-5 < drift_m.max() < 0.02
    np.testing.assert_array_equal(began.mass_kg, laid.mass_kg)
    assert (
        began.target.tolist() == draw_layout([3, 4], chain.scene, chain.world.arm).target.tolist()
    )


def test_a_scene_that_the_robot_cannot_reset_is_teleported_and_counted():
    chain = Chain("panda", 2)
    struck = chain.episodes([1, 2], **WORKING | {"grasp_depth_m": 0.08})
    assert [(v.outcome, v.reset, v.reset_s) for v in struck] == [("collision", "impossible", 0)] * 2

    missed = chain.episodes([3, 4], **WORKING | {"squeeze_m": -0.02})
    assert [(v.outcome, v.reset, v.carried) for v in missed] == [
        ("never_grasped", "needless", False)
    ] * 2
    laid = draw_layout([3, 4], chain.scene, chain.world.arm)
    np.testing.assert_array_equal(chain.current.layout.poses, laid.poses)
    metrics = measure(4, struck + missed)
    assert metrics["reset_fallback_rate"].value == 0.5
    assert "reset_time_s" not in metrics


def test_a_reset_that_loses_its_carton_has_failed():
    chain = Chain("panda", 2)

    def grease(current):
        if current.tick == 1:
            cell = chain.world._cells[0]
            cell.model.geom_friction[:, 0] = 0.001  # injected
        return True

    told = chain.episodes([1, 2], grease, **WORKING)
    assert [verdict.reset for verdict in told] == ["failed", "done"]
    (line,) = resets(Observation(episodes=2, metrics=measure(2, told)))
    assert line.startswith("2 resets by the robot, ")
    assert line.endswith("s each; 1 failed; 1 of 2 scenes had to be teleported")
    assert [verdict.carried for verdict in chain.episodes([3, 4], **WORKING)] == [False, True]


def test_a_stop_ends_a_reset_and_loses_no_verdict():
    chain = Chain("panda", 2)
    told = chain.episodes([1, 2], lambda current: current.tick < 40, **WORKING)
    assert [(verdict.outcome, verdict.reset) for verdict in told] == [("success", None)] * 2
    assert np.abs(chain.world.snapshot().joint_speed_rad_s).max() < 0.3


def test_rows_play_several_episodes_however_wide_the_batch():
    rounds = Rounds("panda", 2)
    scene = rounds.bench.settings.scene.model_copy(update={"reset": "robot"})
    assert [*map(len, deal_rounds(range(64), 64, scene, rounds.world.arm, True))] == [16] * 4
