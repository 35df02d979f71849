"""What can be wrong with the keys of a profile that runs a command."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from engine.core.contract import Profile
from engine.core.model import spell
from engine.core.problems import Place
from engine.runners.arguments import spellings
from engine.runners.environment import OWN_VARIABLES, as_text, placeholders
from engine.runners.metrics import metrics_problems
from engine.runners.named import script_of
from engine.runners.sources import sources_problems

_SYSTEM = ("PATH", "HOME", "USER", "SHELL", "LANG", "PWD", "TMPDIR", "PYTHONPATH", *OWN_VARIABLES)
_SHELL_WORDS = ("|", "&&", "||", ">", ">>", "2>&1")
_NO_NUL = "holds a NUL character, which no program can be given; remove it"


def command_problems(profile: Profile, folder: Path, cwd: Path) -> Iterator[tuple[Place, str]]:
    spec = profile.runner
    if nuls := [place for place, text in _texts(profile) if "\0" in text]:
        yield from ((place, _NO_NUL) for place in nuls)
        return
    if not cwd.is_dir():
        yield ("runner", "cwd"), f"{cwd} is not a folder; give one relative to the profile"
        return
    for key, command in commands_of(profile).items():
        yield from _word_problems(key, command, cwd)
    for name in spec.env:
        if not name or "=" in name or name in OWN_VARIABLES:
            yield ("runner", "env", name), "is not a variable that a profile can set; remove it"
    yield from _spelling_problems(profile)
    yield from metrics_problems(profile)
    yield from sources_problems(("runner", "sources"), spec.sources or (), folder)
    if profile.verify:
        yield from sources_problems(("verify", "held_out"), profile.verify.held_out, folder)


def verify_command(profile: Profile) -> tuple[str, ...] | None:
    return profile.verify.command if profile.verify else None


def commands_of(profile: Profile) -> dict[Place, tuple[str, ...]]:
    code = profile.code
    commands: dict[Place, tuple[str, ...] | None] = {
        ("runner", "command"): profile.runner.command,
        ("verify", "command"): verify_command(profile),
        ("code", "scorer"): code.scorer if code else None,
        ("code", "held_out_command"): code.held_out_command if code else None,
    }
    return {key: command for key, command in commands.items() if command}


def _texts(profile: Profile) -> Iterator[tuple[Place, str]]:
    spec = profile.runner
    yield from ((key, "".join(command)) for key, command in commands_of(profile).items())
    if code := profile.code:
        yield ("code",), "".join(code.data + code.labels + code.held_out_inputs + code.libraries)
    yield ("runner", "sources"), "".join(spec.sources or ())
    yield ("runner", "cwd"), spec.cwd or ""
    yield ("runner", "metrics_file"), spec.metrics_file or ""
    yield ("runner", "env"), "".join(name + as_text(value) for name, value in spec.env.items())
    for name, param in profile.params.items():
        yield (
            ("params", name),
            f"{name}{param.flag}{param.false_flag}" + "".join(map(as_text, param.options)),
        )


def _word_problems(key: Place, command: Sequence[str], cwd: Path) -> Iterator[tuple[Place, str]]:
    if len(command) == 1 and " " in command[0] and not os.path.exists(cwd / command[0]):  # noqa: PTH110
        yield key, f"no shell splits it; write {spell(command[0].split())}"
        return
    for index, word in enumerate(command):
        place = (*key, index)
        if key[0] == "runner" and "artifacts" in placeholders(word):
            yield place, "{artifacts} exists only in verify.command; use {out} here"
        elif word in _SHELL_WORDS:
            yield place, f"no shell reads {word}; put the line in a script, and name that"
        elif index == script_of(command) and not placeholders(word):
            is_installed = index == 0 and Path(word).is_absolute()  # the machine's to provide
            if not (is_installed or os.path.exists(cwd / word)):  # noqa: PTH110
                yield place, f"there is no {word} in {cwd}; correct the path, or set runner.cwd"


def _spelling_problems(profile: Profile) -> Iterator[tuple[Place, str]]:
    spec = profile.runner
    command = spec.command or ()
    script = script_of(command)
    if script is None:
        script = command.index("-m") + 1 if "-m" in command[:3] else 0
    if spec.args == "env":
        owners = dict.fromkeys(_SYSTEM, "the system") | dict.fromkeys(spec.env, "runner.env")
    else:
        owners = {word.partition("=")[0]: "runner.command" for word in command[script + 1 :]}
    spelled = spellings(profile, {})
    for name, param in profile.params.items():
        if param.false_flag and spec.args != "flags":
            yield ("params", name, "false_flag"), 'applies only to args = "flags"; remove it'
        elif param.false_flag and not any(o is False for o in (param.range or param.options)):
            yield ("params", name, "false_flag"), "applies only to true or false; remove it"
        for key, written in (("flag", spelled[name]), ("false_flag", param.false_flag)):
            if written is None:
                continue
            place, bare = ("params", name, key), written.removesuffix("=")
            if re.search(r"[\s=]", bare if spec.args == "flags" else written) or not bare:
                yield place, f"{spell(written)} must be one word without a value; shorten it"
            elif spec.args != "flags" and written.startswith("-"):
                yield place, f'{written} is an option, but args = "{spec.args}"; drop the dashes'
            elif (
                owner := owners.setdefault(bare, f"params.{name}.{key}")
            ) != f"params.{name}.{key}":
                yield place, f"{bare} is already used by {owner}; change or remove one"
