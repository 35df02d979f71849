"""Judges one pick episode from its frames."""

from collections.abc import Sequence

import numpy as np

from dataflows.graph.frames import Frame
from dataflows.judge.cartons import Carton, find_cartons
from dataflows.judge.sight import Sight, flaw
from dataflows.judge.terms import Finding, Judgement, Station, mm
from dataflows.judge.touches import level_eyes
from dataflows.judge.watch import LATEST_S, Watch

_NUDGED = 0.35  # of `Station.shifted_m`: more than two sightings of a still carton differ by
_SURE_M, _FALLEN_M = 0.009, 0.013
_OVER_TRAY_M, _CLUTTER = (0.015, 0.25), 30


class Inquiry:
    """Each call takes the frames of one moment, from fixed cameras with depth.

    No frame makes it raise: one that is missing, covered or unusable leads to an abstention.
    """

    def __init__(self, station: Station, wanted: str, before: Sequence[Frame]) -> None:
        """`before` is taken with the arm at home. `wanted` is a product's name."""
        self._station, self._wanted = station, wanted
        self._moments = {"before": before}
        self._before: dict[str, Carton] = {}
        self._watch: Watch | None = None
        self._blindness = _flaws(before, "before") or self._survey(self._sights(before))

    @property
    def cameras(self) -> tuple[str, ...]:
        """Those that the next `watch` needs. Once there are none, it has seen enough."""
        return self._watch.cameras if self._watch else ()

    @property
    def wait_s(self) -> float:
        """How soon it wants to `watch` again. Later frames serve, but it may miss a touch."""
        return self._watch.wait_s if self._watch else LATEST_S

    @property
    def evidence(self) -> dict[str, Sequence[Frame]]:
        """The frames that the judgement rests on, by moment."""
        return self._moments | (self._watch.evidence if self._watch else {})

    def watch(self, frames: Sequence[Frame]) -> None:
        """While the arm moves."""
        if self._watch:
            self._watch.look(frames)

    def close(self, after: Sequence[Frame], out_of_time: bool = False) -> Judgement:
        """`after` is taken once the arm is back at home, or else when time has run out."""
        self._moments["after"] = after
        if why := self._blindness or _flaws(after, "after") or self._frozen(after):
            return Judgement(Finding.ABSTAINED, why)
        sights = self._sights(after)
        found = find_cartons(sights, self._station.products)
        if harm := self._harm(found) or (self._watch and self._watch.touch()):
            return harm
        if out_of_time:
            return Judgement(Finding.TIMEOUT, "the arm was not back at home in time")
        delivery = self._delivery(found)
        if delivery.finding is Finding.SUCCESS and (why := self._doubt(found, sights)):
            return Judgement(Finding.ABSTAINED, f"{delivery.reason}, but {why}")
        return delivery

    def _sights(self, frames: Sequence[Frame]) -> list[Sight]:
        return [Sight(frame, self._station.products) for frame in frames]

    def _survey(self, sights: Sequence[Sight]) -> str:
        """Note where everything stands. Returns why the episode cannot be judged, if it cannot."""
        names = [product.name for product in self._station.products]
        if self._wanted not in names:
            return f"no product is called {self._wanted!r}"
        self._before = find_cartons(sights, self._station.products)
        for name in names:
            if name not in self._before:
                return f"the {name} could not be seen before the episode"
            if self._is_in_tray(self._before[name]):
                return f"the {name} was in the tray before the episode"
        index, carton = names.index(self._wanted), self._before[self._wanted]
        if self._station.watches_touches and (eyes := level_eyes(sights, carton, index)):
            self._watch = Watch(eyes, self._station, index, carton)
        return ""

    def _frozen(self, after: Sequence[Frame]) -> str:
        """A sensor's noise is never the same twice."""
        for early in self._moments["before"] if self._station.depth_noise_m else ():
            if any(np.array_equal(early.rgb, late.rgb) for late in after):
                return f"camera {early.camera} is frozen"
        return ""

    def _moves_m(self, found: dict[str, Carton]) -> dict[str, float]:
        """Of the other cartons that are seen."""
        others = (name for name in found if name != self._wanted)
        return {name: found[name].apart_m(self._before[name]) for name in others}

    def _harm(self, found: dict[str, Carton]) -> Judgement | None:
        moves_m = self._moves_m(found)
        for name in moves_m:
            if self._is_in_tray(found[name]):
                return Judgement(Finding.WRONG_OBJECT, f"the {name} is in the tray")
        for name, moved_m in moves_m.items():
            if moved_m > self._station.shifted_m:
                return Judgement(Finding.COLLISION, f"the {name} has moved {mm(moved_m)}")
        return None

    def _delivery(self, found: dict[str, Carton]) -> Judgement:
        name, station = self._wanted, self._station
        if (carton := found.get(name)) is None:
            return Judgement(Finding.ABSTAINED, f"the {name} cannot be seen after the episode")
        if not self._is_in_tray(carton):
            moved_m = carton.apart_m(self._before[name])
            if moved_m < station.shifted_m:
                return Judgement(Finding.NEVER_GRASPED, f"the {name} stands where it stood")
            return Judgement(
                Finding.DROPPED, f"the {name} has moved {mm(moved_m)}, not to the tray"
            )
        height_m = next(product.size_m[2] for product in station.products if product.name == name)
        off_m = carton.top_m[2] - station.tray.low_m[2] - height_m
        if off_m < -_FALLEN_M:
            return Judgement(Finding.DROPPED, f"the {name} has fallen over in the tray")
        if max(abs(off_m), carton.lid_misfit_m) > _SURE_M:
            return Judgement(
                Finding.ABSTAINED, f"the {name} is at the tray, but may not stand in it"
            )
        return Judgement(Finding.SUCCESS, f"the {name} stands in the tray")

    def _doubt(self, found: dict[str, Carton], sights: Sequence[Sight]) -> str:
        """What keeps a delivery from being called a success."""
        if unseen := [name for name in self._before if name not in found]:
            return f"the {unseen[0]} cannot be seen"
        for name, moved_m in self._moves_m(found).items():
            if moved_m > _NUDGED * self._station.shifted_m:
                return f"something has moved the {name} by {mm(moved_m)}"
        if any(map(self._sees_clutter, sights)):
            return "something else is over the tray"
        if self._watch:
            return self._watch.doubt()
        return "no camera is level with it to see a touch" * self._station.watches_touches

    def _sees_clutter(self, sight: Sight) -> bool:
        """Such as a hand that has not let go."""
        tray = self._station.tray
        low_m = np.array([*tray.low_m[:2], tray.high_m[2] + _OVER_TRAY_M[0]])
        high_m = np.array([*tray.high_m[:2], tray.high_m[2] + _OVER_TRAY_M[1]])
        pixels = sight.ranged(sight.grid(200))
        points = sight.points(pixels[sight.products(pixels) < 0])
        return bool(((points > low_m) & (points < high_m)).all(axis=1).sum() > _CLUTTER)

    def _is_in_tray(self, carton: Carton) -> bool:
        tray, place_m = self._station.tray, carton.top_m[:2]
        return bool(((place_m > tray.low_m[:2]) & (place_m < tray.high_m[:2])).all())


def _flaws(frames: Sequence[Frame], moment: str) -> str:
    why = next(filter(None, map(flaw, frames)), "") if frames else "there is no frame"
    return why and f"{moment} the episode, {why}"
