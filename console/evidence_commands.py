"""The commands that check, write up and compare runs. Each imports its work when called."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from console.options import Json, RunArg


class FormatChoice(StrEnum):
    CSV = "csv"
    PARQUET = "parquet"


class TableChoice(StrEnum):
    EXPERIMENTS = "experiments"
    VERIFICATIONS = "verifications"
    EPISODES = "episodes"
    CALLS = "calls"


def audit(
    run: RunArg,
    head: Annotated[
        str | None, typer.Option(metavar="HASH", help="The head hash that the run printed.")
    ] = None,
    rerun: Annotated[
        str | None, typer.Option(metavar="EXP,EXP", help="Run these again, and compare.")
    ] = None,
    profile: Annotated[
        str | None,
        typer.Option("--profile", metavar="PROFILE", help="For --rerun, where it has moved."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Check a run's evidence. Exits 1 unless it is admissible."""
    from console.audit.command import audit_run

    raise typer.Exit(audit_run(run, head, rerun, profile, as_json))


def canonical(run: RunArg, as_json: Json = False) -> None:
    """Print what a run tried and found as JSON, without times, paths or held-out seeds."""
    from console.output import STDOUT
    from engine.evidence.canonical import canonical_record
    from engine.journal.store import read_journal

    STDOUT.document(canonical_record(read_journal(run).events))


def report(
    run: RunArg,
    out: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="A folder, or one .md or .html file. [default: RUN]"),
    ] = None,
    head: Annotated[
        str | None, typer.Option(metavar="HASH", help="The head hash that the run printed.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Audit a run, and write its report as Markdown and as one HTML page."""
    from console.reports.report import report_run

    report_run(run, out, head, as_json)


def export(
    run: RunArg,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A .csv or .parquet file. [default: RUN/TABLE.csv]"),
    ] = None,
    form: Annotated[FormatChoice | None, typer.Option("--format", help="Without --out.")] = None,
    table: Annotated[TableChoice, typer.Option(help="What a row is.")] = TableChoice.EXPERIMENTS,
    as_json: Json = False,
) -> None:
    """Write a table of a run's experiments, as CSV or Parquet."""
    from console.reports.export import export_run

    export_run(run, out, form, table, as_json)


def study(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A TOML file, or a shipped name.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Its folder. [default: runs/study-NAME]")
    ] = None,
    planner: Annotated[
        list[str] | None,
        typer.Option(metavar="[ARM=]NAME", help="A planner in place of the file's. It is frozen."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Run or resume a preregistered comparison."""
    if str(file) == "reproduce" and not file.is_file():
        from console.reproduce.study import run_study

        raise typer.Exit(run_study(out, as_json))
    from console.interrupts import Interrupts

    interrupts = Interrupts()
    from console.studies import command

    raise typer.Exit(command.study(file, out, planner or (), interrupts, as_json))
