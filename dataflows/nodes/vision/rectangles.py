"""The rectangle that some points on a plane are samples of."""

from dataclasses import dataclass

import numpy as np

from engine.guard.kinematics import Floats

_YAWS_RAD = np.radians(np.arange(-45, 45, 1.5))
_AXES = np.array([[np.cos(_YAWS_RAD), np.sin(_YAWS_RAD)], [-np.sin(_YAWS_RAD), np.cos(_YAWS_RAD)]])
_AXES = _AXES.transpose(2, 0, 1)  # (yaws, axis, xy)


@dataclass(frozen=True)
class Rectangle:
    centre_m: Floats
    yaw_rad: float  # of the longer side, within a quarter turn of x
    sides_m: tuple[float, float]  # the longer first

    def distances_m(self, points_m: Floats) -> Floats:
        """From (N, 2) points; 0 inside."""
        cos, sin = np.cos(self.yaw_rad), np.sin(self.yaw_rad)
        along, across = np.abs(np.array([[cos, sin], [-sin, cos]]) @ (points_m - self.centre_m).T)
        outside = (along - self.sides_m[0] / 2).clip(0), (across - self.sides_m[1] / 2).clip(0)
        distances_m: Floats = np.hypot(*outside)
        return distances_m


def fit_rectangle(points_m: Floats, spacing_m: float) -> Rectangle:
    """The smallest round (N, 2) points, about `spacing_m` apart.

    Each side lies at the mean of its outermost few points, so that one stray does not turn it.
    """
    few = max(1, round(len(points_m) ** 0.5 / 2))
    along = np.sort((_AXES.reshape(-1, 2) @ points_m.T).astype(np.float32)).reshape(
        len(_AXES), 2, -1
    )
    low_m, high_m = along[..., :few].mean(axis=2), along[..., -few:].mean(axis=2)
    best = (high_m - low_m).prod(axis=1).argmin()
    first_m, second_m = (high_m[best] - low_m[best] + spacing_m * 0.75).tolist()
    yaw_rad = _YAWS_RAD[best] + (np.pi / 2 if first_m < second_m else 0)
    return Rectangle(
        centre_m=(low_m[best] + high_m[best]) / 2 @ _AXES[best],
        yaw_rad=float((yaw_rad + np.pi / 2) % np.pi - np.pi / 2),
        sides_m=(max(first_m, second_m), min(first_m, second_m)),
    )
