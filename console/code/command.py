"""The `apply` command and its options. It imports its work when called."""

from typing import Annotated

import typer

from console.options import Json, RunArg


def apply(
    run: RunArg,
    experiment: Annotated[
        str | None,
        typer.Argument(metavar="[EXP]", help="Whose code. [default: the verified result's]"),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Write it without asking.")] = False,
    profile: Annotated[
        str | None, typer.Option("--profile", metavar="PROFILE", help="Where it has moved.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show the code that an agent wrote, and write it to your files."""
    from console.code.applying import apply_run

    raise typer.Exit(apply_run(run, experiment, yes, profile, as_json))
