"""A watch as plain lines."""

from console.watching.wording import notes
from dataflows.watch.terms import Report
from engine.core.live import Node, Sample
from panels.drawing import table
from panels.live.topic_rows import topic_table

_WIDTH = 160
_SHOWN_VALUES = 4


def lines(report: Report, width: int = _WIDTH) -> list[str]:
    live = report.live
    last = {sample.topic: _values(sample) for sample in live.samples}
    values = ["last message" if last else "", *(last.get(topic.name, "") for topic in live.topics)]
    topics = topic_table(live.topics, width) if live.topics else []
    nodes = table([("node", "health", "cpu", "memory", ""), *map(_row, live.nodes)], "<<>><")
    return [
        *(f"{row.plain}  {text}".rstrip() for row, text in zip(topics, values, strict=False)),
        *(row.plain for row in nodes),
        *notes(report),
    ]


def _values(sample: Sample) -> str:
    if sample.picture:
        return sample.picture.caption
    shown = " ".join(f"{r.name}={r.text[:40]}" for r in sample.readings[:_SHOWN_VALUES])
    return f"{shown} ..." if len(sample.readings) > _SHOWN_VALUES else shown


def _row(node: Node) -> tuple[str, ...]:
    cpu = "-" if node.cpu_share is None else f"{node.cpu_share:.0%}"
    memory = "-" if node.memory_mb is None else f"{node.memory_mb:.0f} MB"
    return node.id, node.health.value, cpu, memory, node.detail
