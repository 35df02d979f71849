"""Decide, from a run folder alone, whether its result can be relied on."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from engine.core import events as ev
from engine.core.errors import BadInputError
from engine.core.state import CampaignState
from engine.core.verdicts import Status
from engine.evidence.audit_episodes import check_episodes, tables_of
from engine.evidence.audit_files import check_files
from engine.evidence.audit_findings import Audit, Checked, Finding, Standing, lacking, worst, wrong
from engine.evidence.audit_result import check_result
from engine.evidence.audit_verdicts import replay
from engine.journal.chain import Chain, NewerFormatError, parse_lines
from engine.journal.inventory import PLACES, artifacts_in, job_records, open_plain
from engine.journal.results import RESULT
from engine.journal.store import EVENTS

__all__ = ["Audit", "Standing", "audit"]

_HASH = re.compile(r"[0-9a-f]{64}")
_LONGEST_LINE = 1 << 28
_MOST_REASONS = 100
_NO_HEAD = (
    "No head hash was given, so this cannot rule out a journal that was rewritten and its chain "
    "rebuilt, with files to match. Give the hash that the run printed with --head."
)


def audit(run: Path, head: str | None = None) -> Audit:
    """Runs nothing and writes nothing. Raises `BadInputError` only for a wrong argument."""
    head = head if head is None else head.strip().lower()
    if head is not None and not _HASH.fullmatch(head):
        raise BadInputError(
            "--head: give all 64 hexadecimal digits of the hash that the run printed"
        )
    if not any(os.path.lexists(run / name) for name in (EVENTS, RESULT, *PLACES[:2])):
        raise BadInputError(f"{run}: holds no {EVENTS}; give the folder of a run")
    found = artifacts_in(run)  # first, as a running campaign journals a job before it has files
    journal = _Journal(run / EVENTS, head)
    if isinstance(chain := journal.read(), Finding):
        return _concluded([chain])
    events = chain.events
    state, findings = replay(events)
    findings[:0] = journal.check(chain, state)
    if state:
        findings += _check_record(state, events)
        try:
            findings += check_result(run, chain, state)
        except Exception:  # as in the fold
            findings.append(wrong(EVENTS, "no result can be drawn from it"))
    jobs = job_records(events)
    findings += check_files(found, events, jobs)
    faulted = {finding.where for finding in findings}
    counted = [job for job in jobs.values() if (t := tables_of(job)) and faulted.isdisjoint(t)]
    for job in counted:
        findings += check_episodes(job, found)
    verdicts = sum(isinstance(e, ev.ExperimentCompleted | ev.VerificationCompleted) for e in events)
    checked = Checked(
        events=len(events), artifacts=len(found), tables=len(counted), verdicts=verdicts
    )
    more = {
        "status": state and state.status,
        "head": chain.head,
        "head_matches": None if head is None else head == chain.head,
        "checked": checked,
        "limits": () if head else (_NO_HEAD,),
    }
    return _concluded(findings).model_copy(update=more)


class _Journal:
    def __init__(self, path: Path, head: str | None) -> None:
        self._path, self._head = path, head
        self._size = 0
        self._head_line = 0

    def read(self) -> Chain | Finding:
        try:
            return parse_lines(self._lines(), Path(EVENTS))
        except BadInputError as error:
            problem = str(error).removeprefix(f"{EVENTS}: ")
            if isinstance(error, NewerFormatError):
                return lacking(EVENTS, problem)
            return wrong(EVENTS, problem.partition(";")[0])
        except OSError as error:
            kind = lacking if isinstance(error, PermissionError) else wrong
            return kind(EVENTS, f"cannot be read: {error.strerror}")
        except RecursionError:
            return wrong(1, "does not start a campaign")

    def check(self, chain: Chain, state: CampaignState | None) -> Iterator[Finding]:
        lines = len(chain.events)
        if self._size > chain.size and state and state.status and not state.status.resumable:
            yield wrong(lines + 1, "comes after the campaign's end")
        if self._head and not self._head_line:
            problem = "no line has the head hash that was given"
            yield wrong(EVENTS, f"{problem}: it was rewritten or cut off, or is of another run")
        elif self._head and self._head_line < lines:
            problem = (
                f"has the head hash that was given, which says nothing of the lines to {lines}"
            )
            yield lacking(self._head_line, f"{problem}; give the hash that the run printed last")

    def _lines(self) -> Iterator[bytes]:
        ending = f'"{self._head}"}}\n'.encode()
        with open_plain(self._path) as file:
            for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), b""), 1):
                self._size += len(line)
                if line.endswith(ending):
                    self._head_line = number
                yield line


def _check_record(state: CampaignState, events: Sequence[ev.Event]) -> Iterator[Finding]:
    endings = (e for e in reversed(events) if isinstance(e, ev.CampaignTerminated))
    ending = next(endings, None) if state.status else None
    for event in events:
        if isinstance(event, ev.FreezeBroken):
            yield wrong(event.seq, f"what was frozen changed: {'; '.join(event.changes)}")
    if ending is None:
        yield lacking(len(events), "no ending follows: it still runs, was killed, or was cut off")
    elif ending.status.resumable:
        yield lacking(ending.seq, f"the campaign is {ending.status}, and has not finished")
    elif ending.status is Status.INADMISSIBLE and not state.breaches:
        yield wrong(ending.seq, f"the campaign ended as inadmissible: {ending.reason}")
    if state.protocol is None or (ending and not state.environments):
        yield lacking(1, "the run has no record of its protocol and environment")
    if ending and ending.files is None:
        yield lacking(ending.seq, "has no list of files, so one that was added would not show")


def _concluded(findings: Sequence[Finding]) -> Audit:
    ordered = sorted(findings, key=lambda finding: finding.standing is Standing.UNATTESTED)
    reasons = [str(finding) for finding in ordered[:_MOST_REASONS]]
    if (more := len(ordered) - len(reasons)) > 0:
        reasons.append(f"and {more:,} more")
    return Audit(standing=worst(*{each.standing for each in findings}), reasons=tuple(reasons))
