import numpy as np
import pyarrow as pa
import pytest
from pydantic import ValidationError

from dataflows.graph.cameras import MOST_LOOKS
from dataflows.graph.frames import picture_of, unpack
from dataflows.graph.settings import CONTROL_DT_S, Settings
from dataflows.graph.topics import encode
from dataflows.probe.pictures import picture
from dataflows.trusted.cameras import Cameras
from dataflows.trusted.episodes import Round
from dataflows.trusted.mujoco_world import MujocoWorld
from dataflows.trusted.senses import Senses
from engine.core.errors import BadInputError
from engine.guard.guard import Guard

SMALL = {"a": {"size": (96, 72)}, "b": {"size": (48, 32), "depth": False}}


def begun(seeds, batch=3, arm="panda", **scene):
    settings = Settings(scene=scene, simulator={"arm": arm})
    guard = Guard(settings.arm.chain, settings.limits, CONTROL_DT_S)
    current = Round(1, seeds, MujocoWorld(settings.arm, batch), guard, settings.scene)
    return current, settings


def sensed(seeds, outputs=("frames", "masks", "views")):
    current, settings = begun(seeds, cameras=SMALL)
    senses = Senses(settings.arm, settings.scene, outputs)
    return current, senses, senses.begin(current)


def asking(*cameras):
    return encode({"camera": np.array(cameras)})


@pytest.mark.parametrize("arm", ["panda", "so101", "ur5e"])
def test_the_default_camera_finds_every_carton_where_it_is(arm):
    current, settings = begun([3, 4, 5], arm=arm)
    cameras, layout = Cameras(settings.arm, settings.scene), current.layout
    for row, seed in enumerate(current.seeds):
        frame, mask = cameras.shoot("overhead", layout, row, seed, current.now)
        for index, size_m in enumerate(layout.shelf.carton_sizes_m):
            v, u = np.nonzero((mask == index + 1) & (frame.depth_m > 0))
            points = np.linalg.solve(frame.intrinsics, [u, v, u * 0 + 1]) * frame.depth_m[v, u]
            points = points.T @ frame.pose[:3, :3].T + frame.pose[:3, 3]
            from_centre_m = np.linalg.norm(points - layout.position_m[row, index], axis=1)
            assert len(points) > 100
            assert from_centre_m.max() < np.linalg.norm(size_m) / 2 + 0.012
            assert np.corrcoef(frame.rgb[v, u].mean(axis=0), layout.colours[row, index])[0, 1] > 0.9


def test_the_arm_hides_what_is_under_it():
    current, settings = begun([3])
    cameras = Cameras(settings.arm, settings.scene)
    _, at_home = cameras.shoot("overhead", current.layout, 0, 3, current.now)
    current.now.joints_rad[0, [1, 3]] = 0.2, -1.5
    _, reaching = cameras.shoot("overhead", current.layout, 0, 3, current.now)
    assert np.count_nonzero(reaching) < 0.7 * np.count_nonzero(at_home)


def test_a_seed_gives_the_same_pictures_whatever_shares_its_batch():
    (one, senses, first), (other, others, second) = sensed([7, 8]), sensed([9, 5, 7])
    others.look(other, asking("a", "", ""))
    views = senses.look(one, asking("a", "", ""))["views"]
    again = others.look(other, asking("", "a", "a"))["views"]
    frames = first["frames"]
    for column in ("rgb", "depth_mm"):
        assert frames[column][0] == second["frames"][column][2]
        assert views[column][0] == again[column][2] != frames[column][0]
    assert (views["pose"][0] == frames["pose"][0]).all()
    assert not np.allclose(frames["pose"][0], frames["pose"][1], atol=0.005)
    one.turn += 1
    assert senses.begin(one)["frames"]["rgb"][0] != frames["rgb"][0]


def test_only_listed_topics_and_rows_in_play_are_drawn():
    current, senses, topics = sensed([7, 8], ["masks"])
    assert list(topics) == ["masks"]
    assert set(picture_of(topics["masks"]["mask"][0]).flat) == set(range(6))
    assert topics["masks"]["mask"][2] == b""
    assert senses.look(current, asking("a", "a", "a")) == {}
    assert current.frames.tolist() == [1, 1, 0]


def test_looks_are_bounded_and_a_bad_one_gets_empty_views():
    current, senses, _ = sensed([7, 8], ["views"])
    numbers = pa.array([{"camera": 1}] * 3)
    for bad in (asking("c", "", "a"), asking("a"), pa.array([1.0] * 3), numbers):
        assert senses.look(current, bad)["views"]["camera"].tolist() == [""] * 3
    answers = [senses.look(current, asking("b", "", ""))["views"] for _ in range(MOST_LOOKS + 1)]
    frame, refused = unpack(answers[-2], 0), unpack(answers[-1], 0)
    assert (frame.camera, frame.rgb.shape, frame.depth_m, refused) == ("b", (32, 48, 3), None, None)
    assert current.frames.tolist() == [MOST_LOOKS, 0, 0]


def test_a_stop_ends_a_batch_between_shots():
    current, senses, _ = sensed([7, 8])
    assert senses.begin(current, iter([True, False]).__next__) == {}


def test_frames_that_overflow_a_message_say_what_to_lower(monkeypatch):
    monkeypatch.setattr("dataflows.trusted.senses.MOST_MESSAGE_BYTES", 1000)
    with pytest.raises(BadInputError, match=r"lower \[simulator\] batch"):
        sensed([7])


def test_the_console_previews_the_first_row_that_has_a_picture():
    current, senses, topics = sensed([7, 8])
    views = picture(encode(senses.look(current, asking("", "b", ""))["views"]), {})
    masks = picture(encode(topics["masks"]), {})
    assert (views.caption, masks.caption) == ("48×32 jpeg · row 1", "96×72 png · row 0")
    assert len(np.unique(np.frombuffer(masks.rgb, np.uint8).reshape(-1, 3), axis=0)) == 6
    assert picture(encode(senses.look(current, asking("", "", ""))["views"]), {}) is None


@pytest.mark.parametrize(
    ("cameras", "told"),
    [
        ({"a b": {}}, "name a camera with"),
        ({"a": {"position_m": (1, 0, 0), "look_at_m": (1, 0, 0)}}, "put look_at_m at least"),
        ({"a": {"size": (2048, 2048)}}, "batch to 15"),
    ],
)
def test_a_camera_that_cannot_work_is_refused(cameras, told):
    with pytest.raises(ValidationError, match=told):
        Settings(scene={"cameras": cameras})
