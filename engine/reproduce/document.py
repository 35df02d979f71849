"""A README as passages of code, prose and table rows, with its links and its blocks' ends."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from html.parser import HTMLParser
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.token import Token

BOM = b"\xef\xbb\xbf"

_FRONT_MATTER = re.compile(rb"---[ \t]*(?:\r\n?|\n)\w+:.*?[\r\n]---[ \t]*(?:\r\n?|\n)", re.DOTALL)
_BLOCK = re.compile(r"h[1-6]|p|pre|div|li|summary|details|table|t[rdh]")
_UNREAD = ("s", "del", "strike", "script", "style")
_PROBE = "<!-- end -->"


@dataclass(frozen=True)
class Passage:
    kind: Literal["code", "prose", "row"]
    line: int  # of its text's start, from 1
    section: int  # the line of the heading above it
    headings: str  # that one, and those that it is under
    text: str = ""  # prose keeps its code spans between backticks
    language: str = ""
    spans: tuple[tuple[int, str], ...] = ()  # code within prose or a row, with its line
    cells: tuple[tuple[str, str], ...] = ()  # each with its column's heading


@dataclass(frozen=True)
class Document:
    passages: tuple[Passage, ...]
    links: tuple[str, ...]
    ends: tuple[int, ...]  # the last line of each outermost block that another can follow


def preamble(data: bytes) -> bytes:
    """What must stay first in the file: a byte order mark, and YAML front matter."""
    mark = BOM if data.startswith(BOM) else b""
    matter = _FRONT_MATTER.match(data, len(mark))
    return data[: matter.end()] if matter else mark


def parse(data: bytes) -> Document:
    start = preamble(data)
    skipped = "\n" * len(start.removeprefix(BOM).splitlines())
    lines = [line.decode(errors="replace") for line in data[len(start) :].splitlines()]
    text = skipped + "\n".join(lines)
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    tokens, rows = parser.parse(text + "\n"), text.split("\n")
    ends = [_last_line(rows, *token.map) for token in tokens if token.map and not token.level]
    if parser.parse(f"{text}\n\n{_PROBE}")[-1].content != _PROBE:  # a fence that is never closed
        ends.pop()
    return Document(tuple(_passages(tokens)), tuple(dict.fromkeys(_links(tokens))), tuple(ends))


def _last_line(rows: list[str], start: int, end: int) -> int:
    while end > start + 1 and not rows[end - 1].strip(" \t"):
        end -= 1
    return end


@dataclass(frozen=True)
class _Heading:
    tag: str
    line: int
    text: str

    def under(self, above: dict[str, str]) -> dict[str, str]:
        return {tag: said for tag, said in above.items() if tag < self.tag} | {self.tag: self.text}


def _passages(tokens: list[Token]) -> Iterator[Passage]:
    above: dict[str, str] = {}
    columns: list[str] = []
    cells: list[Token] = []
    section = 0
    for index, token in enumerate(tokens):
        opener, line = tokens[index - 1], (token.map or [0])[0] + 1
        headings = " / ".join(above.values())
        if token.type == "html_block":
            for passage in _Html(token.content, line).found:
                if isinstance(passage, _Heading):
                    above, section = passage.under(above), passage.line
                else:
                    yield replace(passage, section=section, headings=" / ".join(above.values()))
        elif token.type in ("fence", "code_block"):
            language = re.sub(r"[\s{},].*", "", token.info.strip(" {.")).lower()
            first = line + (token.type == "fence")
            yield Passage("code", first, section, headings, token.content, language)
        elif token.type == "thead_open":
            columns = []
        elif token.type == "tr_close" and cells:
            line = (cells[0].map or [0])[0] + 1
            spans = tuple(span for cell in cells for span in _spans(cell, line))
            named = tuple(zip(columns, map(_words, cells), strict=False))
            yield Passage("row", line, section, headings, spans=spans, cells=named)
            cells = []
        elif token.type != "inline":
            continue
        elif opener.type == "heading_open":
            above, section = _Heading(opener.tag, line, _words(token)).under(above), line
        elif opener.type == "th_open":
            columns.append(_words(token))
        elif opener.type == "td_open":
            cells.append(token)
        else:
            spans = tuple(_spans(token, line))
            yield Passage("prose", line, section, headings, _words(token), spans=spans)


def _words(inline: Token) -> str:
    """Without what is struck out, which its author has withdrawn."""
    parts, struck = [], 0
    for child in inline.children or ():
        struck += child.nesting if child.tag == "s" else 0
        if child.type.endswith("break"):
            parts.append("\n")
        elif child.type in ("text", "code_inline") and not struck:
            parts.append(child.content if child.type == "text" else f"`{child.content}`")
    return "".join(parts)


def _spans(inline: Token, line: int) -> Iterator[tuple[int, str]]:
    for child in inline.children or ():
        line += child.type.endswith("break")
        if child.type == "code_inline":
            yield line, child.content


class _Parser(HTMLParser):
    def read(self, html: str) -> None:
        self.feed(html.replace("<![", ""))  # the parser asserts on an unknown marked section


class _Html(_Parser):
    """The headings, code, rows and prose of a block of HTML that starts on line `first`."""

    def __init__(self, html: str, first: int) -> None:
        super().__init__()
        self.found: list[Passage | _Heading] = []
        self._first, self._line, self._text, self._is_shown = first, first, "", True
        self._columns: list[str] = []
        self._cells: list[str] = []
        self.read(f"{html}<p>")

    def handle_data(self, data: str) -> None:
        if not self._text:
            self._line = self._first + self.getpos()[0] - 1
        self._text += data * self._is_shown

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._is_shown &= tag not in _UNREAD
        if _BLOCK.fullmatch(tag):
            self._end("p")

    def handle_endtag(self, tag: str) -> None:
        self._is_shown |= tag in _UNREAD
        if _BLOCK.fullmatch(tag):
            self._end(tag)

    def _end(self, tag: str) -> None:
        text, self._text = self._text, ""
        if tag in ("td", "th"):
            self._cells.append(" ".join(text.split()))
        elif tag == "table":
            self._columns = []
        elif tag == "tr":
            cells, self._cells = self._cells, []
            named = tuple(zip(self._columns or [""] * len(cells), cells, strict=False))
            self.found.append(Passage("row", self._line, 0, "", cells=named))
            self._columns = self._columns or cells
        elif tag[1:].isdigit():
            self.found.append(_Heading(tag, self._line, text.strip()))
        elif text.strip():
            self.found.append(Passage("code" if tag == "pre" else "prose", self._line, 0, "", text))


class _Sources(_Parser):
    def __init__(self, html: str) -> None:
        super().__init__()
        self.found: list[str] = []
        self.read(html)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        for name, value in attrs:
            if value and name in ("src", "href", "poster"):
                self.found.append(value)
            elif value and name == "srcset":
                self.found += [part.split()[0] for part in value.split(",") if part.strip()]


def _links(tokens: list[Token]) -> Iterator[str]:
    for token in tokens:
        if token.type in ("html_block", "html_inline"):
            yield from _Sources(token.content).found
        elif target := token.attrs.get("href") or token.attrs.get("src"):
            yield str(target)
        yield from _links(token.children or [])
