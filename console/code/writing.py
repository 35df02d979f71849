"""Put a version of the code in place of the user's files, losing nothing."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from engine.core.code import Files, plain_text, saved_like
from engine.core.errors import BadInputError, BlockedError

_FIND = "restore it, or name the right folder with --profile"
_MERGE = "put your change aside and apply again, or merge by hand"


def rewrites(folder: Path, wanted: Files, versions: Mapping[str, Files]) -> tuple[Files, Files]:
    """Those that must change, as they are and as they will be.

    A file is replaced only where the run has its text, so that it can be put back.
    """
    before, after, problems = {}, {}, []
    for name, text in wanted.items():
        known = {plain_text(files[name]) for files in versions.values() if name in files}
        if (now := _text(folder, name)) is None:
            problems.append(f"{name} is gone, unreadable, or reached through a link; {_FIND}")
        elif plain_text(now) not in known:
            problems.append(f"{name} has changed since the campaign began; {_MERGE}")
        elif plain_text(now) != plain_text(text):
            is_as_recorded = any(files.get(name) == now for files in versions.values())
            before[name], after[name] = now, text if is_as_recorded else saved_like(now, text)
    if problems:
        raise BadInputError("\n".join(f"{folder}: {problem}" for problem in problems))
    return before, after


def replace_files(folder: Path, before: Files, after: Files) -> None:
    """Every file is drafted before any is replaced, and each is replaced in one step."""
    drafts: dict[str, Path] = {}
    try:
        for name, text in after.items():
            path = folder / name
            descriptor, draft = tempfile.mkstemp(prefix=".benchside-", dir=path.parent)
            drafts[name] = Path(draft)
            with os.fdopen(descriptor, "wb") as file:
                file.write(text.encode())
                file.flush()
                os.fsync(descriptor)
                with suppress(PermissionError):  # only root may give a file away
                    os.fchown(descriptor, -1, path.stat().st_gid)
                    os.fchown(descriptor, path.stat().st_uid, -1)
            shutil.copymode(path, draft)
        if moved := [name for name in after if _text(folder, name) != before[name]]:
            raise BadInputError(f"{moved[0]} was saved meanwhile, so nothing was written")
        for name, ready in drafts.items():
            ready.replace(folder / name)
    except OSError as error:
        fix = "put that right, and apply it again"
        raise BlockedError(f"cannot write {folder / name}: {error.strerror}; {fix}") from error
    finally:
        for left in drafts.values():
            left.unlink(missing_ok=True)


def _text(folder: Path, name: str) -> str | None:
    path = folder / name
    with suppress(OSError, RuntimeError):
        if path.is_file() and path.resolve() == path:
            return path.read_bytes().decode(errors="surrogateescape")
    return None
