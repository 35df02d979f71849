"""The screen of a watch, from fixed reports."""

from dataclasses import replace
from unittest.mock import Mock

import pytest

from console.watching.app import WatchApp
from dataflows.runtime.coordinator import Address
from dataflows.watch.health import ended, out_of_sight
from dataflows.watch.target import Target
from dataflows.watch.terms import Phase, Report
from engine.core.live import Health, Live, Node, Reading, Sample, Topic
from tests.console.still import matches, settle, type_in
from tests.panels.terminal import drive, text

NODES = (
    Node("arm", "arm.py", (("tick", "dora/timer/millis/10"),), ("joints",), Health.RUNNING),
    Node("policy", "policy.py", (("joints", "arm/joints"),), ("action",), Health.STALLED),
)
TOPICS = (
    Topic("arm/joints", 900, 100, 4800, 0.4, 0, 0, 100, 48),
    Topic("policy/action", 400, 0, 0, 0.6, 5, 0, 100, 48, is_numbered=False),
)
RAMP = Reading("[0]", "0.9", tuple(step / 10 for step in range(10)))
LIVE = Live(topics=TOPICS, nodes=NODES, samples=(Sample("arm/joints", "double", 1, (RAMP,)),))
WATCHING = Report(Phase.WATCHING, live=LIVE)
LOST = Report(Phase.LOST, "a daemon is dead", replace(LIVE, nodes=tuple(map(out_of_sight, NODES))))
ENDED = Report(Phase.ENDED, live=replace(LIVE, nodes=tuple(map(ended, NODES))))


def watch_app(is_started):
    running = None if is_started else (Address("127.0.0.1", 6013), "id")
    started = Mock(is_stopping=False) if is_started else None
    watcher = Mock(target=Target("[b]arm", NODES, running), started=started)
    watcher.report.return_value = WATCHING
    return watcher, WatchApp(watcher, Mock(**{"is_due.return_value": False}), 0)


@pytest.mark.parametrize("size", [(80, 24), (160, 48)])
def test_a_joined_graph(snapshot, size):
    watcher, app = watch_app(is_started=False)

    async def script(pilot):
        await type_in(pilot, "space")
        assert matches(snapshot, app, "joined")
        watcher.report.return_value = replace(LOST, missed={"arm/joints": 12})
        await type_in(pilot, "2")
        assert matches(snapshot, app, "lost")

    drive(app, script, size)


@pytest.mark.parametrize("size", [(80, 24), (160, 48)])
def test_a_started_graph(snapshot, size):
    watcher, app = watch_app(is_started=True)

    async def script(pilot):
        await type_in(pilot, "2")
        assert matches(snapshot, app, "started")
        watcher.started.is_stopping = True
        await type_in(pilot, "?", "space")
        watcher.started.stop.assert_called_once()
        assert "STOPPING" in text(app)
        await type_in(pilot, "escape")
        await pilot.resize_terminal(1, 1)
        await pilot.resize_terminal(*size)
        watcher.report.return_value = ENDED
        await type_in(pilot, "1")
        await type_in(pilot, "/")
        await type_in(pilot, *"pol")
        await settle(pilot)
        assert watcher.look.call_args.args[0].topics == {"policy/action"}
        assert matches(snapshot, app, "ended")

    drive(app, script, size)
