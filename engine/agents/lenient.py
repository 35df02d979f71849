"""Read a call as its author meant it, where only one reading is possible."""

import ast
import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

from engine.core.errors import BadInputError
from engine.core.model import spell

Schema = Mapping[str, Any]

_FENCE = re.compile(r"```[\w-]*(.*)```", re.DOTALL)
_STRING_OR_LAST_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+"?)|,(?=\s*+[}\]])', re.DOTALL)
_NAMES = {"true": True, "false": False, "null": None}
_WRAPPERS = ("arguments", "args", "parameters", "input")
_SYNONYMS = {
    **dict.fromkeys(("params", "parameters", "config", "settings", "changes"), "set"),
    **dict.fromkeys(("hypothesis", "reason", "rationale", "why"), "because"),
    **dict.fromkeys(("expected", "prediction", "predicted"), "expect"),
    "path": "file",
}
_UNREADABLE = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)


def parsed(text: str, repairs: list[str]) -> Any:
    """Raises `BadInputError`. What was put right is added to `repairs`."""
    text = text.removeprefix("\ufeff").strip() or "{}"
    if fenced := _FENCE.fullmatch(text):
        text = fenced[1].strip()
        repairs.append("took the JSON out of its code fence")
    try:
        return json.loads(text, object_pairs_hook=_table)
    except _UNREADABLE as error:
        why = str(error)
    with suppress(*_UNREADABLE):
        tidy = _STRING_OR_LAST_COMMA.sub(lambda found: found[1] or "", text)
        value = json.loads(tidy, object_pairs_hook=_table, strict=False)
        repairs.append("escaped a line break" if tidy == text else "removed a trailing comma")
        return value
    with suppress(*_UNREADABLE):
        value = _literal(ast.parse(text, mode="eval").body)
        repairs.append("read Python literals as JSON")
        return value
    raise BadInputError(f"the arguments are not JSON ({why}); send one complete JSON object")


def nearest(written: str, known: Iterable[str]) -> str | None:
    """The one name that differs by its case, its punctuation or a slip."""
    names = {_bare(name): name for name in known}
    if (word := _bare(written[:100])) in names:
        return names[word]
    close = get_close_matches(word, names, n=2, cutoff=0.8)
    return names[close[0]] if len(close) == 1 else None


def unwrapped(data: dict[str, Any], schema: Schema, repairs: list[str]) -> dict[str, Any]:
    """Out of an envelope such as `{"arguments": {...}}`."""
    for key in _WRAPPERS:
        inner = data.get(key)
        is_alone = isinstance(inner, dict) and data.keys() <= {key, "name"}
        if is_alone and inner.keys() & schema["properties"].keys():  # type: ignore[union-attr]
            repairs.append(f"took the arguments out of `{key}`")
            return dict(data[key])
    return data


def fitted(value: Any, schema: Schema, place: str, repairs: list[str]) -> Any:
    """With the keys and types that `schema` wants. What cannot be made to fit stays as it is."""
    wanted = schema.get("type")
    if isinstance(value, str) and wanted in ("number", "integer", "boolean", "object", "array"):
        with suppress(BadInputError):
            value = parsed(value.lower() if wanted == "boolean" else value, [])
            repairs.append(f"read {place} from text")
    if wanted == "integer" and isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, str) and value not in schema.get("enum", [value]):
        if meant := nearest(value, schema["enum"]):
            repairs.append(f"{place}: {spell(value)} → {meant}")
        return meant or value
    if wanted == "array":
        if not isinstance(value, list):
            value = [value]
            repairs.append(f"made {place} a list")
        return [fitted(item, schema["items"], place, repairs) for item in value]
    if isinstance(value, dict) and "properties" in schema:
        return _fields(value, schema, repairs)
    return value


def _fields(given: dict[str, Any], schema: Schema, repairs: list[str]) -> dict[str, Any]:
    known, result = schema["properties"], {}
    for written, value in given.items():
        key = written
        if written not in known:
            meant = _SYNONYMS.get(written.lower()) or nearest(written, known)
            if meant and meant in known and meant not in given and meant not in result:
                key = meant
                repairs.append(f"{spell(written)} → {key}")
        if key not in known:
            result[key] = value
        elif value is not None:  # some clients send null for all that they leave out
            result[key] = fitted(value, known[key], key, repairs)
    return result


def _table(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, value in pairs:
        if table.setdefault(key, value) is not value and table[key] != value:
            raise BadInputError(f"{spell(key)} is given twice, with two values; keep one")
    return table


def _literal(node: ast.expr | None) -> Any:
    if isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        return _table([(str(_literal(key)), _literal(value)) for key, value in pairs])
    if isinstance(node, ast.List | ast.Tuple):
        return [_literal(item) for item in node.elts]
    if isinstance(node, ast.Name) and node.id in _NAMES:
        return _NAMES[node.id]
    if node and isinstance(value := ast.literal_eval(node), int | float | str | None):
        return value
    raise ValueError("JSON has no such value")


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
