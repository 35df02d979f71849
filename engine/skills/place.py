"""Where the library is. `run` asks this whether it is empty, before loading the rest."""

import os
from pathlib import Path

from platformdirs import user_data_path

VARIABLE = "BENCHSIDE_SKILLS_DIR"
CARDS = "cards"


def library_folder() -> Path:
    return Path(os.environ.get(VARIABLE) or user_data_path("benchside") / "skills").absolute()


def records_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.json")) if os.path.isdir(folder) else []  # noqa: PTH112  it never raises


def has_cards() -> bool:
    return bool(records_in(library_folder() / CARDS))
