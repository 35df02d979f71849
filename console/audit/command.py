"""Audit a run, and say what was found."""

from collections.abc import Iterator
from pathlib import Path

from console.output import STDOUT, log_output
from engine.core.errors import BadInputError
from engine.core.verdicts import ExitCode
from engine.evidence.audit import Audit, Standing, audit
from engine.evidence.audit_rerun import said, with_reruns
from panels.wording import count


def audit_run(
    run: Path, head: str | None, rerun: str | None, profile: str | None, as_json: bool
) -> ExitCode:
    names = list(dict.fromkeys(filter(None, map(str.strip, (rerun or "").split(",")))))
    if not names and (rerun is not None or profile):
        raise BadInputError("--rerun: name the experiments to run again, such as exp_01,exp_03")
    output, found = log_output(as_json), audit(run, head)
    if names and found.standing is Standing.INADMISSIBLE:
        output.say("Nothing is run again, as the run is inadmissible.")
    elif names:
        from console.audit.rerun import run_again

        found = with_reruns(found, run_again(run, names, profile, output))
    output.say(*_lines(run, found))
    if as_json:
        STDOUT.document(found)
    return ExitCode.OK if found.admissible else ExitCode.NOT_ACHIEVED


def _lines(run: Path, found: Audit) -> Iterator[str]:
    yield f"{found.standing.upper()}: {run}"
    yield from (f"  {reason}" for reason in found.reasons)
    if found.status:
        yield f"Campaign: {found.status.replace('_', ' ')}"
    if found.head:
        done = found.checked
        yield (
            f"Checked: {count(done.events, 'event')}, {count(done.artifacts, 'artifact')}, "
            f"{count(done.verdicts, 'verdict')}, "
            f"and the episodes of {count(done.tables, 'job')}"
        )
        given = {None: "", True: " (as given)", False: " (not as given)"}[found.head_matches]
        yield f"Head: {found.head}{given}"
    for rerun in found.reruns:
        agrees = not rerun.trouble and all(each.agrees for each in rerun.metrics)
        yield f"Ran again: {rerun.id} {'agrees' if agrees else 'does not agree'}"
        yield from (f"  {said(each)}" for each in rerun.metrics if not rerun.trouble)
    yield from found.limits
