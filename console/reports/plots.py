"""Which plots a run gets, and what is on them."""

from collections.abc import Mapping, Sequence

from console.reports.document import Axis, Best, Block, Figure, Mark, Plot, Point
from engine.core import statistics
from engine.core.contract import Goal
from engine.core.evaluator import SHOWN_RISK
from engine.core.observation import Observation
from engine.core.rig import Purpose
from engine.core.rig_wording import on_rig
from engine.core.state import CampaignState, Experiment
from engine.core.tally import tallies
from engine.core.verdicts import CriterionResult
from panels import wording
from panels.detail.difference import direction
from panels.detail.points import ORDER, Measured, first_axes, front, measured, telling

_NUMBER = Axis(ORDER, is_count=True)
_BESIDE = 0.5  # of a held-out point, from its experiment


def figures(state: CampaignState) -> list[Block]:
    if state.profile.task:
        return _candidates(state)
    if not (points := measured(state.experiments, {})):
        return []
    goal, bests = state.profile.goal, _bests(state)
    plots = [_progress(state, metric, points, bests) for metric in goal.metrics]
    caption = (
        "Each experiment on development seeds, with its 95% interval where it has one, cut off at "
        "the frame. A repeat pools the runs of its configuration. A held-out result stands to the "
        "right of its experiment. Marks go by the whole goal."
    )
    if left_out := len(state.experiments) - len(points):
        caption += (
            f" Not drawn: {left_out:,} that faulted, did not end, or were injected or superseded."
        )
    drawn = [plot for plot in plots if plot.points]
    return [*([Figure(caption, drawn)] if drawn else ()), *_trade_off(goal, points, bests)]


def family_tree(state: CampaignState, chain: Sequence[Experiment]) -> list[Block]:
    places: dict[str | None, tuple[float, float]] = {}
    points, links, bests = [], [], _bests(state)
    results = measured(state.experiments, {})
    for number, each in enumerate(state.experiments, 1):
        parent = places.get(each.parent_id)
        places[each.id] = place = (number, parent[1] + 1 if parent else 0)
        links += [(parent, place)] if parent else []
        mark = _mark_of(each) if each.id in results else Mark.UNJUDGED
        points.append(Point(*place, mark, best=bests.get(each.id)))
    if not links:
        return []
    path, depth = [places[each.id] for each in chain], Axis("generation", is_count=True)
    caption = "Each experiment is joined to its parent."
    caption += f" The strong line leads to {chain[-1].id}." if len(chain) > 1 else ""
    return [
        Figure(caption, [Plot("Descent of each experiment", _NUMBER, depth, points, path, links)])
    ]


def _progress(
    state: CampaignState, metric: str, points: Mapping[str, Measured], bests: Mapping[str, Best]
) -> Plot:
    goal, drawn = state.profile.goal, []
    for name, each in points.items():
        experiment, values = each.experiment, each.values
        if metric in values and experiment.evaluation and experiment.observation:
            judged = (r for r in experiment.evaluation.results if r.criterion.metric == metric)
            ends = next(((r.low, r.high) for r in judged), None)
            low, high = ends or _interval(experiment.observation, metric)
            drawn.append(
                Point(
                    values[ORDER], values[metric], _mark_of(experiment), low, high, bests.get(name)
                )
            )
    for run in state.verifications:
        seen, origin = run.observation, points.get(run.experiment_id)
        if origin and run.evaluation and seen and seen.whole and metric in seen.metrics:
            at = origin.values[ORDER] + _BESIDE
            drawn.append(Point(at, seen.values[metric], Mark.HELD_OUT, *_interval(seen, metric)))
    return Plot(_aim(goal, metric), _NUMBER, _axis(goal, metric), drawn)


def _trade_off(
    goal: Goal, points: Mapping[str, Measured], bests: Mapping[str, Best]
) -> list[Block]:
    if len(goal.metrics) < 2 or len(points) < 2:
        return []
    across, up = first_axes(goal, points)
    if across not in goal.metrics:
        across = next(name for name in telling(goal, points) if name != up)
    both = {name: each for name, each in points.items() if {across, up} <= each.values.keys()}
    places = {name: (each.values[across], each.values[up]) for name, each in both.items()}
    drawn = [Point(*places[n], _mark_of(e.experiment), best=bests.get(n)) for n, e in both.items()]
    path = [places[name] for name in front(places, (direction(goal, across), direction(goal, up)))]
    plot = Plot(
        f"Trade-off: {up} against {across}", _axis(goal, across), _axis(goal, up), drawn, path
    )
    caption = "On development seeds. The line joins those that no other beats on both metrics."
    return [Figure(caption, [plot])] if drawn else []


def _candidates(state: CampaignState) -> list[Block]:
    assert state.rig
    goal, info = state.profile.goal, state.rig.choice.info
    numbers = {name: number for number, name in enumerate(state.rig.candidates, 1)}
    points: dict[str, list[Point]] = {}
    for each in (each for each in tallies(state) if each.rig == info):
        is_held_out = each.purpose is Purpose.HELD_OUT
        mark = Mark.HELD_OUT if is_held_out else _mark(each.criteria)
        at = numbers[each.id] + _BESIDE / 4 * is_held_out
        for r in each.criteria:
            if r.observed is not None:
                point = Point(at, r.observed, mark, r.low, r.high)
                points.setdefault(r.criterion.metric, []).append(point)
    across = Axis("candidate", is_count=True)
    plots = [Plot(_aim(goal, name), across, _axis(goal, name), p) for name, p in points.items()]
    key = ", ".join(f"{number} is {name}" for name, number in numbers.items())
    return (
        [Figure(f"Candidates {on_rig(info)}, with 95% intervals: {key}.", plots)] if plots else []
    )


def _bests(state: CampaignState) -> dict[str, Best]:
    named = {state.best_observed_id: Best.OBSERVED, state.best_valid_id: Best.VALID}
    return {name: best for name, best in named.items() if name}


def _aim(goal: Goal, metric: str) -> str:
    aims = [str(criterion) for criterion in goal.criteria if criterion.metric == metric]
    is_objective = goal.objective is not None and goal.objective[0] == metric
    return ", ".join(aims + [wording.objective(goal)] * is_objective)


def _axis(goal: Goal, metric: str) -> Axis:
    return Axis(metric, [each.limit for each in goal.criteria if each.metric == metric])


def _interval(seen: Observation, metric: str) -> tuple[float | None, float | None]:
    return statistics.bounds(seen.metrics[metric], SHOWN_RISK) or (None, None)


def _mark_of(experiment: Experiment) -> Mark:
    return _mark(experiment.evaluation.results) if experiment.evaluation else Mark.UNJUDGED


def _mark(results: Sequence[CriterionResult]) -> Mark:
    missed = [result.is_constraint for result in results if not result.passed]
    return Mark.ILLEGAL if any(missed) else Mark.LEGAL if missed else Mark.MEETS
