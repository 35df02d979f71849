"""Follows an episode through the level cameras, and says whether the arm touched anything."""

import math
from collections.abc import Sequence

from dataflows.graph.frames import Frame
from dataflows.judge.cartons import Carton
from dataflows.judge.sight import Sight, flaw
from dataflows.judge.terms import Finding, Judgement, Station, mm
from dataflows.judge.touches import FURNITURE, Headroom, Surroundings

SOONEST_S, LATEST_S = 0.02, 0.3
_BRAKING_M_S2, _NEAR_M = 8, 0.03
# In pixels. Each edge is found up to one pixel short, so a touch does not measure as nothing.
_TOUCHING, _CLEAR, _GRASPING = 0.8, 1.3, -3
# What is nearer to a surface than the depth's noise looks like part of it. Furniture is also
# known only as well as the calibration.
_CLEAR_OF_CARTON, _CLEAR_OF_FURNITURE = 8, 15


class _Eye:
    """The least distances that one camera has seen so far."""

    def __init__(self, before: Sight, station: Station, index: int, carton: Carton) -> None:
        self.before, self._products = before.frame, station.products
        self._headroom = Headroom(before, station, index, carton)
        self._surroundings = Surroundings(before, station, index)
        self.pixel_m = self._headroom.pixel_m
        self.gap_m = math.inf
        self.grazed: tuple[float, str] | None = None  # too near to rule out a touch, and what
        self.evidence: dict[str, Frame] = {}

    def look(self, frame: Frame) -> tuple[float, bool]:
        """Returns the arm's clearance now, and whether the hand is near anything."""
        now, tips_m, gap_m = Sight(frame, self._products), math.inf, math.inf
        if self._headroom.is_at_rest(now):
            tips_m, gap_m = self._headroom.measure(now)
            if tips_m < _GRASPING * self.pixel_m and gap_m < self.gap_m:
                self.gap_m, self.evidence["grasp"] = gap_m, frame
        aside_m, close_m = self._surroundings.nearest(now)
        for name, apart_m in close_m.items():
            clear = _CLEAR_OF_FURNITURE if name == FURNITURE else _CLEAR_OF_CARTON
            if apart_m < (self.grazed[0] if self.grazed else clear * self.pixel_m):
                self.grazed, self.evidence["nearest"] = (apart_m, name), frame
        return min(gap_m, aside_m), tips_m < 0 or min(gap_m, aside_m) < _NEAR_M


class Watch:
    """The first camera follows the whole episode. The others join while the hand is near."""

    def __init__(self, eyes: Sequence[Sight], station: Station, index: int, carton: Carton) -> None:
        self._eyes = {eye.frame.camera: _Eye(eye, station, index, carton) for eye in eyes}
        self._name, self._blindness = station.products[index].name, ""
        self._unusable: list[Frame] = []
        self.cameras, self.wait_s = tuple(self._eyes)[:1], LATEST_S

    @property
    def evidence(self) -> dict[str, Sequence[Frame]]:
        seen = [eye.evidence for eye in self._eyes.values()]
        kept = {name: [e[name] for e in seen if name in e] for name in ("grasp", "nearest")}
        return {name: some for name, some in (kept | {"unusable": self._unusable}).items() if some}

    def look(self, frames: Sequence[Frame]) -> None:
        """The next look is due when the arm could have come to rest on what is nearest."""
        given, looks = {frame.camera: frame for frame in frames}, [(math.inf, False)]
        for camera in self.cameras:
            eye, frame = self._eyes[camera], given.get(camera)
            if frame is None or frame.rgb.shape != eye.before.rgb.shape:
                self._blindness = f"camera {camera} missed a frame"
            elif why := flaw(frame):
                self._blindness, self._unusable = why, [frame]
            else:
                looks.append(eye.look(frame))
        clearances_m, nearness = zip(*looks, strict=True)
        braking_s = math.sqrt(2 * max(min(clearances_m), 0) / _BRAKING_M_S2)
        self.wait_s = min(max(braking_s, SOONEST_S), LATEST_S)
        self.cameras = () if self.touch() else tuple(self._eyes)[: None if any(nearness) else 1]

    def touch(self) -> Judgement | None:
        if any(eye.gap_m < _TOUCHING * eye.pixel_m for eye in self._eyes.values()):
            return Judgement(Finding.COLLISION, f"the hand came down on top of the {self._name}")
        return None

    def doubt(self) -> str:
        """Why a touch cannot be ruled out, or else nothing."""
        if self._blindness:
            return f"while the arm moved, {self._blindness}"
        if all(eye.gap_m == math.inf for eye in self._eyes.values()):
            return "no camera saw the grasp"
        for eye in self._eyes.values():
            if eye.gap_m < _CLEAR * eye.pixel_m:
                return f"the hand came within {mm(eye.gap_m)} of the top of the {self._name}"
            if eye.grazed:
                return f"the arm came within {mm(eye.grazed[0])} of the {eye.grazed[1]}"
        return ""
