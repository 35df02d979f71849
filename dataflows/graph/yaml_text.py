"""Reads YAML as plain data with its lines, and reports what would be misread in silence."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from yaml.error import MarkedYAMLError
from yaml.reader import ReaderError

from dataflows.graph.checks.problem import Code, Finding, InvalidError, Problem, Source
from engine.core.problems import Place
from engine.core.profile import read_text

MOST_VALUES = 10_000
DEEPEST = 16

_TYPED = (":null", ":bool", ":int", ":float")  # a date, say, stays the text that it is


@dataclass(frozen=True)
class Document:
    data: object
    source: Source
    problems: tuple[Problem, ...]  # keys given twice. The first of each is kept


def read_yaml(path: Path, what: str) -> Document:
    """Raises `BadInputError` where no reading can go on."""
    text = read_text(path, what)
    reader = _Reader(path, text)
    try:
        return reader.document()
    except MarkedYAMLError as error:
        line, cause = error.problem_mark.line + 1 if error.problem_mark else 1, error.problem
    except ReaderError as error:
        line, cause = text.encode().count(b"\n", 0, error.position) + 1, error.reason
    raise InvalidError([reader.problem(Code.SYNTAX, line, str(cause), "correct the YAML there")])


class _Reader:
    """Works on the parser's events, so that a file past a limit is read no further."""

    def __init__(self, path: Path, text: str) -> None:
        self._path, self._parser = path, yaml.CSafeLoader(text)
        self._lines: dict[Place, int] = {}
        self._anchors: dict[str, tuple[object, int]] = {}
        self._problems: list[Problem] = []
        self._count = 0

    def document(self) -> Document:
        data = None
        self._parser.get_event()
        if isinstance(self._parser.get_event(), yaml.DocumentStartEvent):
            data = self._value(())
            self._parser.get_event()
            if not isinstance(event := self._parser.get_event(), yaml.StreamEndEvent):
                raise self._refusal(Code.SYNTAX, event, "a second document begins", "keep one")
        return Document(data, Source(self._path, self._lines), tuple(self._problems))

    def problem(self, code: Code, line: int, message: str, fix: str, place: Place = ()) -> Problem:
        return Source(self._path, {(): line}).locate(Finding(code, place, message, fix))

    def _refusal(self, code: Code, event: Any, message: str, fix: str) -> InvalidError:
        return InvalidError([self.problem(code, event.start_mark.line + 1, message, fix)])

    def _value(self, place: Place) -> object:
        event: Any = self._parser.get_event()
        self._lines.setdefault(place, event.start_mark.line + 1)
        before = self._count
        if is_alias := isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                unknown = "this alias names no value that ends above it"
                raise self._refusal(Code.SYNTAX, event, unknown, "write it out in full")
            value, size = self._anchors[event.anchor]
        self._count += size if is_alias else 1
        if self._count > MOST_VALUES or len(place) > DEEPEST:
            limit = f"a file may hold {MOST_VALUES:,} values, aliases included, {DEEPEST} deep"
            raise self._refusal(Code.TOO_LARGE, event, limit, "shorten it")
        if is_alias:
            return value
        if isinstance(event, yaml.ScalarEvent):
            value = self._scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._sequence(place)
        else:
            value = self._mapping(place)
        if event.anchor:
            self._anchors[event.anchor] = value, self._count - before
        return value

    def _scalar(self, event: Any) -> object:
        parser: Any = self._parser
        tag = event.tag or parser.resolve(yaml.ScalarNode, event.value[:80], event.implicit)
        if not tag.endswith(_TYPED) or len(event.value) > 80:
            return event.value
        try:
            return parser.construct_object(yaml.ScalarNode(tag, event.value))
        except (ValueError, KeyError, IndexError, MarkedYAMLError):
            return event.value

    def _sequence(self, place: Place) -> list[object]:
        items: list[object] = []
        while not self._parser.check_event(yaml.SequenceEndEvent):
            items.append(self._value((*place, len(items))))
        self._parser.get_event()
        return items

    def _mapping(self, place: Place) -> dict[str, object]:
        table: dict[str, object] = {}
        while not isinstance(key := self._parser.get_event(), yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                raise self._refusal(Code.SYNTAX, key, "this key is not text", "write a plain name")
            # The key is as written, so that `on` is not `true`.
            inner, line = (*place, key.value), key.start_mark.line + 1  # type: ignore[union-attr]
            first = self._lines.setdefault(inner, line)
            if key.value in table:
                twice = f"is given twice, first on line {first}"
                self._problems.append(
                    self.problem(Code.DUPLICATE_KEY, line, twice, "keep one", inner)
                )
                self._value((*inner, line))
            else:
                table[key.value] = self._value(inner)
        return table
