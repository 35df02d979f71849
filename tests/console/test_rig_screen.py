"""The screens of a campaign on a rig, drawn from fixed views."""

import math
import re
from dataclasses import replace

import pytest

from engine.core.rig import RigInterlock, RigMode
from engine.core.rig_wording import gate_lines
from engine.core.verdicts import Status
from panels.drawing import GOOD
from panels.safety import safety
from tests.console.still import shown_after, still_app
from tests.panels import rig_views as views
from tests.panels.terminal import drive, text
from tests.panels.views import vary


@pytest.mark.parametrize("view", [views.GATED, views.TASK_GATED])
def test_the_whole_gate_takes_at_most_two_pages_of_a_small_screen(view):
    pages = shown_after(view) + shown_after(view, "pagedown")
    shown = " ".join(re.sub("[┃▁-█]", " ", pages).split())
    assert [s for s in gate_lines(view.state.open_gate) if " ".join(s.split()) not in shown] == []


def test_a_gate_that_does_not_fit_is_shown_to_its_end_before_it_is_approved():
    async def script(pilot):
        orders = pilot.app.desk.orders
        for _ in range(5):
            has_seen_the_end = "Approval never arms" in text(pilot.app)
            await pilot.press("a")
            await pilot.pause()
            if orders:
                break
        return orders and has_seen_the_end

    assert "Approval never arms" not in shown_after(views.GATED, size=(80, 14))
    assert drive(still_app(views.GATED), script, (80, 14))


def test_the_bar_tells_the_simulated_arm_from_the_rig():
    assert "SIMULATION │ left-bench not in use" in shown_after(views.SIMULATING).splitlines()[0]


@pytest.mark.parametrize("ending", [None, Status.ACHIEVED, Status.STOPPED])
@pytest.mark.parametrize(
    ("mode", "more", "label"),
    [
        (RigMode.DISARMED, {"powered": False}, "RELEASED"),
        (RigMode.DISARMED, {}, "HOLDING"),
        (RigMode.ARMED, {}, "ARMED"),
        (RigMode.ARMED, {"moving": True}, "MOVING"),
        (RigMode.PARKING, {}, "PARKING"),
        (RigMode.LATCHED, {"moving": True}, "BRAKING"),
        (RigMode.LATCHED, {}, "LATCHED"),
    ],
)
def test_the_bar_follows_the_rig_whatever_the_campaign_does(ending, mode, more, label):
    now = safety(vary(views.ARMED, {"rig": views.status(mode, **more)}, status=ending, paused=True))
    assert label in now.label
    assert (now.colour == GOOD) == (label == "RELEASED")


def test_a_stop_that_the_rig_has_not_confirmed_is_not_shown_as_latched():
    assert "BRAKING" in safety(vary(views.ARMED, latched=True)).label


def test_a_hold_in_mid_episode_is_not_shown_as_a_latch_on_the_rig():
    now = safety(vary(views.ARMED, {"rig": views.status()}, latched=True))
    assert ("HOLDING" in now.label, now.next_key) == (True, "r resets")


def test_each_line_of_a_long_prompt_is_shown():
    steps = [f"stand carton {number} upright" for number in range(11)]
    prompt = views.SCENE.live.prompt.model_copy(update={"text": "\n".join(steps)})
    shown = shown_after(vary(views.SCENE, {"prompt": prompt})).splitlines()
    assert [row.strip() for row in shown[3:14]] == steps


def test_no_dialog_hides_the_alarm():
    assert "ALARM" in shown_after(views.ALARM, "question_mark").splitlines()[0]


def test_a_long_cause_and_name_leave_the_venue_and_the_next_key_on_the_bar():
    status = views.status(RigMode.LATCHED, cause="terminal lease: " + "silent " * 30)
    choice = views.CHOICE.model_copy(
        update={"info": views.INFO.model_copy(update={"name": "n" * 32})}
    )
    view = vary(views.LATCHED, {"rig": status}, rig=replace(views.LATCHED.state.rig, choice=choice))
    bar = shown_after(view).splitlines()[0]
    assert [w for w in ("LATCHED", "HARDWARE", "terminal lease", "r resets") if w not in bar] == []


def test_what_stands_in_the_way_of_arming_is_shown_in_full():
    why = "a remote session needs an enabling device at the bench, or arm_over_ssh = true"
    silent = RigInterlock(name="terminal", healthy=False, detail="tmux is detached", age_s=None)
    view = replace(vary(views.ARM, {"rig": views.status(before_arming=(why,))}), terminal=silent)
    screen = shown_after(view, "m")
    assert "tmux is detached" in screen
    assert f"Cannot arm: {why}." in " ".join(" ".join(screen.splitlines()[-2:]).split())


@pytest.mark.parametrize(("view", "key", "turn"), [(views.ARM, "m", 360), (views.ARMED, "k", 267)])
def test_a_confirmation_names_the_joint_that_will_turn_furthest(view, key, turn):
    wound = view.live.rig.model_copy(update={"joints_rad": (0.0, 0.0, 0.0, 0.0, math.tau)})
    said = re.sub(r"[^\w:°]+", " ", shown_after(vary(view, {"rig": wound}), key))
    assert re.search(f"wrist_roll .*furthest: .*{turn}°", said)
