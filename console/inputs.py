"""Turns what the user typed into a profile, a runner and a folder, or says what is wrong."""

from __future__ import annotations

import os
import re
from datetime import datetime
from importlib.resources import files
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING

from console.environ import user_environ
from engine.core.contract import Profile, RunnerKind
from engine.core.errors import BadInputError
from engine.core.masking import learn_secrets
from engine.core.overlay import Table
from engine.core.profile import load_profile
from engine.core.runner import Runner

if TYPE_CHECKING:
    from console.rigs.using import Paired

PROFILE_FILE = "profile.toml"


def find_profile(given: str) -> Path:
    """A path that holds a profile wins over a built-in name."""
    built_in = built_in_profiles()
    # Unlike pathlib's, these checks say no to a name that is too long or may not be read.
    for path in (Path(given), Path(given, PROFILE_FILE)):
        if os.path.isfile(path):  # noqa: PTH113
            return path.resolve()
    if given in built_in:
        return built_in[given]
    folder = os.path.isdir(given)  # noqa: PTH112
    problem = f"this folder holds no {PROFILE_FILE}" if folder else "no such profile"
    raise BadInputError(
        f"{given}: {problem}; give a TOML file, its folder, "
        f"or a built-in name: {', '.join(sorted(built_in))}"
    )


def shipped_studies() -> dict[str, Path]:
    return {path.stem: path for path in Path(str(files("profiles")), "studies").glob("*.toml")}


def read_profile(
    path: Path,
    arm: str | None = None,
    *,
    earlier: Profile | None = None,
    on_rig: bool = False,
    changes: Table | None = None,
) -> Profile:
    """With what it leaves to the registry. A campaign passes its own profile as `earlier`.

    `arm` is what `--arm` takes, or else a rig's. Without one, it keeps the arm of `earlier`,
    and likewise a study's `changes`.
    """
    if changes is None and earlier:
        changes = earlier.changes
    if arm is None and earlier:
        arm, on_rig = arm_kept(earlier, path), False
    if arm is None or on_rig:
        profile = load_profile(path, arm, changes)
    else:
        from dataflows.graph.fitting import load_for_arm

        profile = load_for_arm(path, arm, changes)
    if not profile.has_slots:
        return profile
    from dataflows.graph.filling import filled

    return filled(profile, path, arm if on_rig else None, earlier)


def arm_kept(earlier: Profile, path: Path) -> str | None:
    """What `--arm` gave a run of the profile at `path`, as it would be given again."""
    if not earlier.arm_given:
        return None
    from dataflows.robots.registry import located

    return located(earlier.arm_given, path.parent)


def open_profile(
    path: Path,
    rig: str | None,
    *,
    headless: bool,
    earlier: Profile | None = None,
    arm: str | None = None,
    changes: Table | None = None,
) -> tuple[Profile, Runner | None, Paired | None]:
    """With what runs its experiments, of which a task has none, and with its rig."""
    paired = None
    if rig is not None:
        if arm is not None:
            raise BadInputError("--arm is for simulation, and a rig names its own; drop one")
        from console.rigs.using import pair

        paired = pair(path, rig, headless=headless, earlier=earlier, changes=changes)
    profile = (
        paired.profile if paired else read_profile(path, arm, earlier=earlier, changes=changes)
    )
    return profile, None if profile.task else open_runner(profile, path), paired


def refuse_talk(profile: Profile, path: Path) -> None:
    """For a command that has no console."""
    if profile.talks_to_operator:
        raise BadInputError(
            f'{path}: scene.person is "operator", and there is no console here to reply in; '
            'use `run` or `resume` in a terminal, without --no-tui, or set it to "script"'
        )


def open_runner(profile: Profile, path: Path) -> Runner:
    """Checks what the profile names, and starts nothing."""
    learn_secrets(profile, os.environ)
    if profile.is_reproduction:
        from engine.reproduce.runner import Reproducer

        return Reproducer(profile, path, user_environ())
    if profile.runner.kind is RunnerKind.BENCH:
        from dataflows.repair.runner import WatchedRunner

        return WatchedRunner(profile, path)
    from engine.runners.runner import ProgramRunner

    if profile.runner.kind is RunnerKind.GRAPH:
        from dataflows.foreign.program import GraphProgram

        return ProgramRunner(profile, GraphProgram(profile, path, environ=user_environ()))
    built_in = path in built_in_profiles().values()
    if profile.code:
        from engine.runners.code.runner import CodeRunner

        return CodeRunner(profile, path, environ=user_environ(), built_in=built_in)
    from engine.runners.command import Command

    return ProgramRunner(profile, Command(profile, path, environ=user_environ(), built_in=built_in))


def built_in_profiles() -> dict[str, Path]:
    folder = Path(str(files("profiles"))).resolve()
    return {path.parent.name: path for path in folder.glob(f"*/{PROFILE_FILE}")}


def new_run_folder(name: str, now: datetime) -> Path:
    """Making the folder claims it, so runs that start in the same second get different ones."""
    safe_name = re.sub(r"[^\w-]+", "-", name)[:40].strip("-") or "run"
    stem = f"{safe_name}-{now:%Y%m%d-%H%M%S}"
    runs = writable_folder(Path("runs"))
    for number in count(1):
        folder = runs / (stem if number == 1 else f"{stem}-{number}")
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        break
    return folder


def writable_folder(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise BadInputError(
            f"{folder}: cannot write there ({cause}); choose another folder with --out"
        ) from error
    return folder
