"""Carry earlier evidence over: into a new campaign with `--from`, or past an edit."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from engine.core import events as ev
from engine.core.contract import Profile
from engine.core.errors import BadInputError
from engine.core.evidence import Fingerprint, Trial, fingerprint, trials_of
from engine.core.memory import inherited_trials
from engine.core.model import Config
from engine.core.settings import SettingError, canonical, name_of
from engine.loop.stored import read_state


def inheritance(old: Path, profile: Profile) -> tuple[ev.Inherited, ...]:
    """The development results in the run `old` that fit `profile`. None is held out."""
    state = read_state(old)
    if state.profile.task or profile.task or state.profile.venue != profile.venue:
        raise BadInputError(
            f"--from {old}: results on a rig, or from another venue, are never carried over; "
            "run without --from"
        )
    trials = (*inherited_trials(state), *trials_of(state))
    found = carried((each for each in trials if not state.written(each.config)), profile, "old_")
    if not found:
        raise BadInputError(
            f"--from {old}: no result there fits this profile's parameters and measures one of "
            f"{', '.join(profile.goal.metrics)}; run without --from"
        )
    return found


def carried(
    trials: Iterable[Trial], profile: Profile, prefix: str = ""
) -> tuple[ev.Inherited, ...]:
    """Those that measured something of the goal, with values that `profile` allows."""
    found: dict[Fingerprint, ev.Inherited] = {}
    for trial in trials:
        measured = trial.observation.metrics.keys() & set(profile.goal.metrics)
        if not (trial.genuine and measured):
            continue
        with suppress(SettingError):
            config = canonical(profile, _still_named(profile, trial.config))
            seen = trial.observation.model_copy(update={"traces": {}, "clamps": ()})
            found[fingerprint(config)] = ev.Inherited(
                id=prefix + trial.id, config=config, observation=seen
            )
    return tuple(found.values())


def _still_named(profile: Profile, config: Config) -> Config:
    kept = {}
    for name, value in config.items():
        with suppress(SettingError):
            kept[name_of(profile, name)] = value
    return kept
