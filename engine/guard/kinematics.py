"""Forward kinematics of a serial chain of revolute joints, for many arms at once."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]


class Chain:
    """Joint `j` sits at `origins[j]` in the frame of the joint before it, and turns about its z.

    `origins[0]` is given in the world frame, and `tool` in the frame of the last joint.
    """

    def __init__(self, origins: ArrayLike, tool: ArrayLike) -> None:
        self.origins: Floats = np.array(origins, dtype=np.float64, order="C")
        self.tool: Floats = np.array(tool, dtype=np.float64, order="C")
        if self.origins.shape[1:] != (4, 4) or not len(self.origins) or self.tool.shape != (4, 4):
            raise ValueError(
                f"origins has shape {self.origins.shape} and tool {self.tool.shape}: "
                "give one 4x4 transform per joint and one for the tool"
            )
        if not all(_is_rigid(transform) for transform in (*self.origins, self.tool)):
            raise ValueError("a transform is not rigid: give finite rotations and translations")
        self.joints = len(self.origins)

    def pose_and_jacobian(self, q: Floats) -> tuple[Floats, Floats]:
        """(N, 4, 4) tool poses and (N, 6, J) Jacobians in the world frame, linear rows first."""
        frames = self.frames(q)
        pose = frames[-1] @ self.tool
        x, y, z = axes = frames[:, :, :3, 2].T
        dx, dy, dz = (pose[:, :3, 3] - frames[:, :, :3, 3]).T
        jacobian = np.empty((len(q), 6, self.joints))
        jacobian[:, 0] = y * dz - z * dy
        jacobian[:, 1] = z * dx - x * dz
        jacobian[:, 2] = x * dy - y * dx
        jacobian[:, 3:] = axes.transpose(1, 0, 2)
        return pose, jacobian

    def frames(self, q: Floats) -> Floats:
        """(J, N, 4, 4): each joint's frame in the world, after its turn."""
        # A turn about z mixes a frame's first two columns, as a complex product does.
        turns = np.cos(q.T) - 1j * np.sin(q.T)
        frames = np.empty((self.joints, len(q), 4, 4))
        rows = frames.reshape(self.joints, -1, 4)
        mixed = frames.view(np.complex128)[..., 0]
        frames[0] = self.origins[0]
        for joint in range(self.joints):
            if joint:
                np.dot(rows[joint - 1], self.origins[joint], out=rows[joint])
            mixed[joint] *= turns[joint, :, None]
        return frames


class Markers:
    """Points fixed on links, each given as (joint index, position in that joint's frame).

    Carrying a few points back to the base in single precision is several times cheaper than
    composing frames. `error_m` bounds what the precision costs.
    """

    def __init__(self, chain: Chain, points: Sequence[tuple[int, ArrayLike]]) -> None:
        self._count = len(points)
        local = np.array([position for _, position in points], dtype=np.float32)
        self._carried = [
            [(index, local[index, :, None]) for index, (link, _) in enumerate(points) if link == j]
            for j in range(chain.joints)
        ]
        # A turn and an origin together are linear in (z, 1, x cos, y cos, x sin, y sin).
        x, y, z, shift = chain.origins[:, :3].transpose(2, 0, 1)
        self._maps = np.stack([z, shift, x, y, y, -x], axis=2).astype(np.float32)
        reach_m = np.linalg.norm(shift, axis=1).sum() + np.linalg.norm(local, axis=1).max()
        self._rounding_m = float(np.finfo(np.float32).eps * reach_m * chain.joints)

    def error_m(self, largest_angle_rad: float) -> float:
        return self._rounding_m * (2 + largest_angle_rad)

    def positions(self, angles: Singles) -> Singles:
        """(J, M) joint angles to (3, points, M) positions in the world frame."""
        joints, samples = angles.shape
        trig = np.empty((2, joints, 1, 1, samples), dtype=np.float32)
        np.cos(angles, out=trig[0, :, 0, 0])
        np.sin(angles, out=trig[1, :, 0, 0])
        # Rows are x, y, z, 1 and the four products. Each joint reads one page and fills the other.
        pages = np.empty((2, 8, self._count, samples), dtype=np.float32)
        pages[0, :3] = 0
        pages[:, 3] = 1
        products = pages.reshape(2, 4, 2, self._count, samples)[:, 2:]
        flat = pages.reshape(2, 8, -1)
        page = 0
        for joint in reversed(range(joints)):
            for index, position in self._carried[joint]:
                pages[page, :3, index] = position
            np.multiply(trig[:, joint], pages[page, :2], out=products[page])
            np.matmul(self._maps[joint], flat[page, 2:], out=flat[1 - page, :3])
            page = 1 - page
        return pages[page, :3]


def _is_rigid(transform: Floats) -> bool:
    rotation = transform[:3, :3]
    return bool(
        np.isfinite(transform).all()
        and np.allclose(rotation @ rotation.T, np.eye(3), atol=1e-5)
        and np.allclose(transform[3], (0, 0, 0, 1))
    )
