"""Topics as the rows of a table, with figures that hold still."""

from collections.abc import Sequence
from dataclasses import replace

from rich.cells import cell_len
from rich.text import Text

from engine.core.live import Topic
from panels.drawing import BAD, QUIET, WARN, Part, table

# In the order in which a narrow table keeps them.
_KEPT = ("topic", "rate", "age", "drops", "declared", "latency", "size", "data", "messages")
_SHOWN = ("topic", "rate", "declared", "age", "drops", "latency", "size", "data", "messages")
_WIDTHS = {"rate": 9, "age": 3, "drops": 7, "latency": 7, "size": 6, "data": 8}
_SHORT = 0.9  # of the declared rate
_JITTER = {"rate_hz": 0.03, "latency_ms": 0.25, "bytes_per_s": 0.1, "size_bytes": 0.1}


class Steady:
    """Holds each figure until it has moved by more than its jitter."""

    def __init__(self) -> None:
        self._held: dict[str, Topic] = {}

    def __call__(self, topics: Sequence[Topic]) -> list[Topic]:
        steady = [_held(self._held.get(topic.name, topic), topic) for topic in topics]
        self._held = {topic.name: topic for topic in steady}
        return steady


def _held(before: Topic, now: Topic) -> Topic:
    if _is_slow(before) != _is_slow(now):
        return now
    kept = {
        field: was
        for field, jitter in _JITTER.items()
        if (was := getattr(before, field)) and abs((getattr(now, field) or 0) / was - 1) <= jitter
    }
    return replace(now, **kept)


def _is_slow(topic: Topic) -> bool:
    return topic.rate_hz < _SHORT * (topic.declared_hz or 0)


def topic_table(
    topics: Sequence[Topic], width: int, roomy: bool = True, name_width: int = 0
) -> list[Text]:
    """A roomy table has a header. With a `name_width`, its columns keep their places too."""
    rows = [_cells(topic) for topic in topics]
    if roomy:
        widths = _WIDTHS if name_width else {}
        rows.insert(0, {name: (name.rjust(widths.get(name, 0)), QUIET) for name in _KEPT})
    names = name_width or max(cell_len(topic.name) for topic in topics)
    gap, used, kept = 2 if roomy else 1, 0, {"topic"}
    room = width - min(names, width // 2 if name_width else width * 2 // 3)
    for name in _KEPT[1:]:
        if name == "declared" and not name_width and not any(t.declared_hz for t in topics):
            continue
        needed = used + gap + max(len(_text(row[name])) for row in rows)
        if needed > room and used:
            break
        used, kept = needed, kept | {name}
    if name_width:
        rows[0]["topic"] = "topic".ljust(min(name_width, width - used)), QUIET
    shown = [name for name in _SHOWN if name in kept]
    align = "".join("<" if name in ("topic", "declared") else ">" for name in shown)
    return table([[row[name] for name in shown] for row in rows], align, gap, fit=(0, width))


def summary(topics: Sequence[Topic]) -> str:
    slow = sum(map(_is_slow, topics))
    counted = [topic.dropped for topic in topics if topic.is_numbered]
    dropped = f"{sum(counted):,} dropped" if counted else "drops unknown"
    if 0 < len(counted) < len(topics):
        dropped += f", {len(topics) - len(counted):,} unknown"
    return f"{slow:,} slow, {dropped}" if slow else dropped


def rate(topic: Topic) -> tuple[str, str]:
    text = f"{_hertz(topic.rate_hz):>6}"
    return (f"▼ {text.lstrip()}", f"bold {WARN}") if _is_slow(topic) else (text, "")


def declared(topic: Topic) -> Part:
    if not topic.declared_hz:
        return "-", QUIET
    text = f"of {topic.declared_hz:.4g}"
    return (f"{text} slow", WARN) if _is_slow(topic) else (text, QUIET)


def _hertz(rate_hz: float) -> str:
    return f"{rate_hz:.{1 if 0 < rate_hz < 9.95 else 0}f} Hz"


def _cells(topic: Topic) -> dict[str, Part]:
    drops = (f"{topic.dropped} lost", f"bold {BAD}" if topic.dropped else QUIET)
    return {
        "topic": topic.name,
        "rate": rate(topic),
        "declared": declared(topic),
        "age": (_age(topic.age_s), QUIET),
        "drops": drops if topic.is_numbered else ("unknown", QUIET),
        "latency": _latency(topic.latency_ms),
        "size": _scaled(topic.size_bytes, " ") + "B" if topic.messages else "-",
        "data": _scaled(topic.bytes_per_s, " ") + "B/s",
        "messages": _scaled(topic.messages),
    }


def _text(part: Part) -> str:
    return part if isinstance(part, str) else part[0]


def _age(age_s: float | None) -> str:
    if age_s is None:
        return "-"
    if age_s < 1:
        return "now"
    if age_s < 3600:
        return f"{age_s:.0f}s" if age_s < 60 else f"{age_s // 60:.0f}m"
    return f"{age_s // 3600:.0f}h"


def _latency(latency_ms: float | None) -> str:
    if latency_ms is None:
        return "-"
    return f"{latency_ms:.{1 if abs(latency_ms) < 9.95 else 0}f} ms"


def _scaled(amount: float, space: str = "") -> str:
    for prefix in ("", "k", "M"):
        if amount < 999.5:
            return f"{amount:.{1 if prefix and amount < 9.95 else 0}f}{space}{prefix}"
        amount /= 1000
    return f"{amount:.1f}{space}G"
