"""Make a long journal from a real run, by repeating its experiments under new numbers."""

import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from engine.core import events as ev
from engine.core.state import experiment_id
from engine.journal.chain import seal
from engine.journal.store import EVENTS, read_journal

_NUMBER = re.compile(r"exp_(\d+)")


def lengthen(run: Path, out: Path, total: int) -> None:
    """The result holds `total` events, and ends as a campaign that was stopped."""
    first, *rest = read_journal(run).events
    ends = [n for n, event in enumerate(rest) if isinstance(event, ev.VerificationStarted)]
    search = rest[: ends[0] if ends else -1]
    size = sum(isinstance(event, ev.ExperimentStarted) for event in search)
    texts = [event.model_dump_json() for event in search]

    def repeated() -> Iterator[ev.Event]:
        for offset in count(0, size):
            for event, text in zip(search, texts, strict=True):
                moved = _NUMBER.sub(lambda m, by=offset: experiment_id(int(m[1]) + by), text)
                yield type(event).model_validate_json(moved)

    out.mkdir(parents=True)
    head, middle = "", repeated()
    last = ev.CampaignTerminated(status="stopped", reason="repeated for a benchmark")
    with (out / EVENTS).open("wb") as file:
        for seq in range(1, total + 1):
            event = first if seq == 1 else last if seq == total else next(middle)
            line, head = seal(event.model_copy(update={"seq": seq, "time": first.time + seq}), head)
            file.write(line)
