"""Read a campaign's files as they now are, and tell them from those that it has approved."""

import os
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from threading import Event

from console import inputs
from console.copies import Copies, Texts
from engine.core.contract import GatePoint, Profile
from engine.core.edits import Found, is_closed, source_changes
from engine.core.errors import BadInputError, BlockedError
from engine.core.masking import masked_profile, with_secrets
from engine.core.runner import Runner
from engine.core.state import CampaignState
from engine.runners.sources import hash_files, held_out_files

QUIET_S = 0.2
"""A save has ended once no file has changed for this long."""

_MOST_WAITS = 10

Stamps = dict[Path, tuple[int, ...]]


class OnDisk:
    """A `Disk`. Any thread may read `paths` and `is_invalid`."""

    def __init__(self, profile_path: Path, rig: str | None, out: Path) -> None:
        self.in_use = Event()
        self.paths: frozenset[Path] = frozenset()  # each file, and where it leads if it is a link
        self._path, self._rig = profile_path.absolute(), rig
        self._copies = Copies(out / "sources")
        self._gates: set[GatePoint] | None = None  # the file's own, as opposed to `--gate`'s
        self._found: Found | None = None
        self._filed: Profile | None = None  # as last read, with its secrets
        self._held_out: set[str] = set()  # each file that has ever been in that set
        self._revision = 0
        self._stamps: Stamps = {}

    @property
    def is_invalid(self) -> bool:
        return self._found is not None and self._found.profile is None

    def read(self, state: CampaignState, *, afresh: bool = False) -> Found:
        stamps = _stamps(self._stamps)
        is_same = (stamps, state.revision) == (self._stamps, self._revision)
        folder = self._folder(state.profile)
        is_same = is_same and _held_out(state.profile, folder) <= self._held_out
        if self._found and is_same and not afresh:
            return self._found
        files = {self._path, *(folder / name for name in state.sources)}
        is_saving = stamps != self._stamps
        for _ in range(_MOST_WAITS):
            stamps = _stamps(files)
            if is_saving:
                time.sleep(QUIET_S)
            found = self._compare(state, folder)
            is_saving = _stamps(files) != stamps
            newly_named = {folder / name for name in found.sources} - files
            if not (is_saving or newly_named):
                break
            files |= newly_named
        self._found, self._stamps, self._revision = found, stamps, state.revision
        self.paths = frozenset(way for path in files for way in _ways(path))
        self.in_use.set()
        return found

    def open(self, profile: Profile) -> Runner:
        return inputs.open_runner(with_secrets(profile, self._filed or profile), self._path)

    def _folder(self, profile: Profile) -> Path:
        """That a runner names its sources from."""
        if profile.is_program:
            return self._path.parent.resolve()
        if profile.composed:
            return self._path.parent
        return (self._path.parent / str(profile.runner.dataflow)).parent

    def _compare(self, state: CampaignState, folder: Path) -> Found:
        approved = state.sources
        sources = {name: sha for name in approved if (sha := _hash(folder / name))}
        edited = source_changes(approved, sources)
        self._note_held_out(state.profile, folder)
        self._keep(state.profile, folder, sources)
        try:
            found = self._validate(state, folder, sources, edited)
        except (BadInputError, BlockedError, OSError) as error:
            problems = tuple(str(error).splitlines())
            found = Found(None, sources, problems, self._restoring(approved, edited))
        return replace(found, breaches=self._breaches(state, folder, sources, edited))

    def _breaches(
        self, state: CampaignState, folder: Path, sources: dict[str, str], edited: dict[str, str]
    ) -> tuple[str, ...]:
        """By the approved profile, so that a save which leaves it invalid hides nothing."""
        profile, approved = state.profile, state.sources
        added = dict.fromkeys(sorted(_held_out(profile, folder) - approved.keys()), "is new")
        held = {name: what for name, what in (edited | added).items() if name in self._held_out}
        found = [f"{name} {what}, and it is held out" for name, what in held.items()]
        if others := {name: what for name, what in edited.items() if name not in held}:
            from console.scorers import scorer_breaches

            texts = self._texts(approved, sources, others)
            with suppress(BadInputError, BlockedError, OSError):  # nothing can run on such files
                found += scorer_breaches(profile, self._path, folder, approved, others, texts)
        return tuple(found)

    def _note_held_out(self, profile: Profile, folder: Path) -> None:
        self._held_out |= _held_out(profile, folder)

    def _keep(self, profile: Profile, folder: Path, sources: Mapping[str, str]) -> None:
        held = {_ways(folder / name)[1] for name in self._held_out}
        shown = {n: sha for n, sha in sources.items() if _ways(folder / n)[1] not in held}
        self._copies.keep(folder, shown, profile.runner.secrets)

    def _texts(
        self, old: Mapping[str, str], new: Mapping[str, str], names: Iterable[str]
    ) -> dict[str, Texts]:
        return {name: self._copies.texts(old.get(name), new.get(name)) for name in names}

    def _validate(
        self, state: CampaignState, folder: Path, sources: dict[str, str], edited: dict[str, str]
    ) -> Found:
        approved, (profile, runner) = state.sources, self._load(state)
        if runner:
            sources = dict(runner.sources)
        changed = source_changes(approved, sources)
        self._filed, before, now = profile, masked_profile(state.profile), masked_profile(profile)
        if before.is_program and (now.runner, now.verify) == (before.runner, before.verify):
            edited = changed  # a file that is new would be run too
        if runner is None or not (changed or profile.params != before.params):
            return Found(profile, sources, (), self._restoring(approved, edited))

        from console.scorers import delivery_problems, scorer_problems

        self._note_held_out(profile, folder)
        self._keep(profile, folder, sources)
        texts = self._texts(approved, sources, changed)
        problems = scorer_problems(profile, self._path, folder, sources, changed, texts)
        return Found(
            profile,
            sources,
            (*delivery_problems(before, profile), *problems),
            self._restoring(approved, edited),
            self._copies.diff(changed, texts),
        )

    def _load(self, state: CampaignState) -> tuple[Profile, Runner | None]:
        """As `run` does. Where no edit can be taken an arm may be moving, so it does the least."""
        if is_closed(state):
            arm = state.rig.choice.info.arm if state.rig else None
            profile = inputs.read_profile(self._path, arm, earlier=state.profile, on_rig=True)
            runner = None
        else:
            profile, runner, _ = inputs.open_profile(
                self._path, self._rig, headless=True, earlier=state.profile
            )
        own, held = set(profile.gates.before), state.profile.gates
        if self._gates is None:
            self._gates = own & set(held.before)
        if self._gates <= own <= set(held.before):
            profile = profile.model_copy(update={"gates": held})
        return profile, runner

    def _restoring(self, approved: Mapping[str, str], names: Iterable[str]) -> dict[str, str]:
        return {name: self._copies.how_to_restore(approved.get(name)) for name in names}


def _held_out(profile: Profile, folder: Path) -> set[str]:
    return {os.path.relpath(path, folder) for path in held_out_files(profile, folder)}


def _hash(path: Path) -> str | None:
    with suppress(OSError, BlockedError):
        return next(iter(hash_files([path], path.parent).values()), None)
    return None


def _ways(path: Path) -> tuple[Path, Path]:
    """Unlike `Path.resolve`, this takes a loop of links."""
    return Path(os.path.realpath(path.parent), path.name), Path(os.path.realpath(path))


def _stamps(files: Iterable[Path]) -> Stamps:
    stamps: Stamps = dict.fromkeys(files, ())
    for path in stamps:
        with suppress(OSError):
            stat = path.stat()
            stamps[path] = stat.st_ino, stat.st_size, stat.st_ctime_ns
    return stamps
