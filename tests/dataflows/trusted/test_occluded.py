"""The scene of `pick-occluded`, and its verdicts on staged states."""

import numpy as np
import pytest
from pydantic import ValidationError

from dataflows.graph.settings import SceneSettings
from dataflows.robots.registry import arm_named
from dataflows.trusted.cell import Cell
from dataflows.trusted.hiding import draw_hidden
from dataflows.trusted.occluded import OccludedRules
from dataflows.trusted.shelf import draw_layout
from dataflows.trusted.world import Snapshot

PANDA, SCENE = arm_named("panda"), SceneSettings(task="occluded")
SEED = 4  # its second tall carton hides nothing
LAYOUT, BLOCKS = draw_hidden([SEED], SCENE, PANDA)
HEIGHTS_M = LAYOUT.shelf.carton_sizes_m[:, 2]
TARGET, (BLOCKER,) = LAYOUT.target[0], np.flatnonzero(BLOCKS[0])
(LONE,) = np.flatnonzero((HEIGHTS_M > 0.15) & ~BLOCKS[0])
SHORT = next(carton for carton in np.flatnonzero(HEIGHTS_M < 0.15) if carton != TARGET)
ASIDE, TRAY = np.array([0.27, 0.3, 0]), np.array([0.2, -0.48, 0.01])
NEXT_TURN = object()


def step(carton=BLOCKER, *, on=None, by=0, up=0, tilt_deg=0, **rest):
    """A carton stays where a step leaves it. `on` is where its base is."""
    return carton, on, np.add(by, (0, 0, up)), np.radians(tilt_deg), rest


def snapshot(poses, carton, home=False, fingers=0, speed=0, struck=False):
    touching, velocity = np.zeros((1, 5), int), np.zeros((1, 5, 6))
    touching[0, carton], velocity[0, carton, 0] = fingers, speed
    joints = np.array([PANDA.home_rad]) + (0 if home else 0.5)
    return Snapshot(joints, 0 * joints, np.zeros(1), poses, velocity, touching, np.array([struck]))


def outcomes_of(story, time_s=1):
    rules, playing, outcomes = OccludedRules([SEED], SCENE, PANDA), np.ones(1, bool), []
    rules.begin_turn(rules.layout, playing)
    poses = LAYOUT.poses
    for each in story:
        if each is NEXT_TURN:
            rules.begin_turn(LAYOUT.moved_to(poses), playing)
            continue
        carton, on, by, tilt, rest = each
        poses = poses.copy()
        if on is not None:
            poses[0, carton, :3] = np.add(on, (0, 0, HEIGHTS_M[carton] / 2))
        poses[0, carton, :3] += by
        poses[0, carton, 3:] = np.cos(tilt / 2), np.sin(tilt / 2), 0, 0
        now = snapshot(poses, carton, **rest)
        outcomes.append(rules.name(rules.judge(now, time_s, playing)[0]))
    return outcomes


def put(carton, on, from_m=0.005):
    held = [step(carton, up=0.1, fingers=2), step(carton, on=on, up=from_m, fingers=2)]
    return [*held, step(carton, on=on)]


HOME, NUDGE = step(home=True), (0.012, 0, 0)
CLEARED = [*put(BLOCKER, ASIDE), HOME, NEXT_TURN]
STORIES = {
    "moved aside": ([*put(BLOCKER, ASIDE), HOME], "again"),
    "moved aside, then delivered": ([*CLEARED, *put(TARGET, TRAY), HOME], "success"),
    "both in one turn": ([*put(BLOCKER, ASIDE), *put(TARGET, TRAY), HOME], "success"),
    "target let fall beside the tray": ([*CLEARED, *put(TARGET, -ASIDE, 0.2), HOME], "dropped"),
    "nothing taken": ([step(fingers=2), HOME], "never_grasped"),
    "still rocking": ([*put(BLOCKER, ASIDE), step(home=True, speed=0.1)], "running"),
    "still held": ([*put(BLOCKER, ASIDE)[:2], step(home=True, fingers=2)], "running"),
    "let fall": (put(BLOCKER, ASIDE, from_m=0.03), "harmed"),
    "toppled": ([step(tilt_deg=35)], "harmed"),
    "left leaning": ([*put(BLOCKER, ASIDE), step(home=True, tilt_deg=8)], "harmed"),
    "left on another": ([*put(BLOCKER, np.add(ASIDE, (0, 0, 0.09))), HOME], "harmed"),
    "pushed, not taken": ([step(by=(0.03, 0, 0), fingers=1)], "harmed"),
    "knocked once it was down": ([*put(BLOCKER, ASIDE), step(by=(0.03, 0, 0))], "harmed"),
    "bystander knocked": ([step(SHORT, by=(0.03, 0, 0))], "harmed"),
    "nudged in two turns": ([step(SHORT, by=NUDGE), *CLEARED, step(SHORT, by=NUDGE)], "harmed"),
    "harm with the target delivered": (
        [*CLEARED, *put(TARGET, TRAY), step(home=True, tilt_deg=8)],
        "harmed",
    ),
    "struck": ([step(by=(0.03, 0, 0), struck=True)], "collision"),
    "tall one that hides nothing taken": (put(LONE, ASIDE)[:1], "wrong_object"),
    "bystander taken": (put(SHORT, ASIDE)[:1], "wrong_object"),
    "blocker delivered": (put(BLOCKER, TRAY), "wrong_object"),
}


@pytest.mark.parametrize(("story", "outcome"), STORIES.values(), ids=STORIES)
def test_each_story_has_its_verdict_at_its_end_and_no_sooner(story, outcome):
    *before, last = outcomes_of(story)
    assert last == outcome and set(before) <= {"running", "again"}


def test_a_blocker_that_never_comes_to_rest_is_a_timeout():
    story, _ = STORIES["still rocking"]
    assert outcomes_of(story, SCENE.episode_s)[-1] == "timeout"


def test_the_target_keeps_the_variation_of_pick_and_most_scenes_have_a_decoy():
    seeds = range(300)
    (layout, blocks), usual = draw_hidden(seeds, SCENE, PANDA), draw_layout(seeds, SCENE, PANDA)
    wanted = np.arange(300), layout.target
    assert layout.position_m[wanted][:, 1:] == pytest.approx(usual.position_m[wanted][:, 1:])
    assert (layout.yaw_rad[wanted] == usual.yaw_rad[wanted]).all()
    assert (layout.mass_kg == usual.mass_kg).all() and (layout.friction == usual.friction).all()
    assert 0.65 < (blocks.sum(axis=1) == 2).mean() < 0.85
    assert (draw_hidden([7], SCENE, PANDA)[0].poses[0] == layout.poses[7]).all()

    cell = Cell(PANDA, layout.shelf)
    for row in range(100):
        cell.reset(layout, row)
        assert (cell.data.contact.dist > -1e-6).all(), f"cartons overlap with seed {row}"


def test_crowding_is_refused_as_the_scene_cannot_honour_it():
    with pytest.raises(ValidationError, match="no crowding"):
        SceneSettings(task="occluded", crowding=0.5)
