"""What a relay is to run, and where it says how that ended."""

from pathlib import Path

from dataflows.runtime.messages import Owed
from engine.core.model import Record


class Order(Record):
    node: str
    command: tuple[str, ...]
    cwd: Path
    env: dict[str, str]
    outputs: dict[str, Owed]
    joints: int
    memory_mb: int
    busy_s: float  # of processor time, between one input and the next
    stall_s: float  # at one input, after which its log says where it is
    ending: Path  # takes a `Fault`


def ending_file(stem: Path) -> Path:
    return Path(f"{stem}.ending")


def stage_folder(stem: Path) -> Path:
    return Path(f"{stem}.code")
