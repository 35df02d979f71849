"""Hide which of two policies runs on a rig: the campaign is told only a code for each."""

import secrets
from collections.abc import Iterator, Mapping
from pathlib import Path

from engine.core.contract import CLAMPED_RATE, SUCCESS_RATE, Profile
from engine.core.model import Config, Record
from engine.core.overlay import Table
from engine.core.problems import Place
from engine.studies.arms import Treatment, differing
from engine.studies.design import Design, Rule, merged

CODES = ("A", "B")

_MEASURES = (f"pooled.{SUCCESS_RATE}", f"pooled.{CLAMPED_RATE}")


class Key(Record):
    """Of one session."""

    param: str
    arms: dict[str, str]  # code -> arm
    values: Config  # code -> the parameter's value


def draw_key(design: Design, arms: Mapping[str, Treatment]) -> Key:
    """From the operating system, so that nothing the operator can read predicts it."""
    param, names = _param(design), secrets.SystemRandom().sample(list(arms), len(CODES))
    coded = dict(zip(CODES, names, strict=True))
    values = {code: arms[name].profile.defaults[param] for code, name in coded.items()}
    return Key(param=param, arms=coded, values=values)


def masked(profile: Profile, param: str, key_file: Path) -> Table:
    """The changes that leave two candidates, known by their codes, and nothing to verify."""
    single = {"range": None, "log": None}
    params = {n: single | {"choices": [value]} for n, value in profile.defaults.items()}
    coded = single | {"choices": list(CODES), "default": CODES[0]}
    task = {"blind": str(key_file), "candidates": len(CODES)}
    changes = {"params": params | {param: coded}, "task": task, "verify": None}
    return merged(profile.changes, changes)


def unmasked(profile: Profile, key: Key) -> Profile:
    """The same whichever code each value has."""
    values = tuple(sorted(key.values.values(), key=str))
    real = {"choices": values, "default": values[0]}
    param = profile.params[key.param].model_copy(update=real)
    return profile.model_copy(update={"params": profile.params | {key.param: param}})


def blind_problems(design: Design, arms: Mapping[str, Treatment]) -> Iterator[tuple[Place, str]]:
    control = arms[design.control]
    keys = {key for arm in arms.values() for key in differing(arm, control)}
    if len(arms) != len(CODES):
        yield ("arms",), "a study on a rig compares two policies; keep two arms"
    if keys != {f"params.{_param(design)}.default"}:
        yield ("varies",), 'on a rig, arms differ in one value; write "params.NAME.default"'
    elif control.profile.has_slots:
        yield ("varies",), "a swapped node shows its name; choose the policy by a parameter"
    if control.profile.rig_episodes < len(CODES):
        yield ("set",), "a session needs an episode of each policy; raise runner.rig_episodes"
    if any(outcome.quantity not in _MEASURES for outcome in design.outcomes):
        yield ("primary",), f"on a rig, each outcome is {' or '.join(_MEASURES)}; use those"
    if Rule.INTERRUPTED in design.exclude:
        yield ("exclude",), 'every session on a rig is resumed; remove "interrupted"'


def _param(design: Design) -> str:
    return design.varies.removeprefix("params.").removesuffix(".default")
