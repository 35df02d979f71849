"""What the start screen says of each profile and run, and what it offers to do with them."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from rich.text import Text

from console import summary
from console.start import listing
from console.start.choice import Choice, Choices, Offer
from console.start.profiles import Found, find_profiles
from console.start.runs import Run, Unended, find_runs
from engine.core.contract import Profile, RunnerKind
from engine.core.errors import BadInputError
from engine.core.fold import fold
from engine.core.verdicts import Status
from engine.core.wording import command
from engine.journal.store import EVENTS, read_journal
from panels import wording
from panels.drawing import ACCENT, BAD, GOOD, QUIET, STRONG, WARN, Part, elide, line, table

_NAME_CELLS = 26
_LARGEST_READ_BYTES = 8 << 20
_BY_HAND = "Nothing here starts hardware. Quit, and type the command at the bench."
_LOOKS: dict[str, tuple[str, str]] = {
    Status.ACHIEVED: ("✓", GOOD),
    Status.NOT_ACHIEVED: ("✗", BAD),
    Status.INCONCLUSIVE: ("?", WARN),
    Status.INADMISSIBLE: ("✗", BAD),
    Status.BLOCKED: ("!", BAD),
    Status.WAITING: ("◆", "magenta"),
    Status.STOPPED: ("■", WARN),
    Unended.RUNNING: ("▶", f"bold {ACCENT}"),
    Unended.INTERRUPTED: ("■", WARN),
    Unended.DAMAGED: ("!", BAD),
}
_KINDS = {
    RunnerKind.BENCH: "simulation",
    RunnerKind.COMMAND: "command",
    RunnerKind.GRAPH: "graph",
    RunnerKind.TASK: "needs a rig",
}


def profile_choices() -> Choices:
    found = find_profiles()
    cells = [
        [(elide(each.given, _NAME_CELLS), STRONG), _kind(each.profile), _blurb(each)]
        for each in found
    ]
    choices = (
        Choice(
            each.given, row, f"{each.given} {row.plain}", partial(_of_profile, each), _start(each)
        )
        for each, row in zip(found, table(cells, "<<<"), strict=True)
    )
    return Choices(tuple(choices))


def run_choices(now_s: float) -> Choices:
    runs, now = find_runs(listing.RUNS, Path()), datetime.fromtimestamp(now_s, UTC)
    cells: list[Sequence[Part]] = [
        [(title, QUIET) for title in ("run", "status", "exp.", "age", "headline")]
    ]
    for run in runs:
        name = elide(run.folder.removeprefix(f"{listing.RUNS}/"), _NAME_CELLS)
        figures = listing.count(run), (listing.age(run, now), QUIET), listing.headline(run)
        cells.append([name, _brief(run), *figures])
    header, *rows = table(cells, "<<>><")
    choices = (
        Choice(
            run.folder,
            row,
            f"{run.folder} {run.profile or ''} {row.plain}",
            partial(_of_run, run),
            _open(run),
            _resume(run),
            None if run.status is Unended.DAMAGED else partial(_findings, Path(run.folder)),
        )
        for run, row in zip(runs, rows, strict=True)
    )
    return Choices(tuple(choices), header)


def _path(given: str) -> str:
    return f"./{given}" if given.startswith("-") else given


def _kind(profile: Profile | None) -> Part:
    if profile is None:
        return "✗ invalid", BAD
    if profile.runner.moves_hardware:
        return "HARDWARE", WARN
    return _KINDS[profile.kind], WARN if profile.task else QUIET


def _blurb(found: Found) -> str:
    if found.profile is None:
        return found.problem.splitlines()[0].partition(": ")[2]
    return found.profile.description or found.profile.name


def _start(found: Found) -> Offer:
    profile, given = found.profile, _path(found.given)
    if profile is None:
        return Offer("checks it", ("validate", given))
    if profile.task:
        return Offer("runs it", ("run", given, "--rig", "RIG"), _BY_HAND)
    return Offer("runs it", ("run", given), _BY_HAND if profile.runner.moves_hardware else "")


def _of_profile(found: Found) -> list[Text]:
    if (profile := found.profile) is None:
        return [line((each, BAD)) for each in found.problem.splitlines()]
    origin = " (built in)" if found.is_built_in else ""
    lines = [line((profile.name, STRONG), (origin, QUIET), "  ", profile.description)]
    said = summary.contract(profile)
    if profile.task:
        said.insert(0, "Rig: give --rig a rig's file, or so101-emulated or ur5e-emulated")
    elif profile.kind is RunnerKind.BENCH:
        said.append("Rig: none; add --rig with a rig's file, so101-emulated or ur5e-emulated")
    elif profile.runner.moves_hardware:
        said.append("Hardware: this graph moves a real machine, with no guard")
    params: list[list[Part]] = [
        [name, wording.setting(param.default), (param.domain, QUIET)]
        for name, param in profile.params.items()
    ]
    return [*lines, *_labelled(said), line(), *table(params, "<><")]


def _marked(status: str, said: str) -> Part:
    symbol, style = _LOOKS[status]
    return f"{symbol} {said}", style


def _brief(run: Run) -> Part:
    if run.gate and run.status in (Status.WAITING, Unended.RUNNING):
        return _marked(run.status, f"at {run.gate}")
    return _marked(run.status, wording.words(run.status))


def _open(run: Run) -> Offer | None:
    if run.status is Unended.RUNNING:
        return Offer("attaches", ("attach", _path(run.folder)))
    return (
        None if run.status is Unended.DAMAGED else Offer("replays", ("replay", _path(run.folder)))
    )


def _resume(run: Run) -> Offer | None:
    if not run.is_resumable:
        return None
    refusal = _BY_HAND if run.rig or run.is_unguarded else ""
    return Offer("resumes", ("resume", _path(run.folder)), refusal)


def _of_run(run: Run) -> list[Text]:
    said = []
    if best := run.headline:
        where = f", {best.venue}" if best.venue else ""
        said.append(f"Headline: {listing.figure(best)} ({best.experiment_id}{where})")
    if run.profile and run.started:
        size = (
            "" if run.experiments is None else f", {wording.count(run.experiments, 'experiment')}"
        )
        said.append(f"Profile: {run.profile}{size}, from {run.started.astimezone():%Y-%m-%d %H:%M}")
    if run.rig:
        said.append(f"Rig: {run.rig}")
    if run.gate and run.status is not Unended.RUNNING:
        said.append(f"Gate: resume to decide, or {command('approve', Path(run.folder), run.gate)}")
    why = run.reason or (f"process {run.pid}" if run.pid else "")
    return [line(_marked(run.status, listing.status(run)), why and f": {why}"), *_labelled(said)]


def _findings(folder: Path) -> list[Text]:
    try:
        if (folder / EVENTS).stat().st_size > _LARGEST_READ_BYTES:
            return [line(("Its journal is long; replay it for the rest.", QUIET))]
        state = fold(read_journal(folder).events)
    except (BadInputError, OSError) as error:
        return [line((str(error), BAD))]
    said = [*summary.contract(state.profile), *summary.findings(state, folder)]
    return _labelled(said + (summary.asked(state.open_gate) if state.open_gate else []))


def _labelled(lines: list[str]) -> list[Text]:
    texts = [line(said) for said in lines]
    for text in texts:
        text.highlight_regex(r"^\S[^:]*:", STRONG)
    return texts
