"""The `rig` commands and their options. Each imports its work when called."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

rig = typer.Typer(
    help="Write, check, test and emulate a rig: an arm with its limits and interlocks.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

RigArg = Annotated[str, typer.Argument(metavar="RIG", help="A TOML file, or a built-in name.")]
Json = Annotated[
    bool, typer.Option("--json", help="Print one JSON document; all else goes to standard error.")
]


class ArmChoice(StrEnum):
    SO101 = "so101"
    UR5E = "ur5e"
    OWN = "own"


@rig.command()
def init(
    arm: Annotated[
        ArmChoice, typer.Argument(metavar="ARM", help="so101, ur5e, or own for your own driver.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write.")] = Path("rig.toml"),
    force: Annotated[bool, typer.Option("--force", help="Replace an existing file.")] = False,
) -> None:
    """Write a commented rig file."""
    from console.rigs.draft import write_draft

    write_draft(arm.value, out, force)


@rig.command()
def check(given: RigArg, as_json: Json = False) -> None:
    """Check the file, the cameras, the interlocks and the arm. Nothing moves."""
    from console.rigs.check import check_rig

    raise typer.Exit(check_rig(given, as_json))


@rig.command()
def cameras(
    given: RigArg,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write.")] = Path("cameras"),
) -> None:
    """Save what each camera sees, with the outlines that its calibration expects."""
    from console.rigs.cameras import show_cameras

    raise typer.Exit(show_cameras(given, out))


@rig.command()
def test(given: RigArg, as_json: Json = False) -> None:
    """Run the conformance suite on the rig's driver. It asks before a real arm moves."""
    from console.rigs.trial import try_driver

    raise typer.Exit(try_driver(given, as_json))


@rig.command()
def emulate(given: RigArg) -> None:
    """Emulate the rig's arm, cameras and interlocks until Ctrl+C."""
    from console.rigs.emulate import emulate_rig

    emulate_rig(given)


@rig.command()
def status(as_json: Json = False) -> None:
    """Show each rig that has a supervisor or a latched stop."""
    from console.rigs.status import show_status

    raise typer.Exit(show_status(as_json))


@rig.command()
def release(given: RigArg) -> None:
    """Turn off the motors of an arm that was left holding. It asks first, as the arm may fall."""
    from console.rigs.release import release_rig

    raise typer.Exit(release_rig(given))


@rig.command()
def reset(given: RigArg) -> None:
    """Clear a latched stop while no console is running. It asks first, and moves nothing."""
    from console.rigs.release import reset_rig

    raise typer.Exit(reset_rig(given))
