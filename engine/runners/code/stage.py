"""One step's own copy of the files that it may see, and its launch on that copy."""

import os
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from engine.core.code import Code, Files
from engine.runners.code import witness
from engine.runners.code.mirror import Mirror
from engine.runners.interpreter import Interpreter
from engine.runners.protocol import Launch, Run
from engine.runners.quota import Quota
from engine.runners.sandbox import Sandbox


class Stage:
    """In a sandbox the copy takes the place of the profile's folder, so every path still holds."""

    def __init__(self, home: Path, folder: Path, code: Code, *, is_bare: bool) -> None:
        self._home, self._folder, self._code, self._is_bare = home, folder, code, is_bare
        self._libraries = [Path(os.path.normpath(folder / entry)) for entry in code.libraries]
        self._mounted: list[Path] = []
        self._hidden: list[Path] = []
        self._witness: list[Path] = []
        self._mirror = Mirror(home / "files", folder)

    def fill(self, files: Iterable[Path], written: Files) -> None:
        texts = {self._folder / name: text for name, text in written.items()}
        given = [path for path in files if not any(map(path.is_relative_to, self._libraries))]
        self._mounted = self._mirror.fill(given, texts)
        if self._is_bare:
            self._mirror.link((*self._mounted, *self._libraries))

    def hide(self, paths: Iterable[Path]) -> None:
        """For those that lie among the system's files or a Python's."""
        self._hidden += {each for path in paths for each in (path, Path(os.path.realpath(path)))}

    def watch(self, rules: Mapping[Path, str]) -> None:
        (folder := self._home / "witness").mkdir()
        shutil.copy(witness.__file__, folder / "sitecustomize.py")
        copied = {self._mirror.of(path): what for path, what in rules.items() if self._is_bare}
        parts = (str(part) for rule in {**rules, **copied}.items() for part in rule)
        (folder / witness.RULES).write_bytes(os.fsencode("\0".join(parts)))
        self._witness = [folder]

    def confine(self, launch: Launch, run: Run, python: Interpreter | None) -> Launch:
        """The first word of `launch` is a whole path."""
        code, argv, cwd = self._code, launch.argv, Path(os.path.normpath(launch.cwd))
        self._mirror.of(cwd).mkdir(parents=True, exist_ok=True)
        env = dict(launch.env)
        paths = [*env.get("PYTHONPATH", "").split(os.pathsep), python.user_site if python else ""]
        sandbox = Sandbox(memory_mb=code.memory_mb, file_mb=code.disk_mb)
        if self._is_bare:
            # An editable install would lead back to the user's own files.
            paths = [*map(self._moved, paths), self._moved(str(cwd / "src"))]
            env = {name: self._moved(value) for name, value in env.items()}
            argv, cwd = sandbox.limited([*map(self._moved, argv)]), self._mirror.of(cwd)
        else:
            reads = [*self._mounted, *self._libraries, *self._witness]
            reads += [*(python.reads if python else ()), *filter(None, [run.artifacts])]
            reads = [path for path in reads if path.exists()]
            program = Path(os.path.normpath(argv[0]))
            if not (self._mirror.of(program).exists() or any(map(program.is_relative_to, reads))):
                reads += [] if program.resolve().is_relative_to("/usr") else [program]
            self._mirror.make_room((*reads, run.out))
            mounts = {self._folder: self._mirror.of(self._folder)}
            if not cwd.is_relative_to(self._folder):
                mounts[cwd] = self._mirror.of(cwd)
            sandbox = replace(
                sandbox, reads=reads, writes=[run.out], mounts=mounts, hidden=self._hidden
            )
            argv, cwd = sandbox.command(argv, cwd), Path("/")
        env["PYTHONPATH"] = os.pathsep.join(filter(None, (*map(str, self._witness), *paths)))
        env["PYTHONDONTWRITEBYTECODE"] = "1"
        quota = Quota(str(run.out), code.memory_mb, code.disk_mb)
        return replace(launch, argv=argv, cwd=cwd, env=env, quota=quota)

    def _moved(self, word: str) -> str:
        """A whole path to a file or folder of which there is a copy, as that copy."""
        path = Path(os.path.normpath(word))
        is_copied = path.is_relative_to(self._folder) and os.path.exists(self._mirror.of(path))  # noqa: PTH110
        return str(self._mirror.of(path)) if is_copied else word
