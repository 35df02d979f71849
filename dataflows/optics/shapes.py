"""What a camera can draw, and how a MuJoCo model's geoms become that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import mujoco
import numpy as np
from numpy.typing import NDArray

from dataflows.optics.rays import BOX, CAPSULE, CYLINDER, ELLIPSOID
from engine.core.errors import BadInputError
from engine.guard.kinematics import Floats

SIDES = ("+x", "-x", "+y", "-y", "+z", "-z")
Faces = Mapping[str, NDArray[np.uint8]]
"""Images for some of a box's `SIDES`, each (rows, columns, 3) RGB, and stretched over its side.

Each is as seen from outside, not mirrored. On the four upright sides its top edge is toward +z.
On "+z" its columns run along +x and its top edge is toward +y.
"""

_Geom = mujoco.mjtGeom
_KINDS = {
    int(_Geom.mjGEOM_BOX): BOX,
    int(_Geom.mjGEOM_PLANE): BOX,
    int(_Geom.mjGEOM_MESH): BOX,
    int(_Geom.mjGEOM_SPHERE): ELLIPSOID,
    int(_Geom.mjGEOM_ELLIPSOID): ELLIPSOID,
    int(_Geom.mjGEOM_CAPSULE): CAPSULE,
    int(_Geom.mjGEOM_CYLINDER): CYLINDER,
}
_PLANE_HALF_M = np.array([20.0, 20.0, 0.005])


@dataclass(frozen=True)
class Shapes:
    """N convex solids. Each just fits the box `half_m`; a capsule or cylinder lies along its z."""

    kind: NDArray[np.int64]
    half_m: Floats  # (N, 3)
    position_m: Floats  # (N, 3)
    rotation: Floats  # (N, 3, 3)
    colour: Floats  # (N, 3), from 0 to 1
    grain: Floats  # (N,): 0 for one flat colour, 1 for wood
    label: NDArray[np.uint8]  # (N,): its value in the mask
    faces: Mapping[int, Faces] = field(default_factory=dict)  # by the index of a box

    @classmethod
    def of_model(cls, model: mujoco.MjModel, data: mujoco.MjData) -> Self:
        """A shape for each geom, in their order, as `mj_kinematics` last placed them.

        A mesh is drawn as its bounding box, and a plane as a thin slab. What is fixed to the world
        has a grain. Raises `BadInputError` for a height field or an SDF.
        """
        types, rotation = model.geom_type, data.geom_xmat.reshape(-1, 3, 3).copy()
        if strange := [i for i, each in enumerate(types.tolist()) if each not in _KINDS]:
            name, kind = model.geom(strange[0]).name or strange[0], _Geom(types[strange[0]]).name
            raise BadInputError(
                f"a camera cannot draw the geom {name!r}, which is of type "
                f"{kind.removeprefix('mjGEOM_').lower()}; build it from boxes or other solids"
            )
        centre_m, half_m = model.geom_aabb[:, :3].copy(), model.geom_aabb[:, 3:].copy()
        planes = types == int(_Geom.mjGEOM_PLANE)
        stated_m = model.geom_size[planes] * (1, 1, 0)
        half_m[planes] = np.where(stated_m > 0, stated_m, _PLANE_HALF_M)
        centre_m[planes] = 0, 0, -_PLANE_HALF_M[2]
        colour, dressed = model.geom_rgba[:, :3].astype(float), model.geom_matid >= 0
        colour[dressed] = model.mat_rgba[model.geom_matid[dressed], :3]
        return cls(
            kind=np.array([_KINDS[each] for each in types.tolist()], dtype=np.int64),
            half_m=half_m,
            position_m=data.geom_xpos + np.einsum("nij,nj->ni", rotation, centre_m),
            rotation=rotation,
            colour=colour,
            grain=(model.body_weldid[model.geom_bodyid] == 0).astype(float),
            label=np.zeros(model.ngeom, dtype=np.uint8),
        )

    @classmethod
    def joined(cls, parts: Sequence["Shapes"]) -> Self:
        starts = np.cumsum([0, *(len(part.kind) for part in parts)]).tolist()
        arrays = ("kind", "half_m", "position_m", "rotation", "colour", "grain", "label")
        return cls(
            **{name: np.concatenate([getattr(part, name) for part in parts]) for name in arrays},
            faces={
                start + index: faces
                for start, part in zip(starts, parts, strict=False)
                for index, faces in part.faces.items()
            },
        )
