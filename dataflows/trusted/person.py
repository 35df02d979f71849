"""The scripted person: what they want, when they change their mind, and how they put it."""

from collections.abc import Sequence

import numpy as np

from dataflows.trusted import phrases
from engine.core.talk import Course, Reply, Stance, TalkCue

_STREAM = 7001  # apart from the scene's draws
_UNSTOCKED_SHARE, _VAGUE_SHARE, _FILLER_SHARE = 0.1, 0.05, 0.35


class Person:
    """Patient: they say what they want for as long as the robot gets it wrong."""

    def __init__(self, seed: int, cartons: Sequence[str], first: str) -> None:
        self._random = random = np.random.default_rng([seed, _STREAM])
        self._corrects, self._returns = (random.random(2) < 0.5).tolist()
        self.course = Course.of(self._corrects, self._returns)
        self._cartons, self._first = cartons, first

    def reply(self, cue: TalkCue) -> Reply:
        wanted = cue.wanted
        if not wanted:
            return self._open(cue)
        if cue.is_served and self._returns:
            self._returns = False
            return self._say(cue, phrases.SECOND_THOUGHTS, self._other_than(wanted), wanted)
        if cue.is_served:
            return self._say(cue, phrases.THANKS, wanted, stance=Stance.AGREE)
        if cue.offered == wanted and self._corrects:
            self._corrects = False
            return self._say(cue, phrases.CORRECTIONS, self._other_than(wanted), wanted)
        if cue.offered == wanted:
            return self._say(cue, phrases.AGREEMENTS, wanted, stance=Stance.AGREE)
        if cue.offered:
            return self._say(cue, phrases.CORRECTIONS, wanted, cue.offered)
        return self._say(cue, phrases.REQUESTS + phrases.REPEATS, wanted)

    def _open(self, cue: TalkCue) -> Reply:
        chance = self._random.random()
        if chance < _UNSTOCKED_SHARE:
            absent = self._any([name for name in phrases.UNSTOCKED if name not in self._cartons])
            asked = self._say(cue, phrases.REQUESTS, absent)
            return asked.model_copy(update={"wanted": self._first})
        is_vague = chance < _UNSTOCKED_SHARE + _VAGUE_SHARE
        return self._say(cue, phrases.VAGUE if is_vague else phrases.REQUESTS, self._first)

    def _say(
        self,
        cue: TalkCue,
        ways: Sequence[str],
        new: str,
        old: str = "",
        stance: Stance = Stance.SPEAK,
    ) -> Reply:
        text = self._any(ways).format(new=new, old=old)
        if self._random.random() < _FILLER_SHARE:
            text = f"{self._any(phrases.FILLERS)} {text}"
        sentence = text[0].upper() + text[1:] + ("" if text.endswith("?") else ".")
        bare = "".join(char for char in text.lower() if char not in ",.?!'")
        spelt = self._any([text, text, sentence, sentence, text.lower(), text.upper(), bare])
        return Reply(cue=cue.id, stance=stance, text=spelt, wanted=new)

    def _other_than(self, name: str) -> str:
        return self._any([other for other in self._cartons if other != name])

    def _any(self, choices: Sequence[str]) -> str:
        return choices[int(self._random.integers(len(choices)))]
