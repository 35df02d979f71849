"""Read a profile."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from engine.core.code import CODE, ORIGINAL
from engine.core.contract import CLAMPED_RATE, SUCCESS_RATE, Criterion, Param, Profile, RunnerKind
from engine.core.errors import BadInputError
from engine.core.kinds import misplaced_keys
from engine.core.model import spell
from engine.core.observation import MetricKind
from engine.core.overlay import Table, overlaid, overlay_problems
from engine.core.problems import M, Place, Problems, refusal, suggest, validate
from engine.core.risk import MOST_EPISODES, attempt_risk

LARGEST_PROFILE_BYTES = 1 << 20

_NAME = re.compile(r"[^\s=]+")
_ADD_A_PARAM = "add a [params.NAME] table with a default and a range"


def load_profile(path: Path, arm: str | None = None, changes: Table | None = None) -> Profile:
    """As it is for `arm`, if given. Raises `BadInputError`, with one line for each problem."""
    data = read_toml(path, "profile")
    arms = data.pop("arms", {})
    changes = changes or {}
    profile = _checked(overlaid(data, changes), path)
    if problems := dict(overlay_problems(arms)):
        raise refusal(path, problems)
    by_arm = {
        name: _checked(overlaid(overlaid(data, arms[name]), changes), path, "arms", name)
        for name in arms
        if name == arm or not changes
    }
    profile = by_arm.get(arm, profile).model_copy(update={"changes": changes})
    if profile.code:
        version = Param(choices=(ORIGINAL,), default=ORIGINAL, is_code=True)
        profile = profile.model_copy(update={"params": profile.params | {CODE: version}})
    if profile.task:
        check_metrics(profile, path, dict.fromkeys((SUCCESS_RATE, CLAMPED_RATE), MetricKind.RATE))
    if arm is None or profile.kind is not RunnerKind.BENCH:
        return profile
    return profile.model_copy(update={"simulator": profile.simulator | {"arm": arm}})


def _checked(data: dict[str, Any], path: Path, *within: str) -> Profile:
    profile, problems = validate(Profile, data)
    problems.update(_name_problems(data.get("params")))
    problems.update(_derived(data))
    if not (data.get("params") or _fills_itself(data)):
        state = "is empty" if "params" in data else "is missing"
        problems.setdefault(("params",), f"{state}; {_ADD_A_PARAM}")
    if profile:
        problems = dict(misplaced_keys(profile)) | problems
    if profile is None or problems:
        raise refusal(path, {(*within, *place): text for place, text in problems.items()})
    return profile


def check_table(model: type[M], data: dict[str, Any], path: Path, key: str) -> M:
    """Check the table `key` of the file at `path`, with errors worded as a profile's are."""
    table, problems = validate(model, data)
    if table is None or problems:
        within = (key,) if key else ()
        raise refusal(path, {(*within, *place): text for place, text in problems.items()})
    return table


def check_metrics(profile: Profile, path: Path, known: Mapping[str, MetricKind]) -> None:
    """Refuse a metric that the runner does not report, and a criterion that no run could pass."""
    problems: Problems = {
        place: f"unknown metric {spell(metric)}; {suggest(metric, known)}"
        for place, metric in _metrics_named(profile)
        if metric not in known
    }
    for place, criterion in _criteria(profile):
        if (kind := known.get(criterion.metric)) and (why := _hopeless(profile, criterion, kind)):
            problems[place] = f'"{criterion}" {why}'
    if problems:
        raise refusal(path, problems)


def read_text(path: Path, what: str) -> str:
    """The text of a user's file. `what` names its kind in errors."""
    try:
        with path.open("rb") as file:
            raw = file.read(LARGEST_PROFILE_BYTES + 1)
    except OSError as error:
        raise BadInputError(
            f"{path}: {error.strerror}; give the path of a readable {what}"
        ) from error
    if len(raw) > LARGEST_PROFILE_BYTES:
        raise BadInputError(f"{path}: a {what} may be at most 1 MiB; is this the right file?")
    try:
        return raw.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise BadInputError(f"{path}: line {line} is not UTF-8; save the file as UTF-8") from error


