"""Chooses the rules that a profile's [scene] asks for."""

from dataflows.graph.settings import SceneSettings
from dataflows.trusted.labels import LabelRules
from dataflows.trusted.rules import Rules

_TASKS: dict[str, type[Rules]] = {"pick": Rules, "labels": LabelRules}


def rules_of(scene: SceneSettings) -> type[Rules]:
    return _TASKS[scene.task]
