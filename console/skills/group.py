"""The `skills` commands and their options. Each imports its work when called."""

from pathlib import Path
from typing import Annotated

import typer

from console.rigs.group import Json

skills = typer.Typer(
    help="Register nodes that work, for later campaigns to start from.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Name = Annotated[str, typer.Argument(metavar="NAME", help="Letters, digits, - and _.")]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why; kept with the decision.")]


@skills.command()
def register(
    name: Name,
    run: Annotated[
        Path | None, typer.Option("--run", metavar="RUN", help="Take this run's best.")
    ] = None,
    profile: Annotated[
        str | None,
        typer.Option(
            "--profile", metavar="PROFILE", help="Evaluate it there. By default, the run's."
        ),
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Change a parameter. Repeatable."),
    ] = None,
    nodes: Annotated[
        str | None,
        typer.Option(metavar="ID,ID", help="The skill's nodes. By default, all but the trusted."),
    ] = None,
    robot: Annotated[
        str | None,
        typer.Option(
            metavar="ARM", help="A name or a file. By default, the run's or the profile's."
        ),
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="If it passes, replace a skill of this name.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Evaluate nodes in simulation, and give them a card if they pass."""
    from console.interrupts import Interrupts

    interrupts = Interrupts()
    from console.skills import candidates, registering

    evaluation = candidates.new(name, run, profile, settings or [], nodes, robot, replace)
    raise typer.Exit(registering.evaluate(evaluation, interrupts, as_json))


@skills.command()
def refresh(name: Name, as_json: Json = False) -> None:
    """Evaluate a skill again, as its code now is."""
    from console.interrupts import Interrupts

    interrupts = Interrupts()
    from console.skills import candidates, registering

    raise typer.Exit(registering.evaluate(candidates.again(name), interrupts, as_json))


@skills.command("list")
def list_(as_json: Json = False) -> None:
    """List the skills, and say which may be used."""
    from console.skills.listing import list_skills

    list_skills(as_json)


@skills.command()
def show(name: Name, as_json: Json = False) -> None:
    """Show a skill's card, its attempts and the runs that reused it."""
    from console.skills.listing import show_skill

    show_skill(name, as_json)


@skills.command()
def approve(name: Name, reason: Reason = "", as_json: Json = False) -> None:
    """Approve a skill that moves the arm, as its card describes it."""
    from console.skills.gate import decide

    decide(name, True, reason, as_json)


@skills.command()
def reject(name: Name, reason: Reason = "", as_json: Json = False) -> None:
    """Keep a skill from being used."""
    from console.skills.gate import decide

    decide(name, False, reason, as_json)


@skills.command()
def remove(name: Name, as_json: Json = False) -> None:
    """Remove a skill. Its attempts still count."""
    from console.skills.listing import remove_skill

    remove_skill(name, as_json)
