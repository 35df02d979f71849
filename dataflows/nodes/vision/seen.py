"""What the detectors share: a row of the `seen` topic from the cartons found in each frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dataflows.graph.topics import Columns
from dataflows.nodes.vision.boxes import Carton


@dataclass(frozen=True)
class Sighting:
    carton: Carton
    name: str  # "" if it cannot tell
    confidence: float  # from 0 to 1


def seen_of(rows: Sequence[Sequence[Sighting]]) -> Columns:
    """Padded with NaN, and with no name, to the longest row or to one."""
    shape = len(rows), max([1, *map(len, rows)])
    names = np.full(shape, "", dtype=object)
    seen = {name: np.full(shape, np.nan) for name in ("confidence", "yaw_rad")}
    seen |= {name: np.full((*shape, 3), np.nan) for name in ("position_m", "size_m")}
    for row, sightings in enumerate(rows):
        for place, each in enumerate(sightings):
            names[row, place], seen["confidence"][row, place] = each.name, each.confidence
            for column in ("position_m", "yaw_rad", "size_m"):
                seen[column][row, place] = getattr(each.carton, column)
    return {"name": names.astype(str), **seen}
