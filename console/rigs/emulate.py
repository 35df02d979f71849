"""The `rig emulate` command."""

import shlex
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path

import tomli_w

from console.output import STDOUT
from console.rigs.opening import emulator_for
from engine.core.errors import BadInputError, BlockedError
from hardware.bridge.rehearsal import announce
from hardware.emulators.calls import EmulatorError
from hardware.emulators.interlocks.switch import SwitchState
from hardware.emulators.launch import Emulator
from hardware.rigs.file import find_rig, load_rig

_STATES = ", ".join(SwitchState)


def emulate_rig(given: str) -> None:
    rig = load_rig(find_rig(given).path)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt), emulator_for(rig) as emulator:
        announce(emulator)
        file = shlex.quote(str(_write_rig(emulator)))
        STDOUT.say(
            f"Emulating {rig.name}. From another shell:",
            f"  benchside rig check {file}",
            f"  benchside run PROFILE --rig {file}",
            "That file is treated as a real rig, with every confirmation, so you can rehearse.",
            "Its results are labelled emulator.",
            *(
                f'"{spec.name}" is on an emulated serial port, as {spec.wire} needs the kernel.'
                for spec in rig.interlocks
                if spec.wire in ("gpio", "evdev")
            ),
        )
        if rig.interlocks:
            example = f"open {rig.interlocks[0].name}"
            STDOUT.say(f'To work an interlock, type a state ({_STATES}) and its name: "{example}".')
        if cameras := emulator.rig.cameras:
            STDOUT.say(f'To blind a camera, type "covered {cameras[0].name}". "clear" undoes it.')
        threading.Thread(target=_obey, args=(emulator,), daemon=True).start()
        STDOUT.say("Ctrl+C ends it.")
        emulator.wait()
        raise BlockedError("the emulator has ended by itself; start it again")


def _write_rig(emulator: Emulator) -> Path:
    """Under a name of its own, so that it shares no latch or supervisor with the real rig."""
    rig, path = emulator.rig, emulator.folder / "rig.toml"
    values = rig.model_dump(mode="json", exclude_defaults=True)
    path.write_text(tomli_w.dumps(values | {"name": f"{rig.name[:22]}-rehearsal"}), "utf-8")
    return path


def _obey(emulator: Emulator) -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTTIN})  # it may be a background job
    with suppress(OSError, EmulatorError), open(0, "rb", 0, closefd=False) as typed:
        for line in typed:
            state, _, name = line.decode(sys.getfilesystemencoding(), "replace").partition(" ")
            try:
                if state in ("covered", "clear"):
                    emulator.cover(name.strip(), state == "covered")
                else:
                    emulator.switch(name.strip(), state)
            except ValueError:
                STDOUT.say(f"Type one of {_STATES}, then an interlock's name.")
            except BadInputError as error:
                STDOUT.say(str(error))
            else:
                STDOUT.say(f"{name.strip()}: {state}")
