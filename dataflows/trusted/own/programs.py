"""Loads a user's reset and verifier, calls them, and words what goes wrong in them."""

import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from engine.core.errors import BadInputError

LONGEST_CALL_S = 5.0
"""Of processor time, which neither a busy machine nor a suspended one uses up."""


class _Overdue(BaseException):
    """No `except Exception` of the user's swallows it."""


class Program:
    def __init__(self, path: str, name: str) -> None:
        """`name` is the function that the file must define. Raises `BadInputError`."""
        self._path, self._name = Path(path), name
        module = sys.modules[f"own_{name}"] = ModuleType(f"own_{name}")
        module.__file__ = path
        # Last on the path, so that a file beside it hides nothing that the simulator imports.
        sys.path.append(str(self._path.parent))
        sys.dont_write_bytecode = True
        with self._blamed():
            exec(compile(self._path.read_bytes(), path, "exec"), vars(module))
        self._function: Callable[..., Any] = getattr(module, name, None)  # type: ignore[assignment]
        if not callable(self._function):
            raise BadInputError(f"{self._path.name}: it has no function {name}; define one")
        signal.signal(signal.SIGPROF, _interrupt)

    def __call__(self, *arguments: Any) -> Any:
        """Making a NaN is an error, as every comparison with one is false, and passes for a no."""
        with self._blamed(), np.errstate(invalid="raise"):
            signal.setitimer(signal.ITIMER_PROF, LONGEST_CALL_S)
            try:
                return self._function(*arguments)
            finally:
                signal.setitimer(signal.ITIMER_PROF, 0)

    def mistake(self, text: str) -> BadInputError:
        return BadInputError(f"{self._path.name}: {self._name}() {text}")

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit, _Overdue) as error:
            raise BadInputError(f"{self._place(error)}: {self._cause(error)}") from error

    def _place(self, error: BaseException) -> str:
        """The last line of the user's own that ran."""
        places = [(f.filename, f.lineno) for f in traceback.extract_tb(error.__traceback__)]
        if isinstance(error, SyntaxError):
            places.append((error.filename or "", error.lineno))
        own = [
            (Path(file), line)
            for file, line in places
            if Path(file).is_relative_to(self._path.parent)
            and (file == str(self._path) or not _is_installed(file))
        ]
        if not own:
            return self._path.name
        file, line = own[-1]
        via = "" if file == self._path else f" (from {self._path.name})"
        return f"{file.relative_to(self._path.parent)}, line {line}{via}"

    def _cause(self, error: BaseException) -> str:
        if isinstance(error, _Overdue):
            return f"{self._name}() gave no answer in {LONGEST_CALL_S:g} s"
        said = " ".join(str(error.msg if isinstance(error, SyntaxError) else error).split())
        kind = "it made a NaN" if isinstance(error, FloatingPointError) else type(error).__name__
        return f"{kind}: {said[:200]}".removesuffix(": ")


@cache
def program(path: str, name: str) -> Program:
    return Program(path, name)


def _is_installed(file: str) -> bool:
    """An environment may lie in the user's folder."""
    return file == __file__ or Path(file).is_relative_to(sys.prefix)


def _interrupt(*_: object) -> None:
    raise _Overdue
