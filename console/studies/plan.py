"""Resolve a study's file into what each of its campaigns is given. It starts nothing."""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from console import inputs
from engine.core.agent import is_agent
from engine.core.contract import RunnerKind
from engine.core.errors import BadInputError
from engine.core.model import spell
from engine.core.problems import Place, Problems, refusal, suggest
from engine.core.profile import read_text
from engine.loop.injection import parse_faults
from engine.loop.stages import check_pairing
from engine.planners.registry import choose_planner
from engine.studies.arms import SCORING, Treatment, arm_problems, differing, within
from engine.studies.blinding import blind_problems
from engine.studies.design import Arm, Design, Layer, changes_of, load_design, with_planners
from engine.studies.ledger import Frozen

_PLAIN = Arm()


@dataclass(frozen=True)
class Plan:
    path: Path
    text: str
    design: Design
    rig: str | None
    arms: dict[str, dict[str, Treatment]]  # by setting, then by arm
    yardsticks: dict[str, dict[str, Treatment]]  # likewise
    earlier: dict[str, Treatment]  # by setting
    planners: tuple[str, ...] = ()  # as `--planner` gave them

    @property
    def frozen(self) -> Frozen:
        parts = {"the study's file": _digest(self.text)}
        if self.planners:
            parts["--planner"] = _digest(sorted(self.planners))
        for what, table in (("profile", self.arms), ("yardstick", self.yardsticks)):
            for setting, arms in table.items():
                for name, arm in arms.items():
                    parts[f"the {what} or sources of {setting}/{name}"] = _digest(arm.keys)
        for setting, earlier in self.earlier.items():
            parts[f"the earlier profile or sources of {setting}"] = _digest(earlier.keys)
        if self.rig:
            from hardware.rigs.file import find_rig

            parts["the rig"] = _digest(read_text(find_rig(self.rig).path, "rig"))
        return Frozen(digest=_digest(parts), parts=parts)

    @property
    def differences(self) -> dict[str, tuple[str, ...]]:
        found: dict[str, set[str]] = {}
        for setting, name in self.design.contrasts:
            arms = self.arms[setting]
            keys = differing(arms[name], arms[self.design.control])
            found.setdefault(name, set()).update(".".join(key.split(".")[:2]) for key in keys)
        return {name: tuple(sorted(keys)) for name, keys in found.items()}


def find_study(given: Path) -> Path:
    """A file wins over the name of a shipped study."""
    shipped = inputs.shipped_studies()
    if os.path.isfile(given) or str(given) != given.stem:  # noqa: PTH113
        return given
    if str(given) not in shipped:
        names = ", ".join(sorted([*shipped, "reproduce"]))
        raise BadInputError(f"{given}: no such study; give a TOML file, or a shipped name: {names}")
    return shipped[str(given)]


def load_plan(path: Path, planners: Sequence[str] = ()) -> Plan:
    """Raises `BadInputError`."""
    design = with_planners(load_design(path), planners, _from_here)
    rig = design.rig and _beside(path, design.rig)
    # As the folder's copy has it, so that restoring the file from there gives the same hash.
    text = read_text(path, "study").replace("\r\n", "\n").removesuffix("\n") + "\n"
    plan = Plan(path, text, design, rig, {}, {}, {}, tuple(planners))
    budget = Layer(set={"budget": design.budget} if design.budget else {})
    for name, setting in design.settings.items():
        arms, yardsticks = plan.arms.setdefault(name, {}), plan.yardsticks.setdefault(name, {})
        for arm_name, arm in design.arms.items():
            layers, planner = (design, budget, setting, arm), arm.planner or design.planner
            place = ("arms", arm_name)
            arms[arm_name] = _resolve(plan, place, layers, planner, setting.arm, arm)
            if stick := design.yardstick:
                under = (design, setting) if stick.profile else layers
                yardsticks[arm_name] = _resolve(
                    plan, ("yardstick",), (*under, stick), design.planner, setting.arm
                )
        if earlier := design.earlier:
            before = (design, budget, earlier)
            plan.earlier[name] = _resolve(plan, ("earlier",), before, earlier.planner, setting.arm)
    if problems := _problems(plan):
        raise refusal(path, problems)
    return plan


