"""Check, carry out and record an agent's call of a tool. Models and MCP both go through here."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import ValidationError

from engine.core.agent import ToolUsed
from engine.core.errors import BadInputError, BlockedError
from engine.core.model import Record, spell
from engine.core.problems import suggest
from engine.loop.campaign import Campaign

A = TypeVar("A", bound=Record)
Reply = dict[str, Any]

_MOST_RECORDED = 2000  # characters of a call's arguments


@dataclass(frozen=True)
class Tool(Generic[A]):
    name: str
    description: str
    arguments: type[A]
    run: Callable[[Campaign, A, str], Reply]  # the last is who calls; raises `BadInputError`


class Toolbox:
    """Any thread may call it. No reply holds anything of the held-out set."""

    def __init__(self, campaign: Campaign, tools: Iterable[Tool[Any]]) -> None:
        self.campaign = campaign
        self.tools = {tool.name: tool for tool in tools}

    def schema(self, name: str) -> dict[str, Any]:
        """The JSON Schema of a tool's arguments."""
        arguments: type[Record] = self.tools[name].arguments
        return arguments.model_json_schema()

    def use(self, name: str, arguments: Mapping[str, Any] | str, by: str) -> Reply:
        """`arguments` may be JSON text. A call that is sent back gives `{"error": why}`."""
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        used = ToolUsed(by=by, tool=name[:200], arguments=text[:_MOST_RECORDED], outcome="done")
        try:
            if (tool := self.tools.get(name)) is None:
                raise BadInputError(f"there is no tool {spell(name)}; {suggest(name, self.tools)}")
            reply = tool.run(self.campaign, tool.arguments.model_validate_json(text), by)
        except (BadInputError, BlockedError, ValidationError) as error:
            reply = {"error": str(error)}
            used = used.model_copy(update={"outcome": "sent_back", "detail": str(error)})
        self.campaign.record(used)
        return reply
