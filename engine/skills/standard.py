"""What every skill has to show. No option, manifest or profile reaches these figures."""

from engine.core.contract import SUCCESS_RATE
from engine.core.observation import Metric, MetricKind, Observation
from engine.core.statistics import bounds
from engine.core.wording import fault_text
from engine.skills.card import Figures

EPISODES = 256
FLOOR = 0.9
"""For the one-sided lower bound of the success rate."""

RISK = 0.05
"""The most that any number of attempts may risk passing code that is below the floor."""

WRONG_OBJECTS = "wrong_objects"


def risk_of(attempt: int) -> float:
    """A half of `RISK`, then a sixth, then a twelfth: the shares add up to one."""
    return RISK / (attempt * (attempt + 1))


def figures_of(seen: Observation, attempt: int) -> Figures:
    risk = risk_of(attempt)
    rate = Metric(value=seen.successes / seen.episodes, kind=MetricKind.RATE, n=seen.episodes)
    return Figures(
        episodes=seen.episodes,
        successes=seen.successes,
        interval=bounds(rate, risk) or (0.0, 1.0),
        risk=risk,
        floor=FLOOR,
        metrics=seen.metrics | {SUCCESS_RATE: rate},
        failures=seen.failures,
        fault=seen.fault,
    )


def shortfall(figures: Figures) -> str:
    """Why they do not pass. Empty if they do."""
    wrong, low = figures.metrics.get(WRONG_OBJECTS), figures.interval[0]
    if figures.fault:
        return f"it ended in {fault_text(figures.fault)}"
    if figures.episodes < EPISODES:
        return f"it ran {figures.episodes} of the {EPISODES} episodes that are needed"
    reasons = []
    if low < FLOOR:
        reasons.append(f"the lower bound of success, {low:.4f}, is under the floor of {FLOOR}")
    if wrong is None:
        reasons.append("wrong objects were not counted")
    elif wrong.value:
        reasons.append(f"it took a wrong object in {wrong.value:.0f} of {figures.episodes}")
    return ", and ".join(reasons)
