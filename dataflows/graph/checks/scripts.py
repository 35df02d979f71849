"""Checks a Python node in its own interpreter: that it compiles, and that its imports are there."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from dataflows.graph.checks.context import Member
from dataflows.graph.checks.interpreter import Fault, NoAnswerError, Python, Question, ask
from dataflows.graph.checks.problem import Code, Finding
from engine.core.model import spell

_TAKE_A_VALUE = ("-W", "-X", "--check-hash-based-pycs")


@dataclass(frozen=True)
class Script:
    member: Member
    python: Python
    question: Question


def python_script(
    member: Member, command: Sequence[str], cwd: Path, env: Mapping[str, str]
) -> Script | Finding:
    """What a command line that begins with a Python would run."""
    own = 1
    while own < len(command) and command[own].startswith("-") and command[own][1:2] not in "mc":
        own += 1 + (command[own] in _TAKE_A_VALUE)
    first, second, *_ = *command[own:], "", ""
    key = "path" if member.manifest or not member.node.args else "args"
    modules = list(member.manifest.needs.packages) if member.manifest else []
    script = ""
    if first.startswith("-m") and (module := (first[2:] or second).partition(".")[0]):
        modules += ["dora", module]
    elif first.startswith("-c"):
        modules += ["dora"]
    elif not first or not os.path.isfile(script := str(cwd.absolute() / first)):  # noqa: PTH113
        message = f"there is no script {spell(first)} in {cwd}" if first else "it names no script"
        fix = "correct it" if first else "give one in `args`"
        return member.finding(Code.MISSING_SCRIPT, (key,), message, fix)
    python = Python(tuple(command[:own]), cwd, tuple(env.items()))
    return Script(member, python, Question(script, tuple(dict.fromkeys(modules))))


def check_scripts(scripts: Sequence[Script]) -> Iterator[Finding]:
    """Of scripts that share their `python`."""
    python = scripts[0].python
    try:
        faults = ask(python, [script.question for script in scripts])
    except NoAnswerError as error:
        for script in scripts:
            message = f"{' '.join(python.command)} does not start: {error}"
            fix = "correct the interpreter, its options or its `env`"
            yield script.member.finding(Code.BAD_INTERPRETER, ("path",), message, fix)
        return
    for script in scripts:
        lacking = set()
        for fault in faults[script.question]:
            if (fault.kind, fault.detail) not in lacking:
                code, message, fix = _worded(fault, python.command[0])
                where = f" ({fault.file}, line {fault.line})" if fault.file else ""
                yield script.member.finding(code, ("path",), message + where, fix)
            lacking.add((fault.kind, fault.detail))


def _worded(fault: Fault, python: str) -> tuple[Code, str, str]:
    name = fault.detail
    for_dora = f"install dora-rs 1.1 there, or activate an environment that has it: {sys.prefix}"
    return {
        "syntax": (Code.BAD_SCRIPT, f"it does not compile: {name}", "correct that line"),
        "relative": (Code.BAD_SCRIPT, f"a script cannot import from {name}", "drop the dots"),
        "shadow": (Code.BAD_SCRIPT, f"{name}.py hides the module {name}", "rename that file"),
        "idle": (Code.BAD_SCRIPT, "it never joins the graph", "import dora, and call dora.Node()"),
        "old": (Code.MISSING_PACKAGE, f"{python} has a dora-rs from before 1.0", for_dora),
        "package": (
            Code.MISSING_PACKAGE,
            f"{python} has no module named {name}",
            for_dora if name == "dora" else "install it there, or name another interpreter",
        ),
        "driver": (
            Code.UNTRUSTED_ACTUATOR,
            f"it imports {name}, which drives motors past the guard",
            "send commands to the rig's node instead",
        ),
    }[fault.kind]
