"""The files of a repository: which count, their hashes, and copies of them."""

import hashlib
import json
import os
import posixpath
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from engine.core.errors import BadInputError
from engine.journal.inventory import digest_of

MOST_FILES = 50_000
MOST_BYTES = 5 << 30
BESIDE = ".reproduced.md"
"""Ends the name of an annotated README that is kept in the repository."""

_LEFT_OUT = (
    ".git",
    ".hg",
    "__pycache__",
    ".pytest_cache",
    ".tox",
    "node_modules",
    ".env",
    ".netrc",
)
_NOT_OURS = (("pyvenv.cfg",), ("conda-meta",), ("plan.json", "profile.toml"))


def hashes_of(root: Path) -> dict[str, str]:
    """By path from `root`. No link is followed. Raises `BadInputError` past the limits."""
    names, size = [], 0
    for path in _walk(root):
        names.append(str(path.relative_to(root)))
        size += path.lstat().st_size
        if len(names) > MOST_FILES or size > MOST_BYTES:
            limits = f"{MOST_FILES:,} files or {MOST_BYTES >> 30} GiB"
            raise BadInputError(f"{root}: holds over {limits}; give a fresh clone of it")
        if not names[-1].isprintable():
            raise BadInputError(f"{root}: {names[-1]!a} is not a printable name; rename it")
    return {name: digest_of(root / name) for name in sorted(names)}


def _walk(root: Path) -> Iterator[Path]:
    for path in root.iterdir():
        if path.name in _LEFT_OUT or path.name.endswith((BESIDE, ".egg-info")):
            continue
        if path.is_symlink() or path.is_file():
            yield path
        elif os.access(path, os.R_OK | os.X_OK) and path.is_dir() and not _is_generated(path):
            yield from _walk(path)


def _is_generated(folder: Path) -> bool:
    """An environment, or a run folder."""
    return any(all((folder / name).exists() for name in signs) for signs in _NOT_OURS)


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def copy_files(names: Iterable[str], source: Path, target: Path) -> None:
    target.mkdir(parents=True, exist_ok=True)
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source / name, target / name, follow_symlinks=False)


def changed(hashes: Mapping[str, str], root: Path) -> list[str]:
    return [name for name, sha in hashes.items() if digest_of(root / name) != sha]


def within(folder: str, path: str) -> str | None:
    """`path` from the repository's root. None where it leads outside, or needs a shell."""
    joined = posixpath.normpath(posixpath.join(folder, path))
    is_outside = joined.startswith(("/", "../")) or joined == ".." or path.startswith("~")
    return None if is_outside or any(sign in path for sign in "$*?{\0") else joined


def under(path: str, names: Iterable[str]) -> list[str]:
    """The file itself, or those in the folder."""
    return [name for name in names if path in (".", name) or name.startswith(f"{path}/")]


def is_inside(path: Path, root: Path) -> bool:
    """Through every link, which confined code may have made."""
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(root))
