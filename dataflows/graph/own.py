"""The profile's [scene.own] table: a user's scene, reset and verifier, as files."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field

from dataflows.robots.description import Text
from dataflows.robots.mjcf import assets_of, read_model
from engine.core.model import Record
from engine.core.problems import Place
from engine.runners.imports import with_imports
from engine.runners.sources import listed_files, sources_problems

_PATHS = ("model", "reset", "verifier")


def _printable(text: str) -> str:
    if not (text.strip() and text.isprintable()) or len(text) > 80:
        raise ValueError("must be one line of 1 to 80 characters")
    return text


def _columns(columns: dict[str, str]) -> dict[str, str]:
    for name, form in columns.items():
        kind, *axes = form.replace("]", "").split("[")
        is_whole = form == kind + "".join(f"[{axis}]" for axis in axes)
        is_sized = all(axis.isascii() and axis.isdecimal() and int(axis) for axis in axes)
        if not (kind in ("float", "int", "bool", "text") and is_whole and is_sized):
            raise ValueError(f'{name} needs a type and any sizes, such as "text" or "float[3]"')
        if name == "turn" or not name.isidentifier():
            raise ValueError(f"{name!r} cannot be a column's name; choose another")
    return columns


class OwnTask(Record):
    format: Literal[1]  # of the protocol that the two programs speak
    instruction: Annotated[str, Field(min_length=1), AfterValidator(_printable)]
    model: Text
    reset: Text
    verifier: Text
    columns: Annotated[dict[str, str], AfterValidator(_columns)] = {}  # of the `task` topic
    files: tuple[Text, ...] = ()  # whatever else the programs read

    def located(self, folder: Path) -> Self:
        paths = {key: os.path.normpath(folder / getattr(self, key)) for key in _PATHS}
        files = tuple(os.path.normpath(folder / name) for name in self.files)
        return self.model_copy(update={**paths, "files": files})

    def missing(self) -> Iterator[tuple[Place, str]]:
        """Once located."""
        fix = "give a path from the profile's folder"
        for key in _PATHS:
            if not os.path.isfile(path := getattr(self, key)):  # noqa: PTH113  a name may be too long
                yield ("scene", "own", key), f"there is no file {path}; {fix}"
        for place, problem in sources_problems(("scene", "own", "files"), self.files, Path()):
            is_there = os.path.exists(path := self.files[int(place[-1])])  # noqa: PTH110
            yield place, problem if is_there else f"there is no {path}; {fix}"

    def sources(self) -> set[Path]:
        """With the programs' local imports, and what the scene includes. A broken one is listed."""
        found, programs = set[Path](), [Path(self.reset), Path(self.verifier)]
        with suppress(ValueError):
            assets = assets_of(read_model(Path(self.model), found))
            found |= assets
        found |= with_imports(programs, [program.parent for program in programs])
        return {*filter(os.path.isfile, found), *listed_files(self.files, Path())}
