"""The process that has a rig's cameras, and its camera verifier. It cannot reach the supervisor."""

import os
import pickle
import shutil
import socket
import sys
import threading
from multiprocessing.connection import Connection
from pathlib import Path

from dataflows.graph.frames import Frame, pack
from dataflows.graph.topics import Columns
from dataflows.judge.terms import Judgement
from dataflows.trusted.shelf import shelf_for
from dataflows.trusted.station import station_of
from engine.core.errors import BlockedError
from hardware.bridge.eyes import Order
from hardware.bridge.hearing import Hearing
from hardware.bridge.survey import survey
from hardware.cameras.camera import Camera, Source, Streams, keep_quiet
from hardware.emulators.calls import answer
from hardware.rigs.calibration import Calibration
from hardware.rigs.model import CameraSpec

_NICE = 5  # behind the bridge and the console


class Capture:
    """Any thread may call it. A camera that fails raises `BlockedError`."""

    def __init__(self, order: Order) -> None:
        self._order, self._turn = order, threading.Lock()
        self._cameras = {
            spec.name: Camera(spec, calibration, self._open) for spec, calibration in order.cameras
        }
        self._hearing: Hearing | None = None

    def check(self, *names: str) -> None:
        """Take a frame from each of these, or else from all."""
        for name in names or self._cameras:
            self._take(name)

    def frames(self) -> Columns:
        return self.view(next(iter(self._cameras)))

    def view(self, name: str) -> Columns:
        """Empty, if there is no such camera."""
        return pack([self._take(name) if name in self._cameras else None])

    def survey(self, name: str, joints_rad: tuple[float, ...], folder: Path) -> float | None:
        frame = self._take(name)
        try:
            return survey(frame, self._order.arm, joints_rad, folder)
        except OSError as error:
            raise BlockedError(f"{folder}: {error.strerror}; choose another folder") from None

    def open_hearing(self, wanted: str) -> None:
        """The verifier takes its first frames, and watches from then on."""
        self.dismiss()
        cameras = [spec.name for spec, calibration in self._order.cameras if calibration.depth]
        station = station_of(shelf_for(self._order.arm), self._order.scene.noise.depth_m)
        self._hearing = Hearing(self._take, cameras, station, wanted)

    def judge(self, out_of_time: bool, folder: Path | None) -> Judgement:
        """What it rests on is saved in `folder`."""
        hearing, self._hearing = self._hearing, None
        if hearing is None:
            raise BlockedError("it did not see the episode begin")
        return hearing.close(out_of_time, folder)

    def dismiss(self) -> None:
        hearing, self._hearing = self._hearing, None
        if hearing:
            hearing.end()

    def _take(self, name: str) -> Frame:
        with self._turn:
            return self._cameras[name].take()

    def _open(self, spec: CameraSpec, calibration: Calibration) -> Source:
        if not spec.emulator:
            return Streams(spec, calibration)
        from hardware.emulators.camera import EmulatedSource  # real ones need no renderer

        return EmulatedSource(spec, calibration, self._order.arm, self._order.scene)


def _serve(listener: socket.socket, capture: Capture) -> None:
    def attend(caller: socket.socket) -> None:
        with Connection(caller.detach()) as connection:
            answer(connection, capture)

    while True:
        threading.Thread(target=attend, args=listener.accept()[:1], daemon=True).start()


def main() -> None:
    os.nice(_NICE)
    keep_quiet()
    listener, folder = socket.socket(fileno=int(sys.argv[1])), sys.argv[2]
    capture = Capture(pickle.load(sys.stdin.buffer))
    threading.Thread(target=_serve, args=(listener, capture), daemon=True).start()
    sys.stdin.buffer.read()  # until its console has gone
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)  # a thread may be inside a driver


if __name__ == "__main__":
    main()
