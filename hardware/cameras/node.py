"""`benchside:camera`: answers each task, and each look, with a frame from a real camera."""

import os
import sys
from pathlib import Path

from dataflows.graph.frames import pack
from dataflows.runtime.launch import GRAPH_FOLDER
from dataflows.runtime.ports import Ports
from dataflows.trusted.looks import asked_for
from engine.core.errors import BadInputError, BlockedError
from hardware.cameras.camera import Camera, keep_quiet
from hardware.rigs.cameras import camera_from_args


def serve() -> None:
    spec, calibration = camera_from_args(sys.argv[1:], Path(os.environ[GRAPH_FOLDER]))
    keep_quiet()
    camera = Camera(spec, calibration)
    camera.take()  # so that a camera which fails keeps the graph from starting
    if spec.recording:
        camera.close()  # and no frame is used up
    ports = Ports()
    while True:
        if (message := ports.receive(1.0)) is None:
            continue
        if message.input == "task":
            ports.send("frames", pack([camera.take()]), round=message.round)
        elif message.input == "look":
            is_ours = asked_for(message.value, 1) == [spec.name]
            ports.send("views", pack([camera.take() if is_ours else None]), round=message.round)


if __name__ == "__main__":
    try:
        serve()
    except (BadInputError, BlockedError) as error:
        sys.exit(str(error))
