"""Reads as much of a graph's file as can be understood, so that one mistake hides no other."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from dataflows.graph.checks import keys
from dataflows.graph.checks.problem import Code, Finding, InvalidError, Problem, Source, worded
from dataflows.graph.file import MOST_NODES, MOST_PORTS, Graph, Node
from dataflows.graph.yaml_text import read_yaml
from engine.core.model import spell
from engine.core.problems import Place, validate


@dataclass(frozen=True)
class Reading:
    graph: Graph  # fit only for checking, unless there are no problems
    source: Source
    problems: tuple[Problem, ...]
    unread: frozenset[Place]  # reported already, so nothing more is concluded from them


def read_graph(path: Path) -> Reading:
    """Raises `BadInputError` if the file holds no list of nodes to check."""
    document = read_yaml(path, "dataflow")
    reader = _Reader(document.source, list(document.problems))
    return reader.read(document.data)


def load_graph(path: Path) -> Graph:
    """A well-formed graph, whose wiring and programs are not checked. Raises `BadInputError`."""
    reading = read_graph(path)
    if reading.problems:
        raise InvalidError(reading.problems)
    return reading.graph


class _Reader:
    def __init__(self, source: Source, problems: list[Problem]) -> None:
        self._lines, self._problems = dict(source.lines), problems
        self._source = Source(source.path, self._lines)
        self._unread: set[Place] = set()
        self._id: str | None = None

    def read(self, data: object) -> Reading:
        table = data if isinstance(data, dict) else {}
        table = self._known(table, (), Graph.model_fields, keys.IGNORED_AT_TOP, keys.REFUSED_AT_TOP)
        listed = table.pop("nodes", None)
        rest = self._checked(Graph, table | {"nodes": []}, ())
        if not isinstance(listed, list) or not listed:
            self._report(Code.MISSING_KEY, (), "it lists no nodes", "begin the file with `nodes:`")
            raise InvalidError(self._problems)
        if len(listed) > MOST_NODES:
            fix = f"give at most {MOST_NODES}"
            self._report(Code.TOO_LARGE, ("nodes",), f"there are {len(listed)} nodes", fix)
            raise InvalidError(self._problems)
        nodes = tuple(self._node(entry, ("nodes", index)) for index, entry in enumerate(listed))
        graph = (rest or Graph(nodes=())).model_copy(update={"nodes": nodes})
        return Reading(graph, self._source, tuple(self._problems), frozenset(self._unread))

    def _node(self, entry: object, place: Place) -> Node:
        self._id = None
        if not isinstance(entry, dict):
            fix = "give it an id, a path, inputs and outputs"
            self._report(Code.BAD_VALUE, place, f"{spell(entry)} is not a node", fix)
            self._unread.add(place)
            return Node.model_construct(id="", path="")
        self._id = entry["id"] if isinstance(entry.get("id"), str) else None
        table = self._known(entry, place, Node.model_fields, keys.IGNORED, keys.REFUSED)
        table = {key: value for key, value in table.items() if value is not None}
        if isinstance(inputs := table.get("inputs"), dict) and len(inputs) <= MOST_PORTS:
            table["inputs"] = {
                name: self._input(given, (*place, "inputs", name)) for name, given in inputs.items()
            }
        return self._checked(Node, table, place) or self._remains(table, place)

    def _remains(self, table: Mapping[str, Any], place: Place) -> Node:
        """What is left of a node without its faulty values. A faulty name can still be wired."""
        left: dict[str, Any] = {"id": "", "path": ""}
        for key, value in table.items():
            if key == "id" and isinstance(value, str | int):
                left[key] = str(value)
            elif (*place, key) in self._unread:
                continue
            elif isinstance(value, list):
                left[key] = tuple(map(str, value))
            elif isinstance(value, dict):
                left[key] = {k: v for k, v in value.items() if (*place, key, k) not in self._unread}
            else:
                left[key] = value
        return Node.model_construct(**left)

    def _input(self, given: object, place: Place) -> object:
        """dora's long form sets the queue, and a dropped message would break lockstep."""
        if not isinstance(given, dict):
            return given
        table = self._known(given, place, keys.OF_INPUT, (), keys.REFUSED_IN_INPUT)
        size, policy = table.get("queue_size", 2), table.get("queue_policy", "backpressure")
        for key, may_drop in (
            ("queue_size", not isinstance(size, int) or size < 2),
            ("queue_policy", policy != "backpressure"),
        ):
            if may_drop:
                message = "Benchside sets the queues itself, so that no message is dropped"
                self._report(Code.UNSUPPORTED_KEY, (*place, key), message, "remove it")
        if "source" not in table:
            self._report(Code.MISSING_KEY, (*place, "source"), "is missing", "add it")
            self._unread.add(place)
        return table.get("source")

    def _known(
        self,
        table: Mapping[str, Any],
        place: Place,
        used: Collection[str],
        ignored: Collection[str],
        refused: Mapping[str, str],
    ) -> dict[str, Any]:
        """The keys that are used. A misspelt one is reported, and then read as it was meant."""
        kept = {key: value for key, value in table.items() if key in used}
        for key, value in table.items():
            at = (*place, key)
            if key in refused:
                self._report(Code.UNSUPPORTED_KEY, at, "Benchside does not take this", refused[key])
                if key in keys.INSTEAD_OF_PATH and "path" not in table:
                    self._unread |= {(*place, part) for part in ("path", "inputs", "outputs")}
            elif key not in used and key not in ignored:
                known = [*used, *ignored, *refused]
                close = get_close_matches(key[:64].lower(), known, n=1)
                fix = f"did you mean {close[0]}?" if close else f"use one of {', '.join(used)}"
                self._report(Code.UNKNOWN_KEY, at, "unknown key", fix)
                if close and close[0] in used and close[0] not in kept:
                    kept[close[0]] = value
                    self._respell(at, close[0])
                elif not close:  # it may stand for any that is absent
                    self._unread |= {(*place, absent) for absent in used if absent not in table}
        self._unread -= {(*place, key) for key in kept}
        return kept

    def _respell(self, place: Place, key: str) -> None:
        depth = len(place)
        moved = {p: line for p, line in self._lines.items() if p[:depth] == place}
        self._lines |= {(*place[:-1], key, *p[depth:]): line for p, line in moved.items()}

    def _checked(self, model: Any, table: dict[str, Any], place: Place) -> Any:
        built, problems = validate(model, table)
        for inner, text in problems.items():
            if (*place, *inner) not in self._unread:
                finding = worded((*place, *inner), text)
                self._problems.append(self._source.locate(finding, self._id))
        self._unread |= {(*place, *inner[:2]) for inner in problems}
        return None if problems else built

    def _report(self, code: Code, place: Place, message: str, fix: str) -> None:
        self._problems.append(self._source.locate(Finding(code, place, message, fix), self._id))