def _resolve(
    plan: Plan,
    place: Place,
    layers: tuple[Layer, ...],
    planner: str,
    robot: str | None,
    arm: Arm = _PLAIN,
) -> Treatment:
    named = [layer.profile for layer in layers if layer.profile]
    if not named:
        raise refusal(plan.path, {place: "has no profile; give one here, or one for the study"})
    robot, planner = robot and _beside(plan.path, robot), _planner_beside(plan.path, planner)
    try:
        path = inputs.find_profile(_beside(plan.path, named[-1]))
        profile, runner, paired = inputs.open_profile(
            path, plan.rig, headless=True, arm=robot, changes=changes_of(*layers)
        )
        inputs.refuse_talk(profile, path)
        _, script = choose_planner(profile, planner)
        check_pairing(profile, bool(profile.task), parse_faults(profile, arm.faults, runner))
    except BadInputError as error:
        lines = (refusal(plan.path, {place: line}) for line in str(error).splitlines())
        raise BadInputError("\n".join(map(str, lines))) from error
    if bool(profile.task) != bool(paired):
        raise refusal(plan.path, {("rig",): "goes with a profile that has a [task]; give both"})
    sources = paired.runner.sources if paired else runner.sources if runner else {}
    proposals = script.sha256 if script else ""
    treatment = Treatment(path, profile, sources, planner, arm.skills, robot, proposals, arm.faults)
    if keys := treatment.secrets:
        said = f"{keys[0]} holds a secret, and a study's file is published; set it in the profile"
        raise refusal(plan.path, {place: said})
    return treatment


def _problems(plan: Plan) -> Problems:
    design, problems = plan.design, Problems()
    for setting, arms in plan.arms.items():
        problems |= arm_problems(design, arms)
        if plan.rig:
            problems |= blind_problems(design, arms)
        for name, stick in plan.yardsticks[setting].items():
            keys = differing(stick, plan.yardsticks[setting][design.control])
            if unlike := [key for key in keys if within(key, SCORING)]:
                problems["yardstick",] = f"the arms differ in {unlike[0]} here too; set it"
            elif lacking := arms[name].profile.params.keys() - stick.profile.params.keys():
                problems["yardstick",] = f"lacks {name}'s parameter {min(lacking)}; add it"
            elif stick.profile.task or stick.profile.runner.moves_hardware:
                problems["yardstick",] = "would move hardware unasked; remove it"
        is_bench = all(arm.profile.kind is RunnerKind.BENCH for arm in arms.values())
        if design.measures_motion and not is_bench:
            problems["arms",] = "only profiles on the simulator have motion to measure; use those"
        if earlier := plan.earlier.get(setting):
            kinds = {each.profile.kind for each in (earlier, *arms.values())}
            if kinds != {RunnerKind.BENCH}:
                problems["earlier",] = "only profiles on the simulator have skills; use those"
    problems |= _unmeasured(plan)
    for a, b in combinations(plan.arms, 2):
        if not differing(plan.arms[a][design.control], plan.arms[b][design.control]):
            problems["settings", b] = f"is the same as {a}; change its task, scene or arm"
    return problems


def _unmeasured(plan: Plan) -> Iterator[tuple[Place, str]]:
    """Only the simulator's metrics are known before anything runs."""
    for index, outcome in enumerate(plan.design.outcomes):
        source, _, metric = outcome.quantity.partition(".")
        table = plan.yardsticks if source == "yardstick" else plan.arms
        given = [each for arms in table.values() for each in arms.values()]
        if not metric or any(each.profile.kind is not RunnerKind.BENCH for each in given):
            continue
        if metric not in (known := _metrics(source, given)):
            place: Place = ("secondary", index - 1) if index else ("primary",)
            yield (*place, "measure"), f"no arm measures {spell(metric)}; {suggest(metric, known)}"


def _metrics(source: str, given: list[Treatment]) -> list[str]:
    from dataflows.graph.bench import settings_of
    from dataflows.graph.metrics import metrics_of
    from dataflows.traces.motion import MEASURES

    if source == "motion":
        return list(MEASURES)
    scenes = ((settings_of(t.profile, t.path).scene, t.profile.nodes.perception) for t in given)
    return sorted({name for scene in scenes for name in metrics_of(*scene)})


def _beside(study: Path, given: str) -> str:
    """A file is named from the study's folder. Anything else is a built-in name."""
    path = study.absolute().parent / given
    is_there = os.path.isfile(path) or os.path.isfile(path / inputs.PROFILE_FILE)  # noqa: PTH113
    return str(path) if is_there or given != Path(given).stem else given


def _planner_beside(study: Path, planner: str) -> str:
    """A file of proposals, or a model's folder, is named likewise."""
    provider, _, model = planner.partition(":")
    if provider == "local" and model and os.path.isdir(folder := study.parent / model):  # noqa: PTH112
        return f"local:{folder.resolve()}"
    return planner if is_agent(planner) else _beside(study, planner)


def _from_here(planner: str) -> str:
    return _planner_beside(Path.cwd() / "study.toml", planner)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
