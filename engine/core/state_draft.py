"""A campaign's state while the fold works on it."""

from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

from engine.core.contract import GatePoint
from engine.core.observation import Observation
from engine.core.state import EDIT, CampaignState


class Draft:
    """A private copy that is changed in place, so that an event costs the same in any journal."""

    def __init__(self, state: CampaignState) -> None:
        self.state = copy(state)
        self.active_before_s = state.active_s  # the event in hand
        self.set = vars(self.state).update
        self._thawed: dict[str, list[Any]] = {}

    def finish(self) -> CampaignState:
        self.set({name: tuple(items) for name, items in self._thawed.items()})
        return self.state

    def items(self, name: str) -> list[Any]:
        """A tuple of the state, as a list to change."""
        if name not in self._thawed:
            self._thawed[name] = list(getattr(self.state, name))
            self.set({name: self._thawed[name]})
        return self._thawed[name]

    def amend_last(self, name: str, **changes: Any) -> None:
        items = self.items(name)
        items[-1] = replace(items[-1], **changes)

    def amend_experiment(self, name: str, **changes: Any) -> None:
        items = self.items("experiments")
        for index in reversed(range(len(items))):
            if items[index].id == name:
                items[index] = amended = replace(items[index], **changes)
                flying = (amended if e.id == name else e for e in self.state.in_flight)
                self.set(in_flight=tuple(e for e in flying if e.observation is None))
                return

    @cached_property
    def open_recoveries(self) -> dict[tuple[str, str], int]:
        """Where each one is, by its experiment and failure."""
        found = enumerate(self.state.recoveries)
        return {(r.experiment_id, r.failure): index for index, r in found if r.result is None}

    def files_changed(self, subject: str, problem: str = "") -> None:
        """An edit's gate stays open only while the files on disk are the ones that it shows."""
        gate = self.state.open_gate
        if gate and gate.point == EDIT:
            self.amend_last("gates", withdrawn=True)
            self.set(edit_gate_id=None)
        elif self.state.gates and not gate:
            self.amend_last("gates", is_overtaken=True)
        if subject != self.state.edit_subject:
            self.set(edit_gate_id=None)
        self.set(edit_subject=subject, edit_problem=problem, awaited=())

    def work_began(self) -> None:
        if self.state.stepping:
            self.set(paused=True, stepping=False)

    def work_ended(self, job: str, seen: Observation, kind: GatePoint) -> None:
        active_s = max(self.active_before_s, self.state.active_s - seen.held_s)
        clamps = self.state.clamps.after(job, seen.clamps)
        self.set(active_s=active_s, clamps=clamps, unreviewed=kind)
