import json

import pytest
import typer

from console.cli import app
from engine.core import events as ev
from engine.core.contract import Profile
from engine.core.observation import Metric, MetricKind, Observation
from engine.core.verdicts import Status
from tests.support.journals import write_run
from tests.support.script import Script, faulted


@pytest.fixture
def cli(capfd):
    """Gives the command's JSON."""

    def call(*arguments):
        capfd.readouterr()
        typer.main.get_command(app).main([*map(str, arguments), "--json"], standalone_mode=False)
        return json.loads(capfd.readouterr().out)

    return call


@pytest.fixture
def hostile(tmp_path):
    """A run with markup in every place that takes a user's text, and that text."""
    name = "=[a](//a.example)|`*b*`&amp;\"'\x1b[2J\u202e"
    text = f"{name} </style></svg><script>x()</script><img src=x onerror=x()>\n# h\r\n\x00-->"
    metric = name.replace("=", "@")  # a criterion's cannot hold a comparison
    profile = {
        "name": text,
        "description": text,
        "caveat": text,
        "runner": {"command": [text]},
        "params": {
            name: {"default": text, "choices": [text, "\t+1+1"]},
            "mixed": {"default": -1, "choices": [-1, "-1+1"]},
            "offset": {"default": -2.5, "range": [-9.0, 9.0]},
        },
        "goal": {"targets": [f"{metric} >= 0"], "minimize": text},
    }

    def seen(value):
        figures = {metric: value, text: value * 1e307}
        metrics = {k: Metric(value=v, kind=MetricKind.MEAN, n=1) for k, v in figures.items()}
        return Observation(episodes=1, metrics=metrics)

    script = Script(Profile.model_validate(profile).model_dump(), intent=text)
    script.propose()
    script.run(seen(-9.0))
    script.propose("exp_01", {name: "\t+1+1", "mixed": "-1+1"}, metric, 1.0, by=text)
    script.gate(True, text, text)
    script.run(seen(9.0))
    script.propose("exp_02", {"offset": 1.0}, metric, 10.0)
    script.run(faulted("tool_error", text))
    script.add(ev.NoteAdded(text=text, by=text), ev.StopLatched(by=text, cause=text))
    return write_run(script.end(Status.STOPPED, text), tmp_path / "hostile"), name, text
