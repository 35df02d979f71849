"""The files behind the built-in arms, and the example of a user's own arm and task."""

from pathlib import Path

from dataflows.robots.described import read_description
from dataflows.robots.model import locate
from dataflows.robots.registry import ARMS


def urdf_path():
    return locate(read_description(ARMS["so101"]).model, Path())
