"""Simulates an episode again from its seed and recorded commands, through the guard."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from dataflows.graph.catalogue import GENESIS
from dataflows.graph.settings import CONTROL_DT_S, SMALLEST_BATCH
from dataflows.graph.topics import decode
from dataflows.robots.arm import Arm
from dataflows.robots.figure import figure_of
from dataflows.runtime.messages import Verdict
from dataflows.traces.order import Order, Replayed
from dataflows.traces.recording import Lane, Recording
from dataflows.traces.streams import Message
from dataflows.trusted.command import Command, read_command
from dataflows.trusted.episodes import Round
from dataflows.trusted.games import rules_of
from dataflows.trusted.scene import cartons_of, fixtures_of
from dataflows.trusted.shelf import Shelf
from dataflows.trusted.speech import Said, read_said
from dataflows.trusted.world import World
from engine.core.live import Scene
from engine.guard.guard import Decision, Guard
from engine.guard.kinematics import Floats
from engine.guard.tally import ClampTally

_SAME = 1e-6  # a state is recorded in single precision


@dataclass(frozen=True)
class Moment:
    scene: Scene
    time_s: float
    clamped_steps: int  # so far


def replay(order: Order) -> tuple[list[Moment], Replayed]:
    """With a moment for the start, and one for each control step."""
    settings, source, arm = order.settings, order.source, order.settings.arm
    assert source.round is not None and source.row is not None
    lane = Recording(order.folder).lanes[source.lane]
    guard = Guard(arm.chain, settings.limits, CONTROL_DT_S)
    shelf = rules_of(settings.scene).shelf(settings.scene, arm)
    world = _open_world(order.wiring.physics, arm, lane.width or 1, shelf)
    current, tally = Round(source.round, [source.seed], world, guard, settings.scene), ClampTally()
    moments, verdicts, errors = [_moment(current, arm, 0, 0)], list[Verdict](), dict[int, float]()
    while True:
        began, poses = len(moments) - 1, [_pose(current)]
        if said := _said(lane, order, current.number):
            verdicts += current.hear(said)
        for decision in _decisions(lane, order, current):
            verdicts += current.step(decision, tally)
            clamped = moments[-1].clamped_steps + int(decision.clamped[0])
            moments.append(_moment(current, arm, len(moments), clamped))
            poses.append(_pose(current))
        states = _states(lane, current.number, source.row) if not order.is_rerun else {}
        errors |= {
            began + tick: np.abs(pose - poses[tick]).max()
            for tick, pose in states.items()
            if tick < len(poses)
        }
        if not current.waiting.any():
            break
        current.again(current.number + 1)
    replayed = Replayed(
        outcome=verdicts[0].outcome if verdicts else None,
        duration_s=round(moments[-1].time_s, 3),
        clamped_steps=moments[-1].clamped_steps,
        states_compared=len(errors),
        differences=(),
    )
    differences = tuple(_differences(order, replayed, errors))
    return moments, replayed.model_copy(update={"differences": differences})


def _open_world(physics: str, arm: Arm, batch: int, shelf: Shelf) -> World:
    """Genesis has the kernels of the run's batch in its cache, and would compile another's."""
    if physics == GENESIS:
        from dataflows.trusted.genesis_world import open_world

        return open_world(
            arm, max(batch, SMALLEST_BATCH), lambda step, fraction: None, shelf
        ).single()
    from dataflows.trusted.mujoco_world import MujocoWorld

    return MujocoWorld(arm, 1, shelf)


def _said(lane: Lane, order: Order, number: int) -> Said | None:
    stream, row = lane.streams.get(order.wiring.say or ""), order.source.row or 0
    for message in stream.messages() if stream else ():
        if message.round in (number, None):
            said = read_said(message.rows, lane.width or 1)
            return Said(said.act[row : row + 1], said.text[row : row + 1])
    return None


def _decisions(lane: Lane, order: Order, current: Round) -> Iterator[Decision]:
    """Up to the end of the turn. Each must be applied before the next is asked for."""
    row, width = order.source.row or 0, lane.width or 1
    for message in _commands(lane, order.wiring.command, current.number):
        tick = message.tick if message.round == current.number else None
        rows = message.rows
        if order.is_thinned and len(rows) == width:  # a null row would make it malformed
            # Arrow's `take` reads out of bounds in a slice of nested fixed-size lists.
            rows = pa.concat_arrays([rows.slice(row, 1)] * width)
        command = read_command(rows, tick, current.tick, width, current.rules.arm)
        for decision in list(current.screen(_row_of(command, row))):
            if not current.active.any():
                return
            yield decision


def _commands(lane: Lane, topic: str, number: int) -> Iterator[Message]:
    """As the simulator took them: those of this round, and any other heard while it ran."""
    if topic not in lane.streams or lane.state is None:
        return
    stamps = lane.state.stamps
    heard_ns = stamps.time_ns[stamps.round == number].tolist() or [0]
    for message in lane.streams[topic].messages():
        is_during = heard_ns[0] <= message.time_ns <= heard_ns[-1]
        if message.round == number or (is_during and message.round not in range(number)):
            yield message


def _row_of(command: Command, row: int) -> Command:
    one = slice(row, row + 1)
    steps = [(j, g) if j is None or g is None else (j[one], g[one]) for j, g in command.steps]
    return replace(command, steps=steps)


def _states(lane: Lane, number: int, row: int) -> dict[int, Floats]:
    found = {}
    for message in lane.state.messages() if lane.state else ():
        if message.round == number and message.tick is not None:
            columns = decode(message.rows.slice(row, 1))
            found[message.tick] = np.append(columns["joints_rad"], columns["gripper_m"])
    return found


def _pose(current: Round) -> Floats:
    return np.append(current.now.joints_rad[0], current.now.gripper_m[0])


def _moment(current: Round, arm: Arm, steps: int, clamped_steps: int) -> Moment:
    now, layout = current.now, current.layout
    boxes = *fixtures_of(layout.shelf), *cartons_of(layout, 0, now.carton_poses[0])
    capsules = figure_of(arm, now.joints_rad[0].tolist(), float(now.gripper_m[0]))
    return Moment(Scene(boxes, capsules), steps * CONTROL_DT_S, clamped_steps)


def _differences(order: Order, now: Replayed, errors: dict[int, float]) -> Iterator[str]:
    then = order.recorded
    if then.duration_s is not None:  # or else a fault or a stop ended it
        if (now.outcome, now.duration_s) != (then.outcome, then.duration_s):
            yield (
                f"it ends in {now.outcome or 'no verdict'} at {now.duration_s:g} s, "
                f"and was recorded as {then.outcome} at {then.duration_s:g} s"
            )
        if now.clamped_steps != then.clamped_steps:
            yield f"the guard clamps {now.clamped_steps} steps, and clamped {then.clamped_steps}"
    if apart := [tick for tick, error in errors.items() if not error <= _SAME]:
        yield (
            f"the arm leaves its recorded states at {apart[0] * CONTROL_DT_S:g} s, "
            f"by up to {max(errors.values()):.2g} rad or m"
        )
