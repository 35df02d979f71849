"""Confine a command with bubblewrap. It sees only what it is given."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

MOST_TASKS = 1024
"""Processes and threads together."""

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/alternatives")
_SETTINGS = ("/etc/ld.so.cache", "/etc/localtime")
_FOR_NETWORK = ("/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf", "/etc/ssl", "/etc/pki")
_NOT_SYSTEM = ("/usr/src", "/usr/local/src", "/usr/local/etc")  # where people keep their own
_SCRATCH = ("/tmp", "/dev/shm")
_APART = ("--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL")
_HARMLESS = ("PATH", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "TZ", "LD_LIBRARY_PATH")


@dataclass(frozen=True)
class Sandbox:
    """Beside the system's programs and libraries, and an empty `/tmp` that is also its home.

    A socket can be reached wherever it can be seen, even among `reads`. A path that lies within
    another must already exist there. Of two that overlap, the deeper one counts.
    """

    reads: Sequence[Path] = ()  # each at its own path
    writes: Sequence[Path] = ()
    mounts: Mapping[Path, Path] = field(default_factory=dict)  # inside -> outside; read-only
    hidden: Sequence[Path] = ()  # files and folders; those that it would not see are passed over
    memory_mb: int | None = None  # of each process's private data, and of each scratch folder
    file_mb: int | None = None  # of any one file that it writes
    has_network: bool = False

    def command(self, argv: Sequence[str], cwd: Path) -> tuple[str, ...]:
        """It passes on the environment that it is started with: see `clean_environment`.

        Everything inside dies with the *thread* that starts it.
        """
        words = [shutil.which("bwrap") or "bwrap", *_APART, *["--share-net"] * self.has_network]
        words += ["--die-with-parent", "--new-session", "--proc", "/proc", "--dev", "/dev"]
        words += ["--setenv", "HOME", "/tmp", "--setenv", "TMPDIR", "/tmp"]
        size = ["--size", str(self.memory_mb << 20)] if self.memory_mb else []
        for folder in _SCRATCH:
            words += [*size, "--tmpfs", folder]
        words += self._view()
        return (*words, "--chdir", str(cwd), "--", *self.limited(argv, is_inside=True))

    def limited(self, argv: Sequence[str], *, is_inside: bool = False) -> tuple[str, ...]:
        """Outside a sandbox, a limit on tasks would count all of the user's."""
        limits = ["--core=0", *[f"--nproc={MOST_TASKS}"] * is_inside]
        limits += [f"--data={self.memory_mb << 20}"] if self.memory_mb else []
        limits += [f"--fsize={self.file_mb << 20}"] if self.file_mb else []
        return ("/usr/bin/prlimit", *limits, "--", *argv)

    def _view(self) -> Iterator[str]:
        system = (*_SYSTEM, *_SETTINGS, *(_FOR_NETWORK if self.has_network else ()))
        binds = {path: ("--ro-bind", path) for path in map(Path, system) if path.exists()}
        binds |= {path: ("--ro-bind", path) for path in self.reads}
        binds |= {path: ("--bind", path) for path in self.writes}
        binds |= {inside: ("--ro-bind", outside) for inside, outside in self.mounts.items()}
        for link in filter(Path.is_symlink, self.reads):
            over = next((above for above in link.parents if above in binds), None)
            if over and binds[over][1] == over:  # the link itself is there, and takes no mount
                binds.pop(link, None)
                binds.setdefault(link.resolve(), ("--ro-bind", link.resolve()))
        steps = {inside: [how, str(outside)] for inside, (how, outside) in binds.items()}
        # Root owns the kernel's settings even with no capability, so /proc is sealed too.
        sealed = ["/proc", "/dev", "/"]
        for path in sorted({*self.hidden, *map(Path, _NOT_SYSTEM)}):
            over = next((above for above in (path, *path.parents) if above in steps), None)
            if over not in binds or steps[over] == ["--tmpfs"]:
                continue
            source = binds[over][1] / path.relative_to(over)
            if os.path.isdir(source):  # noqa: PTH112  it never raises
                steps[path] = ["--tmpfs"]
                sealed.insert(0, str(path))
            elif os.path.exists(source):  # noqa: PTH110
                steps[path] = ["--ro-bind", os.devnull]
        for inside in sorted(steps, key=lambda path: len(path.parts)):
            yield from (*steps[inside], str(inside))
        for folder in sealed:
            yield from ("--remount-ro", folder)


def clean_environment(environ: Mapping[str, str]) -> dict[str, str]:
    """The few of a user's variables that a program needs, and that hold no secret."""
    return {
        name: value
        for name, value in environ.items()
        if name in _HARMLESS or name.endswith("_NUM_THREADS")
    }


@cache
def why_no_sandbox() -> str:
    """Empty where one starts on this machine."""
    if not shutil.which("bwrap"):
        return "bubblewrap is not installed (sudo apt-get install bubblewrap)"
    argv = Sandbox(memory_mb=64).command(["/bin/true"], Path("/"))
    tried = subprocess.run(argv, env={}, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    said = " ".join(tried.stderr.split())
    needs = "it must be 0.8 or later, and be allowed user namespaces"
    return "" if tried.returncode == 0 else f"bubblewrap cannot start ({said}); {needs}"
