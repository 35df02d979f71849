"""Asks the operator. No option can answer in their place."""

import os
import termios
from typing import Protocol

from console.output import Output


class Named(Protocol):
    @property
    def name(self) -> str: ...


def at_terminal() -> bool:
    return os.isatty(0)


def confirmed(subject: Named, warning: str, action: str) -> bool:
    if not at_terminal():
        return False
    termios.tcflush(0, termios.TCIFLUSH)  # what was typed before the warning does not answer it
    shown = Output(next((number for number in (2, 1) if os.isatty(number)), 0))
    how = f"To {action}, type {subject.name} and press Enter. Anything else declines."
    shown.say(warning, how)
    return os.read(0, 4096).strip() == subject.name.encode()
