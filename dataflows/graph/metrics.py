"""What an experiment at the bench measures, and so what a goal may name."""

from dataflows.graph.settings import SceneSettings
from engine.core.contract import Perception
from engine.core.observation import MetricKind
from engine.core.talk import Course

METRICS = {
    "success_rate": MetricKind.RATE,
    "wrong_objects": MetricKind.COUNT,
    "cycle_time_s": MetricKind.MEAN,
    "clamped_rate": MetricKind.RATE,
    "clamps_per_episode": MetricKind.MEAN,
}
_VERIFIER_METRICS = {"verifier_agreement": MetricKind.RATE} | dict.fromkeys(
    ("false_successes", "false_failures", "abstentions", "true_wrong_objects"), MetricKind.COUNT
)
_RESET_METRICS = {
    "reset_time_s": MetricKind.MEAN,
    "reset_failure_rate": MetricKind.RATE,
    "reset_fallback_rate": MetricKind.RATE,
}


def metrics_of(scene: SceneSettings, perception: Perception) -> dict[str, MetricKind]:
    metrics = dict(METRICS)
    if perception is not Perception.TRUE_POSES:
        metrics["frames_per_episode"] = MetricKind.MEAN
    if scene.verifier == "camera":
        metrics |= _VERIFIER_METRICS
    if scene.reset == "robot":
        metrics |= _RESET_METRICS
    if scene.task == "dialogue":
        metrics |= {f"success_{course}": MetricKind.RATE for course in Course}
    return metrics
