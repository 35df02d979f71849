"""Finds cartons by their shape, names each by its printed label, and looks again when unsure."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from dataflows.graph.frames import Frame, unpack
from dataflows.graph.task import Params
from dataflows.graph.topics import Columns
from dataflows.nodes.vision.boxes import Bounds, Carton, find_cartons
from dataflows.nodes.vision.crops import name_line
from dataflows.nodes.vision.reader import Reading, read_both_ways
from dataflows.nodes.vision.seen import Sighting, seen_of
from dataflows.nodes.vision.spelling import Label, certainty, doubtful, weigh
from dataflows.runtime.ports import Ports


@dataclass
class _Candidate:
    carton: Carton
    views: list[Sequence[Reading]] = field(default_factory=list)


class Search:
    """One round's. Send each `look` that it has, and `hear` the answer; then take `seen`."""

    def __init__(self, task: Columns, frames: Columns, params: Params) -> None:
        self._wanted, self._enough = task["target"].tolist(), params.confidence
        names = params.cameras.replace(",", " ").split()
        self._cameras = (names * params.looks)[: params.looks]
        first = [unpack(frames, row) for row in range(len(self._wanted))]
        self._rows = [
            [_Candidate(each) for each in find_cartons(frame, Bounds.of(params))] if frame else []
            for frame in first
        ]
        self._unsure = self._rows
        self._read(iter(first))

    @property
    def look(self) -> Columns | None:
        """The `look` topic, for the rows that are in doubt, while looks are left."""
        if not (self._cameras and any(self._unsure)):
            return None
        return {"camera": np.array([self._cameras[0] if row else "" for row in self._unsure])}

    def hear(self, views: Columns) -> None:
        camera = self._cameras.pop(0)
        if not any(views["camera"]):
            print(f"the camera {camera!r} gave no view; check [scene.cameras]", file=sys.stderr)
        self._read(unpack(views, row) for row in range(len(self._rows)))

    @property
    def seen(self) -> Columns:
        """Each carton under the text that was read on it, spelt as in the task if it is that."""
        return seen_of([list(self._sightings(row)) for row in range(len(self._rows))])

    def _sightings(self, row: int) -> Iterator[Sighting]:
        labels, wanted = self._labels(row), self._wanted[row]
        for place, (candidate, label) in enumerate(zip(self._rows[row], labels, strict=True)):
            name, confidence = label.text, label.confidence
            if not label.difference:
                name, confidence = wanted, certainty(labels, place)
            yield Sighting(candidate.carton, name, confidence * candidate.carton.outline)

    def _labels(self, row: int) -> list[Label]:
        return [weigh(candidate.views, self._wanted[row]) for candidate in self._rows[row]]

    def _read(self, frames: Iterator[Frame | None]) -> None:
        found = [
            (candidate, line)
            for frame, candidates in zip(frames, self._unsure, strict=True)
            for candidate in candidates
            if frame and (line := name_line(frame, candidate.carton))
        ]
        readings = read_both_ways([line for _, line in found])
        for (candidate, _), ways in zip(found, readings, strict=True):
            candidate.views.append(ways)
        self._unsure = [
            [candidates[place] for place in doubtful(self._labels(row), self._enough)]
            for row, candidates in enumerate(self._rows)
        ]


def main() -> None:
    cv2.setNumThreads(1)
    ports, frames = Ports(), None
    for inputs in ports.rounds("task", "frames"):
        task = inputs["task"]
        if inputs["frames"] is not frames:  # a stop may have left the last look unanswered
            frames = inputs["frames"]
            search = Search(task.columns, frames.columns, Params(**task.params))
        elif search.look:
            search.hear(inputs["views"].columns)
        if look := search.look:
            ports.send("look", look, round=task.round)
        else:
            ports.send("seen", search.seen, round=task.round)


if __name__ == "__main__":
    main()
