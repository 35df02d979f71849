"""The simulator node. It takes work from the runner, and steps in lockstep with the graph."""

import inspect
import itertools
import os
import time
from pathlib import Path

from dataflows.graph.catalogue import GENESIS
from dataflows.graph.settings import CONTROL_DT_S
from dataflows.graph.task import task_metadata
from dataflows.runtime.clearance import REFUSED, Clearance
from dataflows.runtime.link import Link
from dataflows.runtime.messages import (
    REPORT_EVERY_S,
    Build,
    Progress,
    Ready,
    Starting,
    Verdict,
    Work,
)
from dataflows.runtime.ports import Ports
from dataflows.runtime.switches import Switches
from dataflows.trusted.command import Command, read_command
from dataflows.trusted.episodes import Round, deal_rounds
from dataflows.trusted.scene import Viewer
from dataflows.trusted.shelf import briefing
from dataflows.trusted.world import World
from engine.core.live import Motion
from engine.guard.guard import Guard
from engine.guard.tally import ClampTally

_POLL_S, _CLEARANCE_POLL_S = 0.02, 0.001


class Simulator:
    def __init__(self, world: World, build: Build, link: Link, switches: Switches) -> None:
        settings = build.settings
        self._world, self._scene, self._link, self._switches = world, settings.scene, link, switches
        self._guard = Guard(world.arm.chain, settings.limits, CONTROL_DT_S)
        self._whole = world
        self._ports = Ports()
        self._numbers = itertools.count(1)
        self._stops = self._steps = 0
        self._reported_s = 0.0
        self._tally = ClampTally()
        self._verdicts: list[Verdict] = []
        self._viewer = Viewer(world.arm, link, switches) if build.shows_scene else None
        if self._viewer:
            self._viewer.show_home()

    def run(self, work: Work) -> None:
        self._stops, self._tally = work.stops, ClampTally()
        self._world = self._whole.single() if work.is_single else self._whole
        metadata = task_metadata(work.params, self._world.arm, self._guard.limits)
        remaining = len(work.seeds)
        for seeds in deal_rounds(work.seeds, self._world.batch, self._scene, self._world.arm):
            remaining -= len(seeds)
            current = Round(next(self._numbers), seeds, self._world, self._guard, self._scene)
            task, objects = briefing(current.layout)
            self._ports.send("task", task, round=current.number, **metadata)
            self._ports.send("objects", objects, round=current.number)
            while current.active.any():
                self._publish(current)
                self._follow(current)
            halted = self._is_stopped()
            self._publish(current, last=halted or not remaining)
            if self._viewer and (halted or not remaining):  # for whoever looks between jobs
                self._report(Motion.MOVING)  # its verdict comes first
                self._viewer.show(current)
            if halted:
                break
        self._report(Motion.HALTED if self._is_stopped() else Motion.IDLE, finished=True)

    def _publish(self, current: Round, last: bool = False) -> None:
        self._ports.send("state", current.state, round=current.number, tick=current.tick, last=last)

    def _follow(self, current: Round) -> None:
        """Wait for one command and apply it. A stop discards whatever of it is left."""
        command = None
        while command is None and self._may_move(current):
            self._report(Motion.MOVING, current)
            command = self._receive(current)
        while not current.tick and self._may_move(current) and self._awaits_clearance(current):
            self._report(Motion.MOVING, current)
            time.sleep(_CLEARANCE_POLL_S)
        # Screening the steps back to back takes half the time, as physics evicts the CPU's caches.
        for decision in list(current.screen(command)) if command else ():
            if not (current.active.any() and self._may_move(current)):
                break
            self._verdicts += current.step(decision, self._tally)
            self._steps += 1
        if self._is_stopped():
            current.brake()

    def _may_move(self, current: Round) -> bool:
        """Without a lease simulated time stands still, so a frozen console spoils no episode."""
        while True:
            if self._viewer:
                self._viewer.glance(current)
            if self._switches.leased or self._is_stopped():
                return not self._is_stopped()
            self._report(Motion.HELD, current)
            time.sleep(_POLL_S)

    def _awaits_clearance(self, current: Round) -> bool:
        """The recorder's sentry gives it. A refusal ends the work, as a stop would."""
        given = Clearance(Path.cwd()).given()
        if given == REFUSED:
            self._stops = REFUSED
        return given is not None and given < current.number

    def _receive(self, current: Round) -> Command | None:
        message = self._ports.receive(_POLL_S)
        if message is None or message.round in range(current.number):
            return None  # a command for a round that has ended is meant for other scenes
        tick = message.metadata.get("tick") if message.round == current.number else None
        return read_command(message.value, tick, current.tick, self._world.batch, self._world.arm)

    def _is_stopped(self) -> bool:
        return self._switches.stops != self._stops

    def _report(self, motion: Motion, current: Round | None = None, finished: bool = False) -> None:
        now_s = time.monotonic()
        if finished or self._verdicts or now_s - self._reported_s >= REPORT_EVERY_S:
            self._link.send(
                Progress(
                    motion=motion,
                    steps=self._steps,
                    verdicts=tuple(self._verdicts),
                    clamps=self._tally.summaries(),
                    finished=finished,
                    moving=int(current.active.sum()) if current else 0,
                    moving_s=current.time_s if current else 0.0,
                )
            )
            self._reported_s, self._verdicts = now_s, []


def _open_world(build: Build, link: Link) -> World:
    """Each engine is imported here, after it is announced: Genesis takes seconds."""
    arm, batch = build.settings.arm, build.settings.simulator.batch
    if build.physics != GENESIS:
        link.send(Starting(step="loading MuJoCo", fraction=0.1))
        from dataflows.trusted.mujoco_world import MujocoWorld

        return MujocoWorld(arm, batch)

    link.send(Starting(step="loading Genesis", fraction=0.1))
    # Genesis inspects the importer's frames. Unless told where those are from, `inspect` searches
    # every loaded module each time, which adds up to two seconds.
    inspect.modulesbyfile["<frozen importlib._bootstrap>"] = "importlib._bootstrap"
    from dataflows.trusted import genesis_world

    def on_progress(step: str, fraction: float) -> None:
        link.send(Starting(step=step, fraction=0.2 + 0.75 * fraction))

    return genesis_world.open_world(arm, batch, on_progress)


def main() -> None:
    lane = Path.cwd()
    link = Link.connect(lane / f"{os.environ['BENCHSIDE_NODE']}.sock")
    build = link.receive()
    assert isinstance(build, Build)
    world = _open_world(build, link)
    link.send(Starting(step="joining the dataflow", fraction=1))
    simulator = Simulator(world, build, link, Switches(lane.parent))
    link.send(Ready())
    while isinstance(work := link.receive(), Work):
        simulator.run(work)


if __name__ == "__main__":
    main()
