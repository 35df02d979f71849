"""The log of a campaign that waits at its gates, where the plain one would have ended."""

from pathlib import Path

from console import summary
from console.story import tell
from engine.core.events import ConsoleChanged, Event, GateOpened
from engine.core.state import CampaignState
from engine.core.wording import command


def tell_with_gates(event: Event, state: CampaignState, run: Path) -> list[str]:
    lines, gate = tell(event, state), state.open_gate
    is_drop = isinstance(event, ConsoleChanged) and event.change == "dropped"
    if gate and (is_drop or isinstance(event, GateOpened)):
        lines += [*summary.asked(gate), f"  while it waits: {command('approve', run, gate.id)}"]
    return lines
