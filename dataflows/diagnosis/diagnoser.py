"""Judges each node against its own past. It knows no node by name, and sees no process."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import median

import numpy as np

from dataflows.diagnosis.circuit import Circuit, Stage
from dataflows.diagnosis.past import History, Past
from dataflows.diagnosis.readings import Opening, Reading, Survey
from engine.core.observation import Symptom

_FEWEST_ROUNDS = 2
_LAG_S, _LAG_TIMES, _LAG_RUN = 0.12, 3, 3  # over so many times the usual, so many answers running
_JITTER_S = 0.01  # a delay shorter than this says nothing of how busy the machine is
_LEAST_OFFSET = {"m": 0.002, "rad": 0.01}
_LEAST_JUMP = 0.008
_LOST_SHARE = 0.02
_BULKY = 24  # so many numbers do not all come out the same by chance
_UNIT = re.compile(r"_(m|rad)(\[\d+\])?$")


@dataclass(frozen=True)
class Finding:
    node: str
    symptom: Symptom
    evidence: str


def diagnose(
    surveys: Iterable[Survey],
    circuit: Circuit,
    history: History,
    slowdown: float = 1.0,
    caution: float = 1.0,
) -> list[Finding]:
    """At most one for each node, upstream first. It changes nothing in `history`.

    The machine is `slowdown` times slower than when idle. `caution` widens the margin that a
    node's own scatter earns it.
    """
    history, found = history.about(circuit), dict[str, Finding]()
    for each in surveys:
        repeating = {
            s.node
            for s in circuit.stages
            if _repeats(s, each.readings[s.node].opening, history.of(s))
        }
        for stage in circuit.stages:
            past, reading = history.of(stage), each.readings[stage.node]
            if past.rounds >= _FEWEST_ROUNDS and past.seeds and stage.node not in found:
                busy = _slowdown(each, circuit, history, but=stage)
                signs = (
                    *_in_values(stage, reading, past, caution),
                    *_in_timing(reading, past, busy, slowdown),
                )
                if stage.node in repeating and not repeating.isdisjoint(stage.upstream):
                    signs = tuple(sign for sign in signs if sign[0] is not Symptom.STALE)  # an echo
                if signs:
                    found[stage.node] = Finding(stage.node, *signs[0])
            past.note(stage, reading)
    return [found[stage.node] for stage in circuit.stages if stage.node in found]


def silences(surveys: Iterable[Survey], circuit: Circuit) -> list[Finding]:
    """For a job that was cut short: the nodes that owed an answer then, upstream first.

    A crash, a stall and a message lost in lockstep all leave this same trace.
    """
    owed = dict(each.owing for each in surveys if each.owing)
    return [
        Finding(node, Symptom.SILENT, f"{node} had all its inputs, and no {owed[node]} followed")
        for node in (stage.node for stage in circuit.stages)
        if node in owed
    ]


def _in_values(
    stage: Stage, reading: Reading, past: Past, caution: float
) -> Iterator[tuple[Symptom, str]]:
    topic = stage.outputs[0]
    if reading.repeats:
        yield Symptom.STALE, f"{topic} repeated one movement while the arm moved on"
    if reading.opening:
        yield from _in_opening(stage, reading.opening, past, caution)
    if reading.jump > _LEAST_JUMP + 3 * max(0.0, median(past.jumps or [math.inf])):
        yield Symptom.BIAS, f"{topic} jumped by {reading.jump:.2g} from one message to the next"
    if reading.lost > _LOST_SHARE * reading.sent and not past.has_lost:
        total = reading.sent + reading.lost
        yield Symptom.DROP, f"{reading.lost} of {total} messages on {topic} never came"


def _in_opening(
    stage: Stage, opening: Opening, past: Past, caution: float
) -> Iterator[tuple[Symptom, str]]:
    stale = Symptom.STALE, f"{stage.outputs[0]} repeated an earlier answer to other inputs"
    is_repeat = _repeats(stage, opening, past)
    if is_repeat and opening.size >= _BULKY and past.has_varied and not past.has_repeated:
        yield stale
    # Other nodes upstream may ask of it what the line was never fitted to.
    if stage.lineage not in past.settings or (relation := past.relation(stage, opening)) is None:
        return
    units = [match[1] if (match := _UNIT.search(name)) else "" for name in opening.answer.names]
    least = [_LEAST_OFFSET.get(unit, math.inf) for unit in units]  # a clock or a score may drift
    # Rows of one round may share their noise, so the margin narrows with rounds and not rows.
    allowed = least + caution * (3 + 10 / past.rounds) * relation.scatter
    residuals = np.nan_to_num(relation.residuals(stage, opening))
    if is_repeat and (abs(residuals) > allowed).any():
        yield stale
    offsets = np.median(residuals[opening.is_active], axis=0)
    if abs(offsets[worst := int((abs(offsets) / allowed).argmax())]) > allowed[worst]:
        amount = f"{offsets[worst]:+.2g} {units[worst]}"
        said = f"is {amount} from what its inputs gave before (usually within {allowed[worst]:.2g})"
        yield Symptom.BIAS, f"{opening.answer.names[worst]} {said}"


def _repeats(stage: Stage, opening: Opening | None, past: Past) -> bool:
    if opening is None:
        return False
    asked = opening.given_print, stage.own
    return past.answers.get(opening.answer_print, asked) != asked


def _in_timing(
    reading: Reading, past: Past, busy: float, slowdown: float
) -> Iterator[tuple[Symptom, str]]:
    """`busy` is against the usual, and `slowdown` against an idle machine."""
    later_s = reading.delays_s[1:]
    runs_s = [min(later_s[n : n + _LAG_RUN]) for n in range(len(later_s) - _LAG_RUN + 1)]
    for now_s, before_s in ((reading.openings_s, past.openings_s), (runs_s, past.steps_s)):
        if not (now_s and before_s):
            continue
        due_s = max(busy * median(before_s), slowdown * min(before_s))
        if max(now_s) > _LAG_S + _JITTER_S * (slowdown - 1) + _LAG_TIMES * due_s:
            usual = f"where it used to take {median(before_s) * 1e3:.0f} ms"
            yield Symptom.LAG, f"it took {max(now_s) * 1e3:.0f} ms to answer, {usual}"


def _slowdown(survey: Survey, circuit: Circuit, history: History, but: Stage) -> float:
    """How much slower than usual everything else was."""
    pairs = [(survey.step_s, history.steps_s)]
    for stage in (stage for stage in circuit.stages if stage is not but):
        delays_s = survey.readings[stage.node].openings_s
        pairs.append((delays_s[0] if delays_s else None, history.of(stage).openings_s))
    ratios = [
        (now_s + _JITTER_S) / (median(before_s) + _JITTER_S)
        for now_s, before_s in pairs
        if now_s is not None and before_s
    ]
    return max(1.0, median(ratios or [1.0]))
