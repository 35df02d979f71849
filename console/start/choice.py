"""One row of the start screen, and the commands that it stands for."""

from collections.abc import Callable
from dataclasses import dataclass, field

from rich.text import Text

Arguments = tuple[str, ...]


@dataclass(frozen=True)
class Offer:
    """What a key does."""

    verb: str
    arguments: Arguments
    refusal: str = ""  # why the command has to be typed, if it does


@dataclass(frozen=True)
class Choice:
    name: str  # by which the cursor keeps its place
    row: Text
    searched: str
    detail: Callable[[], list[Text]] = field(compare=False)
    enter: Offer | None
    resume: Offer | None = None
    more: Callable[[], list[Text]] | None = field(default=None, compare=False)  # slow to gather


@dataclass(frozen=True)
class Choices:
    items: tuple[Choice, ...]
    header: Text | None = None
