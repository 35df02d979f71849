"""The commands and their options. Each imports its work when called, so `--help` is quick."""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from console.agents.command import mcp
from console.code.command import apply
from console.environ import limit_blas_threads
from console.evidence_commands import audit, canonical, export, report, study
from console.nodes.group import nodes
from console.options import (
    ArmOption,
    GateArg,
    Grant,
    GrantWatch,
    Json,
    Junit,
    NoTui,
    ProfileArg,
    Reason,
    RigOption,
    RunArg,
    Seed,
    Summary,
)
from console.reproduce.command import reproduce
from console.rigs import group
from console.skills.group import skills
from console.traces.group import traces

MOST_EPISODES = 100_000

app = typer.Typer(
    help="Run autonomous experiments at a robot bench.",
    epilog="Exit codes: 0 achieved or done, 1 not achieved, 2 bad input, 3 blocked, "
    "4 waiting at a gate, 5 stopped.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(group.rig, name="rig")
app.add_typer(traces, name="traces")
app.add_typer(nodes, name="nodes")
app.add_typer(skills, name="skills")


class GateChoice(StrEnum):
    """The engine's `GatePoint`, which is too slow to import for `--help`."""

    EXPERIMENT = "experiment"
    VERIFICATION = "verification"


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"benchside {version('benchside')}")
        raise typer.Exit


@app.callback(invoke_without_command=True)
def _options(
    context: typer.Context,
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    if context.invoked_subcommand is None:
        from console.start import command

        raise typer.Exit(command.start(context.get_help))


@app.command()
def run(
    profile: ProfileArg,
    no_tui: NoTui = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The run folder. [default: runs/NAME-TIME]")
    ] = None,
    seed: Seed = 0,
    planner: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="What proposes: surrogate, random, mutator, FILE.json, mcp, or a model as "
            "anthropic:MODEL, openai:MODEL or local:MODEL. [default: the profile's]",
        ),
    ] = None,
    rig: RigOption = None,
    arm: ArmOption = None,
    gate: Annotated[
        list[GateChoice] | None,
        typer.Option(
            metavar="POINT", help="Ask before each experiment, or verification. Repeatable."
        ),
    ] = None,
    fault: Annotated[
        list[str] | None,
        typer.Option(
            metavar="EXP:CLASS", help="Inject a failure, such as exp_01:timeout. Repeatable."
        ),
    ] = None,
    earlier: Annotated[
        Path | None,
        typer.Option("--from", metavar="RUN", help="Start from an earlier run's evidence."),
    ] = None,
    no_skills: Annotated[
        bool, typer.Option("--no-skills", help="Start from no skill in the library.")
    ] = False,
    intent: Annotated[
        str, typer.Option(metavar="TEXT", help="Why you run it; kept in the journal.")
    ] = "",
    grant: Grant = None,
    grant_watch: GrantWatch = None,
    junit: Junit = None,
    summary: Summary = None,
    as_json: Json = False,
) -> None:
    """Run a campaign."""
    from console.control.opening import opening_if
    from console.interrupts import Interrupts

    interrupts = Interrupts()
    with opening_if(not no_tui and rig is None) as opening:  # a rig's keys go through its reader
        from console import campaigns

        create = partial(
            campaigns.create, profile, rig, out, seed, planner, gate or [], fault or [], earlier
        )
        code = campaigns.operate(
            partial(create, use_skills=not no_skills, arm=arm, intent=intent),
            interrupts,
            no_tui=no_tui,
            as_json=as_json,
            grant=grant or [],
            grant_watch=grant_watch or [],
            junit=junit,
            summary_file=summary,
            opening=opening,
        )
    raise typer.Exit(code)


@app.command()
def resume(
    run: RunArg,
    no_tui: NoTui = False,
    rig: RigOption = None,
    grant: Grant = None,
    grant_watch: GrantWatch = None,
    junit: Junit = None,
    summary: Summary = None,
    as_json: Json = False,
) -> None:
    """Continue a campaign that is waiting, stopped or blocked."""
    from console.interrupts import Interrupts

    interrupts = Interrupts()
    from console import campaigns

    raise typer.Exit(
        campaigns.operate(
            partial(campaigns.reopen, run, rig),
            interrupts,
            no_tui=no_tui,
            as_json=as_json,
            grant=grant or [],
            grant_watch=grant_watch or [],
            junit=junit,
            summary_file=summary,
        )
    )


@app.command()
def attach(
    run: Annotated[
        Path | None,
        typer.Argument(metavar="[RUN]", help="Its folder. [default: the only one running]"),
    ] = None,
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Only look. Space still stops.")
    ] = False,
    no_tui: NoTui = False,
) -> None:
    """Join a running campaign. Leaving does not stop it."""
    from console.control import joining

    raise typer.Exit(joining.attach(run, read_only, no_tui))


