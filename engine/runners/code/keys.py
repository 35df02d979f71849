"""What can be wrong with a `[code]` table."""

import os
from collections.abc import Iterator
from pathlib import Path

from engine.core import secrets
from engine.core.code import LARGEST_FILE_CHARACTERS, plain_text
from engine.core.contract import Profile
from engine.core.masking import masked_command, masked_profile
from engine.core.problems import Place
from engine.runners.code.files import Roles, identity, is_private
from engine.runners.command_keys import commands_of
from engine.runners.sources import sources_problems

MOST_OUTSIDE = 500
"""Files beyond the profile's folder, each of which takes a mount."""

_SECRET = "holds a secret, which written code could read and has no network to use; remove it"


def key_problems(profile: Profile, folder: Path) -> Iterator[tuple[Place, str]]:
    """Those to settle before any folder is listed."""
    code, spec = profile.code, profile.runner
    assert code
    for index, name in enumerate(code.files):
        if why := why_not_editable(folder, name, spec.secrets):
            yield ("code", "files", index), f"{name} {why}"
    for key in ("data", "labels", "held_out_inputs"):
        yield from sources_problems(("code", key), getattr(code, key), folder)
    for key_of, command in commands_of(profile).items():
        if masked_command(command, spec.secrets) != command:
            yield key_of, _SECRET
    for name, value in masked_profile(profile).runner.env.items():
        if value != spec.env[name]:
            yield ("runner", "env", name), _SECRET
    if spec.metrics_file and not spec.metrics_file.startswith("{out}/"):
        yield ("runner", "metrics_file"), "must be under {out}, where alone the scorer can write"


def why_not_editable(folder: Path, name: str, declared: tuple[str, ...] = ()) -> str:
    """By the file alone. Its text goes to the agent and into the journal."""
    path = folder.resolve() / name
    if not os.path.isfile(path):  # noqa: PTH113  it never raises
        return f"is not a file in {folder}; correct the path"
    if path.resolve() != path:
        return "is reached through a link; name the file itself, inside the profile's folder"
    if is_private(path):
        return "is of a kind that holds secrets; remove it"
    try:
        with path.open("rb") as file:
            raw = file.read(4 * LARGEST_FILE_CHARACTERS + 4)
        text = raw.decode(errors="strict" if len(raw) <= 4 * LARGEST_FILE_CHARACTERS else "replace")
    except OSError as error:
        return f"cannot be read ({error.strerror}); make it readable"
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        return "is not UTF-8 text; save it as that, or remove it"
    if len(plain_text(text)) > LARGEST_FILE_CHARACTERS:
        return f"has over {LARGEST_FILE_CHARACTERS:,} characters; split off the part to edit"
    if found := next(secrets.spans(text, declared, is_code=True), None):
        line = text.count("\n", 0, found[0]) + 1
        return f"has what looks like a secret in line {line}; move that out of it"
    return ""


def role_problems(profile: Profile, roles: Roles) -> Iterator[tuple[Place, str]]:
    code, folder = profile.code, roles.profile.parent
    assert code

    def name(path: Path) -> str:
        return os.path.relpath(path, folder)

    kept = roles.kept(is_held_out=False)
    fixed = {identity(path): "is part of the scorer" for path in roles.scoring}
    fixed |= {identity(path): f"is {what}" for path, what in kept.items()}
    for index, file in enumerate(code.files):
        if why := fixed.get(identity(folder / file)):
            yield ("code", "files", index), f"{file} {why}, so it may not change; separate them"
    held = {identity(path): f"is {what}" for path, what in roles.kept(is_held_out=True).items()}
    given: dict[Place, tuple[frozenset[Path], dict[tuple[int, int] | Path, str]]] = {
        ("code", "data"): (roles.data, {identity(p): f"is {what}" for p, what in kept.items()}),
        ("code", "held_out_inputs"): (roles.held_out_inputs, held),
        ("runner", "command"): (roles.loaded - roles.editable, held),
    }
    for place, (files, barred) in given.items():
        for path in sorted(files):
            if why := barred.get(identity(path)) or ("is private" if is_private(path) else ""):
                yield place, f"would give the editable code {name(path)}, which {why}; leave it out"
                break
    if stray := sorted(roles.held_out_inputs - roles.held_out):
        yield ("code", "held_out_inputs"), f"{name(stray[0])} is not in verify.held_out; add it"
    if sum(not path.is_relative_to(folder) for path in roles.frozen) > MOST_OUTSIDE:
        fix = "put a link to their folder beside the profile, and name that"
        yield ("code",), f"names over {MOST_OUTSIDE} files outside the profile's folder; {fix}"
    inner = {path.resolve(): what for path, what in kept.items()}
    inner[Path.home().resolve()] = "your home"
    for index, entry in enumerate(code.libraries):
        place, top = ("code", "libraries", index), Path(os.path.realpath(folder / entry))
        if not os.path.isdir(top):  # noqa: PTH112
            yield place, f"{entry} is not a folder; correct or remove it"
        elif _is_the_machines(top) or is_private(top):
            yield place, f"{entry} may hold devices, sockets or secrets; remove it"
        elif within := next((path for path in inner if path.is_relative_to(top)), None):
            yield place, f"{entry} holds {within}, which is {inner[within]}; name a narrower one"
        elif any(path.is_relative_to(top) for path in roles.editable):
            yield place, f"{entry} holds a file that may be edited; name a narrower one"


def _is_the_machines(folder: Path) -> bool:
    is_live = any(map(folder.is_relative_to, ("/dev", "/proc", "/sys", "/run", "/var/run")))
    return is_live or str(folder) in ("/etc", "/tmp", "/var", "/var/tmp", "/var/lock")
