"""Take an agent's calls to its campaign, which may not have begun, or may end and resume."""

import json
import os
import shlex
import time
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any

from pydantic import Field

from console.agents.channel import CAMPAIGN_TOOLS, ClosedError, ToolCall, answer, has_channel, send
from console.agents.skills import Naming, Registration
from console.agents.stored import Stored, StoredToolbox
from console.control.calling import NoAnswerError
from console.control.finding import Running, running, running_in
from engine.agents.calls import A, Reply, Tool, arguments_for, tool_named
from engine.agents.replies import bounded
from engine.agents.standing import NOT_VERIFIED
from engine.agents.tools import LONGEST_WAIT_S, WAIT, Waiting
from engine.core.agent import MCP
from engine.core.errors import BadInputError, BlockedError
from engine.core.model import Record, spell
from engine.core.verdicts import Status
from engine.core.wording import command
from engine.journal.store import EVENTS

_NO_CAMPAIGN, _NOT_RUNNING = "no_campaign", "not_running"
_LOOK_S = 0.1


class Joining(Record):
    run: str | None = Field(
        default=None, max_length=4096, description="Its folder. By default, the only one running."
    )


def _of_the_relay(*_: object) -> Reply:
    raise AssertionError("no campaign carries this out")


JOIN = Tool(
    "join",
    "Move to another running campaign. The first is joined for you.",
    Joining,
    _of_the_relay,
)
REGISTER = Tool(
    "register_skill",
    "Once the goal is achieved, have the verified configuration evaluated as a reusable skill.",
    Naming,
    _of_the_relay,
    only_reads=False,
)
TOOLS: dict[str, Tool[Any]] = {tool.name: tool for tool in (*CAMPAIGN_TOOLS, REGISTER, JOIN)}
"""The same for every campaign, as a client lists them once, often before there is any."""


