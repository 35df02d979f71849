"""Runs an evaluation for `skills register` and `skills refresh`, and tells how it went."""

from queue import SimpleQueue

from console.headless import attend
from console.interrupts import Interrupts
from console.output import STDOUT, log_output
from console.results import indent
from console.skills import gate, sheet
from console.skills.listing import shown
from console.skills.sheet import Shown
from console.work import Work
from dataflows.graph.cards import Skills
from engine.core.model import Record
from engine.core.verdicts import ExitCode
from engine.skills import standard
from engine.skills.card import Attempt
from engine.skills.evaluation import Evaluation
from engine.skills.standing import State
from panels import wording

_EXITS = {State.READY: ExitCode.OK, State.WAITING: ExitCode.WAITING}


class Registration(Record):
    """The `--json` document."""

    registered: bool
    attempt: Attempt | None
    skill: Shown | None = None


def evaluate(evaluation: Evaluation, interrupts: Interrupts, as_json: bool) -> ExitCode:
    output, name = log_output(as_json), evaluation.name
    with evaluation.library.writing():  # so that no simulator starts in vain
        pass
    work = Work(evaluation.run, evaluation.stop)
    interrupts.watch(work, output.descriptor, lambda attempt: _exit_code(evaluation, attempt))
    output.say(
        f"Evaluating {name} on {standard.EPISODES} held-out episodes with",
        f"  {wording.settings(evaluation.origin.config)}",
    )
    attempt, skill = attend(work, evaluation.runner, output, SimpleQueue()), None
    if attempt and attempt.passed:
        skill = Skills().named(name)
        output.say("", *sheet.sheet(shown(skill)), "")
        if skill.state is State.WAITING:
            gate.ask(skill)
            skill = Skills().named(name)
        output.say(f"REGISTERED: {sheet.state(skill)}", *sheet.next_steps(skill))
    elif attempt and not evaluation.stop_reason:
        output.say(
            *indent(sheet.figures(attempt.figures) if attempt.figures else []),
            f"NOT {'REFRESHED' if evaluation.refreshes else 'REGISTERED'}: {attempt.shortfall}",
            f"This was attempt {attempt.number} on this code. Each that fails is kept, and makes "
            "the next one's bound stricter.",
        )
    else:
        counted = ["It had begun, so it counts as a failed attempt."] if attempt else []
        output.say(f"STOPPED: {evaluation.stop_reason}", *counted)
    if as_json:
        details = shown(skill) if skill else None
        STDOUT.document(Registration(registered=bool(skill), attempt=attempt, skill=details))
    return _exit_code(evaluation, attempt)


def _exit_code(evaluation: Evaluation, attempt: Attempt | None) -> ExitCode:
    if attempt and attempt.passed:
        return _EXITS.get(Skills().named(evaluation.name).state, ExitCode.NOT_ACHIEVED)
    return ExitCode.STOPPED if evaluation.stop_reason else ExitCode.NOT_ACHIEVED
