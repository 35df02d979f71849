"""Write `result.json` and `best.toml`, so that a reader never sees half of one."""

import os
from pathlib import Path

import tomli_w

from engine.core.result import Result

RESULT = "result.json"
BEST = "best.toml"

_RESERVE = ".reserve"
_RESERVE_BYTES = 1 << 18


def prepare(folder: Path) -> None:
    """Remove an earlier ending, and set aside room to record what is running on a full disk."""
    for name in (RESULT, BEST):
        (folder / name).unlink(missing_ok=True)
    (folder / _RESERVE).write_bytes(os.urandom(_RESERVE_BYTES))  # zeros may be compressed away


def release_reserve(folder: Path) -> None:
    (folder / _RESERVE).unlink(missing_ok=True)


def write_result(folder: Path, result: Result) -> None:
    release_reserve(folder)
    write_whole(folder / RESULT, result.model_dump_json(indent=2) + "\n")
    if text := best_text(result):
        write_whole(folder / BEST, text)


def best_text(result: Result) -> str | None:
    if (best := result.best_valid) is None:
        return None
    venue = f" Venue: {best.venue}." if best.venue else ""
    status = f"Campaign status: {result.status}."
    if result.revision > 1:
        status += f" Revision: {best.revision}."
    heading = f"# {best.id}, the best valid configuration.{venue} {status}\n"
    return heading + tomli_w.dumps(best.config)


def write_whole(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.new")
    with draft.open("w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(file)
    draft.replace(path)
