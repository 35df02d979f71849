"""The development evidence, as an agent is given it."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from engine.agents.replies import brief, present
from engine.agents.standing import standing
from engine.agents.toolbox import Reply
from engine.core import statistics
from engine.core.contract import Param
from engine.core.errors import BadInputError
from engine.core.evaluator import SHOWN_RISK
from engine.core.evidence import Trial, distance
from engine.core.memory import outcome
from engine.core.model import Config, Record, figure, spell
from engine.core.observation import Metric, Observation
from engine.core.planner import view_of
from engine.core.state import CampaignState, Experiment
from engine.loop.dispatch import experiment_folder
from engine.runners.attempt import STDERR, STDOUT
from engine.runners.logs import last_lines

_BEST, _FEW = 3, 5
_LONGEST_EDIT = 3000


class Looking(Record):
    experiment: str | None = Field(
        default=None, max_length=200, description="One experiment in full, such as exp_03."
    )
    latest: int = Field(default=6, ge=1, le=40, description="How many, beside the best three.")
    skip: int = Field(default=0, ge=0, le=1_000_000, description="To page back through results.")


def evidence(state: CampaignState, out: Path, looking: Looking) -> Reply:
    if looking.experiment:
        return in_full(state, out, experiment_named(state, looking.experiment))
    view, profile = view_of(state), state.profile
    trials, criteria = view.trials, view.goal.criteria
    end = max(len(trials) - looking.skip, 0)
    best = sorted(trials, key=lambda t: (not t.genuine, distance(criteria, t.observation)))
    shown = {t.id for t in (*best[:_BEST], *trials[max(end - looking.latest, 0) : end])}
    shown.add(state.leader_id or "")
    results = [_result(state, trial) for trial in trials if trial.id in shown]
    judged = (e.judgement.value for e in state.current if e.judgement and e.hypothesis.because)
    return present(
        campaign=f"{profile.name}: {profile.description}".removesuffix(": "),
        **standing(state),
        briefing=not state.status and view.briefing,
        goal=view.goal.model_dump(mode="json", exclude_defaults=True),
        parameters={name: _param(p) for name, p in view.params.items() if not p.is_code},
        most_changes_at_once=profile.search.max_changes,
        editable_files=profile.editable,
        leader=state.leader_id,
        results=results,
        results_left_out=len(trials) - len(results) or None,
        running=[{"id": e.id, "set": _off_default(state, e.config)} for e in state.in_flight],
        your_hypotheses=dict(Counter(judged)),
        **setbacks(state),
        last_output=_failed_output(state, out),
    )


def news(state: CampaignState, out: Path, awaited: str | None = None) -> Reply:
    """What has happened lately, for an agent that has seen the rest."""
    view = view_of(state)
    latest = state.experiments[-max(2, state.profile.runner.parallel) :]
    recent = [each.config for each in (*latest, state.experiment(awaited)) if each]
    return present(
        **standing(state),
        briefing=not state.status and view.briefing,
        results=[_result(state, trial) for trial in view.trials if trial.config in recent],
        rejected_at_gate=setbacks(state)["rejected_at_gate"],
        last_output=_failed_output(state, out),
    )


def setbacks(state: CampaignState) -> Reply:
    blocked = [each for each in state.still_blocked if not each.by][-_FEW:]
    rejected = [gate for gate in state.gates if gate.bars_config][-_FEW:]
    return {
        "blocked": [
            present(set=_off_default(state, b.config), reason=b.reason, detail=b.detail[:300])
            for b in blocked
        ],
        "rejected_at_gate": [
            present(set=_off_default(state, g.config), reason=g.reason[:300]) for g in rejected
        ],
    }


def experiment_named(state: CampaignState, name: str) -> Experiment:
    """Only development experiments have such a name."""
    if found := state.experiment(name.strip().lower()):
        return found
    ids = [experiment.id for experiment in state.experiments]
    known = f"use one from {ids[0]} to {ids[-1]}" if ids else "none has run yet"
    raise BadInputError(f"there is no development experiment {spell(name)}; {known}")


def in_full(state: CampaignState, out: Path, experiment: Experiment) -> Reply:
    seen, parent = experiment.observation, state.experiment(experiment.parent_id)
    edit = state.code_diff(parent.config if parent else {}, experiment.config)
    return present(
        id=experiment.id,
        config=experiment.config,
        edit="\n".join(edit)[:_LONGEST_EDIT],
        **_origin(experiment),
        running=seen is None,
        superseded=experiment.superseded,
        **(_seen(seen, tuple(seen.metrics), 20) if seen else {}),
        last_output=_output(state, out, experiment),
    )


def _result(state: CampaignState, trial: Trial) -> Reply:
    # A result goes by its latest run, which may be the loop's repeat of what the agent argued for.
    argued = (e for e in state.current[::-1] if e.hypothesis.because and e.config == trial.config)
    experiment = next(argued, state.experiment(trial.id))
    return present(
        id=trial.id,
        set=_off_default(state, trial.config) or "the defaults",
        outcome=outcome(trial).value,
        runs=trial.runs if trial.runs > 1 else None,
        inherited=trial.inherited,
        **_seen(trial.observation, state.profile.goal.metrics, 3),
        **(_origin(experiment) if experiment else {}),
    )


def _seen(seen: Observation, metrics: Sequence[str], most_clamps: int) -> Reply:
    fault = seen.fault
    clamps = sorted(seen.clamps, key=lambda clamp: -clamp.count)[:most_clamps]
    return present(
        episodes=seen.episodes if seen.episodes > 1 else None,
        metrics={name: _metric(seen.metrics[name]) for name in metrics if name in seen.metrics},
        failures={name: count for name, count in seen.failures.items() if count},
        fault=fault and present(kind=fault.kind.value, node=fault.node, detail=fault.detail[:500]),
        clamps=[
            f"{c.count} x {c.reason} on {c.subject}"
            + (
                f": asked {figure(c.asked)}, allowed {figure(c.allowed)} {c.unit}"
                if c.asked is not None and c.allowed is not None
                else ""
            )
            for c in clamps
        ],
        ended_early=bool(seen.saved) and "it was clearly losing",
        halted=seen.halted,
        injected=seen.injected,
    )


def _metric(metric: Metric) -> Reply:
    interval = statistics.bounds(metric, SHOWN_RISK) or ()
    return present(value=brief(metric.value), interval95=[brief(end) for end in interval])


def _origin(experiment: Experiment) -> Reply:
    """Not the hypothesis's whole text: the loop and operators may write it knowing more."""
    claim = experiment.hypothesis.prediction
    if experiment.by or not (claim and experiment.hypothesis.because):
        return present(parent=experiment.parent_id, by=experiment.by and "the operator")
    hypothesis = present(
        because=experiment.hypothesis.because[:300],
        expected={claim.metric: brief(claim.value)},
        judged=experiment.judgement and experiment.judgement.value,
    )
    return present(parent=experiment.parent_id, hypothesis=hypothesis)


