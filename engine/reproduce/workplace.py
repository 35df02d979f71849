"""A copy of a repository beside a fresh environment, and how a step is started in it."""

import ast
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from urllib.parse import unquote

from engine.core.errors import BlockedError
from engine.core.secrets import is_secret, masked
from engine.reproduce.plan import LARGE_MB, Plan, Step
from engine.reproduce.shell import Kind
from engine.reproduce.tree import changed, copy_files, is_inside
from engine.runners.interpreter import interpreter
from engine.runners.protocol import Launch
from engine.runners.sandbox import Sandbox, clean_environment

_FOR_NETWORK = re.compile(r"(?i)(https?|all|no)_proxy|SSL_CERT_(FILE|DIR)|\w+_CA_BUNDLE")
_PIP_PLACES = ("index-url", "extra-index-url", "find-links", "constraint", "cert")
_PIP_KEYS = (*_PIP_PLACES, "no-index", "trusted-host", "proxy", "timeout", "default-timeout")
_HOME = ".benchside-home"
_SETTINGS = {
    "PYTHONUNBUFFERED": "1",
    "MPLBACKEND": "Agg",  # or `show` waits for a window to be closed
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PIP_NO_INPUT": "1",
    "SETUPTOOLS_SCM_PRETEND_VERSION": "0.0.0",  # the copy has no history to take it from
}


class Workplace:
    def __init__(self, plan: Plan, environ: Mapping[str, str], *, is_confined: bool) -> None:
        self._plan, self._environ, self._is_confined = plan, environ, is_confined
        self._kept = tempfile.TemporaryDirectory(prefix="benchside-", ignore_cleanup_errors=True)
        self.folder = Path(self._kept.name).resolve()
        self.copy, self.venv = self.folder / "repo", self.folder / "venv"
        self._scratch, self._ready = self.folder / "scratch", self.folder / "ready"
        self.report = self._scratch / "junit.xml"
        self._online: dict[str, str] = {}

    def build(self, files: Mapping[str, str]) -> None:
        """Runs nothing of the repository's. Raises `BlockedError`."""
        plan = self._plan
        copy_files(files, Path(plan.repo), self.copy)
        if names := changed(files, self.copy):
            raise BlockedError(
                f"{names[0]} changed after the plan was approved; resume to be asked"
            )
        self._scratch.mkdir()
        (self.copy / _HOME).mkdir(exist_ok=True)
        installs = any(step.kind is Kind.INSTALL for step in plan.setup)
        self._ask(plan.python, "venv", *["--without-pip"] * (not installs), str(self.venv))
        online = {k: v for k, v in self._environ.items() if _FOR_NETWORK.fullmatch(k)}
        online |= dict(self._pip_settings() if installs else ())
        # An install runs code from anywhere with the network on, so it is given no password.
        self._online = {k: v for k, v in online.items() if masked(v) == v and not is_secret(k, v)}

    def _ask(self, python: str, *words: str) -> str:
        argv = [python, "-I", "-m", *words]
        done = subprocess.run(
            argv,
            env=self._environ,
            cwd="/",
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            said = " ".join((done.stderr or done.stdout).split())[-300:]
            raise BlockedError(
                f"{python} cannot make an environment ({said}); try another --python"
            )
        return done.stdout

    def _pip_settings(self) -> Iterator[tuple[str, str]]:
        """The user's index and certificates, whose files the sandbox does not show."""
        said = self._ask(str(self.venv / "bin/python"), "pip", "config", "list")
        for scope in ("global", "install", ":env:"):
            for key, value in re.findall(rf"(?m)^{scope}\.([\w-]+)=(.*)$", said):
                if key in _PIP_KEYS:
                    yield f"PIP_{key.upper().replace('-', '_')}", ast.literal_eval(value)

    def _local_sources(self) -> Iterator[Path]:
        words = (word for value in self._online.values() for word in value.split())
        for path in (Path(unquote(word.removeprefix("file://"))) for word in words):
            # An index on disk keeps its files beside it.
            beside = [path.parent / n for n in ("files", "packages") if path.name == "simple"]
            yield from (p for p in (path, *beside) if p.is_absolute() and p.exists())

    def keep(self) -> None:
        """Remember the copy as the set-up has left it."""
        _clone(self.copy, self._ready)

    def renew(self, is_used: bool) -> None:
        """As the set-up left it, less anything that the run is to write."""
        for folder in (self._scratch, *[self.copy] * is_used):
            folder.rename(Path(tempfile.mkdtemp(dir=self.folder), "used"))
        self._scratch.mkdir()
        if is_used:
            _clone(self._ready, self.copy)
        for artifact in self._plan.artifacts:
            for path in files_at(self.copy, artifact):
                path.unlink()

    def launch(self, step: Step) -> Launch:
        if step.kind is Kind.EXAMPLE:
            return self.confined(("python", "-c", step.text), step)
        return self.confined(
            ("bash", "-eo", "pipefail", "-c", "\n".join([*step.exports, step.text])), step
        )

    def confined(self, argv: Sequence[str], step: Step) -> Launch:
        env = clean_environment(self._environ) | _SETTINGS
        env |= self._online if step.has_network else {}
        env["PATH"] = f"{self.venv / 'bin'}{os.pathsep}{env.get('PATH', os.defpath)}"
        env |= {"VIRTUAL_ENV": str(self.venv), "PYTEST_ADDOPTS": f"--junitxml='{self.report}'"}
        # On disk, as the sandbox's own /tmp is in memory. What a download caches is found again.
        home = self.copy / _HOME
        argv = ("env", f"HOME={home}", f"TMPDIR={self._scratch}", "PIP_NO_CACHE_DIR=1", *argv)
        file_mb = LARGE_MB if step.has_network and not step.is_large else None
        cwd = self.copy / step.cwd
        if not self._is_confined:
            limit = ("prlimit", f"--fsize={file_mb << 20}", "--") if file_mb else ()
            return Launch((*limit, *argv), cwd, env)
        reads = [
            *interpreter(self._plan.python).reads,
            *(self._local_sources() if step.has_network else ()),
        ]
        is_install = step.kind is Kind.INSTALL
        sandbox = Sandbox(
            reads=[*reads, *[self.venv] * (not is_install)],
            writes=[self.copy, self._scratch, *[self.venv] * is_install],
            memory_mb=self._plan.memory_mb,
            file_mb=file_mb,
            has_network=step.has_network,
        )
        return Launch(sandbox.command(argv, cwd), self.folder, env)

    def remove(self) -> None:
        self._kept.cleanup()


def files_at(root: Path, name: str) -> list[Path]:
    """The plain file of that name, or those in the folder. No link leads out of `root`."""
    path = root / name
    if not is_inside(path, root):
        return []
    found = sorted(path.rglob("*")) if path.is_dir() else [path]
    return [each for each in found if each.is_file() and not each.is_symlink()]


def _clone(source: Path, target: Path) -> None:
    subprocess.run(["cp", "-a", "--reflink=auto", source, target], check=True)
