"""Lays each product's known outline over the points of its colour."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dataflows.judge.sight import Sight
from dataflows.judge.terms import Product
from engine.guard.kinematics import Floats

_FEWEST, _MOST, _ACROSS = 20, 500, 400
_YAWS_RAD = np.radians(np.arange(-90, 90, 2))
_AXES = np.array([[[np.cos(a), np.sin(a)], [-np.sin(a), np.cos(a)]] for a in _YAWS_RAD])
_LID_M, _WHOLE = 0.007, 0.2


@dataclass(frozen=True)
class Carton:
    top_m: Floats  # the middle of its outline from above, as high as it reaches
    axes: Floats  # (2, 2): along its length, and across
    lid_misfit_m: float  # how far the outline of its highest part is from its product's top

    def apart_m(self, other: "Carton") -> float:
        return float(np.linalg.norm(self.top_m - other.top_m))


def find_cartons(sights: Sequence[Sight], products: Sequence[Product]) -> dict[str, Carton]:
    """Each from the steepest camera that sees its whole top, or else any of it."""
    whole: dict[str, Carton] = {}
    partial: dict[str, Carton] = {}
    for sight in sorted(sights, key=lambda sight: sight.frame.pose[2, 2]):
        for product, carton in _cartons_in(sight, products) if len(whole) < len(products) else ():
            is_whole = carton.lid_misfit_m < _WHOLE * product.size_m[0]
            (whole if is_whole else partial).setdefault(product.name, carton)
    return partial | whole


def clump(points: Floats, product: Product) -> Floats:
    """Without the strays of its colour that lie further off than it is large."""
    off_m = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    near: Floats = points[off_m < np.linalg.norm(product.size_m)]
    return near


def _cartons_in(sight: Sight, products: Sequence[Product]) -> Iterator[tuple[Product, Carton]]:
    pixels = sight.ranged(sight.grid(_ACROSS))
    kinds = sight.products(pixels)
    for index, product in enumerate(products):
        own = pixels[kinds == index]
        if len(own) >= _FEWEST and len(points := clump(sight.points(own), product)) >= _FEWEST:
            top_m = np.quantile(points[:, 2], 0.9)
            middle_m, axes, _ = _outline(points, product)
            *_, misfit_m = _outline(points[points[:, 2] > top_m - _LID_M], product)
            yield product, Carton(np.append(middle_m, top_m), axes, misfit_m)


def _outline(points: Floats, product: Product) -> tuple[Floats, Floats, float]:
    """The middle, axes and misfit of the product's rectangle, at the turn where it fits best."""
    turned = _AXES @ points[:: len(points) // _MOST + 1, :2].T
    low, high = np.quantile(turned, [0.01, 0.99], axis=-1)
    misfits_m = np.abs(high - low - product.size_m[:2])
    best = misfits_m.sum(axis=1).argmin()
    return (low + high)[best] / 2 @ _AXES[best], _AXES[best], float(misfits_m[best].max())
