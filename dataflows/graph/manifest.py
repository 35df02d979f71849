"""What a node says of itself: its ports, its parameters, its needs and how it is launched."""

import os
import shlex
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from dataflows.graph.schemas import Rate, Schema
from engine.core.contract import Param, Perception
from engine.core.model import Record, Value, spell
from engine.runners.imports import module_files, with_imports
from engine.runners.named import named_files
from engine.runners.sources import hash_files, listed_files

PREFIX, SUFFIX = "benchside:", ".node.toml"
BUILT_IN_FOLDER = Path(__file__).parents[1] / "manifests"
ENVIRONMENT, FILTER, POSE = "environment", "filter", "pose"

NAME_PATTERN = r"^[A-Za-z0-9_][A-Za-z0-9_-]{0,63}$"
Word = Annotated[str, Field(pattern=NAME_PATTERN)]
Text = Annotated[str, Field(min_length=1, pattern=r"^[^\x00]*$")]
Span = tuple[int | float, int | float]


class Safety(StrEnum):
    TRUSTED = "trusted"  # owns actuators or verdicts; only a built-in node can be
    MOTION = "motion"  # its output moves the arm, through the guard
    POLICY = "policy"


@dataclass(frozen=True)
class Port:
    """With whatever it left unsaid filled in from its schema."""

    schema: str
    unit: str | None = None
    frame: str | None = None
    rate: Rate | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    level: Perception | None = None
    privileged: bool = False
    optional: bool = False  # a graph may leave it out


class NodeParam(Record):
    default: Value
    description: str = ""
    limits: Span | None = None  # what the node can take; by default, its range
    range: Span | None = None  # what is worth searching; by default, its limits
    choices: tuple[Value, ...] | None = None
    log: bool = False
    raises: tuple[str, ...] = ()
    lowers: tuple[str, ...] = ()

    def searched(self, node: str | None = None) -> Param:
        """As a profile's parameter, for the node of that id."""
        shared = self.model_dump(exclude={"description", "limits", "range"})
        shared |= {"choices": (self.default,)} if self.is_text else {}
        return Param(**shared, range=self.range or self.limits, node=node)

    @property
    def is_text(self) -> bool:
        """It takes any text, so there is nothing to search."""
        return isinstance(self.default, str) and not (self.choices or self.range or self.limits)

    def allows(self, value: Value) -> bool:
        return isinstance(value, str) if self.is_text else self._allowed.allows(value)

    @property
    def domain(self) -> str:
        """What it allows, in words."""
        return "text" if self.is_text else self._allowed.domain

    @property
    def _allowed(self) -> Param:
        return Param(default=self.default, range=self.limits or self.range, choices=self.choices)


class Run(Record):
    """Paths are from the manifest's folder."""

    script: Text | None = None
    module: Text | None = None
    command: tuple[Text, ...] = ()
    interpreter: Text | None = None  # of a script or module; by default, our own
    args: tuple[Text, ...] = ()
    env: dict[Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")], Value] = {}

    @model_validator(mode="after")
    def _one_program(self) -> Self:
        if sum(map(bool, (self.script, self.module, self.command))) != 1:
            raise ValueError('needs one of script, module and command, such as script = "node.py"')
        if self.command and self.interpreter:
            raise ValueError(
                f"a command has no interpreter; begin it with {spell(self.interpreter)}"
            )
        return self


class Needs(Record):
    packages: tuple[Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")], ...] = ()  # as imported
    programs: dict[Word, Text] = {}  # on the path, each with the command that installs it
    files: tuple[Text, ...] = ()
    models: tuple[Text, ...] = ()  # files or folders of weights
    depth: bool = False  # in the `frames` that it reads


class Declared(Record):
    """The keys that mean the same in the file and once it is read."""

    format: Literal[1]
    name: Word
    description: str = ""
    provides: Word
    safety: Safety = Safety.POLICY
    robots: tuple[str, ...] = ()  # any, if it names none
    tasks: tuple[str, ...] = ()  # of [scene], for which it is offered; all, if it names none
    batched: bool = True
    helps: tuple[str, ...] = ()  # failure classes and metrics
    run: Run
    params: dict[Word, NodeParam] = {}
    needs: Needs = Needs.model_construct()
    schemas: dict[Word, Schema] = {}


class Manifest(Declared):
    inputs: dict[str, Port]
    outputs: dict[str, Port]
    file: Path

    @property
    def path(self) -> str:
        """What a graph calls it."""
        return PREFIX + self.name

    @property
    def folder(self) -> Path:
        return self.file.parent

    @property
    def is_built_in(self) -> bool:
        return self.folder == BUILT_IN_FOLDER

    @property
    def filters(self) -> str | None:
        """The schema that it both takes and gives, if it is a filter."""
        taken = {port.schema for port in self.inputs.values() if self.provides == FILTER}
        return next((port.schema for port in self.outputs.values() if port.schema in taken), None)

    @property
    def script(self) -> Path | None:
        return self.locate(self.run.script) if self.run.script else None

    @property
    def interpreter(self) -> str | None:
        """None for a command, and for a script that is a program in itself."""
        run = self.run
        if run.interpreter:
            return self._program(run.interpreter)
        return sys.executable if run.module or str(run.script).endswith(".py") else None

    def suits(self, task: str) -> bool:
        return not self.tasks or task in self.tasks

    def fits(self, robot: str) -> bool:
        return not self.robots or robot in self.robots

    def locate(self, name: str) -> Path:
        return Path(os.path.normpath(self.folder / os.path.expanduser(name)))  # noqa: PTH111  it never raises

    def command(self) -> list[str]:
        """A user's node runs in `folder`, with `run.env`."""
        run = self.run
        if run.command:
            return [self._program(run.command[0]), *run.command[1:], *run.args]
        # The working folder is kept off our own nodes' path, so that no file there shadows ours.
        python = [*filter(None, [self.interpreter]), *["-P"] * self.is_built_in]
        return [*python, *(["-m", run.module] if run.module else [str(self.script)]), *run.args]

    def files(self, args: str = "") -> set[Path]:
        """The manifest, its code with its local imports, and the files and models that it names.

        `args` are a graph's own for it.
        """
        run, more = self.run, shlex.split(args)
        python_path = str(run.env.get("PYTHONPATH", ""))
        home = BUILT_IN_FOLDER.parents[1] if self.is_built_in else self.folder
        named = [self.locate(word) for word in (run.script or "", *run.command, *run.args, *more)]
        code = [path for path in named if os.path.isfile(path)]  # noqa: PTH113  a word may be too long for a path
        roots = [*(path.parent for path in code), home]
        roots += map(self.locate, filter(None, python_path.split(":")))
        for module in filter(None, [run.module]):
            code += module_files(f"{module}.__main__", roots)
        if not self.is_built_in:
            code += named_files([*self.command(), *more], self.folder, python_path)
        needed = map(self.locate, (*self.needs.files, *self.needs.models))
        data = listed_files((str(path) for path in needed if path.exists()), self.folder)
        return {self.file, *with_imports(code, roots), *data}

    def hashes(self, args: str = "") -> dict[str, str]:
        """Of `files`, named from the manifest's folder."""
        return hash_files(self.files(args), self.folder)

    def _program(self, word: str) -> str:
        """A bare name is looked for on the path, as in a shell."""
        return str(self.locate(word)) if "/" in word else word
