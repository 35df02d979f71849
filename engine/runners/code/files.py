"""Which of the user's files the editable program sees, and which its scorer does."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from engine.core.contract import Profile
from engine.runners.command_keys import verify_command
from engine.runners.environment import as_text
from engine.runners.named import named_files, script_of
from engine.runners.sources import held_out_files, listed_files

Paths = frozenset[Path]


@dataclass(frozen=True)
class Roles:
    """Paths are absolute, and as the profile spells them: no link is followed."""

    profile: Path
    editable: Paths
    loaded: Paths  # by the editable commands, as far as their words and imports tell
    scoring: Paths  # likewise, by the scorers
    scripts: Paths  # the scorers themselves
    listed: Paths  # by `runner.sources`
    data: Paths
    labels: Paths
    held_out: Paths
    held_out_inputs: Paths

    @property
    def frozen(self) -> Paths:
        code = self.editable | self.loaded | self.scoring | self.listed
        return (code | self.data | self.labels | self.held_out) - {self.profile}

    def kept(self, is_held_out: bool) -> dict[Path, str]:
        """What the editable program must not reach, and what each is. A shared helper it may."""
        opened = self.held_out_inputs if is_held_out else frozenset()
        own = self.scoring - self.loaded - self.data - opened
        return {
            self.profile: "the profile",
            **dict.fromkeys(own | self.scripts, "part of the scorer"),
            **dict.fromkeys(self.labels, "labels"),
            **dict.fromkeys(self.held_out - opened, "held out"),
        }

    def of_program(self, is_held_out: bool) -> Paths:
        files = self.editable | self.loaded | self.listed | self.data
        files |= self.held_out_inputs if is_held_out else frozenset()
        return _without(filter(lambda path: not is_private(path), files), self.kept(is_held_out))

    def of_scorer(self, is_held_out: bool) -> Paths:
        files = self.scoring | self.listed | self.data | self.labels | self.held_out
        return _without(files, (*self.editable, *(() if is_held_out else self.held_out)))


class Finder:
    """Commands are read once, and folders are listed anew each time."""

    def __init__(self, profile: Profile, path: Path, environ: Mapping[str, str]) -> None:
        code, spec = profile.code, profile.runner
        assert code
        self._profile, self._code, self._path = profile, code, path
        cwd = path.parent / (spec.cwd or "")
        python_path = as_text(spec.env.get("PYTHONPATH", environ.get("PYTHONPATH", "")))

        def named(*commands: tuple[str, ...] | None) -> Paths:
            found = (named_files(each, cwd, python_path) for each in commands if each)
            return _tidy(set().union(*found))

        scorers = [each for each in (code.scorer, verify_command(profile)) if each]
        self._loaded, self._scoring = named(spec.command, code.held_out_command), named(*scorers)
        scripts = (cwd / each[at] for each in scorers if (at := script_of(each)) is not None)
        self._scripts = _tidy(scripts) & self._scoring

    def roles(self) -> Roles:
        code, folder = self._code, self._path.parent
        return Roles(
            profile=self._path,
            editable=_tidy(folder / name for name in code.files),
            loaded=self._loaded,
            scoring=self._scoring,
            scripts=self._scripts,
            listed=_tidy(listed_files(self._profile.runner.sources or (), folder)),
            data=_tidy(listed_files(code.data, folder)),
            labels=_tidy(listed_files(code.labels, folder)),
            held_out=_tidy(held_out_files(self._profile, folder)),
            held_out_inputs=_tidy(listed_files(code.held_out_inputs, folder)),
        )


def identity(path: Path) -> tuple[int, int] | Path:
    """The same through any link, hard or symbolic."""
    try:
        found = path.stat()
    except OSError:
        return path
    return found.st_dev, found.st_ino


def is_private(path: Path) -> bool:
    parts = (*path.parts, *Path(os.path.realpath(path)).parts)
    names = (".git", ".ssh", ".aws", ".netrc", ".envrc", ".env", "events.jsonl")
    return any(part in names or part.startswith(".env.") for part in parts)


def _without(files: Iterable[Path], barred: Iterable[Path]) -> Paths:
    known = set(map(identity, barred))
    return frozenset(path for path in files if identity(path) not in known)


def _tidy(paths: Iterable[Path]) -> Paths:
    return frozenset(Path(os.path.normpath(path)) for path in paths)
