"""The Scene page and its renderer, and what every live page says where nothing is live."""

import math
import threading
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from engine.core.live import Box, Capsule, Interest, Live, Role, Scene
from panels.live.camera import VIEWS, Camera, Framing, Lens, corners, rotation
from panels.live.raster import ROLES, Raster
from panels.live.scene_paint import MOST_CELLS, Painter
from panels.pages.graph import GraphPage
from panels.pages.scene import ScenePage, ScenePane
from panels.pages.topics import TopicsPage
from panels.view import Seat
from tests.panels import programs, views
from tests.panels.live import lives
from tests.panels.live.hosting import HOSTILE, SHOWN_AS, OnePage, resize_through, settle
from tests.panels.terminal import drive, text

LIVE = Live(scene=lives.SCENE)


@pytest.mark.parametrize("size", [(80, 24), (160, 48)], ids=["80x24", "160x48"])
def test_scene(snap_compare, size):
    assert snap_compare(OnePage(ScenePage, LIVE), terminal_size=size, run_before=settle)


def test_scene_without_colour(snap_compare, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    assert snap_compare(OnePage(ScenePage, LIVE), run_before=settle)


@pytest.mark.parametrize("seed", range(4))
def test_a_turned_box_covers_the_hull_of_its_corners(seed):
    turn = Rotation.random(random_state=seed)
    box = Box(Role.OBJECT, "", (0.1, 0, 0.1), (0.2, 0.4, 0.6), (*np.roll(turn.as_quat(), 1),))
    assert rotation(box) == pytest.approx(turn.as_matrix())
    raster = Raster(Lens(Camera(35 * seed, 20), (0, 0), 200, 240, 240))
    raster.add_box(box)
    hull = ConvexHull(raster.lens.dots(corners(box))[:, :2])
    assert (raster.role > 0).sum() == pytest.approx(hull.volume, rel=0.01)
    assert len(np.unique(raster.tone[raster.role > 0])) == 3


@pytest.mark.parametrize(("heading_deg", "seen"), [(0, Role.ARM), (180, Role.TARGET)])
def test_the_nearer_shape_hides_the_farther(heading_deg, seen):
    raster = Raster(Lens(Camera(heading_deg, 0), (0, 0), 50, 40, 40))
    raster.add_capsule(Capsule(Role.ARM, (0, 0, -1), (0, 0, 1), 0.1))
    raster.add_box(Box(Role.TARGET, "", (0.5, 0, 0), (0.3, 0.3, 0.3)))
    assert ROLES[raster.role[20, 20]] is seen


def test_from_the_front_left_is_left_and_up_is_up():
    across, down, _ = Lens(VIEWS["front"], (0, 0), 1, 0, 0).dots(np.array([0, 1, 2]))
    assert (across, down) == pytest.approx((-1, -2))


def test_the_frame_grows_for_the_arm_and_then_keeps_still():
    framing, camera = Framing(), VIEWS["3D"]
    first = framing.lens(lives.SCENE, camera, 160, 80)
    fallen = Box(Role.OBJECT, "", (0, 0, -40), (0.1, 0.1, 0.1))
    lower = Scene((*lives.SCENE.boxes, fallen), lives.SCENE.capsules[:1])
    assert framing.lens(lower, camera, 160, 80) == first
    raised = replace(lives.SCENE, capsules=(Capsule(Role.ARM, (0, 0, 0), (0, 0, 1.2), 0.05),))
    wider = framing.lens(raised, camera, 160, 80)
    assert wider.dots(np.array([0, 0, 1.25]))[1] > 0
    assert framing.lens(lives.SCENE, camera, 160, 80) == wider


@pytest.mark.parametrize("camera", VIEWS.values(), ids=VIEWS)
def test_any_scene_is_drawn_within_bounds_and_in_16_colours(camera):
    lost = Box(Role.TARGET, "lost", (math.nan, 0, math.inf), (1, 1, 1))
    point = Box(Role.OBJECT, "point", (0, 0, 0), (0, 0, 0), (0, 0, 0, 0))
    for odd in (Scene((), ()), Scene((lost, point), ()), Scene((), lives.SCENE.capsules)):
        assert [row.cell_length for row in Painter().paint(odd, camera, 9, 3, True)] == [9] * 3
    rows = [row for row in Painter().paint(lives.SCENE, camera, 900, 200, True) if row.text]
    assert len(rows) == MOST_CELLS[1]
    assert any("▼rice" in row.text for row in rows)
    colours = {c for row in rows for each in row for c in (each.style.color, each.style.bgcolor)}
    assert all(colour.number < 16 for colour in colours - {None})


def test_frames_are_drawn_off_the_loop_when_shown_and_repaint_only_what_moved(monkeypatch):
    threads, regions, paint = [], [], Painter.paint
    monkeypatch.setattr(
        Painter, "paint", lambda *a: threads.append(threading.get_ident()) or paint(*a)
    )
    app = OnePage(ScenePage, Live())

    async def script(pilot):
        assert "No episode is running" in text(app)
        assert app.page.interest == Interest(scene=True)
        for tick in range(20):
            app.page.show_live(Live(scene=replace(lives.SCENE, caption=f"tick {tick}")))
        await settle(pilot)
        assert "tick 19" in text(app)
        assert len(threads) == 1
        assert threads != [threading.get_ident()]
        with monkeypatch.context() as patch:
            patch.setattr(ScenePane, "refresh", lambda _, *dirty, **__: regions.extend(dirty))
            opened = replace(lives.SCENE, capsules=lives.SCENE.capsules[:-1], caption="tick 19")
            app.page.show_live(Live(scene=opened))
            await settle(pilot)
        assert 0 < len(regions) <= 3
        app.page.display = False
        await pilot.pause()
        app.page.show_live(LIVE)
        await settle(pilot)
        assert len(threads) == 2

    drive(app, script)


def test_keys_move_the_camera_and_hostile_text_stays_text_at_every_size():
    target = Box(Role.TARGET, "\x1b[2J", (0.4, 0, 0.1), (0.1, 0.1, 0.1))
    app = OnePage(ScenePage, Live(scene=Scene((target,), lives.SCENE.capsules, HOSTILE)))

    async def script(pilot):
        await pilot.press("v", "j", "up", "plus")
        assert "heading 15°, tilt 10°, ×1.4" in text(app)
        await pilot.press("home")
        await resize_through(pilot)
        assert "3D view" in text(app)
        assert SHOWN_AS in text(app)
        assert r"▼\x1b[2J" in text(app)
        assert "\x1b" not in text(app)

    drive(app, script)


@pytest.mark.parametrize("page", [GraphPage, ScenePage, TopicsPage])
def test_a_page_says_why_nothing_is_live_and_asks_for_nothing(page):
    running = replace(views.MOVING, live=replace(lives.PICK, scene=lives.SCENE))
    app = OnePage(page, running)

    async def script(pilot):
        for view, words in [
            (replace(running, seat=Seat.REPLAY), "A replay has no live data"),
            (replace(views.ACHIEVED, live=running.live), "The campaign is over"),
            (replace(running, lost="The link broke."), "no live data. The link broke."),
            (programs.RUNNING, "runs a program"),
        ]:
            app.page.show(view)
            await pilot.pause()
            assert words in text(app)
            assert app.page.interest == Interest()
        app.page.show(running)
        await settle(pilot)
        assert "sim" in text(app)
        assert app.page.interest != Interest()
        assert app.page.has_focus_within

    drive(app, script)


def test_on_a_bare_table_the_frame_holds_the_objects_but_not_one_that_has_fallen():
    arm = (Capsule(Role.ARM, (0, 0, 0), (0, 0, 0.3), 0.03),)
    block, fallen = (Box(Role.OBJECT, "", at, (0.05,) * 3) for at in ((2, 2, 0.025), (0, 0, -9)))
    lens = Framing().lens(Scene((block, fallen), arm), Camera(30, 30), 160, 96)
    seen = [
        ((d >= 0) & (d <= (160, 96))).all()
        for d in (lens.dots(corners(b))[:, :2] for b in (block, fallen))
    ]
    assert seen == [True, False]
