"""What `watch --json` prints."""

from dataclasses import asdict
from typing import Any

from dataflows.watch.target import Target
from dataflows.watch.terms import Phase, Report
from engine.core.live import Sample, Topic
from engine.core.model import Record


class Document(Record):
    dataflow: str
    started: bool  # by this command, and not joined
    status: Phase
    note: str
    topics: list[dict[str, Any]]
    nodes: list[dict[str, Any]]


def document(target: Target, report: Report) -> Document:
    samples = {sample.topic: sample for sample in report.live.samples}
    return Document(
        dataflow=target.name,
        started=target.running is None,
        status=report.phase,
        note=report.note,
        topics=[_topic(topic, report, samples.get(topic.name)) for topic in report.live.topics],
        nodes=[
            {key: value for key, value in asdict(node).items() if key != "is_trusted"}
            | {"inputs": dict(node.inputs)}
            for node in report.live.nodes
        ],
    )


def _topic(topic: Topic, report: Report, sample: Sample | None) -> dict[str, Any]:
    return asdict(topic) | {
        "mean_hz": report.mean_hz[topic.name],
        "dropped": topic.dropped if topic.is_numbered else None,
        "missed_by_tap": report.missed.get(topic.name, 0),
        "tap_fell_behind": topic.name in report.missed,
        "last": sample and _last(sample),
    }


def _last(sample: Sample) -> dict[str, Any]:
    return {
        "schema": sample.schema,
        "rows": sample.rows,
        "values": {reading.name: reading.text for reading in sample.readings},
        "metadata": dict(sample.metadata),
        "image": sample.picture and sample.picture.caption,
    }
