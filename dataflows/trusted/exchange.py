"""One episode's conversation, and what the person has truly asked for and agreed to."""

import re
from collections.abc import Sequence
from itertools import count

from engine.core.talk import Course, Line, Reply, Speaker, Stance, Talk, TalkCue

_CUE_IDS = count(1)


class Exchange:
    def __init__(self, cartons: Sequence[str]) -> None:
        self.cartons = tuple(cartons)
        self.lines: list[Line] = []
        self.wanted = self.confirmed = self.delivered = ""
        self.cue: TalkCue | None = None
        self.is_satisfied = self.has_left = False
        self.moves = 0
        self._was_corrected = self._was_returned = False

    @property
    def talk(self) -> Talk:
        return Talk(lines=tuple(self.lines), cue=self.cue)

    @property
    def transcript(self) -> str:
        """All that the robot is told."""
        spoken = (line for line in self.lines if line.speaker is not Speaker.TRAY)
        return "\n".join(f"{line.speaker}: {line.text}" for line in spoken)

    @property
    def course(self) -> Course:
        """So far."""
        return Course.of(self._was_corrected, self._was_returned)

    @property
    def due(self) -> str:
        """The carton to move next: a wrong delivery goes back first."""
        return self.delivered or self.confirmed or self.wanted

    def hear(self, text: str, is_offer: bool) -> None:
        """An offer names one carton, beside any that is in the tray."""
        named = [
            name
            for name in self.cartons
            if name != self.delivered and re.search(rf"\b{re.escape(name)}\b", text, re.IGNORECASE)
        ]
        self.add(Speaker.ROBOT, text)
        self.prompt(named[0] if is_offer and len(named) == 1 else "")

    def deliver(self) -> None:
        self.delivered = self.confirmed
        self.add(Speaker.TRAY, f"The tray now holds the {self.delivered}.")
        self.prompt()

    def take_back(self) -> None:
        self.add(Speaker.TRAY, f"The robot has put the {self.delivered} back.")
        self.delivered = ""

    def prompt(self, offered: str = "") -> None:
        """Whatever was confirmed before is void."""
        self.confirmed = ""
        self.cue = TalkCue(
            id=next(_CUE_IDS),
            cartons=self.cartons,
            wanted=self.wanted,
            offered=offered,
            delivered=self.delivered,
        )

    def answer(self, reply: Reply) -> None:
        cue, self.cue = self.cue, None
        assert cue
        if reply.stance is Stance.LEAVE:
            self.has_left = True
            return
        self.add(Speaker.PERSON, reply.text)
        if reply.stance is Stance.AGREE:
            self.is_satisfied, self.confirmed = cue.is_served, self.wanted
        elif reply.wanted not in ("", self.wanted):
            self._was_returned |= bool(self.delivered)
            self._was_corrected |= bool(self.wanted) and not self.delivered
            self.wanted = reply.wanted

    def add(self, speaker: Speaker, text: str) -> None:
        """As one printable line, so that neither side can write the other's."""
        printable = "".join(char if char.isprintable() else " " for char in text)
        self.lines.append(Line(speaker=speaker, text=" ".join(printable.split())))
