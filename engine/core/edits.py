"""The protocol between the loop and the files on disk, and what in them may change."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Protocol

from engine.core.contract import Profile
from engine.core.masking import masked_profile
from engine.core.model import spell
from engine.core.runner import Runner
from engine.core.state import CampaignState

# Whatever these do not name needs a new campaign.
_TABLES = ("name", "description", "budget", "traces", "model")
_SEARCH_KEYS = (
    "default",
    "range",
    "choices",
    "log",
    "aliases",
    "raises",
    "lowers",
    "helps",
    "when",
)
_FROZEN_TABLES = ("goal", "scene", "task", "verify", "guard", "code")
_SCORING_KEYS = ("metrics_file", "metrics_pattern", "metrics_topic")
_DELIVERY_KEYS = ("flag", "false_flag", "node", "param", "env", "arg")


@dataclass(frozen=True)
class Found:
    """What is on disk, beside what a campaign has approved."""

    profile: Profile | None  # None where the files are not valid
    sources: dict[str, str]
    problems: tuple[str, ...] = ()  # why they are not valid, or how they touch the scorer
    edited: dict[str, str] = field(default_factory=dict)  # frozen file -> how to restore it
    diff: tuple[str, ...] = ()
    breaches: tuple[str, ...] = ()  # changes to files of the scene, verifier or held-out set

    @cached_property
    def digest(self) -> str:
        profile = self.profile and masked_profile(self.profile).model_dump(mode="json")
        parts = [profile, self.sources, self.problems]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


class Disk(Protocol):
    """One thread at a time uses it."""

    def read(self, state: CampaignState, *, afresh: bool = False) -> Found:
        """Waits for a save to end. It is the same object until a file or the revision changes."""

    def open(self, profile: Profile) -> Runner:
        """On the sources as they now are. Starts nothing. Raises `BadInputError`."""


class Change(NamedTuple):
    place: tuple[str, ...]
    old: Any  # None where it is unset
    new: Any

    @property
    def key(self) -> str:
        return ".".join(self.place)

    @property
    def values(self) -> tuple[str, str]:
        old, new = self.old, self.new
        if self.place[0] == "goal" and isinstance(old, list) and isinstance(new, list):
            # A long list is cut short, perhaps before the criterion that changed.
            gone, added = [c for c in old if c not in new], [c for c in new if c not in old]
            if gone and added and len(gone) < len(old):
                return f"[{spell(gone)[1:-1]}, …]", f"[{spell(added)[1:-1]}, …]"
        was, now = ("unset" if value is None else spell(value) for value in (old, new))
        return was, now

    @property
    def is_harmless(self) -> bool:
        """Whether each configuration still runs as it did."""
        table, *rest = self.place
        return table in _TABLES or (table == "params" and any(k in _SEARCH_KEYS for k in rest[1:2]))

    @property
    def is_allowed(self) -> bool:
        table, *rest = self.place
        is_delivery = len(rest) == 1 or (len(rest) == 2 and rest[1] in _DELIVERY_KEYS)
        return self.is_harmless or (table == "params" and is_delivery)

    @property
    def is_breach(self) -> bool:
        """Whether it moves the goal, the scene, the verifier, the guard or the held-out set."""
        table, key = self.place[0], self.place[-1]
        return table in _FROZEN_TABLES or (table == "runner" and key in _SCORING_KEYS)

    def __str__(self) -> str:
        return "{} was {}, and is now {}".format(self.key, *self.values)


def filed(state: CampaignState) -> Profile:
    """The approved profile, without what operators have added to its budget."""
    return state.profile.model_copy(update={"budget": state.filed_budget or state.profile.budget})


def key_changes(old: Profile, new: Profile) -> list[Change]:
    was, now = masked_profile(old), masked_profile(new)
    return list(_differences(was.model_dump(), now.model_dump(), ()))


def source_changes(old: Mapping[str, str], new: Mapping[str, str]) -> dict[str, str]:
    """What became of each file that differs."""
    return {
        name: "is new" if name not in old else "was edited" if name in new else "is gone"
        for name in {**old, **new}
        if old.get(name) != new.get(name)
    }


def is_comparable(state: CampaignState, profile: Profile, sources: Mapping[str, str]) -> bool:
    """Whether a configuration would run on these as it does in the campaign."""
    changes = key_changes(state.profile, profile)
    return sources == state.sources and all(change.is_harmless for change in changes)


def is_closed(state: CampaignState) -> bool:
    """Whether it takes no edit at all, as an approval for hardware is bound to what it has."""
    return bool(state.profile.task) or any(attempt.passed for attempt in state.verifications)


def _differences(old: Any, new: Any, place: tuple[str, ...]) -> Iterator[Change]:
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            yield from _differences(old.get(name), new.get(name), (*place, name))
    # To a parameter, 1, 1.0 and true are three values.
    elif old != new or (place[0] == "params" and repr(old) != repr(new)):
        yield Change(place, old, new)
