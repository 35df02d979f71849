"""A camera's picture, and how a batch of them travels on a topic."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from dataflows.graph.topics import Columns
from engine.guard.kinematics import Floats

_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 90)


@dataclass(frozen=True)
class Frame:
    """Without lens distortion. The camera's x is to the right, y down and z ahead, as in OpenCV."""

    camera: str
    rgb: NDArray[np.uint8]  # (height, width, 3)
    depth_m: NDArray[np.float32] | None  # along z, on the same pixels; 0 where there is no reading
    intrinsics: Floats  # (3, 3)
    pose: Floats  # (4, 4): the camera in the base's frame, as calibrated


def pack(frames: Sequence[Frame | None]) -> Columns:
    """A row for each. One with no frame has no camera's name, and empty pictures."""
    return {
        "camera": np.array([frame.camera if frame else "" for frame in frames]),
        "rgb": blobs([_jpeg(frame.rgb) if frame else b"" for frame in frames]),
        "depth_mm": blobs([_depth_png(frame.depth_m if frame else None) for frame in frames]),
        "intrinsics": np.array([frame.intrinsics if frame else np.eye(3) for frame in frames]),
        "pose": np.array([frame.pose if frame else np.eye(4) for frame in frames]),
    }


def unpack(columns: Columns, row: int) -> Frame | None:
    """A row at a time, as a batch of large frames would fill the memory."""
    if not columns["rgb"][row]:
        return None
    depth = columns["depth_mm"][row]
    return Frame(
        camera=columns["camera"][row],
        rgb=picture_of(columns["rgb"][row], cv2.IMREAD_COLOR_RGB),
        depth_m=picture_of(depth) * np.float32(0.001) if depth else None,
        intrinsics=columns["intrinsics"][row],
        pose=columns["pose"][row],
    )


def blobs(values: Sequence[bytes]) -> np.ndarray:
    """A `bytes` column."""
    return np.array(values, dtype=object)


def png_of(picture: np.ndarray) -> bytes:
    return cv2.imencode(".png", picture)[1].tobytes()


def picture_of(encoded: bytes, flags: int = cv2.IMREAD_UNCHANGED) -> np.ndarray:
    if (picture := cv2.imdecode(np.frombuffer(encoded, np.uint8), flags)) is None:
        raise ValueError("a frame is neither a JPEG nor a PNG")
    return picture


def _jpeg(rgb: NDArray[np.uint8]) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), _JPEG)[1].tobytes()


def _depth_png(depth_m: NDArray[np.float32] | None) -> bytes:
    if depth_m is None:
        return b""
    return png_of(np.rint(depth_m * 1000).clip(0, 65535).astype(np.uint16))
