"""Turns what the user typed, or an old card, into an evaluation. Nothing is started."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from console import inputs
from console.control.finding import user_name
from console.rollout import best_of
from dataflows.graph.bench import Bench
from dataflows.graph.cards import Skills, conditions_of, scope_of
from dataflows.graph.checks.problem import InvalidError
from dataflows.graph.registry import folders_of
from dataflows.robots.registry import ARMS, known_arm, located
from engine.core.contract import Profile, RunnerKind
from engine.core.errors import BadInputError
from engine.core.model import Config, spell
from engine.core.problems import suggest
from engine.core.settings import SettingError, apply_settings, canonical
from engine.loop.campaign import profile_path_of, read_state
from engine.skills.card import CardNode, Origin, Subject
from engine.skills.evaluation import Evaluation
from engine.skills.library import Library


def new(
    name: str,
    run: Path | None,
    given: str | None,
    settings: Sequence[str],
    nodes: str | None,
    robot: str | None,
    replace: bool,
) -> Evaluation:
    library = Library()
    library.card_file(name)
    if not replace:
        library.require_free(name)
    try:
        robot = None if robot is None else known_arm(robot)
    except ValueError as error:
        raise BadInputError(f"--robot: {error}") from None
    earlier = read_state(run).profile if run else None
    if run and earlier and robot is None:
        used = earlier.simulator.get("arm")
        if used and (earlier.arm_given or used in ARMS or given):
            robot = located(used, profile_path_of(run).parent)
    if given is not None:
        path = inputs.find_profile(given)
    elif run:
        path = profile_path_of(run).resolve()
    else:
        raise BadInputError("say what to evaluate, with --run RUN or --profile PROFILE")
    profile = _simulated(path, robot, None if given else earlier)
    config = apply_settings(
        profile, best_of(run, profile)[0] if run else profile.defaults, settings
    )
    ids = None if nodes is None else [word.strip() for word in nodes.split(",")]
    evaluation = _evaluation(name, profile, path, config, ids, str(run.resolve()) if run else None)
    evaluation.replace = replace
    return evaluation


def again(name: str) -> Evaluation:
    """Under the card's own conditions, whatever its profile's have become."""
    (library := Library()).require(name)
    card, card_hash, problem = library.card(name)
    afresh = f"register it again, with `benchside skills register {name} --replace`"
    if card is None:
        raise BadInputError(f"{name} is damaged: {problem}; {afresh}")
    try:
        path, held = inputs.find_profile(card.origin.profile), card.conditions
        profile = _simulated(path, card.origin.arm or (card.robot if card.robot in ARMS else None))
        simulator = profile.simulator | {"node": held.simulator}
        tables = {"scene": held.scene, "guard": held.guard, "simulator": simulator}
        profile = profile.model_copy(update=tables)
        config, ids = canonical(profile, card.origin.config), [node.id for node in card.nodes]
        evaluation = _evaluation(name, profile, path, config, ids, card.origin.run)
    except (BadInputError, SettingError) as error:
        raise BadInputError(
            f"{error}\n{name} cannot be evaluated as it was; put that right, or {afresh}"
        ) from error
    evaluation.replace, evaluation.refreshes = True, card_hash
    return evaluation


def _simulated(path: Path, robot: str | None, earlier: Profile | None = None) -> Profile:
    profile = inputs.read_profile(path, robot, earlier=earlier)
    if profile.kind is not RunnerKind.BENCH:
        raise BadInputError(
            f"{path}: a skill is evaluated in the simulator, which this profile does not use; "
            "give one like pick with --profile"
        )
    if profile.talks_to_operator:
        raise BadInputError(
            f'{path}: scene.person is "operator", and nobody answers in an evaluation; '
            'set it to "script"'
        )
    return profile


def _evaluation(
    name: str, profile: Profile, path: Path, config: Config, ids: list[str] | None, run: str | None
) -> Evaluation:
    runner, bench = inputs.open_runner(profile, path), Bench.load(profile, path)
    if problems := bench.check(bench.graph_for(config)):
        raise InvalidError(problems)
    built_in = {file: known for known, file in inputs.built_in_profiles().items()}
    origin = Origin(
        profile=built_in.get(path, str(path)),
        folders=tuple(map(str, folders_of(profile, path))),
        config=config,
        run=run,
        arm=bench.settings.simulator.arm if profile.arm_given else None,
    )
    subject = partial(_subject, bench, config, _chosen(Skills().nodes_of(bench, config), ids))
    return Evaluation(Library(), name, user_name(os.geteuid()), profile, runner, origin, subject)


def _subject(bench: Bench, config: Config, ids: list[str]) -> Subject:
    graph = Skills().nodes_of(bench, config)
    return Subject(
        **dict(scope_of(bench)),
        nodes=tuple(node for node in graph if node.id in ids),
        rest=tuple(node for node in graph if node.id not in ids),
        conditions=conditions_of(bench),
    )


def _chosen(graph: list[CardNode], ids: list[str] | None) -> list[str]:
    """Only a node whose output reaches the arm, as the episodes say nothing of any other."""
    trusted = {node.id for node in graph if node.is_trusted}
    heard = set(trusted)
    for _ in graph:
        heard |= {t.partition("/")[0] for n in graph if n.id in heard for t in n.inputs.values()}
    allowed = [node.id for node in graph if node.id in heard - trusted]
    for each in ids or ():
        if each in trusted:
            raise BadInputError(f"--nodes: {each} is trusted, and cannot be part of a skill")
        if each not in (node.id for node in graph):
            raise BadInputError(
                f"--nodes: the graph has no node {spell(each)}; {suggest(each, allowed)}"
            )
        if each not in allowed:
            raise BadInputError(
                f"--nodes: nothing that {each} gives reaches the arm, so no episode would test it"
            )
    return ids or allowed
