from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from dataflows.graph.settings import SceneSettings
from dataflows.judge.inquiry import Inquiry
from dataflows.trusted.cameras import Cameras
from dataflows.trusted.episodes import Round
from dataflows.trusted.station import station_of
from dataflows.trusted.witness import mounts_for
from tests.support.rounds import Rounds

SEED, ON_ITS_SIDE = 1, (0.5**0.5, 0.5**0.5, 0, 0)


@cache
def stage():
    rounds = Rounds("panda", 1)
    current = Round(1, [SEED], rounds.world, rounds.guard, SceneSettings())
    layout = current.layout
    return current, Cameras(rounds.world.arm, SceneSettings(), mounts_for(layout.shelf))


@cache
def shot(*moves, number=1, camera="top"):
    """Each move is a carton's place after the wanted one, and its new pose."""
    current, cameras = stage()
    poses = current.layout.poses
    for after, pose in moves:
        poses[0, (current.layout.target[0] + after) % 5] = pose
    now = replace(current.now, carton_poses=poses)
    return cameras.shoot(camera, current.layout, 0, SEED, now, number)[0]


def in_tray(after=0):
    layout = stage()[0].layout
    height_m = layout.shelf.carton_sizes_m[(layout.target[0] + after) % 5, 2]
    return after, (0.2, -0.48, 0.01 + height_m / 2, 1, 0, 0, 0)


def pushed(after, by_m):
    layout = stage()[0].layout
    pose = layout.poses[0, (layout.target[0] + after) % 5]
    return after, (pose[0], pose[1] + by_m, *pose[2:])


def inquiry(before=None, wanted="tea", watches_touches=False):
    station = replace(station_of(stage()[0].layout.shelf), watches_touches=watches_touches)
    return Inquiry(station, wanted, [shot(number=0)] if before is None else before)


@pytest.mark.parametrize(
    ("moves", "finding", "words"),
    [
        (lambda: [in_tray()], "success", "the tea stands in the tray"),
        (lambda: [], "never_grasped", "where it stood"),
        (lambda: [in_tray(1)], "wrong_object", "the rice is in the tray"),
        (lambda: [(0, (0.2, -0.48, 0.025, *ON_ITS_SIDE))], "dropped", "fallen over"),
        (lambda: [(0, (0.42, -0.45, 0.015, *ON_ITS_SIDE))], "dropped", "not to the tray"),
        (lambda: [in_tray(), pushed(2, 0.03)], "collision", "the soap has moved"),
        (lambda: [in_tray(), pushed(2, 0.012)], "abstained", "has moved the soap"),
        (lambda: [in_tray(), pushed(2, 3)], "abstained", "the soap cannot be seen"),
        (lambda: [(0, (0.2, -0.48, 0.1, 1, 0, 0, 0))], "abstained", "may not stand"),
    ],
)
def test_it_names_what_became_of_the_cartons(moves, finding, words):
    judgement = inquiry().close([shot(*moves())])
    assert judgement.finding == finding
    assert words in judgement.reason


def test_a_late_delivery_is_a_timeout():
    assert inquiry().close([shot(in_tray())], out_of_time=True).finding == "timeout"


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda f: [replace(f, rgb=f.rgb // 20)], "covered"),
        (lambda f: [replace(f, rgb=np.full_like(f.rgb, 255))], "blank"),
        (lambda f: [replace(f, depth_m=None)], "no depth"),
        (lambda f: [replace(f, depth_m=f.depth_m * np.nan)], "hardly any depth"),
        (lambda f: [replace(f, pose=f.pose * np.nan)], "not calibrated"),
        (lambda f: [], "no frame"),
    ],
)
def test_an_unusable_frame_gives_an_abstention(spoil, words):
    delivered = shot(in_tray())
    early, late = (
        inquiry(spoil(shot(number=0))).close([delivered]),
        inquiry().close(spoil(delivered)),
    )
    for judgement, moment in ((early, "before"), (late, "after")):
        assert judgement.finding == "abstained"
        assert judgement.reason.startswith(moment) and words in judgement.reason


def test_it_abstains_where_the_episode_cannot_have_been_seen():
    delivered = [shot(in_tray())]
    judgements = {
        "frozen": inquiry().close([shot(number=0)]),
        "in the tray before": inquiry([shot(in_tray(), number=0)]).close(delivered),
        "no product is called": inquiry(wanted="jam").close(delivered),
        "no camera is level": inquiry(watches_touches=True).close(delivered),
    }
    for words, judgement in judgements.items():
        assert (judgement.finding, words in judgement.reason) == ("abstained", True)


def test_a_delivery_is_no_success_unless_its_grasp_was_watched():
    level = shot(number=0, camera="left")
    watched = inquiry([shot(number=0), level], watches_touches=True)
    assert "no camera saw the grasp" in watched.close([shot(in_tray())]).reason
    watched.watch([replace(level, rgb=level.rgb * 0)])
    judgement = watched.close([shot(in_tray())])
    assert judgement.finding == "abstained"
    assert "while the arm moved, camera left is covered" in judgement.reason
    assert set(watched.evidence) == {"before", "unusable", "after"}
