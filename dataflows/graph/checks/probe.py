"""Runs in a node's own interpreter, and says what would keep its scripts from starting.

It runs none of their code and imports nothing of Benchside. It keeps to the syntax of Python 3.8.
"""
# ruff: noqa: PTH109, PTH113, PTH120, PTH123, PTH208  pathlib is slow to import

from __future__ import annotations

import ast
import gc
import json
import os
import sys
from collections.abc import Iterator
from functools import lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec

_DRIVERS = ("rustypot", "scservo_sdk", "dynamixel_sdk", "rtde_control", "urx", "pylibfranka")
_JOIN_NO_GRAPH = ("numpy", "pyarrow", "scipy")
_MAY_JOIN = (b"dora", b"exec", b"spawn", b"subprocess", b"runpy", b"import_", b"system")
# Of the modules that importing dora loads, those whose names a script might well be given.
_LOADED = (
    "array",
    "datetime",
    "inspect",
    "math",
    "numbers",
    "platform",
    "queue",
    "select",
    "signal",
    "socket",
    "struct",
    "threading",
    "token",
    "typing",
    "uuid",
)
_LARGEST_BYTES = 1 << 20


class Examination:
    """Of a script and the files beside it that it imports."""

    def __init__(self, script: str, modules: list[str]) -> None:
        self.home = os.path.dirname(os.path.realpath(script)) if script else os.getcwd()
        self.files = [script] if script else []
        self.faults: list[tuple[str, str, int, str]] = []
        self._may_join = not script
        for file in self.files:
            self._read(file)
        for module in modules:
            if all(module != fault[3] for fault in self.faults):
                self._follow(module, "", 0)
        self.faults += [("shadow", "", 0, module) for module in _hidden(self.home)]
        if not self._may_join and not self.faults:
            self.faults.append(("idle", script, 1, ""))

    def _read(self, file: str) -> None:
        try:
            with open(file, "rb") as opened:
                text = opened.read(_LARGEST_BYTES + 1)
            if len(text) > _LARGEST_BYTES:
                self._may_join = True
                return
            tree = ast.parse(text, file)
            compile(text, file, "exec", dont_inherit=True)
        except (SyntaxError, ValueError, OSError, RecursionError, MemoryError) as error:
            line, cause = getattr(error, "lineno", 0), getattr(error, "msg", str(error))
            self.faults.append(("syntax", file, line or 1, cause))
            return
        # Where it changes the path, only running it would tell what it finds.
        is_opaque = b"sys.path" in text or b"addsitedir" in text
        self._may_join |= is_opaque or any(word in text for word in _MAY_JOIN)
        for name, line in _imports(tree.body):
            if name.startswith("."):
                self.faults.append(("relative", file, line, name))
            elif not is_opaque or name in _DRIVERS:
                self._follow(name.partition(".")[0], file, line)

    def _follow(self, module: str, file: str, line: int) -> None:
        fault = None
        local = _beside(module, self.home)
        if module in _DRIVERS:
            fault = "driver"
        elif local and local.origin and os.path.dirname(local.origin) == self.home:
            if module == "dora" or local.origin == os.path.realpath(file):
                fault = "shadow"
            elif local.origin.endswith(".py") and local.origin not in self.files:
                self.files.append(local.origin)
        elif module in sys.modules:
            return
        elif not (spec := _find(module) or local):
            fault = "package"
        elif module == "dora":
            fault = "old" if _is_old(spec.origin or "") else None
        elif module not in (*_JOIN_NO_GRAPH, *getattr(sys, "stdlib_module_names", ())):
            self._may_join = True
        if fault:
            self.faults.append((fault, file, line, module))


def _imports(body: list[ast.stmt]) -> Iterator[tuple[str, int]]:
    """Those that always run, with their lines."""
    for step in body:
        if isinstance(step, ast.Import):
            yield from ((alias.name, step.lineno) for alias in step.names)
        elif isinstance(step, ast.ImportFrom):
            yield "." * step.level + (step.module or ""), step.lineno
        elif isinstance(step, ast.If) and "'__main__'" in ast.dump(step.test):
            yield from _imports(step.body)


@lru_cache(None)
def _beside(module: str, home: str) -> ModuleSpec | None:
    return None if module in sys.builtin_module_names else PathFinder.find_spec(module, [home])


@lru_cache(None)
def _hidden(home: str) -> list[str]:
    hidable = (module for module in _LOADED if module not in sys.builtin_module_names)
    return [module for module in hidable if os.path.isfile(f"{home}/{module}.py")]


@lru_cache(None)
def _is_old(origin: str) -> bool:
    folder = os.path.dirname(os.path.dirname(origin)) or "."
    return any(name.startswith("dora_rs-0.") for name in os.listdir(folder))


_find = lru_cache(None)(find_spec)


if __name__ == "__main__":
    gc.disable()
    sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    done = [Examination(*asked) for asked in json.loads(sys.argv[1])]
    print("\n" + json.dumps([(e.faults, [*e.files, e.home, *sys.path]) for e in done]))
