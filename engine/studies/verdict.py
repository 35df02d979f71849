"""Decide what a study's cells show at one look, and at which level."""

import math
from collections.abc import Sequence
from statistics import fmean

from engine.studies.design import Design, Slot
from engine.studies.effects import Interval, estimate, interval, paired, risk_at
from engine.studies.outcomes import SOURCES, Outcome, Primary
from engine.studies.record import Cell, Comparison, Effect, Finding, Level, Verdict

Pair = tuple[Cell, Cell]  # an arm's, and the control's

_ROUNDING = 1e-12


def conclude(design: Design, cells: Sequence[Cell], seeds: int) -> Finding:
    """At the look after this many seeds."""
    by_slot = {cell.slot: cell for cell in cells}
    comparisons = []
    for setting, arm in design.contrasts:
        pairs = [
            (by_slot[Slot(setting, seed, arm)], by_slot[Slot(setting, seed, design.control)])
            for seed in design.seeds[:seeds]
        ]
        comparisons.append(_compare(design, pairs))
    verdicts = {each.verdict for each in comparisons}
    verdict = Verdict.SUPPORTED if verdicts == {Verdict.SUPPORTED} else Verdict.UNDECIDED
    if Verdict.REFUTED in verdicts:
        verdict = Verdict.REFUTED
    levels = [each.level for each in comparisons if each.verdict is verdict]
    level = min(levels, key=list(Level).index)
    if (verdict, level) == (Verdict.SUPPORTED, Level.TREATMENT) and len(design.settings) > 1:
        level = Level.TRANSFER
    return Finding(
        verdict=verdict,
        level=level,
        seeds=seeds,
        stopped_early=seeds < len(design.seeds) and Verdict.UNDECIDED not in verdicts,
        comparisons=tuple(comparisons),
    )


def can_decide(design: Design, seeds: int) -> bool:
    """Whether this look would show an effect that was as large as can be in every pair."""
    sizes = [look for look in design.all_looks if look <= seeds]
    return interval(design.primary, [1.0] * seeds, _risk(design, sizes)).low > 0


def _risk(design: Design, sizes: Sequence[int]) -> float:
    each_end = design.risk / 2 / len(design.contrasts)
    return risk_at(design.primary, sizes, len(design.all_looks), each_end)


def _compare(design: Design, pairs: Sequence[Pair]) -> Comparison:
    primary, kept = design.primary, _kept(design.primary, pairs)
    looks = [look for look in design.all_looks if look <= len(pairs)]
    risk = _risk(design, [len(_kept(primary, pairs[:look])) for look in looks])
    effects = _effects(primary, kept)
    verdict, why = _judge(primary, estimate(primary, effects), interval(primary, effects, risk))
    cells = [cell for pair in kept for cell in pair]
    if primary.source in SOURCES and all(primary.measure in cell.failed for cell in cells):
        verdict, why = Verdict.UNDECIDED, f"no campaign measured {primary.quantity}"

    level, left_out = Level.OBSERVATION, len(pairs) - len(kept)
    # A cell that is gone may have no figure, and only a rule can make it not count.
    counted = (pair for pair in pairs if not any(cell.excluded for cell in pair))
    if all(cell.is_admissible for pair in counted for cell in pair):
        is_decided = verdict is not Verdict.UNDECIDED
        if is_decided and _at_worst(primary, effects, left_out, _risk(design, looks), verdict):
            level = Level.TREATMENT
        elif is_decided:
            level, why = Level.REPLICATED, f"{why}, unless the excluded pairs went against that"
        elif len(effects) > 1 and all(
            _judge(primary, each, Interval(each, each))[0] is Verdict.SUPPORTED for each in effects
        ):
            level = Level.REPLICATED
    else:
        why += "; a cell that counts is not admissible"
    return Comparison(
        setting=pairs[0][0].setting,
        arm=pairs[0][0].arm,
        verdict=verdict,
        level=level,
        why=why,
        primary=_effect(primary, kept, risk),
        secondary=tuple(
            _effect(each, _kept(each, pairs), design.risk / 2) for each in design.secondary
        ),
    )


def _judge(primary: Primary, centre: float, bounds: Interval) -> tuple[Verdict, str]:
    stated = primary.smallest_effect
    least = abs(math.log(stated)) if primary.scale == "ratio" else stated
    least *= 1 - _ROUNDING
    low, high = bounds
    if primary.direction == "same":
        if -least < low and high < least:
            return Verdict.SUPPORTED, "any effect is smaller than the smallest that matters"
        if low >= least or high <= -least:
            return Verdict.REFUTED, "the effect is at least the smallest that matters"
        return Verdict.UNDECIDED, "the interval allows both an effect that matters and a smaller"
    if primary.direction == "lower":
        centre, low, high = -centre, -high, -low
    if high < least:
        return Verdict.REFUTED, "the interval rules out the smallest effect that matters"
    if low >= least:
        return Verdict.SUPPORTED, "the whole interval reaches the smallest effect that matters"
    if low <= 0:
        return Verdict.UNDECIDED, "the interval allows both no effect and one that matters"
    if centre >= least:
        return Verdict.SUPPORTED, "there is an effect, and its estimate is large enough to matter"
    return Verdict.UNDECIDED, "there is an effect, but its estimate is too small to matter"


def _at_worst(
    primary: Primary, effects: list[float], left_out: int, risk: float, verdict: Verdict
) -> bool:
    """Whether the verdict stands whatever the excluded pairs would have shown."""
    far = 1.0 if primary.is_binary else math.inf
    filled = ([*effects, *[end] * left_out] for end in (far, -far))
    return all(
        _judge(primary, estimate(primary, each), interval(primary, each, risk))[0] is verdict
        for each in filled
    )


def _kept(outcome: Outcome, pairs: Sequence[Pair]) -> list[Pair]:
    return [p for p in pairs if all(outcome.measure in c.values and not c.excluded for c in p)]


def _effects(outcome: Outcome, pairs: Sequence[Pair]) -> list[float]:
    name = outcome.measure
    return [paired(outcome, arm.values[name], control.values[name]) for arm, control in pairs]


def _effect(outcome: Outcome, pairs: Sequence[Pair], risk: float) -> Effect:
    def shown(effect: float) -> float | None:
        value = math.exp(effect) if outcome.scale == "ratio" else effect
        return float(f"{value:.10g}") if math.isfinite(value) else None

    def mean(side: int) -> float | None:
        return fmean(pair[side].values[outcome.measure] for pair in pairs) if pairs else None

    effects = _effects(outcome, pairs)
    low, high = interval(outcome, effects, risk)
    return Effect(
        measure=outcome.measure,
        scale=outcome.scale,
        of="mean" if outcome.is_binary else "median",
        pairs=len(pairs),
        estimate=shown(estimate(outcome, effects)),
        low=shown(low),
        high=shown(high),
        risk=2 * risk,
        higher=sum(effect > 0 for effect in effects),
        lower=sum(effect < 0 for effect in effects),
        arm_mean=mean(0),
        control_mean=mean(1),
    )
