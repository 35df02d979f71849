"""Checks that each node's program is there and can start, without running any of it."""

import os
import re
import shlex
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from dataflows.graph.checks.context import Member, Subject
from dataflows.graph.checks.problem import Code, Finding
from dataflows.graph.checks.scripts import Script, check_scripts, python_script
from dataflows.graph.checks.trust import running
from dataflows.graph.file import env_text
from dataflows.graph.installed import absent_data, lacks
from dataflows.graph.manifest import BUILT_IN_FOLDER, PREFIX
from dataflows.graph.registry import Registry
from engine.core.model import spell

_OURS = ("DORA_", "ZENOH_", "BENCHSIDE_NODE", "OPTIND")  # the last stops the shell that starts it
_TRUSTED_CODE = re.compile(
    rf"({re.escape(str(BUILT_IN_FOLDER.parents[1]))}/)?"
    r"(dataflows[./]trusted|hardware[./](bridge|supervisor|drivers))[./]"
)
_SHELLS = ("sh", "bash", "dash", "zsh")
_PATH = ("path",)
_LACKS = {
    "package": Code.MISSING_PACKAGE,
    "model": Code.MISSING_MODEL,
    "system program": Code.MISSING_PROGRAM,
}


@dataclass(frozen=True)
class _Launch:
    member: Member
    command: list[str]
    cwd: Path
    env: Mapping[str, str]

    def which(self, word: str) -> str | None:
        """As the shell that starts it would."""
        name = str(self.cwd.absolute() / word) if "/" in word else word
        return shutil.which(name, path=self.env.get("PATH"))


def check_programs(subject: Subject, registry: Registry) -> Iterator[Finding]:
    scripts: list[Script] = []
    inherited = dict(os.environ)
    for member in subject.members:
        manifest = running(subject, member, registry)
        for lack in (lacks if manifest.is_built_in else absent_data)(manifest) if manifest else ():
            code = _LACKS.get(lack.kind, Code.MISSING_SCRIPT)
            yield member.finding(code, _PATH, f"the {lack.kind} {lack.name} is missing", lack.fix)
        if not member.is_unknown and not (manifest and manifest.is_built_in):
            for found in _own(member, subject.context.folder, inherited):
                if isinstance(found, Script):
                    scripts.append(found)
                else:
                    yield found
    by_python = defaultdict(list)
    for script in scripts:
        by_python[script.python].append(script)
    for together in by_python.values():
        yield from check_scripts(together)


def _own(member: Member, folder: Path, inherited: dict[str, str]) -> Iterator[Finding | Script]:
    node, manifest = member.node, member.manifest
    env = {k: env_text(v) for k, v in ((manifest.run.env if manifest else {}) | node.env).items()}
    for name in (name for name in env if name.startswith(_OURS)):
        message = f"{name} is set by Benchside or dora"
        yield member.finding(Code.UNSUPPORTED_KEY, ("env", name), message, "remove it")
    try:
        args = shlex.split(node.args) if node.args else []
    except ValueError as error:
        yield member.finding(Code.BAD_VALUE, ("args",), str(error), "quote them as a shell would")
        return
    if manifest:
        command, folder = manifest.command(), manifest.folder
    elif program := node.program(folder.absolute()):
        command = [*["python3"] * (program.suffix == ".py"), str(program)]
    else:
        message = f"{spell(node.path)} is neither a file in {folder} nor a command"
        fix = f"correct it, install it, or name a node of the registry as {PREFIX}NAME"
        yield member.finding(Code.MISSING_SCRIPT, _PATH, message, fix)
        return
    launch = _Launch(member, [*command, *args], folder, inherited | env)
    if word := next(filter(_TRUSTED_CODE.match, launch.command), None):
        message = f"{word} owns actuators, and runs only as a trusted node"
        fix = "name the built-in node instead"
        yield member.finding(Code.UNTRUSTED_ACTUATOR, _PATH, message, fix)
    elif not member.is_unread("args"):
        yield from _started(launch)


def _started(launch: _Launch) -> Iterator[Finding | Script]:
    member, (word, *args) = launch.member, launch.command
    if not (program := launch.which(word)):
        if "/" in word and os.path.isfile(word):  # noqa: PTH113  it may be too long for a path
            fix = f"run chmod +x {shlex.quote(word)}, or name its interpreter"
            yield member.finding(Code.NOT_EXECUTABLE, _PATH, f"{word} is not executable", fix)
        else:
            is_script = member.manifest and member.manifest.run.script and not args
            code = Code.MISSING_SCRIPT if is_script else Code.BAD_INTERPRETER
            yield member.finding(
                code, _PATH, f"{word} is not installed", "install it, or correct it"
            )
        return
    first = "" if _is_python(program) else _first_line(program)
    if first and not first.startswith(("#!", "\x7fELF")):
        message = f"{program} does not say what runs it"
        fix = "begin it with a line such as #!/usr/bin/env python3"
        yield member.finding(Code.BAD_INTERPRETER, _PATH, message, fix)
        return
    if first.startswith("#!") and (line := re.findall(r"[^ \t\n]+", first[2:])):
        if Path(line[0]).name == "env" and len(line) > 1:
            line = line[2:] if line[1] == "-S" else [" ".join(line[1:])]
        if not line or not (interpreter := launch.which(line[0])):
            message = (
                f"{program} starts with #! and {spell(' '.join(line))}, which is not installed"
            )
            fix = "correct that line, and end it without a carriage return"
            yield member.finding(Code.BAD_INTERPRETER, _PATH, message, fix)
            return
        program, args = interpreter, [*line[1:], program, *args]
    if _is_python(program):
        yield python_script(member, [program, *args], launch.cwd, launch.env)
        return
    script = args[0] if Path(program).name in _SHELLS and args else "-"
    if not script.startswith("-") and not os.path.isfile(launch.cwd / script):  # noqa: PTH113
        message = f"there is no script {spell(script)} in {launch.cwd}"
        yield member.finding(Code.MISSING_SCRIPT, ("args",), message, "correct it")


def _is_python(program: str) -> bool:
    return bool(re.search(r"/(python|pypy)[\d.]*t?$", program))


def _first_line(program: str) -> str:
    if not os.access(program, os.R_OK):
        return ""
    with Path(program).open("rb") as file:
        return os.fsdecode(file.readline(256).replace(b"\0", b""))
