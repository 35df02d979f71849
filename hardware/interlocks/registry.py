"""Open the interlock that a rig names."""

from collections.abc import Callable
from functools import partial
from importlib import import_module

from engine.core.extras import require
from hardware.interlocks.protocol import Signal, Source
from hardware.interlocks.source import ThreadSource
from hardware.rigs.model import InterlockSpec, Wire

_READERS: dict[Wire, tuple[str, str | None]] = {
    "serial": ("serial_line", "serial"),
    "modbus": ("modbus_input", "pymodbus"),
    "gpio": ("gpio_line", "gpiod"),
    "evdev": ("evdev_key", None),
}


def open_interlock(spec: InterlockSpec, on_change: Callable[[Signal], None]) -> Source:
    """Raises `BlockedError` for a missing library. A missing device is only a trip.

    The reading thread calls `on_change` with each signal whose health or detail is new. `signal()`
    may be healthy again by the time anyone asks, so a short trip shows only there.
    """
    reader, library = _READERS[spec.wire]
    if library:
        require(library, "interlocks", f'interlock "{spec.name}"')
    read = import_module(f"hardware.interlocks.{reader}").read
    return ThreadSource(spec.name, partial(read, spec), on_change)
