"""Measures each carton that a segmentation has outlined and named."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dataflows.graph.frames import Frame, picture_of, unpack
from dataflows.graph.task import Params
from dataflows.graph.topics import Columns
from dataflows.nodes.vision.boxes import Bounds, find_cartons
from dataflows.nodes.vision.seen import Sighting, seen_of
from dataflows.runtime.ports import Ports


def sight(
    frame: Frame, mask: NDArray[np.uint8], names: Sequence[str], params: Params
) -> list[Sighting]:
    if mask.shape != frame.rgb.shape[:2]:
        raise ValueError(
            f"a mask has the shape {mask.shape} and its frame {frame.rgb.shape[:2]}; "
            "give one label for each pixel"
        )
    named = dict(enumerate(names, start=1))
    return [
        Sighting(carton, named.get(int(mask[carton.top][0]), ""), carton.outline)
        for carton in find_cartons(frame, Bounds.of(params), mask)
    ]


def detect(frames: Columns, masks: Columns, params: Params) -> Columns:
    rows = []
    for row, (mask, names) in enumerate(zip(masks["mask"], masks["name"], strict=True)):
        frame = unpack(frames, row)
        rows.append(sight(frame, picture_of(mask), names, params) if frame and mask else [])
    return seen_of(rows)


def main() -> None:
    ports = Ports()
    for inputs in ports.rounds("task", "frames", "masks"):
        task = inputs["task"]
        seen = detect(inputs["frames"].columns, inputs["masks"].columns, Params(**task.params))
        ports.send("seen", seen, round=task.round)


if __name__ == "__main__":
    main()
