"""Says which episode a simulator's scene shows: by its place in the job, never by its seed."""

from collections.abc import Sequence
from dataclasses import replace

from dataflows.runtime.messages import Glimpse, Verdict
from engine.core.live import Role, Scene


def picking(scene: Scene) -> str:
    targets = (f"pick the {box.name}" for box in scene.boxes if box.role is Role.TARGET)
    return next(targets, "nothing asked for yet")


def captioned(glimpse: Glimpse, seeds: Sequence[int], verdicts: Sequence[Verdict]) -> Scene:
    scene = glimpse.scene
    if glimpse.seed is None:
        return replace(scene, caption="simulated · no episode yet")
    verdict = next((verdict for verdict in verdicts if verdict.seed == glimpse.seed), None)
    stage = (
        f"{verdict.outcome.replace('_', ' ')} at {verdict.duration_s:.1f} s"
        if verdict
        else f"{glimpse.time_s:.1f} s"
    )
    episode = f"episode {seeds.index(glimpse.seed) + 1} of {len(seeds)}"
    return replace(
        scene, caption=f"simulated · {episode} · {scene.caption or picking(scene)} · {stage}"
    )
