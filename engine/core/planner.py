"""The protocol between the loop and whatever chooses the next experiment."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

from engine.core.briefing import briefing
from engine.core.code import CODE
from engine.core.contract import Goal, Param, Search, effective
from engine.core.evidence import Fingerprint, Trial, fingerprint, trials_of
from engine.core.memory import inherited_trials
from engine.core.model import Config
from engine.core.script import Script
from engine.core.state import CampaignState
from engine.core.verdicts import Proposal


@dataclass(frozen=True)
class PlannerView:
    """All that a planner may know. Of verification it holds only which trials failed it."""

    params: dict[str, Param]
    goal: Goal
    seed: int
    trials: tuple[Trial, ...] = ()
    refused: tuple[Config, ...] = ()  # blocked by the loop's checks or rejected at a gate
    pending: tuple[Config, ...] = ()  # running now, beside the one to be proposed
    timeout_s: float = math.inf  # of one run
    retired: tuple[Config, ...] = ()  # choices of a node that kept degrading
    briefing: str = ""  # in words: what blocks, and what must be preserved
    left: float = math.inf  # proposals before the campaign ends, if none of them makes progress
    search: Search = field(default_factory=Search)
    incumbent: Trial | None = None  # the parent of every proposal, where there is selection
    script: Script | None = None
    entries_used: int = 0

    def is_open(self, config: Config) -> bool:
        """Whether it is new, and holds no value that the program has refused."""
        config = effective(self.params, config)
        return fingerprint(config) not in self._known and self.admits(config)

    def admits(self, config: Config) -> bool:
        return fingerprint(config).isdisjoint(self._refused_values)

    @cached_property
    def _known(self) -> set[Fingerprint]:
        tried = (trial.config for trial in self.trials)
        return set(map(fingerprint, (*tried, *self.refused, *self.pending)))

    @cached_property
    def _refused_values(self) -> Fingerprint:
        faults = (trial.observation.fault for trial in self.trials)
        refused = (*self.retired, *(fault.refused for fault in faults if fault))
        return frozenset().union(*map(fingerprint, refused))


class NothingLeftError(Exception):
    """A planner has no more to propose, and says why."""


class Planner(Protocol):
    def propose(self, view: PlannerView) -> Proposal:
        """The next experiment. The same view gives the same proposal, which makes resume exact."""


def view_of(state: CampaignState) -> PlannerView:
    profile, budget = state.profile, state.profile.budget
    params = profile.params
    if state.code:
        params = params | {CODE: params[CODE].model_copy(update={"choices": tuple(state.code)})}
    return PlannerView(
        params,
        profile.goal,
        state.seed,
        (*inherited_trials(state), *trials_of(state)),
        refused=tuple(blocked.config for blocked in state.still_blocked),
        pending=tuple(experiment.config for experiment in state.in_flight),
        timeout_s=profile.runner.timeout_s,
        retired=state.retired,
        briefing=briefing(state),
        left=min(budget.no_progress - state.no_progress, budget.experiments - state.spent),
        search=profile.search,
        incumbent=next((t for t in trials_of(state) if state.is_incumbent(t.config)), None),
        script=state.script,
        entries_used=state.entries_used,
    )
