"""The `study` command, and `validate` for a study's file."""

from collections.abc import Sequence
from pathlib import Path
from queue import SimpleQueue
from typing import Literal

from console import inputs
from console.headless import attend
from console.interrupts import Interrupts
from console.output import STDOUT, log_output
from console.studies import sheet
from console.studies.conduct import Study, Unfinished, UnfinishedError
from console.studies.plan import find_study, load_plan
from console.studies.running import StoppedError, Worker
from console.work import Work
from engine.core.model import Record
from engine.core.verdicts import EXIT_CODES, ExitCode, Status
from engine.core.wording import command
from engine.studies.design import Design, name_for
from engine.studies.ledger import RECORD, Ledger
from engine.studies.record import StudyRecord


class ValidStudy(Record):
    valid: Literal[True] = True
    kind: Literal["study"] = "study"
    path: str
    frozen: str
    campaigns: int
    differences: dict[str, tuple[str, ...]]
    design: Design


def valid_study(path: Path) -> tuple[Record, list[str]]:
    plan = load_plan(path)
    document = ValidStudy(
        path=str(path),
        frozen=plan.frozen.digest,
        campaigns=sheet.campaigns_in(plan.design),
        differences=plan.differences,
        design=plan.design,
    )
    return document, [f"{path}: valid", *sheet.planned(plan)]


def study(
    path: Path, out: Path | None, planners: Sequence[str], interrupts: Interrupts, as_json: bool
) -> ExitCode:
    plan, output = load_plan(find_study(path), planners), log_output(as_json)
    name = "-".join(("study", plan.design.name, *map(name_for, planners)))
    ledger = Ledger(inputs.writable_folder(out or Path("runs", name)))
    worker, lines = Worker(), SimpleQueue[list[str]]()

    def run() -> StudyRecord | Unfinished:
        try:
            return Study(plan, ledger, worker, lambda line: lines.put([line])).run()
        except UnfinishedError as error:
            return error.why
        except StoppedError as error:
            return Unfinished(status=Status.STOPPED, reason=str(error))

    with ledger.held(plan.frozen, plan.text):
        work = Work(run, worker.stop)
        interrupts.watch(work, output.descriptor, _exit_code)
        output.say(f"Study {plan.design.name}, in {ledger.folder}", *sheet.planned(plan), "")
        ending = attend(work, worker, output, lines)
    if isinstance(ending, StudyRecord):
        output.say("", *sheet.found(ending), f"Record: {ledger.folder / RECORD}")
    else:
        output.say("", f"{ending.status.upper()}: {ending.reason}")
        if plan.rig and ending.run:
            output.say(f"Do this session in a terminal: {command('resume', Path(ending.run))}")
        elif ending.gate:
            output.say(f"To approve: {command('approve', Path(ending.run), ending.gate)}")
        given = (word for planner in planners for word in ("--planner", planner))
        output.say(f"To go on: {command('study', path, *given, '--out', str(ledger.folder))}")
    if as_json:
        STDOUT.document(ending)
    return _exit_code(ending)


def _exit_code(ending: StudyRecord | Unfinished) -> ExitCode:
    if isinstance(ending, Unfinished):
        return EXIT_CODES[ending.status]
    is_sound = all(cell.is_admissible or cell.excluded for cell in ending.cells)
    return ExitCode.OK if is_sound else ExitCode.NOT_ACHIEVED
