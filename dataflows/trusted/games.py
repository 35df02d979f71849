"""Chooses the rules that a profile's [scene] asks for."""

from importlib import import_module

from dataflows.graph.settings import SceneSettings
from dataflows.trusted.dialogue import DialogueRules
from dataflows.trusted.labels import LabelRules
from dataflows.trusted.occluded import OccludedRules
from dataflows.trusted.rules import Rules

_TASKS: dict[str, type[Rules]] = {
    "pick": Rules,
    "labels": LabelRules,
    "occluded": OccludedRules,
    "dialogue": DialogueRules,
}


def rules_of(scene: SceneSettings) -> type[Rules]:
    if scene.own:  # these load MuJoCo, which the console never does
        own: type[Rules] = import_module("dataflows.trusted.own.rules").OwnRules
        return own
    if scene.verifier == "camera":
        witnessed: type[Rules] = import_module("dataflows.trusted.witness").WitnessedRules
        return witnessed
    return task_rules(scene)


def task_rules(scene: SceneSettings) -> type[Rules]:
    """Those of a built-in task, whoever judges it."""
    return _TASKS[scene.task]
