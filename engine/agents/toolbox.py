"""Check, carry out and record an agent's call of a tool. Models and MCP both go through here."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from engine.agents.access import Access
from engine.agents.calls import Reply, Tool, arguments_for, tool_named
from engine.agents.replies import bounded, recordable
from engine.core.agent import ToolUsed, is_agent
from engine.core.errors import BadInputError, BlockedError
from engine.core.settings import SettingError, name_of
from engine.loop.endings import ERROR_LOG, log_error

__all__ = ["Reply", "Tool", "Toolbox"]

_MOST_RECORDED = 2000  # characters of a call's arguments
_LONGEST_ERROR = 1000


class Toolbox:
    """Any thread may call it. No reply holds anything of the held-out set."""

    def __init__(self, campaign: Access, tools: Iterable[Tool[Any]]) -> None:
        self.campaign = campaign
        self._all = {tool.name: tool for tool in tools}
        self.tools = {name: tool for name, tool in self._all.items() if not self._why_not(tool)}

    def schema(self, name: str) -> dict[str, Any]:
        """The JSON Schema of a tool's arguments."""
        return self.tools[name].schema

    def use(self, name: str, arguments: Mapping[str, Any] | str, by: str) -> Reply:
        """`arguments` may be JSON text. A call that is sent back gives `{"error": why}`."""
        text = arguments
        if not isinstance(text, str):
            text = json.dumps(arguments, ensure_ascii=False)
        repairs: list[str] = []
        try:
            tool = tool_named(name, self._all if name in self._all else self.tools, repairs)
            name = tool.name
            if why := self._why_not(tool):
                raise BadInputError(f"{name} does not apply: {why}. Use {', '.join(self.tools)}")
            given = arguments_for(tool, text, repairs, self._is_parameter)
            reply = tool.run(self.campaign, given, by)
        except (BadInputError, BlockedError) as error:
            detail = str(error)[:_LONGEST_ERROR]
        except Exception:  # what it says was never meant for an agent, and may be held out
            detail = f"{name} failed inside Benchside; the operator can see why in {self._log()}"
        else:
            detail = "; ".join(dict.fromkeys(repairs))[:_LONGEST_ERROR]
            if tool.is_recorded:
                self._record(by, name, text, "repaired" if detail else "done", detail)
            return bounded(reply | {"repaired": detail} if detail else reply)
        self._record(by, name, text, "sent_back", detail)
        return bounded({"error": detail})

    def _log(self) -> str:
        """Keep the exception that is being handled, and say where."""
        log_error(self.campaign.out)
        return ERROR_LOG

    def _why_not(self, tool: Tool[Any]) -> str:
        state = self.campaign.state
        if not (tool.only_reads or is_agent(state.planner)):
            return f"this campaign's planner is {state.planner}, so you may only read"
        return tool.why_not(state)

    def _is_parameter(self, written: str) -> bool:
        try:
            return bool(name_of(self.campaign.state.profile, written[:200]))
        except SettingError:
            return False

    def _record(self, by: str, name: str, text: str, outcome: Any, detail: str) -> None:
        self.campaign.record(
            ToolUsed(
                by=by,
                tool=recordable(name, 200),
                arguments=recordable(text, _MOST_RECORDED),
                outcome=outcome,
                detail=recordable(detail, _LONGEST_ERROR),
            )
        )
