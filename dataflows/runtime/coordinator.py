"""Talks to a dora coordinator as dora's own command does: JSON over a WebSocket.

That command prints no descriptor, and takes a process for each question.
"""

import json
import uuid
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from platformdirs import user_config_path
from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect

from dataflows.runtime.private import last_cause
from engine.core.errors import BadInputError, BlockedError

TOKEN_FILE = ".dora-token"
_PATIENCE_S = 5.0


class NoCoordinatorError(BlockedError):
    """Nothing listens at its address."""


class RefusedError(BlockedError):
    """It answered, and said no."""


class Edge(NamedTuple):
    source_node: str
    source_output: str
    target_node: str
    target_input: str


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    token: str = field(default="", repr=False)

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @classmethod
    def find(cls, given: str | None, environ: Mapping[str, str]) -> Self:
        """`given` is HOST:PORT, HOST or PORT. The rest is found where dora looks for it."""
        host, colon, port = (given or "").rpartition(":")
        if not (colon or port.isdecimal()):
            host, port = port, ""
        host = host.strip("[]") or environ.get("DORA_COORDINATOR_ADDR") or "127.0.0.1"
        port = port or environ.get("DORA_COORDINATOR_PORT") or "6013"
        is_host = host.isascii() and all(char.isalnum() or char in ".-_:" for char in host)
        if not (is_host and port.isdecimal() and len(port) <= 5 and 0 < int(port) < 1 << 16):
            raise BadInputError(
                f"{host}:{port} is not a coordinator's address; write HOST:PORT or PORT, "
                "such as --coordinator 127.0.0.1:6013"
            )
        return cls(host, int(port), environ.get("DORA_AUTH_TOKEN") or _saved_token())


def _saved_token() -> str:
    for folder in (Path(), user_config_path("dora")):
        with suppress(OSError, ValueError):
            return (folder / TOKEN_FILE).read_text("ascii").strip()
    return ""


class Coordinator:
    """Connects when it is first asked, and again after a failure. Raises `BlockedError`."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self._open = ExitStack()
        self._socket: ClientConnection | None = None

    def close(self) -> None:
        self._socket = None
        self._open.close()

    def running(self) -> dict[str, str]:
        """The name of each running graph, by its id."""
        graphs = (entry["id"] for entry in self._ask("List") if entry["status"] == "Running")
        return {graph["uuid"]: graph["name"] or graph["uuid"] for graph in graphs}

    def descriptor(self, graph: str) -> dict[str, Any]:
        return dict(self._ask({"Info": {"dataflow_uuid": graph}})["descriptor"])

    def results(self, graph: str) -> dict[str, Any] | None:
        """How each node ended, or None while the graph runs."""
        result = self._ask({"Check": {"dataflow_uuid": graph}}).get("result")
        return dict(result["node_results"]) if result else None

    def nodes(self, graph: str) -> dict[str, Any]:
        return {n["node_id"]: n for n in self._ask("GetNodeInfo") if n["dataflow_id"] == graph}

    def silence_s(self) -> dict[str, float]:
        """Since each connected daemon's last heartbeat, by its id."""
        daemons = self._ask("ConnectedMachines")
        return {d["daemon_id"]["uuid"]: d["last_heartbeat_ago_ms"] / 1e3 for d in daemons}

    def add(self, graph: str, node: Mapping[str, Any]) -> None:
        self._ask({"AddNode": {"dataflow_id": graph, "node": node}})

    def remove(self, node: str) -> None:
        """From any graph that has it, as `dora restart` copies it into a new one. Never raises."""
        with suppress(BlockedError):
            for entry in self._ask("GetNodeInfo"):
                if entry["node_id"] == node:
                    self.stop(entry["dataflow_id"], node)

    def stop(self, graph: str, node: str) -> None:
        """Tell the node to stop, and forget it."""
        self._ask({"RemoveNode": {"dataflow_id": graph, "node_id": node, "grace_duration": None}})

    def connect(self, graph: str, edge: Edge) -> None:
        self._ask({"AddMapping": {"dataflow_id": graph, **edge._asdict()}})

    def disconnect(self, graph: str, edge: Edge) -> None:
        self._ask({"RemoveMapping": {"dataflow_id": graph, **edge._asdict()}})

    def has_joined(self, graph: str, node: str) -> bool:
        """dora says so in one way only: it refuses a parameter for a node that has not."""
        with suppress(RefusedError):
            self._ask({"DeleteParam": {"dataflow_id": graph, "node_id": node, "key": "benchside"}})
            return True
        return False

    def _ask(self, request: object) -> Any:
        message = {"id": str(uuid.uuid4()), "method": "control", "params": request}
        try:
            self._socket = self._socket or self._connect()
            self._socket.send(json.dumps(message))
            reply = json.loads(self._socket.recv(_PATIENCE_S))
        except (OSError, ValueError, WebSocketException) as error:
            self.close()
            raise self._explained(error) from error
        result = reply.get("result") or {"Error": reply.get("error")}
        [(kind, answer)] = [(result, None)] if isinstance(result, str) else result.items()
        if kind == "Error":
            raise RefusedError(f"dora's coordinator refused: {last_cause(str(answer))}")
        return answer

    def _connect(self) -> ClientConnection:
        token = self.address.token
        connection = connect(
            f"ws://{self.address}/api/control",
            additional_headers={"Authorization": f"Bearer {token}"} if token else None,
            proxy=None,
            open_timeout=_PATIENCE_S,
            close_timeout=1,
            ping_interval=None,
            max_size=1 << 26,
        )
        return self._open.enter_context(connection)

    def _explained(self, error: Exception) -> BlockedError:
        if isinstance(error, ConnectionRefusedError):
            return NoCoordinatorError(f"no dora coordinator listens at {self.address}")
        if isinstance(error, InvalidStatus) and error.response.status_code == 401:
            return BlockedError(
                f"the coordinator at {self.address} wants its token; run this in the folder that "
                f"holds its {TOKEN_FILE}, or export DORA_AUTH_TOKEN"
            )
        return BlockedError(
            f"{self.address} does not answer as a dora coordinator ({error}); check the address"
        )
