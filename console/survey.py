"""Find out where a campaign runs: the code, the packages, the repository and the machine."""

import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path

from engine.core.contract import Profile, RunnerKind
from engine.core.errors import BadInputError
from engine.core.provenance import Environment, Git
from engine.core.state import CampaignState

_PACKAGES = ("console", "dataflows", "engine", "hardware", "panels", "profiles")
_CODE = (".py", ".toml", ".yml", ".xml", ".urdf")
_GIT_S = 5.0


def survey(state: CampaignState, profile_path: Path) -> Environment:
    from importlib.metadata import version

    profile = state.profile
    executable = _executable(profile, profile_path)
    prefix = Path(executable).parent.parent if executable else Path(sys.prefix)
    theirs = () if prefix == Path(sys.prefix) else prefix.glob("lib/python*/*-packages")
    gpus = sorted(Path("/proc/driver/nvidia/gpus").glob("*/information"))
    return Environment(
        benchside=version("benchside"),
        code=code_hashes(),
        git=git_state(profile_path.parent),
        python=platform.python_version(),
        platform=platform.platform(),
        backend=executable or _backend(state, profile_path),
        device=_field(Path("/proc/cpuinfo"), "model name") or platform.machine(),
        cpus=len(os.sched_getaffinity(0)),
        gpus=tuple(_field(gpu, "Model") for gpu in gpus),
        packages=_installed(map(Path, sys.path)),
        program_packages=_installed(theirs),
    )


def code_hashes() -> dict[str, str]:
    """One for each package of Benchside, and one for each folder directly within a package."""
    parts: dict[str, list[bytes]] = {}
    for package in _PACKAGES:
        top = Path(str(files(package)))
        for path in sorted(path for path in top.rglob("*") if path.suffix in _CODE):
            name = path.relative_to(top.parent)
            entry = bytes(name) + b"\0" + hashlib.sha256(path.read_bytes()).digest()
            parts.setdefault("/".join(name.parent.parts[:2]), []).append(entry)
    return {part: hashlib.sha256(b"".join(each)).hexdigest() for part, each in parts.items()}


def git_state(folder: Path) -> Git | None:
    status = _git(folder, "status", "--porcelain=v2", "--branch", "--untracked-files=no")
    if not status:
        return None
    said = dict(re.findall(r"^# branch\.(oid|head) ([^(\n].*)$", status, re.MULTILINE))
    remote = _git(folder, "config", "--get", "remote.origin.url").strip()
    return Git(
        commit=said.get("oid", ""),
        branch=said.get("head", ""),
        is_dirty=any(not line.startswith("#") for line in status.splitlines()),
        remote=re.sub(r"(?<=://).*@|[?#].*", "", remote),
    )


def _git(folder: Path, *words: str) -> str:
    """Empty without git, outside a repository, or where it takes too long."""
    try:
        return subprocess.run(
            ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", *words],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_GIT_S,
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ""


def _executable(profile: Profile, profile_path: Path) -> str:
    if not profile.runner.command:
        return ""
    from console.inputs import built_in_profiles

    name, spec = profile.runner.command[0], profile.runner
    if name in ("python", "python3") and profile_path in built_in_profiles().values():
        return sys.executable
    if "/" in name:
        return os.path.normpath(profile_path.parent / (spec.cwd or "") / name)
    return shutil.which(name, path=str(spec.env.get("PATH", os.environ.get("PATH", "")))) or name


def _backend(state: CampaignState, profile_path: Path) -> str:
    profile = state.profile
    if profile.kind is RunnerKind.GRAPH:
        return "dora"
    if profile.task and state.rig:
        return f"{state.rig.choice.info.arm} ({state.rig.choice.info.venue})"
    from dataflows.graph.bench import find_graph
    from dataflows.graph.catalogue import ENVIRONMENTS

    try:
        graph = str(profile.composed or find_graph(profile, profile_path).read_text("utf-8"))
    except (BadInputError, OSError):  # it has gone since the campaign began
        return "unknown"
    named = re.findall(r"benchside:\w+", re.sub("#.*", "", graph))
    found = next((name for name in named if name in ENVIRONMENTS), "")
    return f"{profile.simulator.get('node', found).removeprefix('benchside:')} on the CPU"


def _installed(folders: Iterable[Path]) -> dict[str, str]:
    """From the folders' names, as parsing each package's metadata would stall the screen."""
    found: dict[str, str] = {}
    for info in (info for folder in folders for info in folder.glob("*.dist-info")):
        name, _, version = info.stem.partition("-")
        found.setdefault(name.lower().replace("_", "-"), version)
    return dict(sorted(found.items()))


def _field(path: Path, key: str) -> str:
    with path.open(errors="replace") as lines:
        return next((s.partition(":")[2].strip() for s in lines if s.startswith(key)), "")
