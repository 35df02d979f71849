"""The simulator node. It takes work from the runner, and steps in lockstep with the graph."""

import inspect
import itertools
import os
import sys
import time
import traceback
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from dataflows.graph.catalogue import GENESIS
from dataflows.graph.settings import CONTROL_DT_S
from dataflows.graph.task import Metadata, task_metadata
from dataflows.graph.topics import Columns
from dataflows.runtime.clearance import REFUSED, Clearance
from dataflows.runtime.link import Link
from dataflows.runtime.messages import (
    REPORT_EVERY_S,
    Build,
    Heard,
    Progress,
    Ready,
    Starting,
    Verdict,
    Work,
)
from dataflows.runtime.ports import Message, Ports
from dataflows.runtime.switches import Switches
from dataflows.trusted.archive import Archive
from dataflows.trusted.command import read_command
from dataflows.trusted.episodes import Round, deal_rounds, rules_for
from dataflows.trusted.games import rules_of
from dataflows.trusted.reset import RobotReset
from dataflows.trusted.rules import Host
from dataflows.trusted.scene import Viewer
from dataflows.trusted.speech import read_said
from dataflows.trusted.world import World
from engine.core.errors import BadInputError
from engine.core.live import Motion
from engine.guard.guard import Guard
from engine.guard.tally import ClampTally

if TYPE_CHECKING:
    from dataflows.trusted.senses import Senses

_POLL_S, _CLEARANCE_POLL_S = 0.02, 0.001


class Simulator:
    def __init__(
        self,
        world: World,
        build: Build,
        link: Link,
        switches: Switches,
        senses: "Senses | None" = None,
    ) -> None:
        settings = build.settings
        self._world, self._scene, self._link, self._switches = world, settings.scene, link, switches
        self._guard = Guard(world.arm.chain, settings.limits, CONTROL_DT_S)
        self._whole, self._inputs, self._outputs = world, build.inputs, build.outputs
        self._ports, self._senses = Ports(), senses
        self._numbers = itertools.count(1)
        self._stops = self._steps = 0
        self._reported_s = 0.0
        self._tally = ClampTally()
        self._verdicts: list[Verdict] = []
        self._is_withholding = False  # them, until their scenes are reset
        self._viewer = Viewer(world.arm, self._scene, link, switches) if build.shows_scene else None
        if self._viewer:
            self._viewer.show_home()

    def run(self, work: Work) -> None:
        self._stops, self._tally = work.stops, ClampTally()
        self._world = self._whole.single() if work.is_single else self._whole
        metadata = task_metadata(work.params, self._world.arm, self._guard.limits)
        remaining = len(work.seeds)
        world, guard, scene = self._world, self._guard, self._scene
        reset = RobotReset(world, guard, scene) if scene.reset == "robot" else None
        archive = Archive(Path(work.folder), work.most_bytes) if work.folder else None
        for seeds in deal_rounds(
            work.seeds, world.batch, scene, world.arm, "objects" in self._outputs
        ):
            remaining -= len(seeds)
            rules = rules_for(seeds, world, scene)
            if reset:
                rules.layout, self._is_withholding = reset.carry_over(rules.layout), True
            current = Round(next(self._numbers), seeds, world, guard, scene, rules)
            rules.host = Host(partial(self._may_shoot, current), archive)
            self._play(current, metadata)
            while current.waiting.any() and self._hear_operator(current):
                self._publish(current)
                current.again(next(self._numbers))
                self._play(current, metadata)
            if reset:
                self._verdicts = reset.run(current, self._verdicts, self._may_reset)
                self._is_withholding = False
                self._report(Motion.MOVING)
            halted = self._is_stopped()
            self._publish(current, last=halted or not remaining)
            if self._viewer and (halted or not remaining):  # for whoever looks between jobs
                self._report(Motion.MOVING)  # its verdict comes first
                self._viewer.show(current)
            if halted:
                break
        self._report(Motion.HALTED if self._is_stopped() else Motion.IDLE, finished=True)

    def _play(self, current: Round, metadata: Metadata) -> None:
        """One turn, up to the state that ends it."""
        task, objects = current.briefing()
        self._ports.send("task", task, round=current.number, **metadata)
        if "objects" in self._outputs:
            self._ports.send("objects", objects, round=current.number)
        if self._senses:
            self._send(self._senses.begin(current, partial(self._may_shoot, current)), current)
        if self._switches.is_rehearsing:
            self._rehearse(current)
        elif "say" in self._inputs and (message := self._await("say", current)):
            self._verdicts += current.hear(read_said(message.value, self._world.batch))
            self._steps += 1
        while current.active.any():
            self._publish(current)
            self._follow(current)

    def _rehearse(self, current: Round) -> None:
        """Show the first state and answer looks, until it is ended. Nothing else is heeded."""
        self._publish(current)
        while not self._is_stopped():
            self._report(Motion.HELD, current)
            self._receive(current)
        current.brake()

    def _hear_operator(self, current: Round) -> bool:
        """Wait for as long as they take. Returns False after a stop."""
        exchange = current.rules.with_operator
        while exchange and exchange.cue:
            if not self._may_move(current):
                current.brake()
                return False
            self._report(Motion.LISTENING, current)
            heard = self._link.receive(_POLL_S)
            if isinstance(heard, Heard) and not exchange.cue.refusal_of(heard.reply):
                exchange.answer(heard.reply)
        return True

    def _send(self, topics: dict[str, Columns], current: Round) -> None:
        for name, columns in topics.items():
            self._ports.send(name, columns, round=current.number)

    def _may_shoot(self, current: Round) -> bool:
        """A shot counts as a step, so that a large batch of them is not taken for silence."""
        self._steps += 1
        self._report(Motion.MOVING, current)
        return not self._is_stopped()

    def _may_reset(self, current: Round) -> bool:
        return self._may_shoot(current) and self._may_move(current)

    def _publish(self, current: Round, last: bool = False) -> None:
        self._ports.send("state", current.state, round=current.number, tick=current.tick, last=last)

    def _follow(self, current: Round) -> None:
        """Wait for one command and apply it. A stop discards whatever of it is left."""
        command = None
        if message := self._await("command", current):
            tick = message.metadata.get("tick") if message.round == current.number else None
            world = self._world
            command = read_command(message.value, tick, current.tick, world.batch, world.arm)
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

    def _await(self, name: str, current: Round) -> Message | None:
        """None after a stop."""
        while self._may_move(current):
            self._report(Motion.MOVING, current)
            if (message := self._receive(current)) and message.input == name:
                return message
        return None

    def _receive(self, current: Round) -> Message | None:
        """It answers a look. A message for a round that has ended is meant for other scenes."""
        message = self._ports.receive(_POLL_S)
        if message is None or message.round in range(current.number):
            return None
        if message.input == "look" and self._senses:
            may_shoot = partial(self._may_shoot, current)
            self._send(self._senses.look(current, message.value, may_shoot), current)
        return message

    def _is_stopped(self) -> bool:
        return self._switches.stops != self._stops

    def _report(self, motion: Motion, current: Round | None = None, finished: bool = False) -> None:
        now_s = time.monotonic()
        verdicts = () if self._is_withholding else tuple(self._verdicts)
        if finished or verdicts or now_s - self._reported_s >= REPORT_EVERY_S:
            exchange = current and current.rules.with_operator
            self._link.send(
                Progress(
                    motion=motion,
                    steps=self._steps,
                    verdicts=verdicts,
                    clamps=self._tally.summaries(),
                    finished=finished,
                    moving=int(current.active.sum()) if current else 0,
                    moving_s=current.time_s if current else 0.0,
                    talk=exchange.talk if exchange else None,
                )
            )
            self._reported_s = now_s
            del self._verdicts[: len(verdicts)]


