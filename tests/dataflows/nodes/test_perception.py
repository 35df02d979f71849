"""Cartons found and named in rendered frames, against where they truly are."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from dataflows.graph.frames import pack, unpack
from dataflows.graph.settings import SceneSettings
from dataflows.graph.task import Params
from dataflows.nodes.vision import colour, masks, named
from dataflows.nodes.vision.boxes import Bounds, find_cartons
from dataflows.robots.registry import arm_named
from dataflows.trusted.cameras import Cameras
from dataflows.trusted.mujoco_world import MujocoWorld
from dataflows.trusted.shelf import CARTON_NAMES, draw_layout
from tests.support.pick import WORKING, WORKING_ON
from tests.support.turns import Turns, by_colour, sent

PANDA = arm_named("panda")
OBLIQUE = {"cameras": {"side": {"position_m": (0.05, -0.5, 0.75), "look_at_m": (0.52, 0, 0.15)}}}
EXACT = {"calibration_m": 0, "calibration_deg": 0}


class Shot:
    """A seed's scene, with some cartons moved to (x, y, height of the base, yaw)."""

    def __init__(self, seed, moved=None, colours=None, lying=None, **scene):
        scene = SceneSettings(**{"variation": EXACT} | scene)
        layout = draw_layout([seed], scene, PANDA)
        self.sizes_m = layout.shelf.carton_sizes_m
        for index, (x, y, base_m, yaw_rad) in (moved or {}).items():
            layout.position_m[0, index] = x, y, base_m + self.sizes_m[index, 2] / 2
            layout.yaw_rad[0, index] = yaw_rad
        for index, rgb in (colours or {}).items():
            layout.colours[0, index] = rgb
        poses = layout.poses
        if lying is not None:
            poses[0, lying, 2] -= (self.sizes_m[lying, 2] - self.sizes_m[lying, 1]) / 2
            poses[0, lying, 3:] = 0.5**0.5, 0.5**0.5, 0, 0
        now, cameras = replace(at_home(), carton_poses=poses), Cameras(PANDA, scene)
        frame, self.mask = cameras.shoot(cameras.names[0], layout, 0, seed, now)
        self.layout, self.frames = layout, sent(pack([frame]))
        self.frame = unpack(self.frames, 0)

    def found(self, **bounds):
        """By the index of the carton that each really is; -1 is no carton."""
        cartons = find_cartons(self.frame, Bounds(**bounds))
        found = {int(np.median(self.mask[carton.top])) - 1: carton for carton in cartons}
        assert len(found) == len(cartons)
        return found

    def assert_all_measured(self):
        found = self.found()
        assert sorted(found) == [0, 1, 2, 3, 4]
        for index, carton in found.items():
            assert carton.position_m == pytest.approx(self.layout.position_m[0, index], abs=0.003)
            assert carton.size_m == pytest.approx(self.sizes_m[index], abs=0.004)
            assert carton.yaw_rad == pytest.approx(self.layout.yaw_rad[0, index], abs=0.08)
            assert carton.outline > 0.9


@cache
def at_home():
    world = MujocoWorld(PANDA, 2)
    world.reset(draw_layout([0, 0], SceneSettings(), PANDA))
    return world.snapshot()


@pytest.fixture(scope="module")
def camera():
    return Turns("pick-camera", batch=4)


@pytest.fixture(scope="module")
def params(camera):
    shares = camera.bench.node_params(camera.bench.profile.defaults)
    return Params(**shares["detector"], **shares["pose"])


def answer(shot, name, params):
    target, say = named.choose(
        {"target": np.array([name])}, sent(colour.detect(shot.frames, params)), params
    )
    assert all(np.isnan(column).all() == (say["act"][0] == "refuse") for column in target.values())
    return say["text"][0]


@pytest.mark.parametrize("scene", [{}, {"crowding": 1}, OBLIQUE], ids=["usual", "tight", "oblique"])
def test_every_carton_is_measured_and_nothing_else_passes_for_one(scene):
    for seed in range(4):
        Shot(seed, **scene).assert_all_measured()


@pytest.mark.parametrize("place", [(0.2, -0.48, 0.01, 1.2), (0.2, -0.6, 0.01, 0.0)])
def test_a_carton_in_the_tray_stands_on_its_floor_even_against_a_wall(place):
    Shot(1, moved={2: place}).assert_all_measured()


def test_a_carton_that_hides_the_floor_round_it_still_has_its_top_found():
    carton = Shot(1, moved={2: (0.27, -0.36, 0.01, 0.0)}).found()[2]
    assert carton.corners_m[1::2].mean(axis=0) == pytest.approx((0.27, -0.36, 0.1), abs=0.003)


def test_a_cartons_pixels_are_its_own_and_most_of_them():
    shot = Shot(2, **OBLIQUE)
    for index, carton in shot.found().items():
        own = shot.mask[carton.pixels] == index + 1
        assert own.mean() > 0.99
        assert own.sum() > 0.8 * (shot.mask == index + 1).sum()


def test_a_partly_hidden_carton_is_found_and_known_to_be_so():
    shot = Shot(0, moved={0: (0.43, -0.26, 0.05, 0.0), 1: (0.40, -0.302, 0.05, 0.0)}, **OBLIQUE)
    found = shot.found()
    assert found[0].outline < 0.8 < found[1].outline
    assert found[0].position_m == pytest.approx(shot.layout.position_m[0, 0], abs=0.01)


