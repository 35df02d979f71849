import re

import numpy as np
import pytest

from dataflows.graph.settings import SceneSettings
from dataflows.robots.registry import arm_named
from dataflows.trusted.episodes import deal_rounds
from dataflows.trusted.shelf import CARTON_NAMES, briefing, draw_layout, placing

PANDA = arm_named("panda")
LAYOUT = draw_layout(range(500), SceneSettings(mass_kg=(0.2, 0.4), friction=(0.3, 0.6)), PANDA)
CARTON_SIZES_M, TRAY = LAYOUT.shelf.carton_sizes_m, LAYOUT.shelf.tray


def test_the_scene_has_the_documented_sizes():
    assert CARTON_SIZES_M.shape == (5, 3)
    assert CARTON_SIZES_M.min(axis=0).tolist() == [0.05, 0.03, 0.085]
    assert CARTON_SIZES_M.max(axis=0).tolist() == [0.07, 0.045, 0.11]
    assert np.subtract(TRAY.high_m, TRAY.low_m)[:2] == pytest.approx([0.20, 0.28])
    levels = [box for box in LAYOUT.shelf.fixtures if box.name.endswith("level")]
    assert [box.high_m[1] - box.low_m[1] for box in levels] == [0.66, 0.66]


def test_an_episode_depends_on_its_own_seed_alone():
    alone, among = (
        draw_layout([7], SceneSettings(), PANDA),
        draw_layout([3, 7], SceneSettings(), PANDA),
    )
    for name in vars(alone).keys() - {"shelf", "quaternion"}:
        np.testing.assert_array_equal(vars(alone)[name][0], vars(among)[name][1])


def test_seeds_cover_the_ranges_and_every_carton_on_both_levels():
    assert (LAYOUT.mass_kg.min(), LAYOUT.mass_kg.max()) == pytest.approx((0.2, 0.4), abs=0.002)
    assert (LAYOUT.friction.min(), LAYOUT.friction.max()) == pytest.approx((0.3, 0.6), abs=0.002)
    assert np.degrees(np.ptp(LAYOUT.yaw_rad)) == pytest.approx(60, abs=1)
    is_upper = LAYOUT.position_m[np.arange(500), LAYOUT.target, 2] > 0.2
    assert len(set(zip(LAYOUT.target, is_upper, strict=True))) == 10


def test_cartons_start_apart_and_standing_on_a_level():
    gaps = np.linalg.norm(
        LAYOUT.position_m[:, :, None, :2] - LAYOUT.position_m[:, None, :, :2], axis=3
    )
    assert (gaps + np.eye(5)).min() > np.linalg.norm(CARTON_SIZES_M[:, :2], axis=1).max()
    bases = LAYOUT.position_m[..., 2] - CARTON_SIZES_M[:, 2] / 2
    assert set(bases.round(9).ravel()) == {0.05, 0.2}


@pytest.mark.parametrize("arm", ["panda", "so101"])
@pytest.mark.parametrize("crowding", [0.3, 0.7, 1])
def test_crowded_cartons_stand_closer_and_never_touch(arm, crowding):
    def least_gap_m(crowding):
        layout = draw_layout(range(300), SceneSettings(crowding=crowding), arm_named(arm))
        (length, width, _), yaw = layout.shelf.carton_sizes_m.T, np.abs(layout.yaw_rad)
        half = (length * np.sin(yaw) + width * np.cos(yaw)) / 2
        apart = np.abs(layout.position_m[:, :, None] - layout.position_m[:, None])
        same_level = (apart[..., 0] < length.min()) & ~np.eye(5, dtype=bool)
        return (apart[..., 1] - half[:, :, None] - half[:, None])[same_level].min()

    assert 0 < least_gap_m(crowding) < least_gap_m(0)


def test_policies_are_not_told_mass_or_friction():
    usual = briefing(draw_layout(range(500), SceneSettings(), PANDA))
    for topic, same in zip(briefing(LAYOUT), usual, strict=True):
        np.testing.assert_equal(topic, same)


@pytest.mark.parametrize("arm", ["panda", "so101"])
def test_a_person_who_follows_the_words_rebuilds_the_layout(arm):
    layout, sign = draw_layout(range(10), SceneSettings(), arm_named(arm)), {"left": 1, "right": -1}
    words = r"(\w+) \(.* mm\): (\w+) level, (\d+) mm ahead, (\d+) mm (\w+), long side (\d+)° (\w+) "
    levels = {box.name: box.high_m[2] for box in layout.shelf.fixtures}
    for row in range(10):
        for index, line in zip(range(5), placing(layout, row), strict=True):
            name, level, ahead, aside, side, turn, way = re.match(words, line).groups()
            z = levels[f"{level} level"] + layout.shelf.carton_sizes_m[index, 2] / 2
            stood = int(ahead) / 1000, sign[side] * int(aside) / 1000, z
            assert name == CARTON_NAMES[index]
            assert stood == pytest.approx(layout.position_m[row, index], abs=0.0005)
            assert abs(sign[way] * int(turn) - np.degrees(layout.yaw_rad[row, index])) <= 0.5


def test_a_rows_place_tells_nothing_of_its_target_unless_the_graph_has_true_poses():
    across_m = LAYOUT.position_m[np.arange(500), LAYOUT.target, 1]

    def rising(tells_poses):
        dealt = np.concatenate([*deal_rounds(range(500), 50, SceneSettings(), PANDA, tells_poses)])
        return (np.diff(across_m[dealt]) > 0).mean()

    assert rising(True) > 0.99
    assert rising(False) == pytest.approx(0.5, abs=0.05)
