"""Evaluate a candidate afresh, and register it if it passes."""

from collections.abc import Callable
from dataclasses import dataclass

from engine.core.code import CODE, ORIGINAL
from engine.core.contract import Profile
from engine.core.errors import BadInputError
from engine.core.runner import Job, Runner
from engine.loop.seeds import held_out_seeds
from engine.skills import standard
from engine.skills.card import Attempt, Card, Origin, Subject
from engine.skills.library import Library, signature


@dataclass
class Evaluation:
    """One thread calls `run`, and any may call `stop`."""

    library: Library
    name: str
    by: str
    profile: Profile
    runner: Runner
    origin: Origin
    subject: Callable[[], Subject]  # as the files are when it is called
    replace: bool = False
    refreshes: str | None = None  # the hash of the card that this checks again
    stop_reason: str = ""

    def __post_init__(self) -> None:
        if self.origin.config.get(CODE, ORIGINAL) != ORIGINAL:
            raise BadInputError(
                "this configuration runs an agent's code, and a skill is made of your own files; "
                f"take it with `benchside apply`, then register with --set {CODE}={ORIGINAL}"
            )

    def run(self) -> Attempt | None:
        """None if it was stopped before any episode. Raises `BlockedError`."""
        try:
            subject = self.subject()
            if not self.stop_reason:
                self.runner.start()
            return None if self.stop_reason else self._attempt(subject)
        finally:
            self.runner.close()

    def stop(self, reason: str) -> None:
        self.stop_reason = reason
        self.runner.cancel()

    def _attempt(self, subject: Subject) -> Attempt:
        config, signed = self.origin.config, signature(self.name, self.by)
        file, attempt = self.library.open_attempt(subject.code_hash, signed, config, self.refreshes)
        seeds = held_out_seeds(self.profile, standard.EPISODES)
        seen = self.runner.run(Job(config, seeds, None))
        if seen.halted:
            self.stop_reason = self.stop_reason or "the runner halted"
            return attempt
        figures, shortfall = None, "its code changed while it was evaluated"
        if self.subject() == subject:
            figures = standard.figures_of(seen, attempt.number)
            shortfall = standard.shortfall(figures)
        attempt = attempt.model_copy(update={"figures": figures, "shortfall": shortfall})
        self.library.close_attempt(file, attempt)
        if figures and attempt.passed:
            known = dict(subject) | dict(figures) | dict(signed)
            card = Card(**known, attempt=attempt.number, origin=self.origin, seeds=seeds)
            self.library.add(card, replace=self.replace)
        return attempt
