"""Read names and values as users and planners spell them, into the profile's own."""

from collections.abc import Sequence
from contextlib import suppress

from engine.core.contract import Cause, Param, Profile, effective
from engine.core.errors import BadInputError
from engine.core.model import Config, Value, spell
from engine.core.problems import suggest


class SettingError(ValueError):
    """Says which name or value is wrong, and what would be right."""

    def __init__(self, message: str, cause: Cause = Cause.UNKNOWN_PARAMETER) -> None:
        super().__init__(message)
        self.cause = cause


def name_of(profile: Profile, written: str) -> str:
    """The parameter that is meant by its name, an alias or an option such as `--learning-rate`."""
    names = {alias: name for name, p in profile.params.items() for alias in (name, *p.aliases)}
    if written in names:
        return names[written]
    meant = {name for alias, name in names.items() if _bare(alias) == _bare(written)}
    if len(meant) != 1:
        raise SettingError(f"unknown parameter {written}; {suggest(written, names)}")
    return meant.pop()


def canonical(profile: Profile, config: Config) -> Config:
    """Complete, in the profile's order, and with each value in its parameter's own type."""
    return effective(profile.params, profile.defaults | _read(profile, list(config.items())))


def with_settings(profile: Profile, base: Config, pairs: Sequence[tuple[str, Value]]) -> Config:
    """Raises `SettingError` for the first pair that is wrong."""
    return effective(profile.params, base | _read(profile, pairs))


def split(setting: str) -> tuple[str, str]:
    written, _, text = setting.partition("=")
    return written.strip(), text.strip()


def fitted(profile: Profile, config: Config) -> Config:
    """A configuration from before an edit, with defaults for what `profile` does not allow."""
    kept = profile.defaults
    for pair in config.items():
        with suppress(SettingError):
            kept |= _read(profile, [pair])
    return effective(profile.params, kept)


def apply_settings(profile: Profile, base: Config, settings: Sequence[str]) -> Config:
    """`base` with each "name=value" applied."""
    pairs: list[tuple[str, Value]] = []
    problems = []
    for setting in settings:
        written, text = split(setting)
        try:
            if "=" not in setting:
                raise SettingError("write name=value")
            _read(profile, [*pairs, (written, text)])
            pairs.append((written, text))
        except SettingError as error:
            problems.append(f"--set {setting}: {error}")
    if problems:
        raise BadInputError("\n".join(problems))
    return with_settings(profile, base, pairs)


def _read(profile: Profile, pairs: Sequence[tuple[str, Value]]) -> Config:
    config: Config = {}
    for written, given in pairs:
        name = name_of(profile, written)
        param = profile.params[name]
        if (value := _value(param, given)) is None:
            cause = Cause.OUT_OF_RANGE if param.range else Cause.UNKNOWN_CHOICE
            raise SettingError(f"{name} must be {param.domain}, not {spell(given)}", cause)
        if config.setdefault(name, value) != value:
            both = f"to {spell(config[name])} and to {spell(value)}"
            raise SettingError(f"{name} is set twice, {both}; keep one", Cause.CONFLICTING_VALUES)
    return config


def _bare(name: str) -> str:
    return name.lstrip("-").replace("-", "_").lower()


def _value(param: Param, given: Value) -> Value | None:
    readings: list[Value] = [given]
    if isinstance(given, str):
        if given.lower() in ("true", "false"):
            readings.append(given.lower() == "true")
        for number in (int, float):
            with suppress(ValueError):
                readings.append(number(given))
    readings += [int(r) for r in readings if isinstance(r, float) and r.is_integer()]
    value = next(filter(param.allows, readings), None)
    if value is None or isinstance(value, bool | str):
        return value
    if param.range is None:
        return next(o for o in param.options if o == value and not isinstance(o, bool))
    return value if param.whole else float(value)
