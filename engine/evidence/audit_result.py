"""Compare `result.json` and `best.toml` with what the journal gives."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from engine.core import events as ev
from engine.core.result import Result, result_of
from engine.core.state import CampaignState
from engine.core.verdicts import Status
from engine.evidence.audit_findings import Finding, difference, lacking, wrong
from engine.journal.chain import Chain
from engine.journal.inventory import open_plain
from engine.journal.results import BEST, RESULT, best_text

_LARGEST_BYTES = 1 << 26


def check_result(run: Path, chain: Chain, state: CampaignState) -> Iterator[Finding]:
    last, texts = chain.events[-1], dict[str, bytes]()
    for name in (RESULT, BEST):
        try:
            with open_plain(run / name) as file:
                texts[name] = file.read(_LARGEST_BYTES)
        except FileNotFoundError:
            continue
        except OSError as error:
            kind = lacking if isinstance(error, PermissionError) else wrong
            yield kind(name, f"cannot be read: {error.strerror}")
            return
    try:
        told = _parse(texts[RESULT]) if RESULT in texts else None
    except (ValueError, RecursionError):
        yield wrong(RESULT, "is not a result")
        return
    if state.status is None:
        # A resume removes them just after its first line, and a full disk may take no ending.
        is_left_over = isinstance(last, ev.CampaignResumed) and (not told or told.status.resumable)
        if texts and not (is_left_over or (told and told.status is Status.BLOCKED)):
            yield wrong(last.seq, f"the journal was cut off here: {min(texts)} tells of an ending")
        return
    derived = result_of(state)
    if told is None:
        yield lacking(RESULT, "is missing; `benchside resume` writes it again from the journal")
    else:
        head = told.head  # a gate's decision may follow an ending, and old results have no head
        if isinstance(last, ev.CampaignTerminated) and (head or state.protocol):
            head = chain.head
        if problem := difference(told, derived.model_copy(update={"head": head})):
            yield wrong(RESULT, problem)
    text = best_text(derived)
    if BEST in texts and texts[BEST] != (text and text.encode()):
        yield wrong(BEST, "is not the best valid configuration in the journal")
    elif told and text and BEST not in texts:
        yield wrong(BEST, "is missing")


def _parse(text: bytes) -> Result:
    """A key that is given twice, or a number in quotes, would read differently elsewhere."""
    json.loads(text, object_pairs_hook=_once_each)
    return Result.model_validate_json(text, strict=True)


def _once_each(pairs: list[tuple[str, Any]]) -> None:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
