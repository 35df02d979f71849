"""Confine a command with bubblewrap. It sees only what it is given."""

import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/alternatives")
_SETTINGS = ("/etc/ld.so.cache", "/etc/localtime")
_FOR_NETWORK = ("/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf", "/etc/ssl", "/etc/pki")


@dataclass(frozen=True)
class Sandbox:
    """Beside the system's programs and libraries, and an empty `/tmp` that is also its home."""

    reads: Sequence[Path] = ()  # each at its own path
    writes: Sequence[Path] = ()
    mounts: Mapping[Path, Path] = field(default_factory=dict)  # inside -> outside; read-only
    hidden: Sequence[Path] = ()  # files and folders within any of those
    memory_mb: int | None = None
    has_network: bool = False

    def command(self, argv: Sequence[str], cwd: Path) -> tuple[str, ...]:
        """It passes on the environment that it is started with, so give it no secret."""
        words = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--die-with-parent"]
        words += ["--new-session", "--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev"]
        words += ["--tmpfs", "/tmp", "--setenv", "HOME", "/tmp"]
        words += ["--share-net"] * self.has_network
        for path in (*_SYSTEM, *_SETTINGS, *(_FOR_NETWORK if self.has_network else ())):
            words += ["--ro-bind-try", path, path]
        binds = [(path, "--ro-bind", path) for path in self.reads]
        binds += [(path, "--bind", path) for path in self.writes]
        binds += [(inside, "--ro-bind", outside) for inside, outside in self.mounts.items()]
        for inside, how, outside in sorted(binds, key=lambda bind: len(bind[0].parts)):
            words += [how, str(outside), str(inside)]
        for each in self.hidden:
            words += (
                ["--tmpfs", str(each)] if each.is_dir() else ["--ro-bind", "/dev/null", str(each)]
            )
        limit = ["prlimit", f"--data={self.memory_mb << 20}", "--"] if self.memory_mb else []
        return (*words, "--chdir", str(cwd), "--", *limit, *argv)


@cache
def why_no_sandbox() -> str:
    """Empty where one starts on this machine."""
    if not shutil.which("bwrap"):
        return "bubblewrap is not installed (sudo apt-get install bubblewrap)"
    tried = subprocess.run(Sandbox().command(["true"], Path("/")), capture_output=True, text=True)
    return "" if tried.returncode == 0 else f"bubblewrap cannot start: {tried.stderr.strip()}"
