"""A report as one HTML page, which runs no script and asks for nothing."""

from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

from console.reports import svg
from console.reports.document import (
    Banner,
    Block,
    Bullets,
    Document,
    Facts,
    Figure,
    Lines,
    Patch,
    Table,
)
from console.reports.elements import add, cut
from panels import diffs

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_DIFF_WIDTH = 110
_SHORT = 22  # characters of a cell that is kept on one line
_STACKED = 5  # columns, from which a phone shows each row as a list
_COLUMNS = {"prose": 120, "long": 48, "": _SHORT, "short": -1}  # by what the longest cell exceeds


def as_html(document: Document) -> str:
    page = Element("html", lang="en")
    head = add(page, "head")
    add(head, "meta", charset="utf-8")
    add(head, "meta", http_equiv="Content-Security-Policy", content=_POLICY)
    add(head, "meta", name="viewport", content="width=device-width, initial-scale=1")
    add(head, "link", rel="icon", href="data:,")  # or a browser asks its server for one
    add(head, "title", document.title)
    SubElement(head, "style").text = Path(__file__).with_name("page.css").read_text("utf-8")
    main = add(add(page, "body"), "main")
    header = add(main, "header")
    add(header, "h1", document.title)
    for block in document.opening:
        _block(header, block)
    contents = add(main, "nav", aria_label="Contents")
    for number, (title, blocks) in enumerate(document.sections.items(), 1):
        add(contents, "a", title, href=f"#s{number}")
        section = add(main, "section", id=f"s{number}")
        add(section, "h2", title)
        for block in blocks:
            _block(section, block)
    return f"<!doctype html>\n{tostring(page, encoding='unicode', method='html')}\n"


def _block(parent: Element, block: Block) -> None:
    match block:
        case Banner():
            banner = add(parent, "div", kind=f"banner {block.tone}")
            add(add(banner, "div", f"{block.label} "), "strong", block.word)
            add(banner, "p", block.text)
        case Table():
            kind = "stacks" if len(block.header) >= _STACKED else ""
            _table(add(add(parent, "div", kind="wide", tabindex=0), "table", kind=kind), block)
        case Facts():
            if block.title:
                add(parent, "h3", block.title)
            facts = add(parent, "dl")
            for name, value in block.values.items():
                if value:
                    add(facts, "dt", name)
                    add(facts, "dd", value)
        case Bullets() | Lines():
            holder = add(parent, "ul", kind="lines" if isinstance(block, Lines) else "")
            for line in block.lines:
                add(holder, "li", line)
        case Patch():
            holder = add(parent, "ul", kind="lines diff")
            for row in diffs.rows(block.lines, _DIFF_WIDTH):
                add(holder, "li", row.text, row.kind)
        case Figure():
            _figure(add(parent, "figure"), block)
        case _:
            add(parent, "p", block)


def _table(element: Element, table: Table) -> None:
    columns = zip(table.header, *table.rows, strict=True)
    widths = [max(map(len, column[1:]), default=0) for column in columns]
    kinds = [next(kind for kind, least in _COLUMNS.items() if width > least) for width in widths]
    heading = add(add(element, "thead"), "tr")
    for name in table.header:
        add(heading, "th", name, "long" * (len(name) > _SHORT), scope="col")
    body = add(element, "tbody")
    for cells in table.rows:
        row = add(body, "tr")
        for name, cell, kind in zip(table.header, cells, kinds, strict=True):
            add(row, "td", cell, kind, data_name=cut(name, _SHORT))


def _figure(element: Element, figure: Figure) -> None:
    plots = add(element, "div", kind="plots")
    for plot in figure.plots:
        holder = add(plots, "div")
        add(holder, "h3", plot.title)
        svg.draw(holder, plot)
    caption = add(element, "figcaption")
    svg.legend(add(caption, "div", kind="legend"), figure.plots)
    add(caption, "p", figure.caption)
