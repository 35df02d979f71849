"""The `nodes` commands and their options. Each imports its work when called."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from console.rigs.group import Json

nodes = typer.Typer(
    help="List the nodes that a graph can name, and start one of your own.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

ProfileOption = Annotated[
    str | None,
    typer.Option(
        "--profile", metavar="PROFILE", help="Use its node folders. By default, the one here."
    ),
]


class Template(StrEnum):
    POSE = "pose"
    GRASP = "grasp"
    TRAJECTORY = "trajectory"
    FILTER = "filter"


@nodes.command("list")
def list_(
    provides: Annotated[
        str | None, typer.Option(metavar="WHAT", help="Only these, such as grasp.")
    ] = None,
    robot: Annotated[str | None, typer.Option(metavar="ARM", help="Only those for it.")] = None,
    profile: ProfileOption = None,
    as_json: Json = False,
) -> None:
    """List the built-in nodes and yours, with whatever each lacks."""
    from console.nodes.listing import list_nodes

    list_nodes(provides, robot, profile, as_json)


@nodes.command()
def show(
    name: Annotated[str, typer.Argument(metavar="NAME", help="As the list gives it.")],
    profile: ProfileOption = None,
    as_json: Json = False,
) -> None:
    """Show a node's ports, parameters and needs."""
    from console.nodes.listing import show_node

    show_node(name, profile, as_json)


@nodes.command()
def new(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Letters, digits, - and _.")],
    provides: Annotated[
        Template, typer.Option(metavar="WHAT", help="pose, grasp, trajectory or filter.")
    ],
    single: Annotated[
        bool, typer.Option("--single", help="For one environment, with no batches.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to write. By default, nodes/.")
    ] = None,
    profile: ProfileOption = None,
) -> None:
    """Write a working node and its manifest, to edit."""
    from console.nodes.draft import write_node

    write_node(name, provides.value, single, out, profile)