def _open_world(build: Build, link: Link) -> World:
    """Each engine is imported here, after it is announced: Genesis takes seconds."""
    arm, batch = build.settings.arm, build.settings.simulator.batch
    shelf = rules_of(build.settings.scene).shelf(build.settings.scene, arm)
    if build.physics != GENESIS:
        link.send(Starting(step="loading MuJoCo", fraction=0.1))
        from dataflows.trusted.mujoco_world import MujocoWorld

        return MujocoWorld(arm, batch, shelf)

    link.send(Starting(step="loading Genesis", fraction=0.1))
    # Genesis inspects the importer's frames. Unless told where those are from, `inspect` searches
    # every loaded module each time, which adds up to two seconds.
    inspect.modulesbyfile["<frozen importlib._bootstrap>"] = "importlib._bootstrap"
    from dataflows.trusted import genesis_world

    def on_progress(step: str, fraction: float) -> None:
        link.send(Starting(step=step, fraction=0.2 + 0.75 * fraction))

    return genesis_world.open_world(arm, batch, on_progress, shelf)


def _open_senses(build: Build, link: Link) -> "Senses | None":
    """A graph that reads no pictures does not wait for the renderer's imports."""
    if not {"frames", "masks", "views"}.intersection(build.outputs):
        return None
    link.send(Starting(step="loading the cameras", fraction=0.96))
    from dataflows.trusted.senses import Senses

    return Senses(build.settings.arm, build.settings.scene, build.outputs)


def main() -> None:
    lane = Path.cwd()
    link = Link.connect(lane / f"{os.environ['BENCHSIDE_NODE']}.sock")
    build = link.receive()
    assert isinstance(build, Build)
    world, senses = _open_world(build, link), _open_senses(build, link)
    rules_of(build.settings.scene).prepare(build.settings.scene, world.arm)
    link.send(Starting(step="joining the dataflow", fraction=1))
    simulator = Simulator(world, build, link, Switches(lane.parent), senses)
    link.send(Ready())
    while isinstance(message := link.receive(), Work | Heard):
        if isinstance(message, Work):  # a reply may come just after a stop
            simulator.run(message)


if __name__ == "__main__":
    try:
        main()
    except BadInputError as mistake:  # in a user's scene, reset or verifier
        traceback.print_exc()
        sys.exit(str(mistake))  # a fault quotes the log's last line
