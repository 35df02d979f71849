"""Reads a manifest's TOML, and words what is wrong with it."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from dataflows.graph.checks.problem import Code, InvalidError, worded
from dataflows.graph.checks.toml_lines import in_toml
from dataflows.graph.manifest import (
    BUILT_IN_FOLDER,
    ENVIRONMENT,
    FILTER,
    Declared,
    Manifest,
    NodeParam,
    Port,
    Safety,
    Word,
)
from dataflows.graph.schemas import SCHEMAS, Column, Rate, Schema
from engine.core.contract import NO_NODE
from engine.core.model import Record, spell
from engine.core.problems import Place, Problems, suggest, validate

_SIDES = ("inputs", "outputs")


class _WrittenPort(Record):
    kind: str = Field(alias="schema")
    unit: str | None = None
    frame: str | None = None
    rate: Rate | None = None
    columns: dict[str, Column] | None = None
    optional: bool = False


class Written(Declared):
    inputs: dict[Word, _WrittenPort] = {}
    outputs: dict[Word, _WrittenPort] = {}


def check_manifest(data: dict[str, Any], path: Path) -> Written:
    """Raises `BadInputError`, with one line for each problem."""
    if isinstance(version := data.get("format"), int) and version > 1:
        newer = f"is {version}, and this Benchside reads 1; upgrade Benchside"
        raise manifest_refusal(path, {("format",): newer})
    in_full = {
        side: {name: {"schema": p} if isinstance(p, str) else p for name, p in data[side].items()}
        for side in _SIDES
        if isinstance(data.get(side), dict)
    }
    written, problems = validate(Written, data | in_full)
    barred: Problems = {}
    if written and path.parent != BUILT_IN_FOLDER:
        barred = dict(_powers(written))
        problems |= dict(_claims(written)) | dict(param_problems(written.params))
    if written is None or problems or barred:
        powers = manifest_refusal(path, barred, Code.UNTRUSTED_ACTUATOR)
        raise InvalidError((*manifest_refusal(path, problems).problems, *powers.problems))
    return written


def resolve(written: Written, path: Path, shared: Mapping[str, Sequence[Schema]]) -> Manifest:
    """`shared` is what the manifests around it declare. Raises `BadInputError`."""
    own = SCHEMAS | written.schemas
    known = {**shared, **{name: [schema] for name, schema in own.items()}}
    problems: Problems = {}
    ports: dict[str, Any] = {side: {} for side in _SIDES}
    for side in _SIDES:
        for name, port in getattr(written, side).items():
            declare = f"declare it here in [schemas.{port.kind}]"
            if not (found := known.get(port.kind)):
                fix = f"{declare}, or {suggest(port.kind, known)}"
                problems[side, name] = f"there is no schema {spell(port.kind)}; {fix}"
            elif any(schema != found[0] for schema in found):
                problems[side, name] = f"other manifests disagree on {port.kind}; {declare}"
            else:
                said = {key: value for key, value in port if key != "kind" and value is not None}
                implied = {key: value for key, value in found[0] if key != "description"}
                ports[side][name] = Port(port.kind, **implied | said)
    manifest = Manifest.model_construct(**dict(written) | ports, file=path)
    if not problems and written.provides == FILTER and not manifest.filters:
        problems["provides",] = "a filter gives a schema that it takes; add it to both sides"
    if problems:
        raise manifest_refusal(path, problems)
    return manifest


def manifest_refusal(path: Path, problems: Problems, code: Code | None = None) -> InvalidError:
    return InvalidError(in_toml(path, (worded(*each, code) for each in problems.items())))


def param_problems(params: Mapping[str, NodeParam]) -> Iterator[tuple[Place, str]]:
    for name, param in params.items():
        try:
            param.searched()
            if not all(map(param.allows, param.range or ())):
                yield ("params", name, "range"), "goes beyond the limits; narrow it, or widen them"
        except ValidationError as failure:
            error = failure.errors()[0]
            yield ("params", name, *error["loc"][:1]), error["msg"].removeprefix("Value error, ")


def _powers(written: Written) -> Iterator[tuple[Place, str]]:
    """What a user's node may not do with the arm."""
    if written.safety is Safety.TRUSTED:
        yield ("safety",), 'only a built-in node can be trusted; write "motion" or "policy"'
    elif written.safety is Safety.POLICY and any(
        port.kind == "command" for port in written.outputs.values()
    ):
        yield ("safety",), 'a node that gives commands moves the arm; write safety = "motion"'
    if written.provides == ENVIRONMENT:
        yield ("provides",), "only a built-in node can be an environment; name another job"


def _claims(written: Written) -> Iterator[tuple[Place, str]]:
    """What a user's manifest may not say."""
    if written.name == NO_NODE:
        yield ("name",), f'"{NO_NODE}" means an empty slot; choose another name'
    if written.params and all(port.kind != "task" for port in written.inputs.values()):
        yield ("params",), 'arrive with each task; add task = "task" to the inputs'
    for name in written.schemas.keys() & SCHEMAS.keys():
        yield ("schemas", name), "is a built-in schema; choose another name"
