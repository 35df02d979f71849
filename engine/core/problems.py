"""Check a table from a user's file against a model, and word what is wrong with it."""

import copy
import json
import math
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from engine.core.errors import BadInputError
from engine.core.model import spell

M = TypeVar("M", bound=BaseModel)
Place = tuple[str | int, ...]
Problems = dict[Place, str]

_DEEPEST = 32
_EXPECTED = {
    "bool_type": "true or false",
    "int_type": "a whole number",
    "float_type": "a number",
    "string_type": "text in quotes",
    "list_type": "a list in [brackets]",
    "tuple_type": "a list in [brackets]",
    "dict_type": "a table",
    "model_type": "a table",
    "dataclass_type": "a table",
}
_LIMITS = {
    "greater_than": "above {gt}",
    "greater_than_equal": "of at least {ge}",
    "less_than": "below {lt}",
    "less_than_equal": "of at most {le}",
}


def validate(model: type[M], data: dict[str, Any]) -> tuple[M | None, Problems]:
    """The model if one could be built, and every problem found. Nothing is coerced."""
    problems = dict(_unusable(data, ()))
    if any(len(place) > _DEEPEST for place in problems):
        return None, problems
    data = copy.deepcopy(data)
    while True:
        try:
            # Strict JSON mode reads lists as tuples and text as enums, and converts nothing else.
            return model.model_validate_json(json.dumps(data, default=str), strict=True), problems
        except ValidationError as failure:
            errors = failure.errors()
        by_place: dict[Place, list[ErrorDetails]] = {}
        for error in errors:
            by_place.setdefault(_place(error, data), []).append(error)
        for place, found in by_place.items():
            problems.setdefault(place, _explain(model, place, found))
        # An unknown key hides the checks on its whole table, so look again without it.
        unknown = [p for p, found in by_place.items() if found[0]["type"] == "extra_forbidden"]
        if not [place for place in unknown if _remove(data, place)]:
            return None, problems


def refusal(path: Path, problems: Problems) -> BadInputError:
    """One line for each problem: the file, the key, what is wrong and the fix."""
    lines = (f"{path}: {dotted(place)}: {text}" for place, text in problems.items())
    return BadInputError("\n".join(lines))


def suggest(word: str, known: Iterable[str]) -> str:
    names = list(known)
    if close := get_close_matches(word, names, n=1):
        return f"did you mean {close[0]}?"
    return f"use one of {', '.join(names)}" if names else "remove it"


def dotted(place: Place) -> str:
    parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in place)
    return "".join(parts).removeprefix(".")


def _unusable(value: Any, place: Place) -> Iterator[tuple[Place, str]]:
    """Values that TOML can hold and a journal cannot."""
    if len(place) > _DEEPEST:
        yield place, f"is nested more than {_DEEPEST} deep; flatten it"
    elif isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _unusable(item, (*place, key))
    elif isinstance(value, float) and not math.isfinite(value):
        yield place, f"is {value}; write a finite number"
    elif not isinstance(value, int | float | str | None):
        yield place, "is a date or time; put it in quotes"


def _place(error: ErrorDetails, data: Any) -> Place:
    """The error's location without the names that pydantic adds for the members of a union."""
    place: list[str | int] = []
    for part in error["loc"]:
        in_table = isinstance(data, dict) and part in data
        in_list = isinstance(data, list) and isinstance(part, int) and part < len(data)
        if in_table or in_list:
            data = data[part]
            place.append(part)
    if error["type"] == "missing" and isinstance(error["loc"][-1], str):
        place.append(error["loc"][-1])
    return tuple(place)


def _remove(data: Any, place: Place) -> bool:
    for part in place[:-1]:
        data = data[part]
    return bool(place) and isinstance(data, dict) and data.pop(place[-1], None) is not None


def _explain(model: type[BaseModel], place: Place, errors: Sequence[ErrorDetails]) -> str:
    error = errors[0]
    kind, context, got = error["type"], error.get("ctx", {}), spell(error["input"])
    if kind == "extra_forbidden":
        return f"unknown key; {suggest(str(place[-1]), _keys(model, place[:-1]))}"
    if kind == "missing":
        short = isinstance(error["loc"][-1], int)
        return "has too few items; add the rest" if short else "is missing; add it"
    if kind == "too_long":
        return f"has too many items; give at most {context['max_length']}"
    if kind == "string_too_short":
        return "is empty; fill it in"
    if kind == "value_error":
        return str(context["error"])
    if kind == "finite_number":
        return "holds a number that is too large; write a finite one"
    if kind in ("enum", "literal_error"):
        return f"{got} is not allowed; use {context['expected']}"
    if kind in _LIMITS:
        return f"{got} is out of range; use a value {_LIMITS[kind].format(**context)}"
    if expected := [_EXPECTED[e["type"]] for e in errors if e["type"] in _EXPECTED]:
        if "a number" in expected:
            expected = [words for words in expected if words != "a whole number"]
        return f"{got} has the wrong type; write {', or '.join(dict.fromkeys(expected))}"
    return f"{got} is not allowed; {error['msg'][0].lower()}{error['msg'][1:]}"


def _keys(model: type[BaseModel], place: Place) -> list[str]:
    """The keys of the table at `place`. Parts that are no field are list or table entries."""
    entry_follows = False
    for part in place:
        if entry_follows or part not in model.model_fields:
            entry_follows = False
            continue
        annotation = model.model_fields[str(part)].annotation
        entry_follows = getattr(annotation, "__origin__", None) is dict
        model = next(_models(annotation), model)
    return [field.alias or name for name, field in model.model_fields.items()]


def _models(annotation: Any) -> Iterator[type[BaseModel]]:
    if inner := get_args(annotation):
        for member in inner:
            yield from _models(member)
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
