"""A metric's course over the experiments, without injected or superseded figures."""

from itertools import islice

from rich.text import Text

from engine.core.contract import Criterion
from engine.core.evidence import Trial
from engine.core.state import CampaignState
from panels import wording
from panels.drawing import QUIET, chart, elide, line
from panels.view import injected, observed

Points = list[tuple[float, bool]]
"""Values, each with whether it passed."""


def history(state: CampaignState, criterion: Criterion, most: int) -> Points:
    """The latest `most`, oldest first."""
    points = (
        (result.observed, result.passed)
        for experiment in reversed(state.current)
        if experiment.evaluation and not injected(experiment)
        for result in experiment.evaluation.results
        if result.criterion == criterion and result.observed is not None
    )
    return list(islice(points, max(most, 0)))[::-1]


def objective_chart(
    state: CampaignState, best: Trial | None, width: int, height: int
) -> list[Text]:
    """The dashed line is at the best value."""
    objective = state.profile.goal.objective
    if objective is None or best is None:
        return []
    metric = objective[0]
    points = (
        (value, experiment.evaluation.passed)
        for experiment in reversed(state.current)
        if experiment.evaluation
        and not injected(experiment)
        and (value := observed(experiment, metric)) is not None
    )
    if not (latest := list(islice(points, width))):
        return []
    drawn = chart(latest[::-1], best.observation.values[metric], width, height)
    return [line(), _heading(metric, "the goal", width), *drawn]


def criterion_chart(
    state: CampaignState, criterion: Criterion, width: int, height: int
) -> list[Text]:
    if not (points := history(state, criterion, width)):
        return []
    heading = _heading(criterion.metric, wording.target(criterion), width)
    return [line(), heading, *chart(points, criterion.limit, width, height)]


def _heading(metric: str, met: str, width: int) -> Text:
    legend = f" by experiment  ● meets {met}  ○ does not"
    return line(elide(metric, width - len(legend)), (legend, QUIET))
