"""A report as Markdown."""

from console.ci import markup
from console.ci.markup import text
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


def as_markdown(document: Document) -> str:
    parts = [f"# {text(document.title)}", *map(_block, document.opening)]
    for title, blocks in document.sections.items():
        parts += [f"## {text(title)}", *map(_block, blocks)]
    return "\n\n".join(parts) + "\n"


def _block(block: Block) -> str:
    match block:
        case Banner():
            return f"**{block.label}: {block.word}.** {text(block.text)}"
        case Table():
            return markup.table(block.header, block.rows)
        case Facts():
            lines = markup.bullets([f"{k}: {v}" for k, v in block.values.items() if v])
            return f"### {block.title}\n\n{lines}" if block.title else lines
        case Bullets():
            return markup.bullets(block.lines)
        case Lines():
            return markup.block(block.lines)
        case Patch():
            return markup.patch(block.lines)
        case Figure():
            titles = "; ".join(plot.title for plot in block.plots)
            return f"Drawn in the HTML report: {text(titles)}. {text(block.caption)}"
    return text(block)
