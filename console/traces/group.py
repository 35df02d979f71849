"""The `traces` commands and their options. Each imports its work when called."""

import math
from pathlib import Path
from typing import Annotated

import typer

traces = typer.Typer(
    help="List and slice a run's recorded topics, and see an episode again as a video.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

RunArg = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")]
Json = Annotated[
    bool, typer.Option("--json", help="Print one JSON document; all else goes to standard error.")
]
Experiment = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Such as exp_03, attempt_1 or rig_02, or best."),
]
Outcomes = Annotated[
    list[str] | None,
    typer.Option(metavar="CLASS", help="Episodes that ended so, or failed for any. Repeatable."),
]


@traces.command("list")
def list_traces(
    run: RunArg, experiment: Experiment = None, outcome: Outcomes = None, as_json: Json = False
) -> None:
    """List what a run recorded, or one experiment's topics, gaps and episodes."""
    from console.traces.listing import show

    show(run, experiment, outcome or [], as_json)


@traces.command("slice")
def slice_traces(
    run: RunArg,
    experiment: Experiment = None,
    episode: Annotated[
        list[int] | None, typer.Option(metavar="N", help="A seed, or a number. Repeatable.")
    ] = None,
    outcome: Outcomes = None,
    node: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="What this node sent. Repeatable.")
    ] = None,
    topic: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Such as sim/state. Repeatable.")
    ] = None,
    from_s: Annotated[
        float, typer.Option("--from", metavar="S", min=0, help="Seconds into the episode.")
    ] = 0,
    to_s: Annotated[
        float, typer.Option("--to", metavar="S", min=0, show_default=False, help="And until.")
    ] = math.inf,
    columns: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Only these of the messages' fields.")
    ] = None,
    limit: Annotated[
        int, typer.Option(metavar="N", min=1, max=100_000, help="Rows of each printed table.")
    ] = 20,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write every row to a .parquet or .csv.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Give a row for each message and episode, with the gaps that they touch."""
    from console.traces.choosing import choose_cut, choose_job
    from console.traces.slices import give

    job = choose_job(run, experiment)
    fields = [name for names in columns or [] for name in names.split(",")]
    episodes, topics = (episode or [], outcome or []), (node or [], topic or [])
    give(job, choose_cut(job, *episodes, *topics, from_s, to_s, fields), limit, out, as_json)


@traces.command()
def video(
    run: RunArg,
    episode: Annotated[int, typer.Option(metavar="N", help="A seed, or a number.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="An .mp4 or a .gif.")],
    experiment: Experiment = None,
    as_json: Json = False,
) -> None:
    """Simulate an episode again, and film it. Exits 1 if it differs from the recording."""
    from console.traces.filming import film

    raise typer.Exit(film(run, experiment, episode, out, as_json))
