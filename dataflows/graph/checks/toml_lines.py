"""Finds the line of a key in a TOML file, as `tomllib` keeps none."""

import tomllib
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from dataflows.graph.checks.problem import Finding, Problem, Source
from engine.core.problems import Place
from engine.core.profile import read_text


def in_toml(path: Path, findings: Iterable[Finding]) -> list[Problem]:
    if not (findings := list(findings)):
        return []
    lines = read_text(path, "TOML file").split("\n")
    source = Source(path, {finding.place: _line_of(lines, finding.place) for finding in findings})
    return [source.locate(finding) for finding in findings]


def _line_of(lines: Sequence[str], place: Place) -> int:
    """Where that key is written, or else the table that lacks it."""

    def depth(count: int) -> int:
        """How much of the place the first `count` lines hold, once their last value has ended."""
        for end in range(count, len(lines) + 1):
            with suppress(tomllib.TOMLDecodeError):
                table: Any = tomllib.loads("\n".join([*lines[:end], ""]))
                for found, key in enumerate(place):
                    if not isinstance(table, dict) or key not in table:
                        return found
                    table = table[key]
                break
        return len(place)

    return bisect_left(range(len(lines)), depth(len(lines)), lo=1, key=depth)
