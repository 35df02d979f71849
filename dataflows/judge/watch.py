"""Follows an episode through one camera, and says whether the arm touched anything."""

import math

from dataflows.graph.frames import Frame
from dataflows.judge.cartons import Carton
from dataflows.judge.sight import Sight, flaw
from dataflows.judge.terms import Finding, Judgement, Station, mm
from dataflows.judge.touches import Headroom, Surroundings

SOONEST_S, LATEST_S = 0.02, 0.3
_BRAKING_M_S2 = 8
# In pixels. Each edge is found up to one pixel short, so a touch does not measure as nothing.
_TOUCHING, _CLEAR, _CLEAR_ASIDE = 0.8, 1.5, 6


class Watch:
    def __init__(self, before: Sight, station: Station, index: int, carton: Carton) -> None:
        self.camera, self._before = before.frame.camera, before.frame
        self._products, self._name = station.products, station.products[index].name
        self._headroom = Headroom(before, carton, station.products[index], index)
        self._surroundings = Surroundings(before, station, index)
        self.gap_m = self.aside_m = math.inf  # the least so far
        self._beside = self._blindness = ""
        self.saw_grasp = False
        self.evidence: dict[str, Frame] = {}

    def look(self, frame: Frame | None) -> float:
        """Returns how long the arm would need to come to rest on what is nearest to it."""
        if frame is None or frame.rgb.shape != self._before.rgb.shape:
            self._blindness = f"camera {self.camera} missed a frame"
            return LATEST_S
        if why := flaw(frame):
            self._blindness, self.evidence["unusable"] = why, frame
            return LATEST_S
        now, gap_m = Sight(frame, self._products), math.inf
        if self._headroom.is_at_rest(now):
            tips_m, gap_m = self._headroom.measure(now)
            if tips_m < -3 * self._headroom.pixel_m and gap_m < self.gap_m:
                self.gap_m, self.saw_grasp, self.evidence["grasp"] = gap_m, True, frame
        aside_m, beside = self._surroundings.nearest(now)
        if beside and aside_m < self.aside_m:
            self.aside_m, self._beside, self.evidence["nearest"] = aside_m, beside, frame
        if self.touch():
            return LATEST_S
        braking_s = math.sqrt(2 * max(min(gap_m, aside_m), 0) / _BRAKING_M_S2)
        return min(max(braking_s, SOONEST_S), LATEST_S)

    def touch(self) -> Judgement | None:
        if self.gap_m < _TOUCHING * self._headroom.pixel_m:
            return Judgement(Finding.COLLISION, f"the hand came down on top of the {self._name}")
        return None

    def doubt(self) -> str:
        """Why a touch cannot be ruled out, or else nothing."""
        pixel_m = self._headroom.pixel_m
        if self._blindness:
            return f"while the arm moved, {self._blindness}"
        if not self.saw_grasp:
            return f"camera {self.camera} did not see the grasp"
        if self.gap_m < _CLEAR * pixel_m:
            return f"the hand came within {mm(self.gap_m)} of the top of the {self._name}"
        if self.aside_m < _CLEAR_ASIDE * pixel_m:
            return f"the arm came within {mm(self.aside_m)} of the {self._beside}"
        return ""
