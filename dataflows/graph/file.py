"""A dataflow as its file gives it: ordinary dora YAML."""

import os
import re
import shutil
from decimal import Decimal
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from dataflows.graph.catalogue import ENVIRONMENTS
from engine.core.model import Record, Value, spell
from engine.core.profile import read_text

RECORDER = "recorder"
"""The id of the node that is added to every graph."""

MOST_NODES = MOST_PORTS = 64
TIMER = "dora/timer/"

_TIMER = re.compile(TIMER + r"(secs|millis|micros|nanos|hz)/([0-9]+\.?[0-9]*)")
_PER_SECOND = {"secs": 1, "millis": 1e3, "micros": 1e6, "nanos": 1e9}
_LONGEST_TEXT = 16_384  # in the widest characters, still within what Linux passes to a program
# On the text, because a lab's graph may use YAML that `read_yaml` refuses.
_BUILT_IN_PATH = re.compile(r"""^[^#\n]*\bpath["']?\s*:\s*["']?benchside:""", re.MULTILINE)


def _name(name: str) -> str:
    if not re.fullmatch(r"\w[\w-]{0,63}", name, re.ASCII):
        rule = "use 1 to 64 letters, digits, _ and -, and no - first"
        raise ValueError(f"{spell(name)} cannot be a name; {rule}")
    return name


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w{0,255}", name, re.ASCII):
        rule = "use letters, digits and _, and no digit first"
        raise ValueError(f"{spell(name)} cannot name a variable; {rule}")
    return name


def _passable(value: Value) -> Value:
    if isinstance(value, str) and ("\0" in value or len(value) > _LONGEST_TEXT):
        rule = f"use at most {_LONGEST_TEXT:,} characters, and no NUL"
        raise ValueError(f"{spell(value)} cannot be passed to a program; {rule}")
    return value


Name = Annotated[str, AfterValidator(_name)]
Text = Annotated[str, AfterValidator(_passable)]


class Node(Record):
    id: Name
    path: Text = Field(min_length=1)
    args: Text = ""
    env: dict[
        Annotated[str, AfterValidator(_variable)], Annotated[Value, AfterValidator(_passable)]
    ] = Field(default={}, max_length=MOST_PORTS)
    inputs: dict[Name, Text] = Field(default={}, max_length=MOST_PORTS)
    outputs: tuple[Name, ...] = Field(default=(), max_length=MOST_PORTS)
    input_types: dict[Name, Text] = {}
    output_types: dict[Name, Text] = {}

    @property
    def sources(self) -> dict[str, str]:
        """The inputs that come from other nodes, as opposed to timers."""
        return {name: topic for name, topic in self.inputs.items() if not topic.startswith(TIMER)}

    @property
    def topics(self) -> list[str]:
        return [f"{self.id}/{output}" for output in self.outputs]

    def program(self, folder: Path) -> Path | None:
        """The user's file or command that `path` names, if there is one."""
        if os.path.isfile(folder / self.path):  # noqa: PTH113  it may be too long for a path
            return folder / self.path
        found = "/" not in self.path and shutil.which(self.path)
        return Path(found).absolute() if found else None


class TypeRule(Record):
    """That an input of the type `to` takes the type `from`."""

    given: str = Field(alias="from")
    to: str


class Graph(Record):
    nodes: tuple[Node, ...] = Field(max_length=MOST_NODES)
    type_rules: tuple[TypeRule, ...] = Field(default=(), max_length=MOST_PORTS)

    @property
    def simulator(self) -> Node:
        """Or the rig, in a task's graph."""
        return next(node for node in self.nodes if node.path in ENVIRONMENTS)

    @property
    def topics(self) -> list[str]:
        return [topic for node in self.nodes for topic in node.topics]


def timer_hz(source: str) -> float | None:
    """None unless it is a timer that dora takes."""
    if not (found := _TIMER.fullmatch(source)) or not (number := float(found[2])):
        return None
    if found[1] == "hz":
        return number
    return None if "." in found[2] else _PER_SECOND[found[1]] / number


def env_text(value: Value) -> str:
    """As dora writes it into a node's environment: 1.0 is "1", and nothing has an exponent."""
    if isinstance(value, float):
        return format(Decimal(repr(value)).normalize(), "f")
    return str(value).lower() if isinstance(value, bool) else str(value)


def is_foreign(path: Path) -> bool:
    """Whether the graph is a lab's own, as it names no built-in node. Raises `BadInputError`."""
    return not _BUILT_IN_PATH.search(read_text(path, "dataflow"))
