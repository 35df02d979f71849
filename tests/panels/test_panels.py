from dataclasses import replace
from importlib.resources import files

import pytest
from textual.app import App

from engine.core.live import Motion, Topic
from panels.clamps import ClampsPanel
from panels.configuration import ConfigurationPanel
from panels.criterion import CriterionPanel
from panels.gate import GateBanner
from panels.hypotheses import HypothesesPanel
from panels.interlocks import InterlocksPanel
from panels.recoveries import RecoveriesPanel
from panels.safety_bar import safety
from panels.startup import StartupBanner
from panels.status_bar import StatusBar
from panels.topics import TopicsPanel
from panels.verdict import VerdictBanner
from tests.panels import rig_views, views
from tests.panels.terminal import drive, text

LOSSY = views.vary(
    views.MOVING,
    {
        "topics": (
            replace(views.MOVING.live.topics[2], dropped=3, age_s=75),
            Topic("grasp/plan", 0, 0, 0, None, None, 0),
        )
    },
)


class OnePanel(App):
    CSS_PATH = str(files("console.tui") / "console.tcss")
    CSS = "#alone { height: 100%; max-height: 100%; }"
    AUTO_FOCUS = None

    def __init__(self, panel_type, view):
        super().__init__()
        self.theme = "ansi-dark"
        self.panel = panel_type()
        self.panel.id = "alone"
        self.view = view

    def compose(self):
        yield self.panel

    def on_mount(self):
        self.panel.show(self.view)


CASES = {
    "criterion_blocking": (CriterionPanel, views.MOVING, (45, 7)),
    "criterion_verifying": (CriterionPanel, views.VERIFYING, (45, 7)),
    "criterion_verified": (CriterionPanel, views.ACHIEVED, (90, 8)),
    "hypotheses": (HypothesesPanel, views.MOVING, (45, 26)),
    "recoveries": (RecoveriesPanel, views.MOVING, (45, 8)),
    "clamps_narrow": (ClampsPanel, views.MOVING, (35, 10)),
    "clamps_wide": (ClampsPanel, views.MOVING, (68, 7)),
    "interlocks": (InterlocksPanel, views.HALTED, (35, 4)),
    "topics": (TopicsPanel, LOSSY, (68, 4)),
    "configuration": (ConfigurationPanel, views.MOVING, (68, 11)),
    "gate": (GateBanner, views.GATED, (80, 8)),
    "startup": (StartupBanner, views.STARTING, (80, 3)),
    "verdict": (VerdictBanner, views.NOT_ACHIEVED, (80, 4)),
}


@pytest.mark.parametrize("case", CASES)
def test_panel_matches_its_snapshot(snap_compare, case):
    panel_type, view, size = CASES[case]
    assert snap_compare(OnePanel(panel_type, view), terminal_size=size)


def test_an_unchanged_panel_is_not_repainted(monkeypatch):
    app = OnePanel(HypothesesPanel, views.MOVING)
    repaints = []

    async def script(pilot):
        monkeypatch.setattr(app.panel, "refresh", lambda *_, **__: repaints.append(text(app)))
        app.panel.show(views.vary(views.MOVING, {"episodes_done": 65}, active_s=43))
        assert not repaints
        app.panel.show(views.IDLE)
        assert repaints

    drive(app, script)


@pytest.mark.parametrize(
    ("motion", "label"),
    [(Motion.MOVING, "BRAKING"), (Motion.BRAKING, "BRAKING"), (Motion.HALTED, "HALTED")],
)
def test_halted_is_claimed_only_once_the_arm_is_at_rest(motion, label):
    assert label in safety(views.vary(views.HALTED, {"motion": motion})).label


def test_a_pause_promises_stillness_only_once_the_episodes_have_ended():
    assert "nothing moves" in safety(views.PAUSED).meaning
    dispatched = views.vary(views.MOVING, {"motion": Motion.IDLE}, paused=True)
    assert "may move" in safety(dispatched).meaning


@pytest.mark.parametrize("powered", [True, False])
def test_an_arm_that_does_not_answer_is_not_said_to_be_on_or_off(powered):
    silent = rig_views.status(powered=powered, joints_rad=())
    view = views.vary(rig_views.ARMED, {"rig": silent})
    assert (safety(view).label, InterlocksPanel().caption(view)) == ("? UNKNOWN", "motors unknown")


@pytest.mark.parametrize(("width", "said"), [(80, "at 3 s"), (160, "128 in motion, 3 s in")])
def test_the_status_line_says_what_is_in_motion_and_drops_nothing_for_it(width, said):
    still = views.vary(views.MOVING, {"episodes_done": 0})
    moving = views.vary(still, {"episodes_moving": 128, "moving_s": 3.0})
    before, after = (StatusBar().draw(view, width).plain for view in (still, moving))
    assert said in after and "0/128" in after
    assert after.partition("experiments")[2] == before.partition("experiments")[2]
