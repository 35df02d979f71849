"""One calibrated camera, which gives a `Frame` when it is asked."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Protocol

import cv2
import numpy as np

from dataflows.graph.frames import Frame
from engine.core.errors import BlockedError
from hardware.cameras.rectify import Rectifier
from hardware.cameras.streams import ColourDevice, DepthDevice, Recording
from hardware.rigs.calibration import Calibration
from hardware.rigs.lens import Lens
from hardware.rigs.model import CameraSpec


class Source(Protocol):
    def read(self) -> tuple[np.ndarray, np.ndarray | None]:
        """8-bit BGR, and 16-bit depth if it has that. Raises `BlockedError`."""

    def close(self) -> None: ...


class Streams:
    """The `Source` of a camera that is a device or a recording."""

    def __init__(self, spec: CameraSpec, calibration: Calibration) -> None:
        self._colour: ColourDevice | Recording
        self._depth: DepthDevice | Recording | None = None
        with ExitStack() as held:
            if spec.device:
                self._colour = ColourDevice(spec.device, calibration.lens.size)
            else:
                self._colour = Recording(str(spec.recording), is_depth=False)
            held.callback(self._colour.close)
            if spec.depth_device and calibration.depth:
                self._depth = DepthDevice(spec.depth_device, calibration.depth.lens.size)
            elif spec.depth_recording:
                self._depth = Recording(spec.depth_recording, is_depth=True)
            if self._depth:
                held.callback(self._depth.close)
            self._held = held.pop_all()

    def read(self) -> tuple[np.ndarray, np.ndarray | None]:
        return self._colour.read(), self._depth.read() if self._depth else None

    def close(self) -> None:
        self._held.close()


class Camera:
    """It opens at the first `take`, and again after one that failed, as for a replugged device."""

    def __init__(
        self,
        spec: CameraSpec,
        calibration: Calibration,
        opener: Callable[[CameraSpec, Calibration], Source] = Streams,
    ) -> None:
        self.spec, self._calibration, self._opener = spec, calibration, opener
        self._rectifier = Rectifier(calibration)
        self._source: Source | None = None

    def take(self) -> Frame:
        """Raises `BlockedError`."""
        try:
            self._source = self._source or self._opener(self.spec, self._calibration)
            bgr, counts = self._source.read()
            self._check(bgr, counts)
        except BlockedError as error:
            self.close()
            raise BlockedError(f"camera {self.spec.name}: {error}") from None
        return self._rectifier.frame(self.spec.name, bgr[..., :3], counts)

    def close(self) -> None:
        source, self._source = self._source, None
        if source:
            source.close()

    def _check(self, bgr: np.ndarray, counts: np.ndarray | None) -> None:
        if bgr.dtype != np.uint8 or bgr.shape[2:] not in ((3,), (4,)):
            raise BlockedError("its colour is not 8-bit RGB: check what it is read from")
        self._check_size("colour", bgr, self._calibration.lens)
        if (depth := self._calibration.depth) and counts is not None:
            if counts.dtype != np.uint16 or counts.ndim != 2:
                raise BlockedError("its depth is not 16-bit grey: record PNG files, or FFV1 video")
            self._check_size("depth", counts, depth.lens)

    def _check_size(self, what: str, picture: np.ndarray, lens: Lens) -> None:
        if (size := picture.shape[1::-1]) != lens.size:
            given, wanted = ("{}×{}".format(*each) for each in (size, lens.size))
            raise BlockedError(
                f"its {what} is {given}, and {self.spec.calibration} is for {wanted}: "
                "calibrate it at a size that it gives"
            )


def keep_quiet() -> None:
    """For a process that reads cameras: one core at most, and our errors in place of OpenCV's."""
    cv2.setNumThreads(1)
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
