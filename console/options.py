"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

LARGEST_SEED = 2**63 - 1

ProfileArg = Annotated[
    str, typer.Argument(metavar="PROFILE", help="A built-in name, a TOML file or its folder.")
]
RunArg = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")]
GateArg = Annotated[str, typer.Argument(metavar="GATE", help="The open gate, such as gate_01.")]
NoTui = Annotated[
    bool, typer.Option("--no-tui", help="Print a plain log. Implied without a terminal.")
]
Json = Annotated[
    bool, typer.Option("--json", help="Print one JSON document; all else goes to standard error.")
]
Seed = Annotated[
    int, typer.Option(min=0, max=LARGEST_SEED, metavar="N", help="Chooses the development seeds.")
]
RigOption = Annotated[
    str | None,
    typer.Option("--rig", metavar="RIG", help="A rig's file, so101-emulated or ur5e-emulated."),
]
ArmOption = Annotated[
    str | None,
    typer.Option(
        "--arm",
        metavar="ARM",
        help="Simulate panda, so101, ur5e, or the arm that a file describes.",
    ),
]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why; kept in the journal.")]
Grant = Annotated[
    list[str] | None,
    typer.Option(metavar="USER|@GROUP", help="Let them attach and operate. Repeatable."),
]
GrantWatch = Annotated[
    list[str] | None,
    typer.Option(metavar="USER|@GROUP", help="Let them attach, look and e-stop. Repeatable."),
]
Junit = Annotated[
    Path | None, typer.Option("--junit", metavar="FILE", help="Write the verdict as JUnit XML.")
]
Summary = Annotated[
    Path | None, typer.Option("--summary", metavar="FILE", help="Append a Markdown summary.")
]
