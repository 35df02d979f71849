"""Fits a profile to the arm that a user has chosen for it."""

import os
from pathlib import Path

from dataflows.graph.catalogue import GENESIS, MUJOCO
from dataflows.graph.registry import built_in
from dataflows.robots.registry import is_description, located, name_of
from engine.core.contract import Profile, RunnerKind
from engine.core.errors import BadInputError
from engine.core.overlay import Table
from engine.core.profile import load_profile


def load_for_arm(path: Path, given: str, changes: Table | None = None) -> Profile:
    """With its [arms.NAME] tables. A file is from the working folder. Raises `BadInputError`."""
    source, folder = located(given, Path.cwd()), path.absolute().parent
    profile = load_profile(path, name := name_of(source), changes)
    if profile.kind is not RunnerKind.BENCH:
        raise BadInputError(f"{path}: it uses no simulator, and so no arm; drop --arm")
    if is_description(source) and Path(source).is_relative_to(folder):  # they may move together
        source = os.path.relpath(source, folder)
    fits = built_in(GENESIS.partition(":")[2]).fits(name)
    simulator = ({} if fits else {"node": MUJOCO}) | profile.simulator | {"arm": source}
    return profile.model_copy(update={"simulator": simulator, "arm_given": source})
