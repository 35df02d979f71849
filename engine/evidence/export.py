"""A run's experiments and verification attempts as rows of plain values."""

import json
from collections.abc import Iterator

from engine.core import statistics
from engine.core.evaluator import SHOWN_RISK, evaluate
from engine.core.model import Config, Value
from engine.core.observation import Observation
from engine.core.rig import Purpose
from engine.core.state import CampaignState, Verification
from engine.core.tally import pooled
from engine.core.task import best_of_task, held_out_attempt, standings
from engine.core.verdicts import Evaluation

Row = dict[str, Value | None]

_SEEN: dict[str, type] = {
    **dict.fromkeys(("passed", "legal"), bool),
    **dict.fromkeys(("blocking", "fault", "fault_detail"), str),
    **dict.fromkeys(("injected", "dropped", "halted"), bool),
    **dict.fromkeys(("episodes", "successes", "episodes_saved", "clamps"), int),
    **dict.fromkeys(("wall_s", "sim_s"), float),
}
EXPERIMENT_COLUMNS: dict[str, type] = {
    **dict.fromkeys(("id", "parent_id", "venue", "trigger", "by"), str),
    "revision": int,
    **dict.fromkeys(("repeat", "superseded", "lost", "best_valid", "best_observed"), bool),
    "verified": bool,
    **_SEEN,
    **dict.fromkeys(("hypothesis", "predicted_metric"), str),
    **dict.fromkeys(("predicted", "predicted_low", "predicted_high"), float),
    **dict.fromkeys(("judgement", "fate", "config"), str),
}
VERIFICATION_COLUMNS: dict[str, type] = {
    "attempt": int,
    **dict.fromkeys(("id", "venue"), str),
    "risk": float,
    **_SEEN,
    "config": str,
}
PREFIXES: dict[str, type | None] = {
    "param": None,  # its type follows its values
    **dict.fromkeys(("metric", "low", "high", "bound"), float),
    **dict.fromkeys(("n", "failures"), int),
}
"""Of the columns that a user names, such as `param.lr`."""


def experiment_rows(state: CampaignState) -> Iterator[Row]:
    """A task has candidates in place of experiments."""
    verified = _verified(state)
    if state.profile.task:
        yield from _candidate_rows(state, verified)
    for each in state.experiments:
        row: Row = {
            "id": each.id,
            "parent_id": each.parent_id,
            "venue": state.profile.venue,
            "trigger": each.trigger or None,
            "by": each.by or None,
            "revision": each.revision,
            "repeat": each.repeat,
            "superseded": each.superseded,
            "lost": each.lost,
            "best_valid": each.id == state.best_valid_id,
            "best_observed": each.id == state.best_observed_id,
            "verified": verified.get(each.id),
            "hypothesis": each.hypothesis.text,
            "judgement": each.judgement,
            "fate": state.fates.get(each.id),
        }
        if claim := each.hypothesis.prediction:
            row |= {"predicted_metric": claim.metric, "predicted": claim.value}
            row |= {"predicted_low": claim.low, "predicted_high": claim.high}
        yield row | _settings(each.config) | _seen(each.observation, each.evaluation)


def verification_rows(state: CampaignState) -> Iterator[Row]:
    configs = {each.id: each.config for each in state.experiments}
    venue = state.profile.venue
    if state.profile.task and state.rig:
        configs, venue = state.rig.candidates, state.rig.choice.info.venue
    for run in _attempts(state):
        row: Row = {"attempt": run.attempt, "id": run.experiment_id, "venue": venue}
        row |= {"risk": run.risk} | _settings(configs[run.experiment_id])
        row |= _seen(run.observation, run.evaluation)
        for result in run.evaluation.results if run.evaluation else ():
            criterion = result.criterion
            row[f"bound.{criterion}"] = result.low if criterion.sign > 0 else result.high
        yield row


def _candidate_rows(state: CampaignState, verified: dict[str, bool]) -> Iterator[Row]:
    rig, best, first = state.rig, best_of_task(state), standings(state).ranking[:1]
    assert rig
    for name, config in rig.candidates.items():
        seen = pooled(rig.of(name, Purpose.SCORED))
        row: Row = {"id": name, "venue": rig.choice.info.venue, "verified": verified.get(name)}
        row |= _settings(config) | _seen(seen, evaluate(state.profile.goal, seen))
        row |= {"best_valid": name == best, "best_observed": any(t.id == name for t in first)}
        yield row | {"dropped": name in rig.dropped}


def _attempts(state: CampaignState) -> list[Verification]:
    """The last run of each, which pools those before it."""
    runs = [held_out_attempt(state)] if state.profile.task else state.verifications
    return [*{run.attempt: run for run in runs if run}.values()]


def _verified(state: CampaignState) -> dict[str, bool]:
    return {run.experiment_id: run.passed for run in _attempts(state) if run.passed or run.failed}


def _settings(config: Config) -> Row:
    row: Row = {f"param.{name}": value for name, value in config.items()}
    return row | {"config": json.dumps(config, ensure_ascii=False)}


def _seen(seen: Observation | None, evaluation: Evaluation | None) -> Row:
    if seen is None:
        return {}
    row: Row = {
        "fault": seen.fault.kind if seen.fault else None,
        "fault_detail": seen.fault.detail if seen.fault else None,
        "injected": bool(seen.injected),
        "dropped": seen.saved > 0,
        "halted": seen.halted,
        "episodes": seen.episodes,
        "successes": seen.successes,
        "episodes_saved": seen.saved,
        "clamps": sum(clamp.count for clamp in seen.clamps),
        "wall_s": seen.wall_seconds,
        "sim_s": seen.sim_seconds,
    }
    if evaluation:
        blocking = str(evaluation.blocking.criterion) if evaluation.blocking else None
        row |= {"passed": evaluation.passed, "legal": evaluation.legal, "blocking": blocking}
    for name, metric in seen.metrics.items():
        low, high = statistics.bounds(metric, SHOWN_RISK) or (None, None)
        row |= {f"metric.{name}": metric.value, f"low.{name}": low, f"high.{name}": high}
        row[f"n.{name}"] = metric.n
    return row | {f"failures.{name}": amount for name, amount in seen.failures.items()}
