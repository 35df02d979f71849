"""The `report` command."""

import hashlib
from pathlib import Path

from console import summary
from console.output import STDOUT, log_output
from console.reports.content import report_of
from console.reports.limits import limits
from console.reports.markdown import as_markdown
from console.reports.page import as_html
from console.reports.places import check_apart, vacant
from console.reports.reading import read_run
from console.traces.files import drafting
from engine.core.model import Record
from engine.core.verdicts import Status
from engine.evidence.audit import Audit, Standing, audit
from engine.evidence.report_passing import Passing, of_episodes, of_search

_FORMS = {".md": as_markdown, ".html": as_html}


class Reported(Record):
    format: int = 1
    markdown: str | None
    html: str | None
    status: Status | None
    reason: str
    audit: Audit
    episodes: tuple[Passing, ...]
    search: Passing | None
    limits: tuple[str, ...]


def report_run(run: Path, out: Path | None, head: str | None, as_json: bool) -> None:
    if out and out.suffix.lower() in _FORMS:
        paths = [out]
    else:
        paths = vacant(out or run, "report", [*_FORMS], _is_untouched)
    check_apart(run, paths[0])
    found = audit(run, head)  # first, so that it cannot vouch for an ending that is not reported
    chain, state = read_run(run)
    document, written = report_of(chain, state, found), {}
    for path in paths:
        with drafting(path, [*_FORMS]) as draft:
            body = _FORMS[draft.suffix](document).encode()
            draft.write_bytes(body + _seal(body))
        written[draft.suffix] = str(path)
    is_claim = found.standing is Standing.INADMISSIBLE and state.status is not Status.INADMISSIBLE
    claimed = "Only claimed: " * is_claim
    log_output(as_json).say(
        claimed + summary.verdict(state, state.status),
        f"Audit: {found.standing}",
        *(f"  {reason}" for reason in found.reasons),
        *(f"Wrote {path}" for path in paths),
    )
    if as_json:
        STDOUT.document(
            Reported(
                markdown=written.get(".md"),
                html=written.get(".html"),
                status=state.status,
                reason=state.reason,
                audit=found,
                episodes=tuple(of_episodes(state)),
                search=of_search(state),
                limits=tuple(limits(state, found)),
            )
        )


def _seal(body: bytes) -> bytes:
    """By which a later report knows that it may take this one's place."""
    return f"\n<!-- benchside report 1 {hashlib.sha256(body).hexdigest()[:16]} -->\n".encode()


def _is_untouched(content: bytes) -> bool:
    return content.endswith(_seal(content[: -len(_seal(b""))]))
