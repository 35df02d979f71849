"""What an audit concludes, and how it compares figures from two machines."""

import math
from collections.abc import Iterator
from enum import StrEnum
from typing import Any

from engine.core.model import Record, spell
from engine.core.verdicts import Status

_ROUNDING = 1e-9  # another build of the statistics may differ in the last digits


class Standing(StrEnum):
    """From best to worst."""

    ADMISSIBLE = "admissible"
    UNATTESTED = "unattested"  # nothing is shown wrong, but something needed is missing
    INADMISSIBLE = "inadmissible"


class Finding(Record):
    standing: Standing
    where: str  # a file of the run, or a line of its journal
    problem: str

    def __str__(self) -> str:
        return f"{self.where}: {self.problem}"


class Checked(Record):
    events: int = 0
    artifacts: int = 0
    tables: int = 0  # jobs whose metrics were counted again from their episodes
    verdicts: int = 0  # of experiments and verifications


class Compared(Record):
    metric: str
    recorded: float
    again: float | None
    allowed: float  # the largest difference that agrees
    basis: str  # of that
    agrees: bool


class Rerun(Record):
    id: str
    exact: bool
    metrics: tuple[Compared, ...]
    trouble: str = ""  # why it gave no figures


class Audit(Record):
    format: int = 1
    standing: Standing
    reasons: tuple[str, ...]  # the worst first; none where it is admissible
    status: Status | None = None  # of the campaign, as its journal has it
    head: str = ""  # empty where the chain is broken
    head_matches: bool | None = None  # None where none was given
    checked: Checked = Checked()
    limits: tuple[str, ...] = ()  # what this audit cannot rule out
    reruns: tuple[Rerun, ...] = ()

    @property
    def admissible(self) -> bool:
        return self.standing is Standing.ADMISSIBLE


def worst(*standings: Standing) -> Standing:
    return max(standings, key=list(Standing).index, default=Standing.ADMISSIBLE)


def wrong(where: str | int, problem: str) -> Finding:
    """A number is a line of the journal."""
    return Finding(standing=Standing.INADMISSIBLE, where=_place(where), problem=problem)


def lacking(where: str | int, problem: str) -> Finding:
    return Finding(standing=Standing.UNATTESTED, where=_place(where), problem=problem)


def difference(told: Any, derived: Any, name: str = "") -> str | None:
    """The first, in words. Each is a record, or plain data."""
    if told == derived and isinstance(told, Record):
        return None
    told, derived = (
        v.model_dump(mode="json") if isinstance(v, Record) else v for v in (told, derived)
    )
    return next(_differences(told, derived, name), None)


def _differences(told: Any, derived: Any, name: str) -> Iterator[str]:
    kinds = {type(told), type(derived)}
    if kinds == {dict}:
        for key in told | derived:
            yield from _differences(told.get(key), derived.get(key), f"{name}.{key}".lstrip("."))
    elif kinds == {list} and len(told) == len(derived):
        for index, pair in enumerate(zip(told, derived, strict=True)):
            yield from _differences(*pair, f"{name}[{index}]")
    elif not (
        math.isclose(told, derived, rel_tol=_ROUNDING, abs_tol=_ROUNDING / 1000)
        if float in kinds and kinds <= {float, int}
        else len(kinds) == 1 and told == derived
    ):
        yield f"{name} is {spell(told)}, and should be {spell(derived)}"


def _place(where: str | int) -> str:
    return where if isinstance(where, str) else f"events.jsonl line {where}"
