"""What a campaign tried and found, without anything that differs between two runs of it."""

from collections.abc import Iterator, Sequence
from typing import Literal

from engine.core import events as ev
from engine.core.evidence import fingerprint
from engine.core.fold import fold
from engine.core.model import Config, Record
from engine.core.observation import NOTHING_SEEN, Observation
from engine.core.state import CampaignState
from engine.core.verdicts import Fate, Judgement, Status


class Measured(Record):
    metrics: dict[str, float]
    fault: str | None  # its class alone, as its detail may hold paths
    injected: str


class Ran(Measured):
    id: str
    parent_id: str | None
    changes: Config  # from its parent, or else from the defaults
    judgement: Judgement | None
    fate: Fate | None


class Refused(Record):
    blocked: str  # the cause
    detail: str


class Attempt(Measured):
    experiment_id: str
    passed: bool


class Canonical(Record):
    """It has no time, path, machine, user or held-out seed."""

    format: Literal[1] = 1
    profile: str
    caveat: str
    sources: dict[str, str]  # frozen file -> SHA-256
    planner: str
    proposals_sha256: str | None  # of their file
    seed: int
    status: Status | None
    experiments: int
    fates: dict[Fate, int]
    best_valid: Ran | None  # with its changes from the defaults
    attempts: tuple[Attempt, ...]
    steps: tuple[Ran | Refused, ...]


def canonical_record(events: Sequence[ev.Event]) -> Canonical:
    state = fold(events)
    fates, defaults = list(state.fates.values()), state.profile.defaults
    steps, best = tuple(_steps(state, events)), state.experiment(state.best_valid_id)
    return Canonical(
        profile=state.profile.name,
        caveat=state.profile.caveat,
        sources=state.sources,
        planner=state.planner,
        proposals_sha256=state.script.sha256 if state.script else None,
        seed=state.seed,
        status=state.status,
        experiments=state.spent,
        fates={fate: fates.count(fate) for fate in Fate if fates},
        best_valid=_ran(state, best.id, defaults) if best else None,
        attempts=tuple(
            Attempt(experiment_id=v.experiment_id, passed=v.passed, **dict(_measured(seen)))
            for v in state.verifications
            if (seen := v.observation)
        ),
        steps=steps,
    )


def _steps(state: CampaignState, events: Sequence[ev.Event]) -> Iterator[Ran | Refused]:
    for event in events:
        if isinstance(event, ev.ProposalBlocked):
            yield Refused(blocked=event.reason, detail=event.detail)
        elif isinstance(event, ev.ExperimentStarted):
            parent = state.experiment(event.parent_id)
            base = parent.config if parent else state.profile.defaults
            yield _ran(state, event.experiment_id, base)


def _ran(state: CampaignState, name: str, base: Config) -> Ran:
    experiment = state.experiment(name)
    assert experiment
    changed = {key for key, *_ in fingerprint(experiment.config) - fingerprint(base)}
    return Ran(
        id=name,
        parent_id=experiment.parent_id,
        changes={key: value for key, value in experiment.config.items() if key in changed},
        judgement=experiment.judgement,
        fate=state.fates.get(name),
        **dict(_measured(experiment.observation or NOTHING_SEEN)),
    )


def _measured(seen: Observation) -> Measured:
    return Measured(
        metrics=dict(sorted(seen.values.items())),
        fault=seen.fault.kind.value if seen.fault else None,
        injected=seen.injected,
    )
