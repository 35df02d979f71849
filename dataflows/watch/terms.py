"""What passes between the console and the tap."""

import socket
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from dataflows.runtime.coordinator import Address
from engine.core.live import Live, Node

TAP_PREFIX = "benchside-watch-"


def tap_id(pid: int | str) -> str:
    """It names the machine and the process, so that a later watcher can tell one that has died."""
    place = f"{socket.gethostname()} {Path('/proc/self/ns/pid').readlink()}"
    return f"{TAP_PREFIX}{zlib.crc32(place.encode()):08x}-{pid}"


@dataclass(frozen=True)
class Orders:
    address: Address
    graph: str | None  # its id; None for the one that a private dora is about to start
    nodes: tuple[Node, ...]
    topics: tuple[str, ...]
    every_s: float  # between reports


class Phase(StrEnum):
    JOINING = "joining"
    WATCHING = "watching"
    ENDED = "ended"
    FAILED = "failed"  # the graph ended, and a node of it had failed
    LOST = "lost"  # nothing more can be known of it

    @property
    def is_final(self) -> bool:
        return self not in (Phase.JOINING, Phase.WATCHING)


@dataclass(frozen=True)
class Report:
    phase: Phase = Phase.JOINING
    note: str = ""
    live: Live = field(default_factory=Live)
    mean_hz: Mapping[str, float] = field(default_factory=dict)  # from first to last message
    # By topic that the tap fell behind on: how many it is known to have lost. They are no drops.
    missed: Mapping[str, int] = field(default_factory=dict)
