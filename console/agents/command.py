"""The `mcp` command and its options. It imports its work when called."""

from pathlib import Path
from typing import Annotated

import typer

INSTRUCTIONS = Path(__file__).with_name("instructions.md")


def mcp(
    run: Annotated[
        Path | None,
        typer.Argument(metavar="[RUN]", help="Serve only this run. [default: the one running]"),
    ] = None,
    instructions: Annotated[
        bool, typer.Option("--instructions", help="Print the file for an agent to load.")
    ] = False,
) -> None:
    """Serve a coding agent the tools of a campaign, over MCP on stdio."""
    text = INSTRUCTIONS.read_text("utf-8")
    if instructions:
        return typer.echo(text, nl=False)
    import os

    from engine.core.errors import BadInputError
    from engine.core.extras import require

    require("mcp", "mcp", "`benchside mcp`")
    if run and run.is_file():
        raise BadInputError(f"{run}: is a file; give the folder of a run, or nothing")
    if os.isatty(0):
        raise BadInputError(
            "a coding agent starts this command, and speaks MCP to it; add `benchside mcp` to "
            "the agent's servers, then run `benchside run PROFILE --planner mcp` here"
        )
    from console.agents.serving import serve

    return serve(run, text)
