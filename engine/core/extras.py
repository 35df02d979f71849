"""The libraries that are installed only where they are wanted."""

import shlex
import sys
from importlib.util import find_spec

from engine.core.errors import BlockedError


def require(module: str, extra: str, user: str) -> None:
    """Raises `BlockedError` with the install command. `user` names what needs the module."""
    if find_spec(module) is None:
        install = shlex.join([sys.executable, "-m", "pip", "install", f"benchside[{extra}]"])
        raise BlockedError(f"{user} needs the Python module {module}; run: {install}")