@app.command()
def replay(run: RunArg, no_tui: NoTui = False) -> None:
    """Step through a run's journal in the console."""
    from console.replaying import replay_run

    replay_run(run, no_tui)


@app.command()
def runs(
    folder: Annotated[
        Path, typer.Argument(metavar="[FOLDER]", help="Where to look.", show_default=False)
    ] = Path("runs"),
    as_json: Json = False,
) -> None:
    """List the runs in ./runs, and every campaign of yours that is running."""
    from console.start.listing import list_runs

    list_runs(folder, as_json)


@app.command()
def watch(
    dataflow: Annotated[
        str | None,
        typer.Argument(
            metavar="[DATAFLOW]", help="A running graph's name or id, or a YAML file to start."
        ),
    ] = None,
    coordinator: Annotated[
        str | None, typer.Option(metavar="ADDR", help="dora's coordinator, as HOST:PORT or PORT.")
    ] = None,
    topic: Annotated[
        list[str] | None,
        typer.Option(metavar="NODE/OUTPUT", help="Watch only this topic. Repeatable."),
    ] = None,
    seconds: Annotated[
        float | None, typer.Option(min=0, metavar="S", help="End after this long.")
    ] = None,
    no_tui: NoTui = False,
    as_json: Json = False,
) -> None:
    """Show the topics and nodes of any dora dataflow."""
    from console.watching import command

    raise typer.Exit(command.watch(dataflow, coordinator, topic or [], seconds, no_tui, as_json))


@app.command()
def approve(run: RunArg, gate: GateArg, reason: Reason = "") -> None:
    """Approve the gate at which a campaign waits."""
    from console import campaigns

    campaigns.decide(run, gate, True, reason)


@app.command()
def reject(run: RunArg, gate: GateArg, reason: Reason = "") -> None:
    """Reject the gate at which a campaign waits."""
    from console import campaigns

    campaigns.decide(run, gate, False, reason)


@app.command()
def estop() -> None:
    """Stop every rig on this machine, and every campaign of yours."""
    from console import estop

    raise typer.Exit(estop.estop())


@app.command()
def init(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A script, or a dora graph's YAML.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Where to write. [default: profile.toml beside it]"),
    ] = None,
    goal: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help='A criterion, such as "accuracy >= 0.9". Repeatable.'),
    ] = None,
    maximize: Annotated[
        str | None, typer.Option(metavar="METRIC", help="A metric to keep raising.")
    ] = None,
    minimize: Annotated[
        str | None, typer.Option(metavar="METRIC", help="A metric to keep lowering.")
    ] = None,
    moves_hardware: Annotated[
        bool | None, typer.Option(help="Whether the graph moves a real machine.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an existing file.")] = False,
    as_json: Json = False,
) -> None:
    """Draft a profile for an existing script or dora graph."""
    from console.drafts import command

    command.init(
        path,
        out=out,
        goals=goal or [],
        maximize=maximize,
        minimize=minimize,
        moves_hardware=moves_hardware,
        force=force,
        as_json=as_json,
    )


@app.command()
def validate(
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE", help="A profile's name, file or folder, a dataflow, a rig or a study."
        ),
    ],
    rig: RigOption = None,
    arm: ArmOption = None,
    as_json: Json = False,
) -> None:
    """Check a profile, a dataflow, a rig or a study without running it."""
    from console.validation import validate_file

    validate_file(file, rig, as_json, arm)


@app.command()
def rollout(
    profile: ProfileArg,
    episodes: Annotated[
        int, typer.Option(min=1, max=MOST_EPISODES, metavar="N", help="How many to run.")
    ],
    seed: Seed = 0,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Change a parameter. Repeatable."),
    ] = None,
    run: Annotated[
        Path | None, typer.Option("--run", metavar="RUN", help="Start from this run's best.")
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Exit 1 unless the goal holds as confidence bounds.")
    ] = False,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep the traces here.")] = None,
    arm: ArmOption = None,
    as_json: Json = False,
) -> None:
    """Score one fixed configuration."""
    from console.interrupts import Interrupts

    interrupts = Interrupts()
    from console.rollout import Rollout

    prepared = Rollout(
        profile,
        episodes=episodes,
        seed=seed,
        settings=settings or [],
        run=run,
        check=check,
        out=out,
        arm=arm,
    )
    raise typer.Exit(prepared.score(interrupts, as_json))


for _command in (audit, canonical, report, export, study, mcp, apply, reproduce):
    app.command()(_command)


def main() -> None:
    limit_blas_threads()
    from engine.core.errors import BadInputError, BlockedError

    try:
        app(prog_name="benchside")
    except (BadInputError, BlockedError) as error:
        from console.output import STDERR
        from engine.core.verdicts import ExitCode

        blocked = isinstance(error, BlockedError)
        STDERR.say(*f"{'Blocked' if blocked else 'Error'}: {error}".split("\n"))
        raise SystemExit(ExitCode.BLOCKED if blocked else ExitCode.BAD_INPUT) from None
