"""The Topics page, its plots and its image previews."""

import math
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.core.live import Interest, Live, Picture, Reading, Sample, Topic
from panels.live.pane import LivePane
from panels.live.plot import plot, spark
from panels.live.preview import preview
from panels.live.projector import BYTES_PER_S, FRAME_S, Pace
from panels.live.topic_rows import Steady, topic_table
from panels.pages.topics import TopicsPage
from tests.panels.live import lives
from tests.panels.live.hosting import HOSTILE, SHOWN_AS, OnePage, resize_through, settle
from tests.panels.terminal import drive, text


@pytest.mark.parametrize("size", [(80, 24), (160, 48)], ids=["80x24", "160x48"])
def test_topics(snap_compare, size):
    assert snap_compare(OnePage(TopicsPage, lives.PICK), terminal_size=size, press=["down", "down"])


def test_image(snap_compare):
    assert snap_compare(OnePage(TopicsPage, lives.CAMERA), run_before=settle)


def test_the_cursor_keeps_to_its_topic_among_500_and_alone_is_of_interest():
    many = tuple(Topic(f"node{n}/out", n, 10, 80, 1, 0, 0) for n in range(500))
    app = OnePage(TopicsPage, Live())

    async def script(pilot):
        page = app.page
        assert "not running" in text(app)
        assert page.interest == Interest()
        page.select("node250/out")
        page.show_live(Live(topics=many))
        page.select("no/such")
        page.show_live(Live(topics=many[::-1]))
        assert page.interest == Interest(topics=frozenset({"node250/out"}))
        await pilot.press("end")
        assert "▸ node0/out" in text(app)
        page.show_live(Live(topics=many), "NODE49")
        await pilot.pause()
        assert "11 of 500 topics" in text(app)
        page.show_live(Live(topics=many), "nothing")
        await pilot.pause()
        assert "Nothing matches" in text(app)
        assert page.interest == Interest()

    drive(app, script)


def test_keys_choose_a_field_and_jitter_repaints_nothing(monkeypatch):
    app = OnePage(TopicsPage, lives.PICK)

    async def script(pilot):
        await pilot.press("down", "down", "plus", "enter")
        assert "─ joints_rad[1] ─" in text(app)
        assert "sim/task" not in text(app)
        assert app.page.back()
        assert not app.page.back()
        await pilot.pause()
        repaints = []
        monkeypatch.setattr(LivePane, "refresh", lambda _, *regions, **__: repaints.append(regions))
        task, objects, state, *rest = lives.TOPICS
        state = replace(state, rate_hz=49.1, latency_ms=0.47, age_s=0.2, messages=7031)
        app.page.show_live(replace(lives.PICK, topics=(task, objects, state, *rest)))
        assert not repaints
        app.page.show_live(
            replace(lives.PICK, topics=(replace(task, age_s=3), objects, state, *rest))
        )
        [[region]] = repaints
        assert region.size == (3, 1)

    drive(app, script)


def test_a_rate_that_falls_short_is_never_held_back_and_uncounted_drops_are_unknown():
    steady, topic = Steady(), Topic("a/b", 9, 45.2, 0, None, 0, 0, 50, is_numbered=False)
    assert "▼" not in topic_table(steady([topic]), 80)[1].plain
    row = topic_table(steady([replace(topic, rate_hz=44.8)]), 80)[1].plain
    assert "▼ 45 Hz  of 50 slow" in row
    assert "unknown" in row
    assert "lost" not in row


def test_hostile_text_stays_text_at_every_size():
    readings = (Reading(HOSTILE, HOSTILE), Reading("名" * 90, "nan", (1.0, math.nan)))
    picture = Picture(4, 4, b"short", HOSTILE)
    sample = Sample(HOSTILE, HOSTILE, 1, readings, ((HOSTILE, HOSTILE),), 1, picture)
    app = OnePage(TopicsPage, Live(topics=(Topic(HOSTILE, 1, 1, 1, 1, 1, 0),), samples=(sample,)))

    async def script(pilot):
        assert text(app).count(SHOWN_AS) >= 6
        assert "\x1b" not in text(app)
        assert "5 bytes are no 4×4 image" in text(app)
        await resize_through(pilot)
        assert SHOWN_AS in text(app)

    drive(app, script, (200, 40))


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.floats(), min_size=1, max_size=40), st.integers(1, 90), st.integers(3, 30))
def test_any_numbers_can_be_plotted(history, width, height):
    assert len(plot(history, 1, width, height)) == height
    assert len(spark(history, width)) == min(len(history), width)


def test_nan_and_infinity_are_marked_and_leave_the_scale_alone():
    history = (0, 1, math.nan, math.inf, 2, -math.inf)
    top, *_, bottom, _, key = (row.plain for row in plot(history, 5, 50, 8))
    assert top.split()[0] == "2"
    assert bottom.split()[0] == "0"
    assert "↑" in top
    assert {"×", "↓"} <= set(bottom)
    assert "× NaN  ↑ +inf  ↓ -inf" in key
    assert spark(history, 6) == "▁▄×↑▇↓"


@pytest.mark.parametrize(
    ("depth", "numbers"), [("standard", range(16)), ("256", range(16, 256)), ("truecolor", [None])]
)
def test_a_preview_keeps_its_aspect_and_to_the_terminals_colours(depth, numbers):
    rows = [strip for strip in preview(lives.PICTURE, 100, 12, depth) if strip.cell_length]
    painted = [[each for each in row if each.style.bgcolor] for row in rows]
    assert (sum(each.cell_length for each in painted[0]), len(rows)) == (32, 12)
    assert all(each.style.bgcolor.number in numbers for row in painted for each in row)
    sky, grass = (painted[row][0].style.bgcolor.get_truecolor() for row in (0, -3))
    assert sky.blue > sky.red
    assert grass.green > grass.red


def test_without_colour_a_preview_is_a_ramp_of_shades():
    fade = Picture(5, 2, bytes(level for level in (0, 64, 128, 192, 255) for _ in "rgb") * 2)
    assert [strip.text for strip in preview(fade, 5, 1, None)] == [" ░▒▓█"]


@pytest.mark.parametrize("frame_bytes", [10, 200_000])
def test_frames_and_bytes_are_bounded(frame_bytes):
    pace, now, frames = Pace(), 0, 0
    while now < 100:
        pace.spend(frame_bytes, now)
        now, frames = pace.ready_at, frames + 1
    assert frames - 1 == pytest.approx(min(100 / FRAME_S, 100 * BYTES_PER_S / frame_bytes), abs=1)


def test_topics_that_are_not_measured_show_no_figures():
    app = OnePage(TopicsPage, Live(topics=lives.TOPICS, topics_note="Nobody looked."))

    async def script(_):
        return text(app)

    shown = drive(app, script)
    assert "sim/state" in shown
    assert "Nobody looked." in shown
    assert "Hz" not in shown