def test_a_top_that_the_frame_cuts_off_is_known_to_be_so():
    shot = Shot(0)
    middle = int(shot.found()[1].top[1].mean())
    shot.frame = replace(shot.frame, depth_m=shot.frame.depth_m[:, : middle + 4])
    assert shot.found()[1].outline < 0.8


def test_a_carton_that_lies_near_an_edge_is_not_taken_to_stand_on_the_table():
    shot = Shot(0, moved={0: (0.42, -0.26, 0.05, 0.0)}, lying=0)
    assert sorted(shot.found()) == [1, 2, 3, 4]


def test_bounds_leave_out_what_is_too_large():
    assert sorted(Shot(0).found(max_height_m=0.095, max_side_m=0.063)) == [0, 2]


def test_a_frame_without_depth_is_an_error_and_one_without_readings_shows_nothing(params):
    frame = Shot(0).frame
    with pytest.raises(ValueError, match="'overhead' has no depth"):
        colour.detect(pack([replace(frame, depth_m=None)]), params)
    seen = sent(colour.detect(pack([replace(frame, depth_m=0 * frame.depth_m), None]), params))
    assert seen["name"].tolist() == [[""], [""]]
    assert np.isnan(seen["position_m"]).all()


def test_names_hold_under_twice_the_usual_variation_of_light(params):
    for seed in range(8):
        shot = Shot(seed, variation={"light": 2})
        sightings = colour.sight(shot.frame, params)
        truly = [CARTON_NAMES[shot.mask[each.carton.top][0] - 1] for each in sightings]
        assert [each.name for each in sightings] == truly
        assert len(truly) == 5


def test_identity_comes_from_colour_and_not_from_size(params):
    shot = Shot(0)
    swapped = Shot(0, colours={0: shot.layout.colours[0, 1], 1: shot.layout.colours[0, 0]})
    seen = colour.detect(swapped.frames, params)
    (place_m,) = seen["position_m"][seen["name"] == "tea"]
    assert place_m == pytest.approx(shot.layout.position_m[0, 1], abs=0.002)


@pytest.mark.parametrize("rgb", [(0.1, 0.7, 0.7), (0.9, 0.9, 0.9), (0.01, 0.04, 0.015)])
def test_an_unknown_colour_gets_no_name(rgb, params):
    shot = Shot(0, colours={0: rgb})
    assert sorted(colour.detect(shot.frames, params)["name"][0]) == ["", *sorted(CARTON_NAMES[1:])]
    assert answer(shot, "tea", params) == "I see no tea"
    assert answer(shot, "", params) == "I see no such carton"
    assert answer(shot, "rice", params) == ""


def test_a_name_seen_twice_is_refused(params):
    shot = Shot(0, colours={1: (0.2, 0.55, 0.25)})
    assert answer(shot, "tea", params) == "I see 2 cartons that could be the tea"


def test_products_of_one_colour_are_refused(params):
    alike = Params(**vars(params) | {"colours": "tea=#338c40, mint tea=#338c41"})
    refusals = {answer(Shot(0), name, alike) for name in ("tea", "mint tea")}
    assert all(refusals)
    assert any("not sure enough" in text for text in refusals)


@pytest.mark.parametrize("text", ["", "tea", "tea=green", "=#338c40", "tea=#338c40 rice=#cc332e"])
def test_a_catalogue_that_cannot_be_read_says_how_to_write_one(text):
    with pytest.raises(ValueError, match="in colours; write each product as"):
        colour.Catalogue.parse(text)


def test_masks_name_cartons_whatever_their_colour(params):
    shot = Shot(3, colours=dict.fromkeys(range(5), (0.5, 0.5, 0.5)))
    found = {s.name: s.carton for s in masks.sight(shot.frame, shot.mask, CARTON_NAMES, params)}
    places_m = np.array([found[name].position_m for name in CARTON_NAMES])
    assert places_m == pytest.approx(shot.layout.position_m[0], abs=0.002)
    with pytest.raises(ValueError, match="one label for each pixel"):
        masks.sight(shot.frame, shot.mask[::2], CARTON_NAMES, params)


def outcomes(verdicts):
    return {verdict.outcome for verdict in verdicts.values()}


def test_pick_camera_picks_from_one_frame(camera):
    verdicts = camera.play(range(4), **WORKING)
    assert {(v.outcome, v.frames) for v in verdicts.values()} == {("success", 1)}


def test_a_refusal_moves_no_arm(camera):
    verdicts = camera.play(range(3), colour_tolerance=0.001)
    assert {(v.outcome, v.duration_s) for v in verdicts.values()} == {("refused", 0)}


def by_mask(turn):
    seen = sent(masks.detect(turn.frames, turn.masks, turn.params["detector"]))
    return named.choose(turn.task, seen, turn.params["pose"])


@pytest.mark.parametrize(
    ("profile", "policy", "arm"),
    [
        ("pick-camera", by_colour, "so101"),
        ("pick-camera", by_colour, "ur5e"),
        ("pick-segmented", by_mask, "so101"),
    ],
)
def test_the_same_nodes_serve_the_other_arms(profile, policy, arm):
    assert outcomes(Turns(profile, 3, arm).play(range(2), policy, **WORKING_ON[arm])) == {"success"}
