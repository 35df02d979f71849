"""What differs between kinds of program: how one run starts, and how its ending is read."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from engine.core.live import Interest, Live
from engine.core.observation import Fault
from engine.core.runner import Job
from engine.runners.quota import Quota


@dataclass(frozen=True)
class Run:
    """One seed of a job."""

    job: Job
    seed: int
    folder: Path  # absolute; holds its logs
    out: Path  # absolute and empty; `BENCHSIDE_OUT`
    artifacts: Path | None  # in verification, the candidate's `out`; `BENCHSIDE_ARTIFACTS`


@dataclass(frozen=True)
class Launch:
    argv: tuple[str, ...]
    cwd: Path
    env: Mapping[str, str]  # complete
    notice_s: float = 0.0  # for which it alone has SIGTERM, to end its children in its own way
    shown: tuple[str, ...] = ()  # `argv` without its secrets, where it may hold one
    quota: Quota | None = None


@dataclass(frozen=True)
class Ending:
    """Of a run that ended by itself. Nothing that it started is alive any more."""

    status: int  # minus the signal, where one ended it
    stdout: Path  # capped, keeping the start and the end
    stderr: Path
    began_ns: int  # on the file system's clock, so that a stale file can be told
    # Runs a brief question, such as `--help`, under the same limits. Returns what it printed.
    ask: Callable[[Launch], str] = lambda _: ""
    launch: Launch | None = None  # as it was run


@dataclass(frozen=True)
class Again:
    """The program refused its options before doing any work, and the next launch will differ."""

    why: str


class Monitor(Protocol):
    """Sees into the runs of a program that has nodes and topics. Any thread may call it."""

    def look(self, interest: Interest) -> None: ...

    def begin(self, run: Run) -> None: ...

    def end(self, run: Run, fault: Fault | None) -> None: ...

    def live(self) -> Live:
        """The nodes, topics and samples."""


class Step(Protocol):
    """What one run needs of a program."""

    @property
    def monitor(self) -> Monitor | None: ...

    def launch(self, run: Run) -> Launch:
        """Touches nothing, so that it also serves to show the command."""

    def conclude(self, run: Run, ending: Ending) -> dict[str, float] | Fault | Again:
        """The run's metrics, with every one that the goal needs, or what went wrong."""


class Program(Step, Protocol):
    def hash_sources(self) -> dict[str, str]:
        """The SHA-256 of each file to freeze, as it is now."""

    def describe(self) -> str: ...

    def check(self) -> None:
        """Raises `BlockedError` where the machine cannot run it."""
