"""Finds the files that calibrate a graph's camera nodes, so that they can be frozen."""

import os
import shlex
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from dataflows.graph.catalogue import CAMERA
from dataflows.graph.file import Graph
from engine.core.errors import BadInputError
from engine.core.profile import read_toml


def calibration_files(graph: Graph, folder: Path) -> Iterator[Path]:
    """With the lens files that they name. What is wrong with any is for its node to say."""
    for node in (node for node in graph.nodes if node.path == CAMERA):
        words = shlex.split(node.args.replace("--calibration=", "--calibration "))
        for name in (name for option, name in pairwise(words) if option == "--calibration"):
            with suppress(BadInputError):
                table = read_toml(path := _located(name, folder), "calibration")
                yield path
                for part in (table, table.get("depth")):
                    if isinstance(part, dict) and isinstance(part.get("lens"), str):
                        yield from filter(os.path.isfile, [_located(part["lens"], path.parent)])


def _located(name: str, folder: Path) -> Path:
    return folder / os.path.expanduser(name)  # noqa: PTH111  it never raises
