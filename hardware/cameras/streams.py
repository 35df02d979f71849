"""Raw pictures from a V4L2 device, each taken after it is asked for, or from a recording.

Colour is 8-bit BGR, and depth 16-bit counts. Everything here raises `BlockedError`.
"""

import errno
import fcntl
import os
import struct
import time

import av
import cv2
import numpy as np

from engine.core.errors import BlockedError

_SETTLING_FRAMES = 15  # for the exposure to adjust
_SILENT_S = 3
_NO_FRAMES = "gives no frames: it is unplugged, busy or hung"
_NO_DEPTH = "gives no 16-bit depth (Z16 or Y16): name the camera's depth device"
_VIDIOC_REQBUFS = 0xC0145608
_NO_BUFFERS = struct.pack("5I", 0, 1, 1, 0, 0)  # refused if another program has the stream
_OBSTACLES = {
    errno.ENOENT: "is missing: plug it in",
    errno.ENODEV: "is missing: plug it in",
    errno.EACCES: "may not be opened: join the video group",
    errno.EBUSY: "is busy: close the program that is using it",
}


class ColourDevice:
    def __init__(self, path: str, size: tuple[int, int]) -> None:
        """It asks for `size`. A driver that lacks it gives its nearest, and no error."""
        os.environ["OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT"] = str(_SILENT_S)
        self._path, self._capture = path, cv2.VideoCapture(path, cv2.CAP_V4L2)
        if not self._capture.isOpened():
            raise BlockedError(f"{path} {_obstacle(path) or 'gives no colour that OpenCV reads'}")
        self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
        self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
        self._skip(_SETTLING_FRAMES)

    def read(self) -> np.ndarray:
        """The driver fills each of OpenCV's buffers and then drops frames, so those are stale."""
        self._skip(int(self._capture.get(cv2.CAP_PROP_BUFFERSIZE)) + 1)
        _, picture = self._capture.retrieve()
        if picture is None:
            raise BlockedError(f"{self._path} gave a frame that cannot be read: check its cable")
        return picture

    def close(self) -> None:
        self._capture.release()

    def _skip(self, frames: int) -> None:
        if not all(self._capture.grab() for _ in range(frames)):
            self.close()
            raise BlockedError(f"{self._path} {_NO_FRAMES}")


class DepthDevice:
    """Through FFmpeg, as OpenCV does not open a device whose only format is Z16."""

    def __init__(self, path: str, size: tuple[int, int]) -> None:
        options = {"input_format": "gray16le", "video_size": "{}x{}".format(*size)}
        try:
            self._path, self._device = path, av.open(path, format="v4l2", options=options)
        except av.FFmpegError:
            raise BlockedError(f"{path} {_obstacle(path) or _NO_DEPTH}") from None
        self._height = self._device.streams.video[0].height
        if self._device.streams.video[0].pix_fmt != "gray16le":  # it settles for any other
            self.close()
            raise BlockedError(f"{path} {_NO_DEPTH}")

    def read(self) -> np.ndarray:
        """The kernel stamps each frame with its monotonic clock, in microseconds."""
        asked_s = time.monotonic()
        while time.monotonic() < asked_s + _SILENT_S:
            taken_us, counts = self._next()
            if counts and asked_s <= taken_us / 1e6 <= time.monotonic():
                return np.frombuffer(counts, "<u2").reshape(self._height, -1)
        raise BlockedError(f"{self._path} gives only old or damaged frames: check its cable")

    def close(self) -> None:
        self._device.close()

    def _next(self) -> tuple[int, bytes]:
        """A copy, as a packet points into the driver's buffer and must not outlive the device."""
        try:
            packet = next(self._device.demux())
        except av.FFmpegError:
            raise BlockedError(f"{self._path} {_NO_FRAMES}") from None
        return packet.pts or 0, bytes(packet)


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
    return ""
