"""The `validate` command."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from console import inputs
from console.output import STDOUT, log_output
from console.summary import contract
from dataflows.graph.checks.problem import InvalidError, Problem
from dataflows.graph.manifest import SUFFIX
from engine.core.contract import Budget, Goal, Profile, RunnerKind
from engine.core.errors import BadInputError
from engine.core.evaluator import episodes_needed
from engine.core.model import Config, Record
from engine.core.observation import MetricKind
from engine.core.rig import RigInfo
from engine.core.runner import Job, Runner
from engine.core.state import experiment_id
from engine.core.task import task_plan
from engine.core.wording import held_out
from engine.loop.dispatch import experiment_folder
from engine.loop.seeds import development_seeds
from engine.studies.design import is_study
from hardware.rigs.calibration import Calibration, is_calibration, load_calibration
from hardware.rigs.cameras import calibrations_of, labelled
from hardware.rigs.file import find_rig, is_rig, load_rig
from panels import wording


class Refusal(Record):
    """This and the next five are the `--json` documents."""

    valid: Literal[False] = False
    problems: tuple[str, ...]
    details: tuple[Problem, ...] = ()  # the same in parts, where they are the validator's


class ValidDataflow(Record):
    valid: Literal[True] = True
    kind: Literal["dataflow"] = "dataflow"
    path: str
    nodes: dict[str, str]
    topics: tuple[str, ...]


class ValidManifest(Record):
    valid: Literal[True] = True
    kind: Literal["manifest"] = "manifest"
    path: str
    name: str
    provides: str


class ValidRig(Record):
    valid: Literal[True] = True
    kind: Literal["rig"] = "rig"
    path: str
    rig: RigInfo


class ValidCalibration(Record):
    valid: Literal[True] = True
    kind: Literal["calibration"] = "calibration"
    path: str
    calibration: Calibration


class ValidProfile(Record):
    valid: Literal[True] = True
    kind: Literal["profile"] = "profile"
    path: str
    goal: Goal
    budget: Budget
    config: Config
    command: tuple[str, ...]  # the first, where experiments are commands
    episodes: int
    verification_episodes: int | None
    verification_attempts: int | None
    rig: RigInfo | None = None


@contextmanager
def refusal_shown(as_json: bool) -> Iterator[None]:
    try:
        yield
    except BadInputError as error:
        if as_json:
            details = error.problems if isinstance(error, InvalidError) else ()
            STDOUT.document(Refusal(problems=tuple(str(error).split("\n")), details=details))
        raise


def validate_file(given: str, rig: str | None, as_json: bool, arm: str | None = None) -> None:
    given = _or_shipped_study(given)
    is_dataflow = Path(given).suffix.lower() in (".yml", ".yaml")
    with refusal_shown(as_json):
        is_other = is_dataflow or given.endswith(SUFFIX) or is_rig(given) or is_calibration(given)
        is_other |= (is_a_study := is_study(given))
        for value, what in ((rig, "a rig; drop --rig"), (arm, "an arm; drop --arm")):
            if value is not None and is_other:
                raise BadInputError(f"{given}: only a profile can be checked with {what}")
        if is_dataflow:
            document, lines = _dataflow(Path(given))
        elif given.endswith(SUFFIX):
            document, lines = _manifest(Path(given))
        elif is_a_study:
            from console.studies.command import valid_study

            document, lines = valid_study(Path(given))
        elif is_calibration(given):
            document, lines = _calibration(Path(given))
        else:
            document, lines = _rig(given) if is_rig(given) else _profile(given, rig, arm)
    log_output(as_json).say(*lines)
    if as_json:
        STDOUT.document(document)


def _or_shipped_study(given: str) -> str:
    """A file or a profile of that name wins."""
    try:
        inputs.find_profile(given)
    except BadInputError:
        return str(inputs.shipped_studies().get(given, given))
    return given


def _dataflow(path: Path) -> tuple[Record, list[str]]:
    from console.graph_validation import valid_graph
    from dataflows.foreign.file import read_graph
    from dataflows.graph.file import is_foreign

    notes: list[str] = []
    if is_foreign(path):
        foreign = read_graph(path)
        nodes = {name: node.path or "operators" for name, node in foreign.nodes.items()}
        topics = foreign.topics
    else:
        graph, notes = valid_graph(path)
        nodes, topics = {node.id: node.path for node in graph.nodes}, graph.topics
    return ValidDataflow(path=str(path), nodes=nodes, topics=tuple(topics)), [
        f"{path}: valid",
        f"Nodes: {', '.join(f'{name} ({program})' for name, program in nodes.items())}",
        f"Topics: {', '.join(topics)}",
        *notes,
    ]


def _manifest(path: Path) -> tuple[Record, list[str]]:
    from console.graph_validation import valid_manifest

    manifest = valid_manifest(path)
    return ValidManifest(path=str(path), name=manifest.name, provides=manifest.provides), [
        f"{path}: valid",
        f"Node: {manifest.path}, which provides {manifest.provides}",
        f"Command: {shlex.join(manifest.command())}",
    ]


def _calibration(path: Path) -> tuple[Record, list[str]]:
    calibration = load_calibration(path)
    lines = [f"{path}: valid", f"Camera: {calibration.describe()}"]
    return ValidCalibration(path=str(path), calibration=calibration), lines


def _rig(given: str) -> tuple[Record, list[str]]:
    from hardware.drivers.info import rig_info

    path, emulated = find_rig(given)
    rig = load_rig(path)
    info = rig_info(rig, emulated)
    interlocks = ", ".join(f"{spec.name} ({spec.kind})" for spec in rig.interlocks)
    seen = {name: calibration.describe() for name, calibration in calibrations_of(rig).items()}
    return ValidRig(path=str(path), rig=info), [
        f"{path}: valid",
        *_rig_lines(info),
        f"Interlocks: {interlocks or 'none'}",
        *(f"Camera {labelled(c)}: {seen.get(c.name, 'no calibration')}" for c in rig.cameras),
    ]


def _rig_lines(info: RigInfo) -> list[str]:
    return [
        f"Rig: {info.name}, {info.arm}, {info.venue}, digest {info.digest}",
        *(f"Limit: {limit}" for limit in info.limits),
    ]


def _profile(given: str, rig: str | None, arm: str | None) -> tuple[Record, list[str]]:
    path = inputs.find_profile(given)
    profile, runner, paired = inputs.open_profile(path, rig, headless=True, arm=arm)
    document, lines = _search(path, profile, runner) if runner else _task(path, profile)
    if paired:
        document = document.model_copy(update={"rig": paired.runner.info})
        lines += [] if runner else paired.runner.describe().splitlines()
        lines += _rig_lines(paired.runner.info)
    elif profile.task:
        lines.append("Its graph and its start pose depend on the arm: add --rig to check them")
    if profile.task or profile.kind is RunnerKind.BENCH:
        from console.graph_validation import valid_bench

        lines += valid_bench(profile, path)
    return document, [f"{path}: valid", *contract(profile), *lines]


def _task(path: Path, profile: Profile) -> tuple[ValidProfile, list[str]]:
    plan = task_plan(profile)
    return ValidProfile(
        path=str(path),
        goal=profile.goal,
        budget=profile.budget,
        config=profile.defaults,
        command=(),
        episodes=plan.blocks,
        verification_episodes=plan.held_out,
        verification_attempts=int(plan.is_feasible) if profile.verify else None,
    ), [f"First candidate: {wording.settings(profile.defaults)}"]


def _search(path: Path, profile: Profile, runner: Runner) -> tuple[ValidProfile, list[str]]:
    needed = attempts = None
    verification = "none, so the best outcome is inconclusive; add a [verify] table"
    if profile.verify:
        needed, attempts = episodes_needed(profile, runner.batch, _rates(profile)), profile.attempts
        verification = (
            f"{held_out(needed, profile)} an attempt, at most {wording.count(attempts, 'attempt')}"
        )
    seeds = development_seeds(profile, 0, profile.episodes)
    first = runner.action(
        Job(profile.defaults, seeds, experiment_folder(Path("RUN"), experiment_id(1)))
    )
    document = ValidProfile(
        path=str(path),
        goal=profile.goal,
        budget=profile.budget,
        config=profile.defaults,
        command=first,
        episodes=profile.episodes,
        verification_episodes=needed,
        verification_attempts=attempts,
    )
    return document, [
        f"First experiment: {wording.count(profile.episodes, profile.unit)} with "
        + wording.settings(profile.defaults),
        *([f"First command: {shlex.join(first)}"] if first else []),
        f"Verification: {verification}",
        *runner.describe().splitlines(),
    ]


def _rates(profile: Profile) -> list[str]:
    if profile.is_program:
        return []
    from dataflows.graph.metrics import METRICS

    return [name for name, kind in METRICS.items() if kind is MetricKind.RATE]