def _param(param: Param) -> Reply:
    return present(
        range=param.range,
        whole=param.whole,
        log=param.log,
        choices=param.range is None and param.options,
        slot=param.slot,
        may_help=param.helps,
        only_with=param.when,
        raises=param.raises,
        lowers=param.lowers,
    ) | {"default": param.default}


def _off_default(state: CampaignState, config: Config) -> Config:
    defaults = state.profile.defaults
    return {name: value for name, value in config.items() if value != defaults.get(name)}


def _failed_output(state: CampaignState, out: Path) -> Reply:
    latest = state.experiment(state.latest_id)
    if latest and latest.observation and latest.observation.fault:
        return present(**{latest.id: _output(state, out, latest)})
    return {}


def _output(state: CampaignState, out: Path, experiment: Experiment) -> list[str]:
    """Of a program's last run, or of the node that is to blame."""
    if not (seen := experiment.observation):
        return []
    if any(attempt.experiment_id == experiment.id for attempt in state.verifications):
        return []  # a verifier was given its folder, and may have written there
    folder = experiment_folder(out, experiment.id)
    if seen.fault and seen.fault.node:
        for log in sorted(folder.glob("**/*.log")):
            if log.stem == seen.fault.node and _is_own(log, folder):
                return list(last_lines(log, Path("/dev/null")))
    runs = sorted(folder.glob("run_*"), key=lambda run: (len(run.name), run.name))
    logs = [(runs[-1] if runs else folder) / name for name in (STDOUT, STDERR)]
    return list(last_lines(logs[0], logs[1])) if all(_is_own(log, folder) for log in logs) else []


def _is_own(log: Path, folder: Path) -> bool:
    """Code that ran there may have left a link to what it could not read itself."""
    return log.is_file() and log.resolve() == folder.resolve() / log.relative_to(folder)