def read_toml(path: Path, what: str) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path, what))
    except ValueError as error:
        raise BadInputError(f"{path}: not valid TOML: {error}; correct the syntax there") from error
    except RecursionError as error:
        raise BadInputError(f"{path}: its values are nested too deeply; flatten them") from error


def _fills_itself(data: dict[str, Any]) -> bool:
    tables = ((data.get("runner"), "compose"), (data.get("nodes"), "slots"), (data, "code"))
    return any(isinstance(table, dict) and table.get(key) for table, key in tables)


def _derived(data: dict[str, Any]) -> Iterator[tuple[Place, str]]:
    text = "is worked out from the nodes' manifests; remove it"
    for key in data.keys() & {"composed", "composed_from"}:
        yield (key,), text
    if "changes" in data:
        yield ("changes",), "is set by a study; remove it"
    if "arm_given" in data:
        yield ("arm_given",), "is set by --arm; remove it, or write [simulator] arm"
    params = data.get("params")
    for name, table in params.items() if isinstance(params, dict) else ():
        if isinstance(table, dict) and "when" in table:
            yield ("params", name, "when"), text
        if name == CODE or (isinstance(table, dict) and "is_code" in table):
            yield ("params", name), "is added by a [code] table; remove it"


def _name_problems(params: Any) -> Iterator[tuple[Place, str]]:
    """Read from the raw table, so that these show even while a parameter has other problems."""
    if not isinstance(params, dict):
        return
    owners = {name: name for name in params}
    for name, table in params.items():
        if not _NAME.fullmatch(name):
            yield ("params", name), 'a name cannot be empty or hold a space or "="; rename it'
        aliases = table.get("aliases") if isinstance(table, dict) else None
        for index, alias in enumerate(aliases if isinstance(aliases, list) else ()):
            if isinstance(alias, str) and owners.setdefault(alias, name) != name:
                clash = f"{spell(alias)} already names params.{owners[alias]}; remove this alias"
                yield ("params", name, "aliases", index), clash


def _hopeless(profile: Profile, criterion: Criterion, kind: MetricKind) -> str | None:
    """Why even a perfect run would fail this criterion, if it would."""
    rising = criterion.sign > 0
    if kind is MetricKind.COUNT and not (rising or criterion.holds(0)):
        return f'can never hold, as a count is never negative; write "{criterion.metric} <= 0"'
    if kind is not MetricKind.RATE:
        return None
    example = f'"{criterion.metric} {">= 0.99" if rising else "<= 0.01"}"'
    if not criterion.holds(1 if rising else 0):
        return f"can never hold, as a rate lies between 0 and 1; write a share, such as {example}"
    chosen = profile.verify and profile.verify.episodes
    most = chosen or MOST_EPISODES
    proved = attempt_risk(profile) ** (1 / most)  # the exact bound after no miss at all
    if profile.verify and not criterion.holds(proved if rising else 1 - proved):
        fix = f"leave some room, such as {example}, or limit a count"
        return (
            f"can never be verified, as the confidence bound from {most:,} perfect episodes "
            f"still misses it; {'raise verify.episodes, or ease it' if chosen else fix}"
        )
    return None


def _criteria(profile: Profile) -> Iterator[tuple[Place, Criterion]]:
    goal = profile.goal
    for key, criteria in (("constraints", goal.constraints), ("targets", goal.targets)):
        for index, criterion in enumerate(criteria):
            yield ("goal", key, index), criterion


def _metrics_named(profile: Profile) -> Iterator[tuple[Place, str]]:
    goal = profile.goal
    for place, criterion in _criteria(profile):
        yield place, criterion.metric
    for key, objective in (("maximize", goal.maximize), ("minimize", goal.minimize)):
        if objective is not None:
            yield ("goal", key), objective
    for name, param in profile.params.items():
        for key, hints in (("raises", param.raises), ("lowers", param.lowers)):
            for index, metric in enumerate(hints):
                yield ("params", name, key, index), metric
