"""The profiles at hand: those in and just below the current folder, and the built-in ones."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from glob import glob
from pathlib import Path

from console.inputs import PROFILE_FILE, built_in_profiles, find_profile
from engine.core.contract import Profile
from engine.core.errors import BadInputError
from engine.core.profile import load_profile, read_text

_MAIN = "pick"
_A_PROFILE_TABLE = re.compile(r"^\s*\[\s*(goal\s*\]|params\.)", re.MULTILINE)


@dataclass(frozen=True)
class Found:
    given: str  # what names it on a command line
    is_built_in: bool
    profile: Profile | None
    problem: str = ""


def find_profiles() -> list[Found]:
    built_in = built_in_profiles()
    # Unlike pathlib's, this glob passes over what is hidden.
    names = sorted(glob("*.toml")) + sorted(glob("*/*.toml"))  # noqa: PTH207
    local = [path for path in map(Path, names) if _is_profile(path)]
    found = [_load(_given(path), path) for path in local if path.resolve() not in built_in.values()]
    for name, path in sorted(built_in.items(), key=lambda item: (item[0] != _MAIN, item[0])):
        given = name if find_profile(name) == path else str(path)  # a path wins over a name
        found.append(_load(given, path, is_built_in=True))
    return found


def _is_profile(path: Path) -> bool:
    """By its looks, so that one with a mistake is listed, and a pyproject.toml is not."""
    with suppress(BadInputError):
        if os.path.isfile(path):  # noqa: PTH113
            is_named_so = path.name == PROFILE_FILE
            return is_named_so or bool(_A_PROFILE_TABLE.search(read_text(path, "profile")))
    return False


def _given(path: Path) -> str:
    return str(path.parent if path.name == PROFILE_FILE and path.parent.name else path)


def _load(given: str, path: Path, *, is_built_in: bool = False) -> Found:
    try:
        return Found(given, is_built_in, load_profile(path))
    except BadInputError as error:
        return Found(given, is_built_in, None, str(error))
