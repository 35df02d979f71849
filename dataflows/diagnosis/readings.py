"""What one round's messages show of each node, before anything is judged."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dataflows.diagnosis.circuit import Circuit, Stage, sender
from dataflows.diagnosis.tables import Table, columns_of, fingerprint, table_of
from dataflows.graph.topics import Columns
from engine.guard.kinematics import Floats


class Heard(NamedTuple):
    time_ns: int
    seq: int | None
    round: int | None
    tick: int | None
    rows: pa.Array


Round = Mapping[str, Sequence[Heard]]
"""By topic, in the order heard."""


@dataclass(frozen=True)
class Opening:
    """A node's first answer in a round, which comes before anything moves."""

    given: Table
    answer: Table
    is_active: NDArray[np.bool_]
    given_print: str
    answer_print: str
    size: int  # numbers in the whole answer


@dataclass(frozen=True)
class Reading:
    opening: Opening | None
    delays_s: tuple[float, ...]  # from its inputs to each answer; the first is the opening's
    sent: int
    lost: int  # numbers that `seq` skips
    jump: float  # the largest break in its path of steps, from one message to the next
    repeats: int  # paths that move, and are the one before again
    last_print: str
    is_later_turn: bool = False  # which asks less of a node, as fewer rows are in play

    @property
    def openings_s(self) -> tuple[float, ...]:
        """The delay of its first answer, where that compares with other rounds'."""
        return () if self.is_later_turn else self.delays_s[:1]


@dataclass(frozen=True)
class Survey:
    """Of one round in one lane."""

    readings: dict[str, Reading]  # by node
    step_s: float | None  # what the environment typically took over a command
    owing: tuple[str, str] | None  # the node furthest upstream that left off, and its topic


def survey(heard: Round, circuit: Circuit, last_seq: Mapping[str, int] = {}) -> Survey:
    """`last_seq` is each topic's number as the round began."""
    stamped = {t: [m for m in messages if m.round is not None] for t, messages in heard.items()}
    firsts = {t: columns_of(messages[0].rows) for t, messages in stamped.items() if messages}
    active = firsts.get(circuit.state, {}).get("active")
    turn = firsts.get(circuit.task, {}).get("turn", np.zeros(0))
    if active is not None and not active.sum() > len(active) / 2 * turn.any():
        active = None  # too few rows move for their answers to say anything
    readings = {}
    for stage in circuit.stages:
        answers = stamped.get(stage.outputs[0], ())
        is_onward = all(
            a.tick != b.tick for a, b in itertools.pairwise(answers)
        )  # none asked twice
        later = [columns_of(message.rows) for message in answers[1:]]
        paths = [firsts[stage.outputs[0]], *later] if answers else []
        readings[stage.node] = Reading(
            None if active is None else _opening(stage, firsts, active),
            _delays_s(answers, [stamped.get(topic, ()) for topic in stage.inputs]),
            sum(len(heard.get(topic, ())) for topic in stage.outputs),
            sum(_lost(heard.get(topic, ()), last_seq.get(topic)) for topic in stage.outputs),
            *_breaks(paths if is_onward else []),
            last_print=fingerprint(paths[-1:]) if later else "",
            is_later_turn=bool(turn.any()),
        )
    states, commands = stamped.get(circuit.state, ()), stamped.get(circuit.command, ())
    steps_ns = [s.time_ns - c.time_ns for c, s in zip(commands, states[1:], strict=False)]
    step_s = float(np.median(steps_ns)) / 1e9 if steps_ns else None
    return Survey(readings, step_s, _owing(heard, circuit))


def _opening(
    stage: Stage, firsts: Mapping[str, Columns], active: NDArray[np.bool_]
) -> Opening | None:
    if not all(topic in firsts for topic in (*stage.inputs, *stage.outputs)):
        return None
    given, answer = ({t: firsts[t] for t in topics} for topics in (stage.inputs, stage.outputs))
    return Opening(
        table_of({str(n): columns for n, columns in enumerate(given.values())}, len(active)),
        table_of(answer, len(active)),
        active,
        fingerprint(given.values()),
        fingerprint(answer.values()),
        sum(column.size for columns in answer.values() for column in columns.values()),
    )


def _delays_s(answers: Sequence[Heard], inputs: list[Sequence[Heard]]) -> tuple[float, ...]:
    times_ns = [{m.tick: m.time_ns for m in reversed(messages)} for messages in inputs]
    delays_s: list[float] = []
    for answer in answers:
        if delays_s and answer.tick is None:
            break  # nothing says what a second one answers
        asked_ns = [each.get(answer.tick or 0, each.get(None)) for each in times_ns]
        if known_ns := [time_ns for time_ns in asked_ns if time_ns is not None]:
            delays_s.append(max(0.0, (answer.time_ns - max(known_ns)) / 1e9))
    return tuple(delays_s)


def _lost(messages: Iterable[Heard], before: int | None) -> int:
    """A number that goes down is a node that started again."""
    numbers = [n for n in (before, *(message.seq for message in messages)) if n is not None]
    return sum(max(0, after - earlier - 1) for earlier, after in itertools.pairwise(numbers))


def _breaks(messages: list[Columns]) -> tuple[float, int]:
    paths = [c for columns in messages for c in columns.values() if c.ndim == 3 and c.size]
    paths = [path for path in paths if path.dtype.kind == "f" and path.shape[1] >= 3]
    jump, repeats = 0.0, 0
    for before, after in itertools.pairwise(paths if len(paths) == len(messages) else ()):
        if before.shape[::2] == after.shape[::2]:
            jump = max(jump, _jump(np.concatenate([before[:, -3:], after[:, :3]], axis=1)))
            repeats += np.array_equal(before, after) and (after[:, 0] != after[:, -1]).any()
    return jump, int(repeats)


def _jump(steps: Floats) -> float:
    """A jump amid six steps bends the path there twice, in opposite ways, and nowhere else."""
    before, out, back, after = np.nan_to_num(np.diff(steps, 2, axis=1)).swapaxes(0, 1)
    size = np.minimum(abs(out), abs(back)) * (out * back < 0)
    return float(np.median(size - np.maximum(abs(before), abs(after)), axis=0).max())


def _owing(heard: Round, circuit: Circuit) -> tuple[str, str] | None:
    """Follow the answer that the last state lacks, up to a node that had all it needed."""
    states = heard.get(circuit.state, ())
    if states and not columns_of(states[-1].rows).get("active", np.zeros(0)).any():
        states = states[:-1]  # it needs no answer
    if not states:
        return None

    def is_missing(topic: str) -> bool:
        messages = heard.get(topic, ())
        is_stepped = topic in circuit.stepped or any(m.tick is not None for m in messages)
        return len(messages) < (len(states) if is_stepped else 1)

    trail = [circuit.command] if is_missing(circuit.command) else []
    while trail and (stage := circuit.stage(sender(trail[-1]))):
        if not (lacking := [t for t in stage.inputs if t not in trail and is_missing(t)]):
            return stage.node, trail[-1]
        trail.append(lacking[0])
    return None
