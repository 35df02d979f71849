"""Check that the code in a journal is what its names say, and passed the gates that were due."""

import hashlib
from collections.abc import Iterator

from engine.core import events as ev
from engine.core.code import CODE, ORIGINAL, CodeWritten, version_of
from engine.core.contract import GatePoint
from engine.core.model import Config
from engine.core.state import CampaignState


def code_problems(state: CampaignState, event: ev.Event) -> Iterator[str]:
    """`state` is as it was before the event."""
    match event:
        case CodeWritten():
            yield from _written(state, event)
        case ev.ExperimentStarted():
            yield from _started(state, event.config, GatePoint.EXPERIMENT)
        case ev.VerificationStarted() if candidate := state.experiment(event.experiment_id):
            yield from _started(state, candidate.config, GatePoint.VERIFICATION)


def _written(state: CampaignState, event: CodeWritten) -> Iterator[str]:
    code = state.profile.code
    if others := sorted(event.files.keys() - set(code.files if code else ())):
        yield f"it writes {others[0]}, which may not be edited"
    if event.version != ORIGINAL:
        if event.version != version_of(event.files):
            yield f"its files are not version {event.version} of the code"
        return
    if ORIGINAL in state.code:
        yield "it replaces the original code"
    for name, text in event.files.items():
        frozen = state.sources.get(name) if state.profile.is_program else None
        if frozen not in (None, hashlib.sha256(text.encode()).hexdigest()):
            yield f"its {name} is not the file that was frozen"


def _started(state: CampaignState, config: Config, point: GatePoint) -> Iterator[str]:
    if (version := config.get(CODE, ORIGINAL)) == ORIGINAL:
        return
    if version not in state.code:
        yield f"it runs version {version} of the code, which was never written"
    asked = (gate for gate in state.gates if (gate.point, gate.config) == (point, config))
    is_due = state.profile.code and state.profile.code.review == point
    if is_due and not any(gate.approved for gate in asked):
        yield f"version {version} of the code was not approved for its {point}"
