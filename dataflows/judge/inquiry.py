"""Judges one pick episode from its frames."""

from collections.abc import Sequence

import numpy as np

from dataflows.graph.frames import Frame
from dataflows.judge.terms import Finding, Judgement, Station

_FEWEST_PIXELS, _LIKENESS = 30, 0.985


class Inquiry:
    """Each call takes the frames of one moment: one from each camera, with depth."""

    def __init__(self, station: Station, wanted: str, before: Sequence[Frame]) -> None:
        """`before` is taken with the arm at home. `wanted` is a product's name."""
        self._station, self._wanted = station, wanted
        self._before = self._places(before)
        self.wait_s = 0.2
        """How soon it wants to `watch` again. Later frames serve, but it may miss a touch."""
        self.evidence: dict[str, Sequence[Frame]] = {"before": before}
        """The frames that the judgement rests on, by moment."""

    def watch(self, frames: Sequence[Frame], time_s: float) -> None:
        """While the arm moves. `time_s` is on any clock that runs through the episode."""
        self.evidence["during"] = frames

    def close(self, after: Sequence[Frame]) -> Judgement:
        """`after` is taken once the arm is back at home, or time has run out."""
        self.evidence["after"] = after
        places, tray = self._places(after), self._station.tray
        for name in (product.name for product in self._station.products):
            if name not in places or name not in self._before:
                return Judgement(Finding.ABSTAINED, f"the {name} cannot be seen")
            moved_m = np.linalg.norm(places[name] - self._before[name])
            if name != self._wanted and moved_m > self._station.shifted_m:
                return Judgement(Finding.COLLISION, f"the {name} has moved")
        if (place := places.get(self._wanted)) is None:
            return Judgement(Finding.ABSTAINED, f"no product is called {self._wanted}")
        if (place[:2] > tray.low_m[:2]).all() and (place[:2] < tray.high_m[:2]).all():
            return Judgement(Finding.SUCCESS, f"the {self._wanted} is in the tray")
        return Judgement(Finding.DROPPED, f"the {self._wanted} is not in the tray")

    def _places(self, frames: Sequence[Frame]) -> dict[str, np.ndarray]:
        places = {}
        for frame in frames:
            if frame.depth_m is None:
                continue
            hue = frame.rgb / (np.linalg.norm(frame.rgb, axis=2, keepdims=True) + 1e-6)
            for product in self._station.products:
                alike = hue @ product.colour > _LIKENESS * np.linalg.norm(product.colour)
                v, u = np.nonzero(alike & (frame.depth_m > 0))
                if len(v) >= _FEWEST_PIXELS:
                    seen = np.linalg.solve(frame.intrinsics, [u, v, np.ones_like(u)])
                    middle = np.median(seen * frame.depth_m[v, u], axis=1)
                    places[product.name] = frame.pose[:3] @ (*middle, 1)
        return places
