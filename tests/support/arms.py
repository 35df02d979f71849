"""The files behind the built-in arms, and the example of a user's own arm and task."""

import shutil
from pathlib import Path

from dataflows.robots.described import read_description
from dataflows.robots.model import locate
from dataflows.robots.registry import ARMS


def urdf_path():
    return locate(read_description(ARMS["so101"]).model, Path())


PUSH = Path(__file__).parents[2] / "examples" / "push"


def copy_push(folder, *edits):
    """Each edit is a file, a text in it and what replaces that."""
    shutil.copytree(PUSH, folder, dirs_exist_ok=True)
    for name, old, new in edits:
        text = (folder / name).read_text()
        assert old in text
        (folder / name).write_text(text.replace(old, new, 1))
    return folder / "profile.toml"
