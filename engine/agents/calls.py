"""What a tool is, and how a call of one is read."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

from engine.agents.access import Access
from engine.agents.lenient import fitted, nearest, parsed, unwrapped
from engine.core.errors import BadInputError
from engine.core.model import Record, spell
from engine.core.problems import dotted, suggest, validate
from engine.core.state import CampaignState

A = TypeVar("A", bound=Record)
Reply = dict[str, Any]

LONGEST_ARGUMENTS = 300_000
"""Characters, as JSON."""

_MOST_VALUES = 2000
_MOST_PROBLEMS = 4


@dataclass(frozen=True)
class Tool(Generic[A]):
    name: str
    description: str
    arguments: type[A]
    run: Callable[[Access, A, str], Reply]  # the last is who calls; raises `BadInputError`
    # Why a campaign is not offered it. That must not change while the campaign runs.
    why_not: Callable[[CampaignState], str] = lambda _: ""
    only_reads: bool = True
    is_recorded: bool = True  # when it succeeds

    @cached_property
    def schema(self) -> dict[str, Any]:
        """Without references, titles or nulls, which small models and some clients misread."""
        whole = self.arguments.model_json_schema()
        plain: dict[str, Any] = _plain(whole, whole.pop("$defs", {}))
        plain.pop("description", None)
        return plain


def tool_named(name: str, tools: Mapping[str, Tool[Any]], repairs: list[str]) -> Tool[Any]:
    if name in tools:
        return tools[name]
    if meant := nearest(re.split(r"__|[.:/]", name[:200])[-1], tools):
        repairs.append(f"tool {spell(name)} → {meant}")
        return tools[meant]
    raise BadInputError(f"there is no tool {spell(name)}; {suggest(name[:200], tools)}")


def arguments_for(
    tool: Tool[A], text: str, repairs: list[str], is_parameter: Callable[[str], bool]
) -> A:
    """Raises `BadInputError`. What was put right is added to `repairs`."""
    if len(text) > LONGEST_ARGUMENTS:
        raise BadInputError(f"the arguments may have {LONGEST_ARGUMENTS:,} characters; send less")
    data = parsed(text, repairs)
    if isinstance(data, str):
        data = parsed(data, repairs)
        repairs.append("read JSON that was encoded twice")
    if not isinstance(data := {} if data is None else data, dict):
        raise BadInputError("the arguments must be one JSON object, in {braces}")
    _check_size(data)
    known = tool.schema["properties"]
    data = unwrapped(data, tool.schema, repairs)
    loose = [key for key in data if "set" in known and key not in known and is_parameter(key)]
    settings = {key: data.pop(key) for key in loose}
    data = fitted(data, tool.schema, "the arguments", repairs)
    _check_size(data)
    if settings and isinstance(given := data.setdefault("set", {}), dict):
        if twice := [key for key in loose if given.setdefault(key, settings[key]) != settings[key]]:
            raise BadInputError(f"{twice[0]} is given twice, with two values; keep that in `set`")
        repairs.append(f"moved {', '.join(loose)} into `set`")
    arguments, problems = validate(tool.arguments, data)
    if arguments is None or problems:
        said = [
            f"{dotted(place)[:80] or 'the arguments'}: {why}" for place, why in problems.items()
        ]
        takes = ", ".join(known) or "no arguments"
        raise BadInputError(f"{'. '.join(said[:_MOST_PROBLEMS])}. {tool.name} takes {takes}")
    return arguments


def _check_size(data: dict[str, Any]) -> None:
    values: list[Any] = [data]
    for value in values:  # it grows as it is read
        if isinstance(value, dict | list):
            values += value.values() if isinstance(value, dict) else value
        if len(values) > _MOST_VALUES:
            raise BadInputError(f"the arguments may hold {_MOST_VALUES:,} values; send fewer")
    try:
        json.dumps(data, ensure_ascii=False).encode()
    except (UnicodeError, RecursionError):
        raise BadInputError("the arguments hold broken Unicode, or are nested too deep") from None


def _plain(schema: Any, named: Mapping[str, Any]) -> Any:
    if not isinstance(schema, dict):
        return schema
    schema = dict(schema)
    if "$ref" in schema:
        schema = named[schema.pop("$ref").rpartition("/")[2]] | schema
    if options := [each for each in schema.pop("anyOf", ()) if each != {"type": "null"}]:
        schema |= options[0] if len(options) == 1 else {"anyOf": options}
    schema.pop("title", None)
    if schema.get("default") in (None, "", [], {}):
        schema.pop("default", None)
    if "properties" in schema:
        schema["properties"] = {k: _plain(v, named) for k, v in schema["properties"].items()}
    return schema | ({"items": _plain(schema["items"], named)} if "items" in schema else {})
