"""`--fault`: makes a built-in node's process misbehave, from then until it ends."""

import os
import random
import signal
import time
from pathlib import Path

from dataflows.graph.topics import Columns
from engine.core.injections import Ailment, Injection


def fault_file(lane: Path, node: str) -> Path:
    return lane / f"{node}.fault"


class Affliction:
    def __init__(self) -> None:
        self._file = fault_file(Path.cwd(), os.environ.get("BENCHSIDE_NODE", ""))
        self._fault: Injection | None = None
        self._sent = 0  # since it was told
        self._last: dict[str, Columns] = {}
        self._chance = random.Random(0)

    def spoil(self, output: str, columns: Columns) -> Columns | None:
        """What to send in their place, if anything."""
        if self._fault is None and self._file.exists():
            self._fault = Injection.model_validate_json(self._file.read_bytes())
        fault = self._fault
        self._sent += fault is not None
        if fault is None or self._sent <= fault.after:
            self._last[output] = columns
            return columns
        match fault.ailment:
            case Ailment.CRASH:
                os.kill(os.getpid(), signal.SIGKILL)
            case Ailment.STALL:
                os.kill(os.getpid(), signal.SIGSTOP)
            case Ailment.LAG:
                time.sleep(fault.size)
            case Ailment.DROP:
                is_lost = self._sent == fault.after + 1 or self._chance.random() < fault.size
                return None if is_lost else columns
            case Ailment.STALE:
                return self._last.setdefault(output, columns)
            case Ailment.BIAS:
                name, column = next(iter(columns.items()))
                shifted = column.copy()
                shifted[..., fault.axis % column.shape[-1]] += fault.size
                return columns | {name: shifted}
        return columns
