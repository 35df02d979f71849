"""Profiles and events as they are recorded: without their secrets."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from engine.core import secrets
from engine.core.contract import Profile
from engine.core.model import Record
from engine.core.secrets import MASK, is_secret

R = TypeVar("R", bound=Record)

# The fields that may echo a program, a file or a person. The others name things, and must not move.
_COMMANDS = ("action", "original_action", "repaired_action")
_TEXTS = ("detail", "error", "reason", "result", "problem", "changes", "grounds")
_TEXTS_OF_PEOPLE = ("intent", "text", "hypothesis", "question", "briefing")


def masked_profile(profile: Profile) -> Profile:
    """The same whatever its secrets are, so that a new password is no edit."""
    spec, verify, declared = profile.runner, profile.verify, profile.runner.secrets
    env = {
        name: _masked(name, str(value), declared) if _holds(name, str(value), declared) else value
        for name, value in spec.env.items()
    }
    command = spec.command and masked_command(spec.command, declared)
    if verify and verify.command:
        verify = verify.model_copy(update={"command": masked_command(verify.command, declared)})
    spec = spec.model_copy(update={"env": env, "command": command})
    return profile.model_copy(update={"runner": spec, "verify": verify})


def with_secrets(recorded: Profile, filed: Profile) -> Profile:
    """A recorded profile that can run, with the secrets of the same one as its file has it."""
    ours, theirs = masked_profile(recorded), masked_profile(filed)
    if (ours.runner, ours.verify) != (theirs.runner, theirs.verify):
        return recorded
    return recorded.model_copy(update={"runner": filed.runner, "verify": filed.verify})


def masked_command(words: Sequence[str], declared: Collection[str] = ()) -> tuple[str, ...]:
    return tuple(_masked(name, value, declared) for name, value in _options(words))


def learn_secrets(profile: Profile, environ: Mapping[str, str]) -> None:
    """Those that a run of `profile` is given, and so may print."""
    spec, declared = profile.runner, profile.runner.secrets
    given = [*environ.items(), *((name, str(value)) for name, value in spec.env.items())]
    for command in (spec.command, profile.verify and profile.verify.command):
        given += _options(command or ())
    choices = (str(choice) for param in profile.params.values() for choice in param.choices or ())
    secrets.learn(
        (found for name, value in given for found in _holds(name, value, declared)),
        spare=(*profile.goal.metrics, *profile.params, *choices),
    )
    secrets.learn([environ.get(profile.model.key_env or "", "").strip()])  # whatever its name


def scrubbed(record: R) -> R:
    """An event, or a part of one, fit to be written."""
    changes = {name: new for name, old in record if (new := _scrubbed(name, old)) is not old}
    return record.model_copy(update=changes) if changes else record


def _scrubbed(name: str, old: Any) -> Any:
    new = old
    if isinstance(old, Profile):
        return masked_profile(old)
    if isinstance(old, Record):
        return scrubbed(old)
    if name in _COMMANDS:
        new = tuple(map(secrets.redacted, old))
    elif name in _TEXTS or name in _TEXTS_OF_PEOPLE:
        new = secrets.redacted(old) if isinstance(old, str) else tuple(map(secrets.redacted, old))
    return old if new == old else new


def _options(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each word, after the option whose value it is, if it is one."""
    for before, word in zip(("", *words), words, strict=False):
        is_value = before.startswith("-") and "=" not in before and not word.startswith("--")
        yield before if is_value else "", word


def _holds(name: str, value: str, declared: Collection[str]) -> set[str]:
    name, _, given = _setting(name, value)
    inner = secrets.found_in(value, declared)
    return inner | {given} if is_secret(name, given, declared) else inner


def _masked(name: str, value: str, declared: Collection[str]) -> str:
    name, lead, given = _setting(name, value)
    return lead + MASK if is_secret(name, given, declared) else secrets.masked(value, declared)


def _setting(name: str, word: str) -> tuple[str, str, str]:
    """What `word` sets, the part of it before the value, and the value."""
    option, equals, rest = word.partition("=")
    is_joined = not name and equals and option.startswith("-")
    return (option, option + equals, rest) if is_joined else (name, "", word)
