"""The proposals that the loop makes itself: repeats, a skill, and checks of inherited results."""

from collections.abc import Sequence

from engine.core.contract import Goal
from engine.core.evidence import Trial, distance
from engine.core.memory import RECHECK, SKILL, inherited_trials
from engine.core.model import figure
from engine.core.state import FINAL_CHECK, CampaignState, Experiment
from engine.core.verdicts import FAULTS, CriterionResult, Hypothesis, Prediction, Proposal
from engine.core.wording import reading
from engine.loop.mending import swapped
from engine.loop.recovery import NODE_FAULTS, Failure
from engine.loop.standing import Entry, score

MOST_RECHECKS = 3

_DRIFT = 0.05  # of its value: how far an inherited figure may move and still be trusted


def followup(state: CampaignState, ranked: Sequence[Entry]) -> Proposal | None:
    trials = {entry.trial.id: entry.trial for entry in ranked}
    for name, why in state.owed.items():
        if experiment := state.experiment(name):
            config = swapped(state, experiment.config)
            is_same = config == experiment.config
            is_free = experiment.trigger == FINAL_CHECK and why in NODE_FAULTS
            return Proposal(
                config=config,
                parent_id=name,
                hypothesis=_again(experiment, trials.get(name)) if is_same else _stand_in(name),
                repeat=is_same,
                trigger=FINAL_CHECK if is_free else why,
                author="loop",
            )
    return _skill(state) or _recheck(state, ranked)


def final_check(trial: Trial) -> Proposal:
    return Proposal(
        config=trial.config,
        parent_id=trial.id,
        hypothesis=_unchanged(trial, "Run it once more on a fresh seed, before it is verified"),
        repeat=True,
        trigger=FINAL_CHECK,
        author="loop",
    )


def _stand_in(name: str) -> Hypothesis:
    return Hypothesis(text=f"With another node in place of the degraded one, run {name} again.")


def _again(experiment: Experiment, trial: Trial | None) -> Hypothesis:
    if trial is None:  # it was void, so its own hypothesis is still to be tested
        return experiment.hypothesis
    if trial.observation.fault:
        return Hypothesis(
            text=f"{trial.id} ended in {Failure.MISSING_METRICS}. If that was chance, the same "
            "configuration on a new seed should report them, with 0 faults.",
            prediction=Prediction(metric=FAULTS, baseline=1, value=0, low=0, high=0),
            evidence=(trial.id,),
        )
    return _unchanged(trial, "Repeat it unchanged on fresh seeds")


def _skill(state: CampaignState) -> Proposal | None:
    """It was fitted to the profile as that was at the start."""
    if not (skill := state.skill) or state.revision > 1:
        return None
    if skill.config in (*(e.config for e in state.experiments), *(b.config for b in state.blocked)):
        return None
    claim = Hypothesis(text=skill.text)
    return Proposal(
        config=skill.config, parent_id=None, hypothesis=claim, trigger=SKILL, author="loop"
    )


def _recheck(state: CampaignState, ranked: Sequence[Entry]) -> Proposal | None:
    """An inherited result counts for nothing until it is measured here."""
    goal = state.profile.goal
    done = [e.config for e in state.current if e.trigger == RECHECK]
    known = [*done, *(blocked.config for blocked in state.still_blocked)]
    left = [trial for trial in inherited_trials(state) if trial.config not in known]
    if not left or len(done) >= MOST_RECHECKS:
        return None
    best = min(left, key=lambda trial: _rank(goal, trial))
    if ranked and not ranked[0].ruled_out and _rank(goal, ranked[0].trial) <= _rank(goal, best):
        return None
    return Proposal(
        config=best.config,
        parent_id=ranked[0].trial.id if ranked else None,
        hypothesis=_unchanged(
            best,
            "Measure it again, as things now are"
            if state.revision > 1
            else "Measure it again in this campaign",
        ),
        trigger=RECHECK,
        author="loop",
    )


def _rank(goal: Goal, trial: Trial) -> tuple[float, float]:
    return distance(goal.criteria, trial.observation), -score(goal, trial.observation)


def _unchanged(trial: Trial, what: str) -> Hypothesis:
    """The claim that the criterion nearest to its limit will come out as it did."""
    if trial.observation.injected:
        text = f"{trial.id} holds injected figures, which measure nothing. {what}."
        return Hypothesis(text=text, evidence=(trial.id,))
    results = trial.evaluation.results
    tightest = min((r for r in results if r.observed is not None), key=_room, default=None)
    if tightest is None or (value := tightest.observed) is None:
        return Hypothesis(text=f"{trial.id} measured no criterion. {what}.", evidence=(trial.id,))
    reach = _DRIFT * abs(value) if trial.inherited else abs(value - tightest.criterion.limit)
    low = value - reach if tightest.low is None else tightest.low
    high = value + reach if tightest.high is None else tightest.high
    keep = tuple(result.criterion for result in results if result.passed)
    kept = f", keeping {', '.join(map(str, keep))}" if keep else ""
    return Hypothesis(
        text=f"{trial.id} gave {reading(tightest)}. {what}: "
        f"expect {figure(low)} to {figure(high)}{kept}.",
        prediction=Prediction(
            metric=tightest.criterion.metric, baseline=value, value=value, low=low, high=high
        ),
        evidence=(trial.id,),
        keep=keep,
    )


def _room(result: CriterionResult) -> tuple[float, float]:
    """The gap to the limit, in widths of the interval or else as a share of the limit."""
    limit = result.criterion.limit
    gap = abs((result.observed or 0.0) - limit)
    share = gap / abs(limit) if limit else float("inf")
    if result.low is None or result.high is None:
        return float("inf"), share
    return gap / max(result.high - result.low, 1e-12), share
