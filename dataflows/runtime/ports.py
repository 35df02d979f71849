"""A built-in node's side of dora: numbered messages out, messages of one round in."""

import itertools
import json
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa
from dora import Node

from dataflows.graph.topics import Columns, decode, encode
from dataflows.robots.arm import Arm
from dataflows.robots.registry import arm_named
from dataflows.runtime.affliction import Affliction


@dataclass(frozen=True)
class Message:
    input: str
    value: pa.Array
    metadata: dict[str, Any]

    @cached_property
    def columns(self) -> Columns:
        return decode(self.value)

    @property
    def round(self) -> Any:
        """The number of the batch of episodes that this belongs to, if the sender gave it."""
        return self.metadata.get("round")

    @property
    def params(self) -> dict[str, Any]:
        """This node's share of the configuration, which comes with each task."""
        return dict(json.loads(self.metadata["params"]).get(os.environ["BENCHSIDE_NODE"], {}))

    @property
    def arm(self) -> Arm:
        """The arm that a task is for."""
        return arm_named(self.metadata.get("arm_source") or self.metadata["arm"])


class Ports:
    def __init__(self) -> None:
        self._node, self._affliction = Node(), Affliction()
        self._numbers: dict[str, Iterator[int]] = defaultdict(itertools.count)

    def send(self, output: str, columns: Columns, **metadata: float | str | list[float]) -> None:
        numbered = {"seq": next(self._numbers[output]), **metadata}
        if (sent := self._affliction.spoil(output, columns)) is not None:
            self._node.send_output(output, encode(sent), numbered)

    def receive(self, timeout_s: float) -> Message | None:
        """The next input, or None if there is none in time. Exits when the graph ends."""
        event = self._node.next(timeout_s)
        if event is None or event["type"] == "STOP":
            raise SystemExit(0)
        if event["type"] != "INPUT":
            return None
        return Message(event["id"], event["value"], event["metadata"])

    def rounds(self, *names: str) -> Iterator[dict[str, Message]]:
        """On each message, the latest of every input, once all are from the same round."""
        latest: dict[str, Message] = {}
        while True:
            if message := self.receive(1.0):
                latest[message.input] = message
                if all(name in latest and latest[name].round == message.round for name in names):
                    yield latest
