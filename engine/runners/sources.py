"""Finds and hashes the files to freeze."""

import glob
import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from time import time_ns

from engine.core.contract import Profile
from engine.core.errors import BlockedError
from engine.core.problems import Place
from engine.core.secrets import masked

MOST_FILES = 10_000

_SETTLED_NS = 2_000_000_000  # a file this old cannot change again within its own time stamp
_NOT_SOURCES = ("events.jsonl", "pyvenv.cfg", "conda-meta")  # a run folder, an environment
_GRAPH = re.compile(rb"""(?m)^\W{0,4}nodes["']?\s*:""")
_LARGEST_GRAPH_BYTES = 1 << 20


def hash_files(paths: Iterable[Path], folder: Path) -> dict[str, str]:
    """SHA-256 by path from `folder`. A file that is gone is left out."""
    hashes = {}
    for path in paths:
        try:
            stat = path.stat()
            is_settled = time_ns() - stat.st_ctime_ns > _SETTLED_NS
            digest = _hash if is_settled else _hash.__wrapped__
            name = os.path.relpath(path, folder)
            hashes[name] = digest(path, stat.st_ino, stat.st_size, stat.st_ctime_ns)
        except FileNotFoundError:
            continue
        except PermissionError as error:
            raise BlockedError(f"{path}: {error.strerror}; make it readable") from error
    return dict(sorted(hashes.items()))


@lru_cache(maxsize=2 * MOST_FILES)
def _hash(path: Path, *_stamp: int) -> str:
    with path.open("rb") as file:
        if _may_be_graph(path) and os.fstat(file.fileno()).st_size <= _LARGEST_GRAPH_BYTES:
            return hashlib.sha256(as_recorded(path, file.read())).hexdigest()
        return hashlib.file_digest(file, "sha256").hexdigest()


def as_recorded(path: Path, data: bytes) -> bytes:
    """What is hashed and copied of a file: every byte, except the secrets in a graph."""
    if _may_be_graph(path) and _GRAPH.search(data):
        return os.fsencode(masked(os.fsdecode(data)))
    return data


def _may_be_graph(path: Path) -> bool:
    return path.suffix in (".yml", ".yaml")


def some_of(names: Sequence[str]) -> str:
    more = f" and {len(names) - 8} more" if len(names) > 8 else ""
    return f"{', '.join(names[:8]) or 'nothing'}{more}"


def held_out_files(profile: Profile, folder: Path) -> set[Path]:
    return set(listed_files(profile.verify.held_out if profile.verify else (), folder))


def listed_files(entries: Iterable[str], folder: Path) -> Iterator[Path]:
    """The files that `[runner] sources` names: files, folders and globs."""
    for entry in entries:
        if (folder / entry).is_file():
            yield folder / entry
        elif (folder / entry).is_dir():
            yield from _walk(folder / entry)
        else:
            for name in glob.iglob(entry, root_dir=folder, recursive=True):  # noqa: PTH207
                path, parents = folder / name, Path(name).parents[:-1]
                if not any(_is_generated(folder / part) for part in (*parents, path)):
                    yield from [path] if path.is_file() else _walk(path)


def sources_problems(
    key: Place, entries: Sequence[str], folder: Path
) -> Iterator[tuple[Place, str]]:
    for index, entry in enumerate(entries):
        place = (*key, index)
        count = sum(
            1 for _ in zip(listed_files([entry], folder), range(MOST_FILES + 1), strict=False)
        )
        if not (entry and count):
            yield place, f'"{entry}" matches no file in {folder}; correct or remove it'
        elif count > MOST_FILES:
            yield place, f'"{entry}" holds over {MOST_FILES:,} files; name only the code'


def _walk(top: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(top):
        folders[:] = [n for n in folders if n[0] != "." and not _is_generated(Path(parent, n))]
        yield from filter(Path.is_file, (Path(parent, n) for n in names if n[0] != "."))


def _is_generated(path: Path) -> bool:
    return path.name == "__pycache__" or any(os.path.exists(path / n) for n in _NOT_SOURCES)  # noqa: PTH110  it never raises
