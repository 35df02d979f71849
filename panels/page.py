"""The base of each screen that a number key opens, below the safety bar."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from textual.message import Message

from engine.core.live import Interest
from panels.boxes import Box
from panels.view import View


class PageKey(NamedTuple):
    """For the help and the hints. The page binds the key itself."""

    label: str
    help: str
    hint: str = ""


class Page(Box):
    """Mounted when it is first opened, and told of a view only while it is on the screen."""

    TITLE: ClassVar[str]
    KEYS: ClassVar[tuple[PageKey, ...]] = ()
    FILTERS: ClassVar[bool] = True

    @dataclass
    class Selected(Message):
        """The cursor is on this experiment. Other pages, notes and proposals start from it."""

        experiment_id: str

    @dataclass
    class Followed(Message):
        """The operator asked for `subject` on the page with that title."""

        title: str
        subject: str

    @classmethod
    def why_absent(cls, view: View) -> str:
        """A sentence, where this kind of campaign never has anything for the page."""
        return ""

    @property
    def interest(self) -> Interest:
        """Read on every poll."""
        return Interest()

    def keys(self, view: View) -> Sequence[PageKey]:
        """Those that this kind of campaign has a use for."""
        return self.KEYS

    def show(self, view: View, needle: str = "") -> None:
        """Called on every change, and so must be cheap where its own part has not changed."""
        raise NotImplementedError

    def select(self, subject: str) -> None:
        """Put the cursor on an experiment, node or topic. One that it lacks is ignored."""

    def take_focus(self) -> None:
        raise NotImplementedError

    def back(self) -> bool:
        """Undo one zoom or drill-down, if there is any."""
        return False
