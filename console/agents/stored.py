"""The tools on a run that takes no calls, from its journal. Nothing is written to its folder."""

import traceback
from pathlib import Path

from console.agents.channel import CAMPAIGN_TOOLS
from console.output import STDERR
from engine.agents.toolbox import Toolbox
from engine.core.agent import Ask
from engine.core.errors import BadInputError
from engine.core.events import Event
from engine.core.state import CampaignState
from engine.core.timeline import Timeline
from engine.journal.store import read_journal
from engine.loop.stored import located


class Stored:
    """As it was when this was made."""

    def __init__(self, out: Path) -> None:
        """Raises `BadInputError`."""
        events = read_journal(out).events
        self.out, self.profile_path, self.timeline = out, located(out, events), Timeline(events)

    @property
    def state(self) -> CampaignState:
        return self.timeline.state

    def submit(self, ask: Ask, by: str) -> None:
        raise BadInputError("the campaign takes no proposal now")

    def record(self, *events: Event, durably: bool = False) -> None:
        pass


class StoredToolbox(Toolbox):
    def __init__(self, stored: Stored) -> None:
        super().__init__(stored, CAMPAIGN_TOOLS)

    def _log(self) -> str:
        STDERR.say(*traceback.format_exc().splitlines())
        return "the MCP server's standard error"
