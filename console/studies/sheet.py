"""A study in words: what it will run, and what it found."""

from collections import Counter
from collections.abc import Iterator

from console.studies.plan import Plan
from engine.core.agent import PROVIDERS, is_agent
from engine.core.model import figure
from engine.studies.design import Design
from engine.studies.outcomes import SOURCES
from engine.studies.record import Effect, StudyRecord
from engine.studies.verdict import can_decide
from panels.wording import count

_MOST_PARAMS = 3


def campaigns_in(design: Design) -> int:
    """At most, without the earlier ones."""
    return len(design.seeds) * len(design.settings) * (1 if design.rig else len(design.arms))


def planned(plan: Plan) -> Iterator[str]:
    design, primary = plan.design, plan.design.primary
    yield f"Question: {design.question}"
    yield f"Hypothesis: {design.hypothesis}"
    yield (
        f"Primary: {primary.measure}, {primary.direction} against {design.control}; the smallest "
        f"{primary.scale} that matters is {primary.smallest_effect:g}"
    )
    if design.secondary:
        yield f"Secondary: {', '.join(outcome.measure for outcome in design.secondary)}"
    yield f"Varies: {design.varies}"
    for name, keys in plan.differences.items():
        params = [key for key in keys if key.startswith("params.")]
        if len(params) > _MOST_PARAMS:
            keys = (*(key for key in keys if key not in params), count(len(params), "parameter"))
        yield f"  {name} differs from {design.control} in {', '.join(keys)}"
    given = next(iter(plan.arms.values()))
    for name, arm in given.items():
        if plan.planners or is_agent(arm.planner):
            yield f"Planner of {name}: {arm.planner}"
        if arm.faults:
            yield f"Injected into {name}: {', '.join(arm.faults)}"
    if any(arm.planner.partition(":")[0] in PROVIDERS for arm in given.values()):
        budget = given[design.control].profile.model
        yield f"Model: up to {budget.tokens:,} tokens and {count(budget.calls, 'call')} a campaign"
    for name, arms in plan.arms.items():
        profile = arms[design.control].profile
        each = f"{count(profile.budget.experiments, 'experiment')} of "
        each += count(profile.episodes, profile.unit)
        if design.rig:
            each = f"{count(profile.rig_episodes, 'scored episode')}, judged blind"
        yield f"Setting {name}: {profile.name}, up to {each}, {profile.budget.minutes:g} minutes"
    what = count(campaigns_in(design), "session" if design.rig else "campaign")
    yield f"Runs: up to {what}, on {count(len(design.seeds), 'seed')}"
    if design.earlier:
        when = "once" if design.earlier.shared else "for each seed"
        yield f"  and, {when} in each setting, an earlier campaign and its skill's evaluation"
    if design.yardstick:
        yield f"  and {design.yardstick.episodes} fresh episodes of each one's best configuration"
    looks = ", ".join(count(look, "seed") for look in design.all_looks)
    yield f"Looks: after {looks}, at a risk of {design.risk:g} in all"
    if idle := [count(look, "seed") for look in design.all_looks if not can_decide(design, look)]:
        yield f"  Too few to decide anything at this risk: {', '.join(idle)}"
    yield f"Excludes: {', '.join(design.exclude) or 'nothing'}"
    yield f"Frozen as: {plan.frozen.digest}"


def found(record: StudyRecord) -> Iterator[str]:
    design = record.design
    for each in record.comparisons:
        where = f" in {each.setting}" if len(design.settings) > 1 else ""
        yield f"{each.arm} against {design.control}{where}: {each.verdict} ({each.level})"
        yield f"  {each.why[0].upper()}{each.why[1:]}."
        yield from _effect(each.primary, "")
        for effect in each.secondary:
            yield from _effect(effect, " (secondary)")
    for arm in design.arms:
        statuses = Counter(cell.status for cell in record.cells if cell.arm == arm)
        if not design.rig:
            yield f"{arm}: {', '.join(f'{n} {status}' for status, n in sorted(statuses.items()))}"
        cells = [cell for cell in record.cells if cell.arm == arm]
        if models := sorted({model for cell in cells for model in cell.models}):
            revisions = sorted({revision for cell in cells for revision in cell.revisions})
            yield f"  answered by {', '.join(models)}" + f", at {', '.join(revisions)}" * any(
                revisions
            )
    yield from _unmeasured(record)
    for earlier in record.earlier:
        if earlier.audit != "admissible":
            yield f"{earlier.name} is {earlier.audit}; its skill had an evaluation of its own"
        if not earlier.registered:
            yield f"{earlier.name} left no skill, so its library was empty"
    for cell in record.cells:
        if cell.code:
            yield f"Key: in {cell.setting}/seed_{cell.seed}, {cell.code} was {cell.arm}"
        if cell.excluded:
            yield f"Excluded, with its pair: {cell.slot}, by the rule {cell.excluded}"
        elif not cell.is_admissible:
            yield f"Counted, but {cell.audit}: {cell.slot}: {'; '.join(cell.reasons)}"
    yield f"A replicate is {record.replicate}."
    early = f"stopped early after {record.seeds} of" if record.stopped_early else "after"
    seeds = count(len(design.seeds), "seed")
    yield f"{record.verdict.upper()} ({record.level}), {early} {seeds}: {design.hypothesis}"


def _unmeasured(record: StudyRecord) -> Iterator[str]:
    """A stated failure would otherwise read as a measurement."""
    for outcome in (each for each in record.design.outcomes if each.source in SOURCES):
        arms = Counter(
            c.arm for c in record.cells if outcome.measure in c.failed and not c.excluded
        )
        if arms:
            where = ", ".join(f"{count(n, 'cell')} of {arm}" for arm, n in sorted(arms.items()))
            counted = f"so it counts as {outcome.failure or 0:g}"
            yield f"No figure for {outcome.measure}, {counted}: {where}"


def _effect(effect: Effect, kind: str) -> Iterator[str]:
    def shown(value: float | None, otherwise: str = "unknown") -> str:
        return otherwise if value is None else figure(value)

    span = f"{shown(effect.low, 'unbounded')} to {shown(effect.high, 'unbounded')}"
    span = "unbounded" if effect.low is None is effect.high else span
    yield (
        f"  {effect.measure}{kind}: {effect.of} {effect.scale} {shown(effect.estimate)}, "
        f"{100 * (1 - effect.risk):.4g}% interval {span}"
    )
    yield (
        f"    means {shown(effect.arm_mean)} against {shown(effect.control_mean)}; higher in "
        f"{effect.higher} and lower in {effect.lower} of {count(effect.pairs, 'pair')}"
    )
