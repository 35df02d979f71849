"""A campaign's second socket, on which its owner's agent calls tools. It knows no order.

Each call has a connection: one line of JSON in, and one out.
"""

import json
import os
import socket
from contextlib import suppress
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingUnixStreamServer
from threading import Thread

from pydantic import Field

from console.agents.equipping import EVERY_TOOL
from console.control.calling import NoAnswerError, credentials
from console.control.finding import Running
from engine.agents.calls import LONGEST_ARGUMENTS
from engine.agents.replies import LONGEST_REPLY
from engine.agents.standing import standing
from engine.agents.toolbox import Reply, Toolbox
from engine.agents.tools import LONGEST_WAIT_S, WAIT
from engine.core.model import Record
from engine.loop.campaign import Campaign
from panels.view import View

SOCKET = "agent.sock"
CAMPAIGN_TOOLS = (*EVERY_TOOL, WAIT)
PATIENCE_S = LONGEST_WAIT_S + 10

_LONGEST_CALL = 8 * LONGEST_ARGUMENTS  # bytes, with every character escaped
_GREETING_S, _LOOK_S = 5.0, 0.05


class ToolCall(Record):
    tool: str = Field(max_length=200)
    arguments: str  # as JSON
    by: str = Field(max_length=100)


class ClosedError(NoAnswerError):
    """It takes no calls now, so only its journal can say how it stands."""


def answer(toolbox: Toolbox, call: ToolCall) -> Reply:
    """With what to do next, as an agent outside the loop has no prompt to tell it."""
    reply = toolbox.use(call.tool, call.arguments, call.by)
    advice = standing(toolbox.campaign.state)["next"]
    if reply.get("accepted") and "experiment" in reply:
        advice = "Call wait."
    elif reply.get("accepted") is False:
        advice = "Put that right, and call validate before you propose again."
    elif "error" in reply:
        advice = f"Correct the call if you still need it. {advice}"
    return reply | {"next": reply.get("next", advice)}


class Channel(ThreadingUnixStreamServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, campaign: Campaign, entry: Path) -> None:
        """`entry` is the folder by which the campaign is found."""
        self.campaign, self.toolbox = campaign, Toolbox(campaign, CAMPAIGN_TOOLS)
        super().__init__(str(entry / SOCKET), _Handler)
        (entry / SOCKET).chmod(0o600)
        Thread(target=self.serve_forever, args=(_LOOK_S,), name="agents", daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Handler(StreamRequestHandler):
    server: Channel
    timeout = _GREETING_S

    def handle(self) -> None:
        with suppress(OSError):
            if credentials(self.connection).uid == os.geteuid():
                reply = self._reply(self.rfile.readline(_LONGEST_CALL))
                self.wfile.write(f"{json.dumps(reply)}\n".encode())

    def _reply(self, line: bytes) -> Reply | None:
        """None at a rig, where nothing may compete with the renewal of its lease."""
        campaign = self.server.campaign
        try:
            call = ToolCall.model_validate_json(line)
        except ValueError:
            return {"error": "that is no call of a tool; use the Benchside that runs the campaign"}
        if View(state := campaign.state, campaign.live()).is_at_rig and not state.is_asking:
            return None
        return answer(self.server.toolbox, call)


def has_channel(campaign: Running) -> bool:
    return campaign.uid == os.geteuid() and (campaign.entry / SOCKET).exists()


def send(campaign: Running, call: ToolCall) -> Reply:
    """Raises `NoAnswerError`."""
    with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as lines:
        connection.settimeout(PATIENCE_S)
        try:
            connection.connect(str(campaign.entry / SOCKET))
        except OSError:
            raise ClosedError("takes no calls") from None
        try:
            connection.sendall(f"{call.model_dump_json()}\n".encode(), socket.MSG_NOSIGNAL)
            reply: Reply | None = json.loads(lines.readline(16 * LONGEST_REPLY))
        except TimeoutError:
            raise NoAnswerError("does not answer") from None
        except (OSError, ValueError):
            raise ClosedError("ended before it answered") from None
    if reply is None:
        raise ClosedError("is at its rig")
    return reply
