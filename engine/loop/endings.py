"""How a campaign ends before its work is done: at a stop, a gate or an error."""

import traceback
from contextlib import suppress
from pathlib import Path

from engine.core.errors import BadInputError, BlockedError
from engine.core.secrets import redacted
from engine.core.state import CampaignState
from engine.core.verdicts import Status
from engine.core.wording import command
from engine.loop.steps import End

ERROR_LOG = "error.log"


def without_operator(state: CampaignState, out: Path) -> End | None:
    """Where only an operator could let it go on."""
    resume = f"`{command('resume', out)}`"
    if state.latched and state.rig:
        fix = f"when it is safe, reset the rig and run {resume}"
        return End(Status.STOPPED, f"emergency stop ({state.latch_cause}); {fix}")
    if state.latched:
        return End(Status.STOPPED, f"emergency stop; when it is safe, run {resume}")
    if gate := state.open_gate:
        approve = f"`{command('approve', out, gate.id)}`"
        return End(Status.WAITING, f"{gate.id} needs a decision; run {approve}, then {resume}")
    if state.paused:
        return End(Status.STOPPED, f"paused, with nobody there to continue it; run {resume}")
    return None


def inadmissible(state: CampaignState, profile_path: Path) -> End:
    anew = f"start a new campaign with `{command('run', profile_path)}`"
    said = f"what was frozen has changed, so no result counts: {'; '.join(state.breaches)}; {anew}"
    if state.profile.is_program:
        said += ". If the program writes a frozen file, list the others in runner.sources"
    return End(Status.INADMISSIBLE, said)


def stale_rig(state: CampaignState, out: Path) -> End:
    """A rig's graph is checked with the rig, once in a process."""
    cause = f"verified on revision {state.revision}, and the rig was given another"
    return End(Status.WAITING, f"{cause}; to go on to the rig, run `{command('resume', out)}`")


def after_error(error: Exception, out: Path) -> End:
    """Call it while `error` is being handled."""
    if isinstance(error, BlockedError | BadInputError):
        return End(Status.BLOCKED, str(error))
    log_error(out)
    if isinstance(error, OSError):
        return disk_trouble(error)
    return End(Status.BLOCKED, f"internal error: {error!r}; the traceback is in {out / ERROR_LOG}")


def disk_trouble(error: OSError) -> End:
    return End(Status.BLOCKED, f"{error}; put that right, then resume the run")


def log_error(out: Path) -> None:
    with suppress(OSError), (out / ERROR_LOG).open("a", encoding="utf-8") as log:
        log.write(redacted(traceback.format_exc()))
