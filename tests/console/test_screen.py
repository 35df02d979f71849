"""The whole screen, drawn from fixed views."""

from dataclasses import replace

from textual.events import Resize
from textual.geometry import Size

from engine.core.live import Interlock, Startup
from engine.core.state import Recovery
from engine.core.verdicts import Hypothesis
from panels.panel import Panel
from tests.console.still import change, settle, shown_after, still_app
from tests.panels import views
from tests.panels.terminal import drive, rows, text

HEADINGS = [
    "Blocking criterion",
    "Hypotheses",
    "Recovery",
    "Interlocks",
    "Guard clamps",
    "dora topics",
]


def test_every_panel_and_topic_fits_beside_an_open_gate():
    screen = shown_after(views.GATED)
    wanted = HEADINGS + [topic.name for topic in views.GATED.live.topics]
    assert [name for name in wanted if name not in screen] == []


def test_a_small_screen_says_what_blocks_a_parent_only_where_it_is_not_the_leader():
    assert "exp_07 is blocked" not in shown_after(views.MOVING)
    assert "exp_07 is blocked" in shown_after(views.vary(views.MOVING, leader_id="exp_05"))


def test_enter_shows_in_full_what_was_cut_short():
    whole = views.ALL[-2].hypothesis.text.split(". ")[0]
    assert whole not in shown_after(views.MOVING, size=(90, 24))
    zoomed = shown_after(views.MOVING, "enter", size=(90, 24))
    assert whole in zoomed
    assert "MOVING" in zoomed.splitlines()[0]


def test_a_panel_scrolls_to_its_oldest_entry():
    assert "exp_01" in shown_after(views.MOVING, "end")


def test_the_filter_narrows_the_lists_and_never_hides_an_interlock():
    screen = shown_after(views.MOVING, "slash", *"grasp", "enter")
    assert "grasp/plan" in screen
    assert "sim/state" not in screen
    assert "stop latch" in screen
    assert "sim/state" in shown_after(views.MOVING, "slash", "g", "escape")


def test_the_filter_searches_text_that_is_cut_short():
    assert "exp_05" in shown_after(views.MOVING, "slash", *"standoff")


def test_markup_and_escapes_are_shown_as_text():
    hostile = "[red]x[/b]\x1b[2J"
    view = views.vary(
        views.MOVING,
        {"interlocks": (Interlock(hostile, False, hostile),), "startup": Startup(hostile, 0, 0)},
        profile=views.PROFILE.model_copy(update={"name": hostile}),
        experiments=(replace(views.ALL[0], hypothesis=Hypothesis(text=hostile)),),
        recoveries=(Recovery("exp_01", hostile, hostile, hostile),),
        leader_id=hostile,
    )
    screen = shown_after(view, size=(160, 48))
    assert "\x1b" not in screen
    assert screen.count(r"[red]x[/b]\x1b[2J") == 10


def test_no_color_keeps_the_words_and_the_bar(monkeypatch):
    coloured = shown_after(views.HALTED)
    monkeypatch.setenv("NO_COLOR", "1")

    async def script(pilot):
        assert text(pilot.app) == coloured
        style = pilot.app.screen.get_style_at(3, 0)
        assert style.reverse
        assert style.color.is_default

    drive(still_app(views.HALTED), script)


def test_a_zoomed_banner_gives_the_screen_back_when_it_goes():
    async def script(pilot):
        pilot.app.main.query_one("GateBanner", Panel).focus()
        await pilot.press("enter")
        assert "Hypotheses" not in text(pilot.app)
        await change(pilot, views.IDLE)
        assert "Hypotheses" in text(pilot.app)

    drive(still_app(views.GATED), script)


def test_a_long_name_leaves_the_budget_on_the_status_line():
    named = views.vary(views.MOVING, profile=views.PROFILE.model_copy(update={"name": "n" * 50}))
    status = shown_after(named).splitlines()[1]
    assert "experiments 7/50" in status
    assert "30:00 left" in status


def test_many_changes_do_not_push_the_prediction_off_a_small_screen():
    *earlier, last = views.MOVING.state.experiments
    last = replace(last, config=dict.fromkeys(last.config, 0.123456))
    assert "Expects [0.93, 1] from" in shown_after(
        views.vary(views.MOVING, experiments=(*earlier, last))
    )


def test_a_running_attempt_says_how_many_there_are():
    assert "attempt 1 of 3" in shown_after(views.VERIFYING).splitlines()[1]


def test_quick_resizes_settle_on_the_last():
    async def script(pilot):
        app, screen, sizes = pilot.app, pilot.app.screen, []
        screen.screen_layout_refresh_signal.subscribe(app, lambda _: sizes.append(screen.size))
        screen.post_message(Resize(Size(90, 30), Size(90, 30)))
        screen.call_later(lambda: None)  # which keeps the two from being merged
        screen.post_message(Resize(app.size, app.size))
        await settle(pilot)
        return {*sizes, screen.size}

    assert drive(still_app(views.MOVING), script) == {Size(80, 24)}


def test_every_panel_of_the_overview_ends_above_the_tabs_at_each_height():
    async def script(pilot):
        for height in (30, 36, 40, 44):
            await pilot.resize_terminal(120, height)
            for view in (views.MOVING, views.GATED):
                await change(pilot, view)
                assert rows(pilot.app)[-3].rstrip().endswith("╯"), height

    drive(still_app(views.MOVING), script)
