"""Keeps the thread that reads keys, and renews a rig's lease, from waiting on the rest."""

import gc
import sys
from importlib import import_module

_SWITCH_S = 0.0005  # what each system call costs it, while another thread computes


def loading() -> None:
    """Imports leave next to no garbage. `loaded` must follow before any lasting work."""
    gc.disable()


def loaded() -> None:
    gc.freeze()  # a full collection then passes over all that has been imported
    gc.enable()


def take_turns() -> None:
    sys.setswitchinterval(_SWITCH_S)


def be_prompt() -> None:
    take_turns()
    import_module("scipy.special")  # the first interval would otherwise load it, perhaps armed
    loaded()
