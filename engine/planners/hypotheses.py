"""Word a proposal as a claim that its experiment can refute."""

from collections.abc import Iterable

import numpy as np

from engine.core.contract import Criterion
from engine.core.evidence import Trial, distance, fingerprint
from engine.core.filler import baseline, to_keep
from engine.core.model import Config, Value, figure, spell
from engine.core.planner import PlannerView
from engine.core.verdicts import FAULTS, Hypothesis, Prediction, Proposal
from engine.core.wording import main_cause, needs, reading
from engine.planners.hazards import Hazards
from engine.planners.responses import sample
from engine.planners.space import Array, Space, first_new, generator

LONGEST = 210
"""Characters: three lines of a panel in an 80-column console."""


def first_guess(view: PlannerView) -> Proposal:
    """The defaults or, where those were refused or gave no measurement, a point near them."""
    space = Space(view.params)
    defaults = {name: param.default for name, param in view.params.items()}
    if view.is_open(defaults) and not view.trials:
        text = "First guess: run the profile's defaults to see which criterion blocks."
        return Proposal(config=defaults, parent_id=None, hypothesis=Hypothesis(text=text))
    origin = space.encode(defaults)
    points = space.snap(origin + generator(view).normal(0, 0.25, (32, space.size)))
    if not view.trials:
        config = first_new(view, map(space.decode, points))
        text = f"The defaults are taken, so try {_changes(space, defaults, config, 2)}."
        return Proposal(config=config, parent_id=None, hypothesis=Hypothesis(text=text))
    parent, hazards = view.trials[-1], Hazards(view, space)
    points = hazards.trimmed(points)
    merit = hazards.log_welcome(points) - ((points - origin) ** 2).sum(1)
    config = first_new(view, map(space.decode, points[(-merit).argsort(kind="stable")]))
    if parent.observation.fault is None:
        return claim(view, parent, config, plain_prediction(view, parent))
    changes, remedy = _changes(space, parent.config, config, 2), hazards.remedy(config)
    cure = f"{remedy and f'be {remedy} and '}lower faults 1→0"
    hypothesis = Hypothesis(
        text=f"{ending(parent)}. Changing {changes} should {cure}.",
        prediction=Prediction(metric=FAULTS, baseline=1, value=0, low=0, high=0),
        evidence=(parent.id,),
    )
    return Proposal(config=config, parent_id=parent.id, hypothesis=hypothesis)


def plain_prediction(view: PlannerView, parent: Trial) -> Prediction:
    """Without a model: reach the limit that blocks, or else gain a little where there is room."""
    values = parent.observation.values
    result = parent.evaluation.blocking or parent.evaluation.results[-1]
    metric, aim = result.criterion.metric, result.criterion.limit
    if (result.passed and parent.genuine) or values.get(metric) == aim:
        wishes = [(each.metric, each.sign) for each in reversed(view.goal.criteria)]
        first = (result.passed and view.goal.objective) or (metric, result.criterion.sign)
        steps = [(n, _step(view, parent, n, sign)) for n, sign in (first, *wishes) if n in values]
        # With every metric at its bound, a change can only cost something.
        metric, step = next(
            (each for each in steps if each[1]), (metric, -0.005 * result.criterion.sign)
        )
        aim = values[metric] + step
    return Prediction(
        metric=metric, baseline=baseline(parent, metric), value=aim, low=aim, high=aim
    )


def small_gain(view: PlannerView, parent: Trial) -> Prediction:
    """On the objective where that has room, and otherwise the plain prediction."""
    if (objective := view.goal.objective) and (start := baseline(parent, objective[0])) is not None:
        aim = start + _step(view, parent, *objective)
        if aim != start:
            return Prediction(metric=objective[0], baseline=start, value=aim, low=aim, high=aim)
    return plain_prediction(view, parent)


def _step(view: PlannerView, parent: Trial, metric: str, sign: int) -> float:
    """A twentieth of the value, or half of the way to its bound."""
    value, bounds = parent.observation.values[metric], sample(view, metric, [parent])
    room = bounds.high - value if sign > 0 else value - bounds.low
    return sign * min(0.05 * (abs(value) or 1.0), room / 2)


def clean_trials(view: PlannerView) -> list[Trial]:
    return [trial for trial in view.trials if trial.genuine]


def closest(view: PlannerView) -> Trial:
    return min(clean_trials(view), key=lambda t: distance(view.goal.criteria, t.observation))


