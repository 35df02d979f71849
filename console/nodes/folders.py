"""Where a `nodes` command looks for the user's nodes."""

from pathlib import Path

from console.inputs import PROFILE_FILE, find_profile
from dataflows.graph.registry import LOCAL_FOLDER, folders_of, user_folder
from engine.core.profile import load_profile


def node_folders(profile: str | None) -> list[Path]:
    """Those of the profile that is given, or else of the one here. Raises `BadInputError`."""
    if profile is None and not Path(PROFILE_FILE).is_file():
        return [Path.cwd() / LOCAL_FOLDER, user_folder()]
    path = find_profile(profile or PROFILE_FILE)
    return folders_of(load_profile(path), path)
