from dataclasses import replace
from itertools import product
from random import Random

import pytest

from engine.core.contract import Criterion
from panels.detail.plot import DOTS, HATCH, Axis, Plot
from panels.detail.points import ORDER, first_axes, front, measured
from panels.pages.trade_off import TradeOffPage
from tests.panels.one_page import operate
from tests.support.journals import bench, view_at


@pytest.mark.parametrize("signs", list(product((1, -1), repeat=2)))
def test_the_front_is_every_point_that_no_other_beats_on_both(signs):
    random = Random(5)
    places = {str(n): (random.randrange(9), random.randrange(9)) for n in range(25)}

    def beats(a, b):
        return a != b and all(p * sign >= q * sign for p, q, sign in zip(a, b, signs, strict=True))

    unbeaten = {n for n, p in places.items() if not any(beats(q, p) for q in places.values())}
    assert set(front(places, signs)) == unbeaten


def plotted(places, constraints=(), targets=()):
    rules = [[Criterion.model_validate(c) for c in each] for each in (constraints, targets)]
    axes = (Axis.over(name, [p[at] for p in places], *rules) for at, name in enumerate("xy"))
    plot = Plot(*axes, [(place, ("●", "")) for place in places], places[1:3], (60, 20))
    return [text.plain for text in plot.lines(None)]


def test_the_illegal_side_is_hatched_and_the_goal_is_dotted():
    rows = plotted([(0, 0), (10, 10)], ["x <= 5"], ["y >= 5"])[1:-3]
    limit, edge = next((at, row.index("┼")) for at, row in enumerate(rows) if "┼" in row)
    assert not any(HATCH[0] in row[:edge] for row in rows)
    assert all(HATCH[0] in row[edge:] for row in rows if "┼" not in row)
    assert [DOTS[0] in row[:edge] for row in rows] == [at < limit for at in range(len(rows))]


def test_an_outlier_is_an_arrow_and_flattens_nothing():
    rows = plotted([*((n, n) for n in range(8)), (3, -1e30)])
    assert sum("●" in row for row in rows) == 8
    assert "↓" in rows[-4]
    assert rows[-2].split() == [str(n) for n in range(8)]


@pytest.mark.parametrize(
    "values", [[0.0], [7, 7], [1, 1 + 2e-16], [-1.7e308, 1.7e308], [1.7e308], [5e-324, 1e-323]]
)
def test_any_finite_values_can_be_plotted(values):
    drawn = "".join(plotted([(value, value) for value in values], ["x <= 1"])[1:-1])
    assert set(drawn) & set("●↑↓")


def test_injected_superseded_and_faulted_experiments_are_no_points():
    first, second, *rest = view_at(bench()).state.experiments[:5]
    altered = first.observation.model_copy(update={"injected": "regression"})
    runs = [replace(first, observation=altered), replace(second, superseded=True), *rest]
    assert list(measured(runs, {})) == ["exp_03", "exp_05"]


def test_the_first_axes_pass_over_a_metric_on_which_most_points_agree():
    state = view_at(bench()).state
    goal, points = state.profile.goal, measured(state.experiments, {})
    assert first_axes(goal, points) == ["cycle_time_s", "success_rate"]
    for each in list(points.values())[1:]:
        each.values.update(success_rate=1, clamped_rate=0)
    assert first_axes(goal, points) == [ORDER, "cycle_time_s"]


def test_keys_cycle_the_axes_and_walk_the_points():
    async def script(operator):
        assert "exp_08 at 4.28, 0.9922: meets the goal" in await operator.press("up")
        assert "clamped_rate (needs <= 0.05) →" in await operator.press("c")
        screen = await operator.press("u", "enter")
        assert "cycle_time_s (needs <= 4.5) ↑" in screen
        assert "exp_08 at 0, 4.28" in screen
        assert operator.app.heard == ["exp_08", ("Experiment", "exp_08")]

    operate(TradeOffPage, view_at(bench()), script)