def plainest_parent(view: PlannerView, origin: Trial, config: Config) -> Trial:
    """The leader, which the operator is watching, unless `origin` differs in fewer parameters."""
    leader, criteria = closest(view), view.goal.criteria
    ahead = distance(criteria, leader.observation) < distance(criteria, origin.observation)
    as_near = len(_changed(leader.config, config)) <= len(_changed(origin.config, config))
    return leader if ahead and as_near and not leader.failed_verification else origin


def claim(
    view: PlannerView,
    parent: Trial,
    config: Config,
    said: Prediction,
    remedy: str = "",
    effects: Array | float = 0.0,
    preface: str = "",
) -> Proposal:
    """What blocks the parent, the change, the gain that it should bring and what is kept."""
    name, keep = said.metric, to_keep(parent, said.metric)
    verb = _verb(view, parent.config, config)
    if remedy:
        leads = [f"{ending(view.trials[-1])}; this should be {remedy}. From {parent.id}, {verb}"]
    else:
        leads = [f"{situation(parent, why)}. {verb.capitalize()}" for why in (True, False)]
    named = name == _blocker(parent) and not remedy
    wordings = [_changes(Space(view.params), parent.config, config, n, effects) for n in (3, 2, 1)]
    text = first_to_fit(
        f"{preface}{lead} {changes} should {effect(said, named, spread)}{kept}."
        for lead in leads
        for spread in (True, False)
        for changes in wordings
        for kept in keeping(keep)
    )
    hypothesis = Hypothesis(text=text, prediction=said, evidence=(parent.id,), keep=keep)
    return Proposal(config=config, parent_id=parent.id, hypothesis=hypothesis)


def keeping(keep: tuple[Criterion, ...]) -> list[str]:
    """The promise in full, and in short."""
    listings = ", ".join(map(str, keep)), ", ".join(dict.fromkeys(c.metric for c in keep))
    return [kept and f", keeping {kept}" for kept in listings]


def effect(said: Prediction, named: bool, spread: bool) -> str:
    """Such as "raise it to about 0.96 (0.95–0.97, 35% likely)"."""
    notes = [f"{figure(said.low)}–{figure(said.high)}"] if spread and said.low < said.high else []
    if said.confidence is not None:
        notes.append(f"{said.confidence:.0%} likely")
    level = f"to about {figure(said.value)}" + (f" ({', '.join(notes)})" if notes else "")
    if said.baseline is None:
        return f"bring {said.metric} {level}"
    subject = "it" if named else f"{said.metric} from {figure(said.baseline)}"
    return f"{'raise' if said.value > said.baseline else 'lower'} {subject} {level}"


def ending(trial: Trial) -> str:
    seen = trial.observation
    assert seen.fault
    return f"{trial.id} ended in {seen.injected and 'an injected '}{seen.fault.kind}"


def situation(parent: Trial, why: bool) -> str:
    if parent.observation.injected:
        return f"{parent.id} holds injected figures, so nothing is measured yet"
    if blocking := parent.evaluation.blocking:
        cause = main_cause(blocking, parent.observation) if why else ""
        notes = filter(None, (needs(blocking), cause))
        return f"{parent.id} is blocked by {reading(blocking)} ({'; '.join(notes)})"
    if parent.failed_verification:
        return f"{parent.id} failed verification"
    return f"{parent.id} passes on development seeds"


def _blocker(parent: Trial) -> str | None:
    blocking = parent.evaluation.blocking
    return blocking.criterion.metric if blocking else None


def first_to_fit(texts: Iterable[str]) -> str:
    """Where none fits, the last, which has the least detail."""
    for text in texts:
        if len(text) <= LONGEST:
            break
    return text


def _changed(old: Config, new: Config) -> list[str]:
    return [name for name in new if fingerprint({"": old[name]}) != fingerprint({"": new[name]})]


def _verb(view: PlannerView, old: Config, new: Config) -> str:
    verbs = {
        ("raising" if float(new[name]) > float(old[name]) else "lowering")
        if view.params[name].range
        else "changing"
        for name in _changed(old, new)
    }
    return verbs.pop() if len(verbs) == 1 else "changing"


def _changes(
    space: Space, old: Config, new: Config, most: int, effects: Array | float = 0.0
) -> str:
    """Those with the most effect first, and of equals the largest."""
    names, moves = list(space.params), np.abs(space.encode(new) - space.encode(old))
    order = np.lexsort((-moves, -np.broadcast_to(effects, moves.shape)))
    changed = [names[i] for i in order if moves[i] > 0]
    return _some([f"{n} {_short(old[n])}→{_short(new[n])}" for n in changed], most) or "it again"


def _short(value: Value) -> str:
    return f"{value:g}" if isinstance(value, float) else spell(value).strip('"')


def _some(items: list[str], most: int) -> str:
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more