class Relay:
    """Any thread may call it. It changes campaigns only when asked, so no proposal goes astray."""

    def __init__(self, run: Path | None) -> None:
        self._run = run and Path(os.path.realpath(run))
        self._is_pinned = run is not None
        self._read: tuple[object, Stored] | None = None
        self._told: object = None  # how things stood when the agent last heard
        self._registrations: dict[Path, Registration] = {}
        self._registering = Lock()

    def call(self, name: str, arguments: dict[str, Any], by: str) -> Reply:
        text = json.dumps(arguments, ensure_ascii=False)
        try:
            tool = self._tool(name, text, by)
            if tool is JOIN:
                return self._join(_read(JOIN, text).run)
            if tool is REGISTER:
                return self._register(_read(REGISTER, text).name)
            if tool is WAIT:
                reply = self._wait(_read(WAIT, text), by)
            else:
                reply = self._pass_on(ToolCall(tool=tool.name, arguments=text, by=by))
        except (BadInputError, BlockedError) as error:
            return bounded({"error": str(error)[:1000], "next": "Put that right, or call wait."})
        except NoAnswerError as error:
            then = "Call evidence, to see whether it took the call, before you send that again."
            return {"error": f"the campaign {error}", "next": then}
        if "status" in reply:
            self._told = _gist(reply)
        return reply

    def _tool(self, name: str, text: str, by: str) -> Tool[Any]:
        try:
            return tool_named(name, TOOLS, [])
        except BadInputError:  # the operator should see that an agent tried, say, to approve
            self._pass_on(ToolCall(tool=name[:200], arguments=text, by=by))
            raise

    def _pass_on(self, call: ToolCall) -> Reply:
        others = self._others()
        if self._run is None and len(others) == 1:
            self._run = others.pop().folder
        if self._run is None or not (self._run / EVENTS).exists():
            reply = self._no_campaign(others)
            return reply if call.tool == WAIT.name else {"error": "no campaign is joined"} | reply
        live = [each for each in running_in(self._run) if each.uid == os.geteuid()]
        with suppress(ClosedError):
            if live and has_channel(live[0]):
                return send(live[0], call)
        if call.tool == WAIT.name:  # nothing will happen to this copy of the journal
            call = _waiting(_read(WAIT, call.arguments), 0, call.by)
        stored = self._stored()
        reply = answer(StoredToolbox(stored), call)
        if not (stored.state.status or live):
            resume = command("resume", stored.out)
            then = f"Unless it is only starting, ask the operator to run `{resume}`. Call wait."
            reply |= {"status": _NOT_RUNNING, "next": f"No process runs this campaign. {then}"}
        elif not stored.state.status and (planner := stored.state.planner) != MCP:
            reply["next"] = f"Its planner is {planner}, so you may only read."
        if others and not live:
            then = f"{reply['next']} Another campaign is running: call join if the user means that."
            reply |= {"campaigns": _listed(others), "next": then}
        return reply

    def _wait(self, waiting: Waiting, by: str) -> Reply:
        """Also for a campaign to begin or resume. An ending is news only once."""
        until_s = time.monotonic() + min(waiting.seconds, LONGEST_WAIT_S)
        while True:
            reply = self._pass_on(_waiting(waiting, max(until_s - time.monotonic(), 0), by))
            is_settled = "campaigns" in reply or reply.get("status") in (*Status, NOT_VERIFIED)
            is_idle = "timed_out" in reply or reply.get("status") in (_NO_CAMPAIGN, _NOT_RUNNING)
            if _gist(reply) != self._told if is_settled else not is_idle:
                return reply
            if time.monotonic() + _LOOK_S >= until_s:
                return reply | {"timed_out": True}
            time.sleep(_LOOK_S)

    def _no_campaign(self, others: list[Running]) -> Reply:
        if others:
            then = "Ask the user which is meant, and call join with its run."
            return {"status": _NO_CAMPAIGN, "campaigns": _listed(others), "next": then}
        start = "benchside run PROFILE --planner mcp"
        if self._is_pinned:
            start += f" --out {shlex.quote(str(self._run))}"
        then = f"Ask the operator to run `{start}` in their own terminal, then call wait."
        return {"status": _NO_CAMPAIGN, "next": then}

    def _others(self) -> list[Running]:
        if self._is_pinned:
            return []
        return [each for each in running() if has_channel(each) and each.folder != self._run]

    def _join(self, given: str | None) -> Reply:
        if self._is_pinned:
            raise BadInputError(f"this server was started for {self._run}, and joins no other")
        known = [each for each in running() if has_channel(each)]
        meant = [each for each in known if not given or _is_named(each.folder, Path(given))]
        if len(meant) != 1:
            why = f"{len(meant)} running campaigns take an agent"
            why += f" under the name {spell(given)}" if given else ""
            return {"error": why} | self._no_campaign(known)
        self._run, self._told = meant[0].folder, None
        return {"joined": str(self._run), "next": "Call wait, and then evidence."}

    def _register(self, name: str) -> Reply:
        """Once for a run, as each failure raises the bar for the user's own attempts."""
        if (run := self._run) is None:
            raise BadInputError("no campaign is joined")
        with self._registering:
            registration = self._registrations.get(run)
            if registration is None:
                self._registrations[run] = registration = Registration(self._stored(), name)
        try:
            return registration.reply()
        finally:
            if registration.may_be_retried:
                self._registrations.pop(run, None)

    def _stored(self) -> Stored:
        run = self._run
        assert run
        found = (run / EVENTS).stat() if (run / EVENTS).exists() else None
        key, read = (run, found and found.st_size, found and found.st_mtime_ns), self._read
        if read is None or read[0] != key:
            self._read = read = key, Stored(run)
        return read[1]


def _read(tool: Tool[A], text: str) -> A:
    return arguments_for(tool, text, [], lambda _: False)


def _waiting(waiting: Waiting, seconds: float, by: str) -> ToolCall:
    text = waiting.model_copy(update={"seconds": seconds}).model_dump_json()
    return ToolCall(tool=WAIT.name, arguments=text, by=by)


def _is_named(folder: Path, given: Path) -> bool:
    """By its whole path or the end of it, as the agent may work in another folder."""
    return folder.parts[-len(given.parts) :] == given.parts


def _gist(reply: Reply) -> object:
    return [reply.get(key) for key in ("status", "next", "campaigns")]


def _listed(campaigns: list[Running]) -> list[Reply]:
    return [{"run": str(each.folder), "profile": each.name} for each in campaigns[:20]]
