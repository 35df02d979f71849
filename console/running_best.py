"""The best value of the objective as a journal is retold, without reading every result again."""

import heapq
from bisect import insort
from dataclasses import replace

from engine.core.evidence import Fingerprint, best_on_objective, fingerprint
from engine.core.state import CampaignState
from panels import wording

_Rank = tuple[float, int]  # the least is the best; then the one that ran first


class RunningBest:
    """Gives what `wording.best_value` does, for one campaign's states in their order."""

    def __init__(self) -> None:
        self._start(None)

    def _start(self, era: object) -> None:
        self._era, self._read = era, 0
        self._unfinished: list[int] = []
        self._runs: dict[Fingerprint, list[int]] = {}  # places in the state's experiments
        self._ranks: dict[Fingerprint, _Rank | None] = {}
        self._heap: list[_Rank] = []  # those that a repeat has outdated go as they reach the top

    def __call__(self, state: CampaignState) -> str:
        # Only an edit or a failed attempt changes the standing of a result that did not run again.
        if (era := (state.revision, sum(v.failed for v in state.verifications))) != self._era:
            self._start(era)
        due = [*self._unfinished, *range(self._read, len(state.experiments))]
        self._read, self._unfinished = len(state.experiments), []
        for at in due:
            if (seen := state.experiments[at].observation) is None:
                self._unfinished.append(at)
            elif not (seen.void or state.experiments[at].superseded):
                self._count(state, at)
        if state.profile.search.selection is not None:
            return wording.best_value(self._only(state, fingerprint(state.incumbent or {})))
        while self._heap:
            key = fingerprint(state.experiments[self._heap[0][1]].config)
            if self._ranks[key] == self._heap[0]:
                return wording.best_value(self._only(state, key))
            heapq.heappop(self._heap)
        return ""

    def _count(self, state: CampaignState, at: int) -> None:
        key = fingerprint(state.experiments[at].config)
        insort(runs := self._runs.setdefault(key, []), at)
        self._ranks[key] = None
        aim, trial = state.profile.goal.objective, best_on_objective(self._only(state, key))
        if aim and trial:
            self._ranks[key] = rank = -aim[1] * trial.observation.values[aim[0]], runs[0]
            heapq.heappush(self._heap, rank)

    def _only(self, state: CampaignState, key: Fingerprint) -> CampaignState:
        runs = tuple(state.experiments[at] for at in self._runs.get(key, ()))
        return replace(state, experiments=runs, gates=())
