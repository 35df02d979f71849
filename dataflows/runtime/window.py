"""The console's side of a `Lookout`."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from dataflows.runtime.link import Link
from dataflows.runtime.messages import Ask, Message, Seen, TopicCount
from engine.core.live import Sample

SOCKET = "lookout.socket"
PATIENCE_S = 2.0
ASK_EVERY_S = 0.18


class Window:
    """One thread at a time calls `ask`, which waits. Any may read what it has found."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / SOCKET
        self.counts: Mapping[str, TopicCount] = {}
        self._samples: dict[str, tuple[Sample, int]] = {}  # each with its topic's count by then

    def samples(self, topics: Collection[str]) -> tuple[Sample, ...]:
        found = self._samples
        return tuple(found[topic][0] for topic in sorted(topics) if topic in found)

    def keep_only(self, topics: Collection[str]) -> None:
        self._samples = {topic: known for topic, known in self._samples.items() if topic in topics}

    def ask(self, topics: Collection[str]) -> bool:
        """Whether it answered. A node that is starting, hung or gone leaves all as it was."""
        self.keep_only(topics)
        kept = dict(self._samples)
        ask = Ask(topics={topic: kept[topic][1] if topic in kept else 0 for topic in topics})
        if not isinstance(seen := self.request(ask), Seen):
            return False
        for sample in seen.samples:
            kept[sample.topic] = sample, seen.topics.get(sample.topic, TopicCount()).messages
        self.counts, self._samples = seen.topics, kept
        return True

    def request(self, message: Message) -> Message | None:
        """Its reply, if one comes in time. Any thread may call this."""
        with suppress(OSError, EOFError):
            link = Link.connect(self._path, PATIENCE_S)
            with link.socket:
                link.send(message)
                return link.receive(PATIENCE_S)
        return None
