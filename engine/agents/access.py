"""All that a tool can reach of a campaign. It has no gate, rig, goal or budget to change."""

from pathlib import Path
from typing import Protocol

from engine.core.agent import Ask
from engine.core.events import Event, ProposalBlocked
from engine.core.state import CampaignState
from engine.core.timeline import Timeline


class Access(Protocol):
    """A `Campaign` is one."""

    @property
    def out(self) -> Path: ...

    @property
    def profile_path(self) -> Path: ...

    @property
    def state(self) -> CampaignState: ...

    @property
    def timeline(self) -> Timeline: ...

    def submit(self, ask: Ask, by: str) -> ProposalBlocked | None: ...

    def record(self, *events: Event, durably: bool = False) -> None: ...
