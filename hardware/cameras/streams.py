"""Raw pictures through OpenCV: from a V4L2 device, or from a recording.

Colour is 8-bit BGR, and depth 16-bit counts. Everything here raises `BlockedError`.
"""

import errno
import fcntl
import os
import struct
from typing import Protocol

import cv2
import numpy as np

from engine.core.errors import BlockedError

_SETTLING_FRAMES = 15  # for the exposure to adjust
_SILENT_S = 3
_VIDIOC_REQBUFS = 0xC0145608
_NO_BUFFERS = struct.pack("5I", 0, 1, 1, 0, 0)  # refused if another program has the stream
_OBSTACLES = {
    errno.ENOENT: "is missing: plug it in",
    errno.ENODEV: "is missing: plug it in",
    errno.EACCES: "may not be opened: join the video group",
    errno.EBUSY: "is busy: close the program that is using it",
}


class Stream(Protocol):
    def read(self) -> np.ndarray: ...

    def close(self) -> None: ...


class Device:
    def __init__(self, path: str, size: tuple[int, int], is_depth: bool) -> None:
        """It asks for `size`. A driver that lacks it gives its nearest, and no error."""
        os.environ["OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT"] = str(_SILENT_S)
        self._path, self._is_depth = path, is_depth
        self._capture = capture = cv2.VideoCapture(path, cv2.CAP_V4L2)
        if not capture.isOpened():
            raise BlockedError(f"{path} {_obstacle(path)}")
        if is_depth:
            self._ask_for_depth()
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
        self._skip(_SETTLING_FRAMES)

    def read(self) -> np.ndarray:
        """One that was taken after this call.

        The driver fills each of OpenCV's buffers and then drops frames, so those are stale.
        """
        capture = self._capture
        self._skip(int(capture.get(cv2.CAP_PROP_BUFFERSIZE)) + 1)
        _, picture = capture.retrieve()
        if picture is None:
            raise BlockedError(f"{self._path} gave a frame that cannot be read: check its cable")
        if not self._is_depth:
            return picture
        # Unconverted, a frame comes as one row of bytes.
        height = int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
        if picture.nbytes != 2 * height * capture.get(cv2.CAP_PROP_FRAME_WIDTH):
            raise BlockedError(f"{self._path} gave a frame of the wrong length: check its cable")
        return picture.view("<u2").reshape(height, -1)

    def close(self) -> None:
        self._capture.release()

    def _ask_for_depth(self) -> None:
        """Asked for a format that the device lacks, OpenCV picks another and reports success."""
        capture = self._capture
        capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)
        for name in ("Z16 ", "Y16 "):
            capture.set(cv2.CAP_PROP_FOURCC, code := cv2.VideoWriter.fourcc(*name))
            if capture.get(cv2.CAP_PROP_FOURCC) == code:
                return
        self.close()
        raise BlockedError(
            f"{self._path} gives no 16-bit depth (Z16 or Y16): name its depth device"
        )

    def _skip(self, frames: int) -> None:
        if not all(self._capture.grab() for _ in range(frames)):
            self.close()
            raise BlockedError(f"{self._path} gives no frames: it is unplugged, busy or hung")


class Recording:
    """A video, or numbered images such as rgb/%04d.png. Each read gives the next frame."""

    def __init__(self, path: str, is_depth: bool) -> None:
        self._path, self._count = path, 0
        if "%" in os.path.basename(path):  # noqa: PTH119
            self._capture = cv2.VideoCapture(path, cv2.CAP_IMAGES)
        else:
            converts = [cv2.CAP_PROP_CONVERT_RGB, int(not is_depth)]
            self._capture = cv2.VideoCapture(path, cv2.CAP_FFMPEG, converts)
        if not self._capture.isOpened():
            raise BlockedError(
                f"{path} cannot be read: name a video, or numbered images such as rgb/%04d.png"
            )

    def read(self) -> np.ndarray:
        is_read, picture = self._capture.read()
        self._count += 1
        if not is_read:
            raise BlockedError(
                f"{self._path} has no frame {self._count}: it has ended, or is damaged"
            )
        return picture

    def close(self) -> None:
        self._capture.release()


def _obstacle(path: str) -> str:
    """OpenCV gives no reason, so ask the kernel."""
    try:
        with os.fdopen(os.open(path, os.O_RDWR | os.O_NONBLOCK), "rb", 0) as device:
            fcntl.ioctl(device, _VIDIOC_REQBUFS, _NO_BUFFERS)
    except OSError as error:
        return _OBSTACLES.get(error.errno or 0, "is no camera: name one such as /dev/video0")
    return "has no pixel format that OpenCV opens: see `v4l2-ctl --list-formats`"
