"""One round's topics, for the node in a rig's place. Nothing here can reach the supervisor."""

from collections import deque
from concurrent.futures import Future
from pathlib import Path

import numpy as np

from dataflows.graph.cameras import MOST_LOOKS
from dataflows.graph.task import task_metadata
from dataflows.graph.topics import Columns
from dataflows.robots.arm import Arm
from dataflows.robots.registry import ARMS, arm_from_urdf, arm_named
from dataflows.runtime.messages import Build, Cue, Work
from dataflows.runtime.ports import Message, Ports
from dataflows.runtime.switches import Switches
from dataflows.trusted.games import task_rules
from dataflows.trusted.looks import asked_for
from hardware.bridge.eyes import Eyes

_POLL_S = 0.01


def arm_of(cue: Cue) -> Arm:
    return arm_named(cue.model) if cue.model in ARMS else arm_from_urdf(Path(cue.model))


class Round:
    """It never waits for a camera: `receive` publishes each frame once that has come."""

    def __init__(self, ports: Ports, number: int, work: Work, build: Build) -> None:
        assert work.cue
        self._ports, self._number, self._build = ports, number, build
        self._cue, self.arm = work.cue, arm_of(work.cue)
        self._metadata = task_metadata(work.params, self.arm, work.cue.limits)
        self._eyes = Eyes(Path(work.cue.cameras))
        self._owed: deque[tuple[str, Future[Columns]]] = deque()
        self._looks = self.frames = 0
        self._objects: Columns | None = None
        if work.cue.instruction is None:
            rules = task_rules(build.settings.scene)(work.seeds[:1], build.settings.scene, self.arm)
            task, self._objects = rules.briefing()
            self.task = task | {"turn": np.zeros(1, np.int64)}
        else:
            self.task = {"instruction": np.array([work.cue.instruction])}

    def open(self) -> None:
        self.send("task", self.task, **self._metadata)
        if self._objects and "objects" in self._build.outputs:
            self.send("objects", self._objects)
        if "frames" in self._build.outputs:
            self._owed.append(("frames", self._eyes.ask("frames")))

    def send(self, topic: str, columns: Columns, **metadata: float | str | list[float]) -> None:
        self._ports.send(topic, columns, round=self._number, **metadata)

    def deliver(self) -> bool:
        """Returns whether every frame has come. Raises `BlockedError` if a camera has failed."""
        while self._owed and self._owed[0][1].done():
            topic, asked = self._owed.popleft()
            self.send(topic, asked.result())
            self.frames += bool(asked.result()["camera"][0])
        return not self._owed

    def receive(self, name: str, timeout_s: float) -> Message | None:
        """One on that input, if it comes next. Raises `BlockedError` if a camera has failed."""
        self.deliver()
        message = self._ports.receive(timeout_s)
        if message is None or message.round in range(self._number):
            return None
        if message.input == "look" and "views" in self._build.outputs:
            (camera,) = asked_for(message.value, 1) if self._looks < MOST_LOOKS else [""]
            self._looks += bool(camera)
            self._owed.append(("views", self._eyes.ask("view", camera)))
        return message if message.input == name else None

    def rehearse(self, switches: Switches, stops: int) -> None:
        """Show the graph an arm at its start pose, and discard what it answers."""
        pose_rad = np.array([self._cue.start_rad])
        state = {
            "joints_rad": pose_rad,
            "gripper_m": np.array([self.arm.gripper_m[1]]),
            "setpoint_rad": pose_rad,
        }
        self.open()
        self.send("state", state | {"active": np.array([True])}, tick=0, last=False)
        while switches.stops == stops:
            self.receive("command", _POLL_S)
        self.send("state", state | {"active": np.array([False])}, tick=0, last=True)
