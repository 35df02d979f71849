"""Finds cartons by their shape, and names each by the colour of its top."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from dataflows.graph.frames import Frame, unpack
from dataflows.graph.task import Params
from dataflows.graph.topics import Columns
from dataflows.nodes.vision.boxes import Bounds, find_cartons
from dataflows.nodes.vision.seen import Sighting, seen_of
from dataflows.runtime.ports import Ports
from engine.guard.kinematics import Floats

_ENTRY = re.compile(r"\s*([^=]*[^=\s])\s*=\s*#([0-9a-fA-F]{6})\s*")
_MOST_GAIN = 3  # between a product's brightness in the catalogue and in a frame, either way


@dataclass(frozen=True)
class Catalogue:
    names: tuple[str, ...]
    colours: Floats  # (products, 3), from 0 to 255

    @classmethod
    def parse(cls, text: str) -> Self:
        """A name may have several entries, one for each of its packagings."""
        names, colours = [], []
        for entry in text.split(","):
            if not (match := _ENTRY.fullmatch(entry)):
                raise ValueError(
                    f"cannot read {entry.strip()!r} in colours; "
                    'write each product as in "tea=#338c40, rice=#cc332e"'
                )
            names.append(match[1])
            colours.append(list(bytes.fromhex(match[2])))
        return cls(tuple(names), np.array(colours, dtype=float))

    def identify(self, rgb: Floats, tolerance: float) -> tuple[str, float]:
        """The name, or "", and a confidence.

        Light scales the three channels nearly alike, so their shares of the sum are compared.
        Confidence falls to 0 at `tolerance`, and as another product becomes as near.
        """
        known, seen = self.colours + 1, rgb + 1  # black has shares too
        distances = np.linalg.norm(known / known.sum(1, keepdims=True) - seen / seen.sum(), axis=1)
        distances[np.abs(np.log(seen.sum() / known.sum(1))) > np.log(_MOST_GAIN)] = np.inf
        nearest = distances.argmin()
        name, distance = self.names[nearest], distances[nearest]
        if distance >= tolerance:
            return "", 0.0
        lead = distances.min(where=np.array(self.names) != name, initial=np.inf) - distance
        return name, float(min(1 - (distance / tolerance) ** 2, lead / tolerance))


def sight(frame: Frame, params: Params) -> list[Sighting]:
    catalogue, sightings = Catalogue.parse(params.colours), []
    for carton in find_cartons(frame, Bounds.of(params)):
        rgb = np.median(frame.rgb[carton.top], axis=0)
        name, confidence = catalogue.identify(rgb, params.colour_tolerance)
        sightings.append(Sighting(carton, name, confidence * carton.outline))
    return sightings


def detect(frames: Columns, params: Params) -> Columns:
    each = (unpack(frames, row) for row in range(len(frames["camera"])))
    return seen_of([sight(frame, params) if frame else [] for frame in each])


def main() -> None:
    ports = Ports()
    for inputs in ports.rounds("task", "frames"):
        task = inputs["task"]
        seen = detect(inputs["frames"].columns, Params(**task.params))
        ports.send("seen", seen, round=task.round)


if __name__ == "__main__":
    main()
