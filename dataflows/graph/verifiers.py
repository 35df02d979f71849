"""What a profile must be for the camera verifier to judge it."""

from collections.abc import Iterator

from dataflows.graph.settings import Settings
from engine.core.problems import Place

_MOST_BATCH = 128
_CAUSES = {
    "labels": "it tells cartons apart by colour, and here the colours are shuffled",
    "occluded": "it takes any other carton that moves for a collision",
    "dialogue": "it judges one request, and does not hear corrections",
}


def verifier_problems(settings: Settings) -> Iterator[tuple[Place, str]]:
    scene = settings.scene
    if scene.verifier != "camera":
        return
    if scene.task != "pick":
        cause = _CAUSES.get(scene.task, "it knows only picking")
        yield ("scene", "verifier"), f'a camera cannot judge "{scene.task}": {cause}; remove it'
    if settings.simulator.batch > _MOST_BATCH:
        held = "the camera verifier holds the frames of each episode in a batch"
        yield ("simulator", "batch"), f"{held}; lower it to {_MOST_BATCH}"
