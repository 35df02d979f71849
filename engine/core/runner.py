"""The protocol between the loop and whatever runs an experiment."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, runtime_checkable

from engine.core.code import Files
from engine.core.injections import Injection
from engine.core.live import Interest, Live
from engine.core.model import Config
from engine.core.observation import Fault, Observation
from engine.core.rig import Answer, RigInfo, RigNote

LEASE_S = 2.0
"""How long motion may continue after the last `Runner.renew`."""


@dataclass(frozen=True)
class Job:
    config: Config  # complete, under the profile's names
    seeds: tuple[int, ...]  # one episode each, from 0 to 2**63 - 1
    folder: Path | None  # where traces and logs go; None records nothing
    flags: Mapping[str, str] = field(default_factory=dict)  # repaired spellings, by parameter
    candidate: Path | None = None  # in verification, the folder of the experiment under test
    is_check: bool = False  # on a rig: at reduced speed, and with no verdict
    history: Path | None = None  # where the campaign keeps what its nodes did while healthy
    mended: str = ""  # the node whose repair this job is to confirm
    injections: tuple[Injection, ...] = ()
    written: Files = field(default_factory=dict)  # by an agent, in place of the user's files
    may_run_bare: bool = False  # an operator has let that code run with no sandbox
    approved: frozenset[str] = frozenset()  # the subjects of the gates approved so far


class Runner(Protocol):
    """One thread at a time calls `start`, `check`, `run` and `close`, except that `[runner]
    parallel` threads may be in `run`. The rest suit any thread, and never block.
    """

    @property
    def sources(self) -> Mapping[str, str]:
        """The SHA-256 of each frozen file, as it was when the runner was made."""

    @property
    def batch(self) -> int:
        """Episodes that run at once. A job is cheapest as a multiple of this."""

    def describe(self) -> str:
        """Lines that tell a user what would be run."""

    def action(self, job: Job) -> tuple[str, ...]:
        """The command for the job's first seed. Empty where a job is no command."""

    def start(self) -> None:
        """Get ready, if not ready already. Raises `BlockedError`. Returns early after `cancel`."""

    def check(self) -> Fault | None:
        """What has failed since the last job, if anything. `start` must then be called again."""

    def run(self, job: Job) -> Observation:
        """Always returns: a crash or hang is a `Fault`, after which `start` is needed again."""

    def close(self) -> None:
        """End every process and remove every temporary file. Safe to repeat."""

    def halt(self) -> None:
        """Brake and latch. The job in progress, and any job until `reset`, returns as halted."""

    def reset(self) -> None:
        """Clear the latch. This moves nothing."""

    def cancel(self) -> None:
        """Halt for good, and make a `start` or `run` in progress return soon."""

    def renew(self) -> None:
        """Extend the lease. Only the operator's side calls this, to prove that it still runs."""

    def look(self, interest: Interest) -> None:
        """Say what `live` should hold from now on, beyond what it always does."""

    def live(self) -> Live: ...


@runtime_checkable
class Injectable(Protocol):
    """A runner that heeds a job's `injections`."""

    def why_not_injectable(self, node: str) -> str: ...


@runtime_checkable
class Confining(Protocol):
    """A runner that takes a job's `written` code. Only `may_run_bare` lets it skip the sandbox."""

    def why_no_sandbox(self) -> str:
        """Empty where this machine has one."""


@dataclass(frozen=True)
class Permit:
    subject: str  # an approval is bound to this, and lasts for as long as it is the same
    question: str
    lines: tuple[str, ...]


@runtime_checkable
class Gated(Protocol):
    """A runner with gates of its own. It refuses a job whose `approved` lacks one."""

    def permits(self) -> Sequence[Permit]:
        """In the order of asking. Raises `BlockedError` where no job could run."""


class RigRunner(Runner, Protocol):
    """Runs episodes on one arm, one at a time.

    `run` prompts for the scene, for arming and for a verdict as it needs them, and returns as
    halted once the rig latches, whoever stopped it. `start` takes control and moves nothing.
    `reset` may be refused: `live().rig` says why. The operator's actions below return within a
    few milliseconds, with the reason for a refusal or else None.

    The loop also relies on these:
    - `info`, `sources`, `halt`, `reset`, `renew`, `live` and `close` work before `start`, and then
      touch no device. `info` is the same for the same rig file, in every process.
    - By the time that `start` or `reset` returns, `live().rig` shows whether it is latched.
    - An observation has `episodes = 0` where the job ended before the episode began, as at a
      prompt. A failed episode is in `failures`, and `judged_by` says who decided.
    - `wall_seconds` less `held_s` is the time spent against the budget, and so excludes prompts.
    """

    @property
    def info(self) -> RigInfo: ...

    def subscribe(self, callback: Callable[[RigNote], None]) -> None:
        """`callback` hears each note in order, on any thread."""

    def set_paused(self, paused: bool) -> None:
        """While it is, a job that has not set off returns as withdrawn. It only sets a flag."""

    def arm(self, by: str) -> str | None:
        """Only after the operator's deliberate confirmation."""

    def hold(self, by: str) -> str | None:
        """Disarm, and keep the motors on."""

    def park(self, by: str) -> str | None:
        """Move slowly to the rest pose. It must be armed."""

    def release(self, by: str) -> str | None:
        """Turn the motors off. Away from its rest pose the arm may fall."""

    def answer(self, prompt_id: int, answer: Answer, by: str) -> str | None:
        """Never starts a motion."""
