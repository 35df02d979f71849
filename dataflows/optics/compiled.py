"""How the loops over pixels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])


def compiled(function: _Function) -> _Function:
    """Numba keeps the code beside the source, or in the user's cache if that is read-only.

    It notices a change in the function's own file only, so compiled code calls into no other.
    """
    return cast(_Function, numba.njit(cache=True, fastmath=True, error_model="numpy")(function))
