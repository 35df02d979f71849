"""The `reproduce` command and its options. It imports its work when called."""

from pathlib import Path
from typing import Annotated

import typer

from console.options import Json, Junit, NoTui, Summary


def reproduce(
    repo: Annotated[Path, typer.Argument(metavar="REPO", help="A repository's folder.")],
    plan: Annotated[bool, typer.Option("--plan", help="Show the plan, and run nothing.")] = False,
    yes: Annotated[
        bool, typer.Option("--yes", help="Approve the plan, but no large download.")
    ] = False,
    only: Annotated[
        str | None, typer.Option(metavar="HASH", help="Refuse any plan but this one.")
    ] = None,
    readme: Annotated[
        str | None, typer.Option(metavar="FILE", help="Another Markdown file in REPO.")
    ] = None,
    target: Annotated[
        int | None, typer.Option(metavar="N", help="The command to check, by its number.")
    ] = None,
    expect: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help='A claim, such as "accuracy=0.93". Repeatable.'),
    ] = None,
    artifact: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH[=SHA256]", help="A file that it must write. Repeatable."),
    ] = None,
    install: Annotated[
        list[str] | None,
        typer.Option(metavar="PACKAGE", help="One that the README leaves out. Repeatable."),
    ] = None,
    download: Annotated[
        list[int] | None,
        typer.Option(metavar="N", help="Take this command for a large download. Repeatable."),
    ] = None,
    tolerance: Annotated[
        float, typer.Option(min=0, max=1, metavar="SHARE", help="Of each claimed number.")
    ] = 0.01,
    minutes: Annotated[
        float, typer.Option(min=0.001, max=10_080, metavar="M", help="For each run of the target.")
    ] = 10,
    memory_mb: Annotated[
        int, typer.Option(min=64, max=1 << 24, metavar="MB", help="For each process.")
    ] = 8192,
    python: Annotated[
        str | None, typer.Option(metavar="PATH", help="For the environment. [default: our own]")
    ] = None,
    beside: Annotated[
        bool, typer.Option("--beside", help="Also keep the annotated README in REPO.")
    ] = False,
    strip: Annotated[
        bool, typer.Option("--strip", help="REPO is an annotated README: print its original.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The run folder. [default: runs/NAME-TIME]")
    ] = None,
    no_tui: NoTui = False,
    junit: Junit = None,
    summary: Summary = None,
    as_json: Json = False,
) -> None:
    """Run a README's smallest target, and check what it claims."""
    from functools import partial

    from console.reproduce import starting
    from engine.reproduce.choosing import Wishes

    if strip:
        starting.print_original(repo)
        return
    wishes = Wishes(
        readme=readme,
        target=target,
        expect=expect or (),
        artifacts=artifact or (),
        install=install or (),
        download=download or (),
        tolerance=tolerance,
        minutes=minutes,
        memory_mb=memory_mb,
        python=starting.find_python(python),
        beside=beside,
    )
    made = starting.planned(repo, wishes, only)
    if plan:
        raise typer.Exit(starting.show(made, as_json))
    from console import campaigns
    from console.interrupts import Interrupts

    code = campaigns.operate(
        partial(starting.create, made, out, yes),
        Interrupts(),
        no_tui=no_tui,
        as_json=as_json,
        grant=[],
        grant_watch=[],
        junit=junit,
        summary_file=summary,
    )
    raise typer.Exit(code)
