"""The leading configuration, and where each value lies in its allowed range."""

from math import log

from engine.core.contract import Param
from engine.core.model import Value
from panels import diffs, wording
from panels.drawing import ACCENT, QUIET, STRONG, Part, table
from panels.panel import Entry, Panel
from panels.view import View

_SLIDER_WIDTH = 11


class ConfigurationPanel(Panel):
    HEADING = "Configuration"
    EMPTY = "The profile has no parameters."

    def source(self, view: View) -> object:
        return view.state.leader_id, view.state.revision

    def caption(self, view: View) -> str:
        return wording.leader(view.state) or "first guess"

    def entries(self, view: View, width: int) -> list[Entry]:
        profile = view.state.profile
        leader = view.state.experiment(view.state.leader_id)
        defaults = profile.defaults
        # An edit may since have changed the parameters.
        led = diffs.readable(view.state, leader.config) if leader else {}
        config = {name: led.get(name, default) for name, default in defaults.items()}
        # Of many parameters, those that the search moved are the ones to keep in sight.
        names = sorted(config, key=lambda name: config[name] == defaults[name])
        rows: list[list[Part]] = [
            [
                (name, QUIET if leader and config[name] == defaults[name] else ""),
                (wording.setting(config[name]), STRONG),
                *_place(profile.params[name], config[name]),
            ]
            for name in names
        ]
        lines = table(rows, "<>><<", gap=1)
        if any(text.cell_len > width for text in lines):
            fit = None if self.whole else (0, width)
            lines = table([row[:2] for row in rows], "<>", fit=fit)
        return [[text] for text in lines]


def _place(param: Param, value: Value) -> list[Part]:
    if param.range is None or isinstance(value, str) or not param.allows(value):
        return ["", "", ""]
    scale = log if param.log else float
    low, high = param.range
    span = scale(high) - scale(low)
    at = round((scale(value) - scale(low)) / span * (_SLIDER_WIDTH - 1)) if span else 0
    return [
        (f"  {wording.number(low)}", QUIET),
        ("─" * at + "●" + "─" * (_SLIDER_WIDTH - 1 - at), ACCENT),
        (wording.number(high), QUIET),
    ]
