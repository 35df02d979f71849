"""What of the machine a Python needs in order to start inside the sandbox."""

import json
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from engine.core.errors import BlockedError

_PARTS = ("bin", "lib", "lib64", "include", "pyvenv.cfg")  # a prefix may be a home or a project
_QUESTION = (
    "import json, site, sys; print(json.dumps([sys.executable, sys.prefix, sys.base_prefix,"
    " site.getusersitepackages() if site.ENABLE_USER_SITE else '', site.getsitepackages()]))"
)
_ANSWER_S = 60


@dataclass(frozen=True)
class Interpreter:
    program: Path  # itself, where it was named through a shim
    reads: tuple[Path, ...]  # for `Sandbox.reads`; without the sources of editable installs
    user_site: str  # for PYTHONPATH, as the sandbox has another home


@cache
def interpreter(program: str, cwd: Path = Path("/")) -> Interpreter:
    """Asks the Python at this path. Raises `BlockedError`."""
    # With -c the folder would come first on its path; a shim still needs to start there.
    argv = [program, "-E", "-c", f"import sys; sys.path[:] = filter(None, sys.path); {_QUESTION}"]
    try:
        said = subprocess.check_output(
            argv, cwd=cwd, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=_ANSWER_S
        )
        executable, *prefixes, user_site, sites = json.loads(said.splitlines()[-1])
    except (OSError, ValueError, IndexError, subprocess.SubprocessError) as error:
        raise BlockedError(f"{program} does not start as a Python; repair it") from error
    homes, hop = set(map(Path, prefixes)), Path(executable)
    while hop.is_symlink():
        hop = hop.parent / hop.readlink()
        homes.add(hop.parent.parent.resolve() if ".." in hop.parts else hop.parent.parent)
    reads = {home / part for home in homes - {Path("/"), Path("/usr")} for part in _PARTS}
    if has_own := bool(user_site) and Path(user_site).is_dir():
        reads.add(Path(user_site))
    reads |= _stores(filter(None, (*sites, user_site)))
    found = tuple(sorted(filter(Path.exists, reads)))
    return Interpreter(Path(executable), found, user_site if has_own else "")


def _stores(sites: Iterable[str]) -> set[Path]:
    """Where packages that were installed as links really lie, such as in uv's cache."""
    found = set()
    for site in map(Path, sites):
        real = (record.resolve().parent for record in site.glob("*.dist-info/METADATA"))
        found |= {each.parent for each in real if each.suffix == ".dist-info"} - {site.resolve()}
        found |= {site.resolve()} if site.is_symlink() else set()
    return found
