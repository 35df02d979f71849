"""Planners on synthetic programs: one run an experiment, an objective, and faults."""

import math
import re
from dataclasses import replace
from itertools import combinations, product

import pytest

from engine.core.contract import Profile
from engine.core.evaluator import evaluate
from engine.core.evidence import Trial, fingerprint
from engine.core.filler import why_filler
from engine.core.observation import Fault, Metric, Observation
from engine.core.planner import PlannerView
from engine.planners.hypotheses import LONGEST
from engine.planners.registry import PLANNERS

every_planner = pytest.mark.parametrize("name", list(PLANNERS))
propose = PLANNERS["surrogate"].propose

NETWORK = {
    "width": {"default": 128, "range": [8, 1024], "log": True},
    "epochs": {"default": 20, "choices": [40, 2, 5, 10, 20, 80]},
    "rate": {"default": 0.001, "range": [1e-5, 1.0], "log": True},
    "solver": {"default": "a", "choices": ["a", "b", "c"]},
}
TRADE_OFF = {
    "constraints": ["latency <= 100"],
    "targets": ["accuracy >= 0.95"],
    "maximize": "accuracy",
}
SQUARE = {key: {"default": 0.2, "range": [0, 1]} for key in "xy"}


def view_of(params, goal, seed=0, **more):
    profile = Profile(name="p", runner={"command": ["-"]}, params=params, goal=goal)
    return PlannerView(profile.params, profile.goal, seed, **more)


def ran(wall_seconds=0.0, peak_memory_mb=0.0, **values):
    metrics = {name: Metric(value=value, kind="mean", n=1) for name, value in values.items()}
    used = {"wall_seconds": wall_seconds, "peak_memory_mb": peak_memory_mb}
    return Observation(episodes=1, metrics=metrics, **used)


def faulted(kind, **more):
    return Observation(episodes=1, metrics={}, fault=Fault(kind=kind, detail=""), **more)


def train(config):
    """Wider and longer is better, slower and larger. A high rate diverges."""
    width, epochs, rate, solver = config.values()
    error = 0.001 + 1 / width + 0.1 / epochs + 0.01 * math.log10(rate / 0.003) ** 2
    accuracy = 0.1 if rate > 0.1 else 1 - error - 0.01 * (solver != "b")
    return ran(width * epochs / 100, 50 + width, accuracy=accuracy, latency=20 + width / 2)


def after(view, config, seen):
    trial = Trial(f"exp_{len(view.trials) + 1:02d}", config, seen, evaluate(view.goal, seen))
    return replace(view, trials=(*view.trials, trial))


def search(view, run, count, name="surrogate"):
    """The hypotheses, and the view after the last. No proposal may be old, invalid or filler."""
    hypotheses = []
    for _ in range(count):
        proposal = PLANNERS[name].propose(view)
        assert view.is_open(proposal.config)
        assert all(param.allows(proposal.config[key]) for key, param in view.params.items())
        assert why_filler(proposal.hypothesis, view) is None
        hypotheses.append(proposal.hypothesis)
        view = after(view, proposal.config, run(proposal.config))
    return hypotheses, view


def troubled(config):
    width, epochs, rate, solver = config.values()
    if width * epochs > 2000:
        return faulted("experiment_timeout" if solver == "a" else "out_of_memory")
    return faulted("invalid_metrics") if rate > 0.01 else train(config)


PROGRAMS = {
    "trade-off": train,
    "faults": troubled,
    "never clean": lambda config: faulted("tool_error"),
    "constant": lambda config: ran(accuracy=0.5, latency=50),
    "at its bounds": lambda config: ran(accuracy=1.0, latency=0.0),
    "on its limits": lambda config: ran(accuracy=0.95, latency=100),
    "a metric absent": lambda config: ran(latency=config["width"]),
    "no metric": lambda config: ran(),
    "extreme": lambda config: ran(accuracy=-(config["rate"] ** -20), latency=config["rate"] ** 20),
    "injected": lambda config: train(config).model_copy(update={"injected": "regression"}),
}


@every_planner
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("program", PROGRAMS)
@pytest.mark.parametrize("maximize", ["accuracy", None])
def test_no_proposal_is_filler_whatever_the_program_does(name, program, maximize):
    view = view_of(NETWORK, TRADE_OFF | {"maximize": maximize}, timeout_s=20)
    hypotheses, _ = search(view, PROGRAMS[program], 7, name)
    assert max(len(hypothesis.text) for hypothesis in hypotheses) <= LONGEST


@pytest.mark.parametrize("seed", range(3))
def test_it_climbs_to_the_constraint_with_no_early_leap_to_an_extreme(seed):
    _, view = search(view_of(NETWORK, TRADE_OFF, seed), train, 20)
    best = train({"width": 160, "epochs": 80, "rate": 0.003, "solver": "b"}).values["accuracy"]
    found = max(t.observation.values["accuracy"] for t in view.trials if t.evaluation.passed)
    assert found > best - 0.004
    assert all(2e-5 < trial.config["rate"] < 0.5 for trial in view.trials[:15])


def test_once_the_goal_is_met_each_move_is_for_the_objective_and_within_its_bound():
    hypotheses, _ = search(view_of(NETWORK, TRADE_OFF), train, 20)
    predictions = [hypothesis.prediction for hypothesis in hypotheses[1:]]
    assert {said.metric for said in predictions} == {"accuracy"}
    assert all(said.baseline < said.low and said.high <= 1 for said in predictions)


def test_a_gain_is_not_called_likely_where_it_would_break_what_is_kept():
    params = {"x": {"default": 1, "choices": [1, 2, 3, 4, 5, 6, 7]}}

    def confidence(limit):
        view = view_of(params, {"constraints": [f"cost <= {limit}"], "maximize": "score"})
        for x in range(1, 7):
            view = after(view, {"x": x}, ran(score=10 * x, cost=10 * x))
        return propose(view).hypothesis.prediction.confidence

    assert confidence(61) < 0.2 < 0.6 < confidence(200)


@pytest.mark.parametrize("goal", [{}, {"minimize": "error"}])
@pytest.mark.parametrize(("default", "top"), [(0.5, 2), (3.0, 10), (1.0, 5)])
def test_it_closes_in_on_a_kink_without_six_idle_experiments(goal, default, top):
    params = {"gain": {"default": default, "range": [0, top]}}
    view, best, idle = view_of(params, {"targets": ["error <= 0.02"], **goal}), math.inf, 0
    while best > 0.02:
        _, view = search(view, lambda config: ran(error=abs(config["gain"] - 1.1)), 1)
        error = view.trials[-1].observation.values["error"]
        best, idle = min(best, error), 0 if error < 0.95 * best else idle + 1
        assert idle < 6


def test_wrong_hints_cost_few_experiments():
    def needed(**hints):
        params = {key: param | hints for key, param in SQUARE.items()}
        view = view_of(params, {"targets": ["score >= 1.7"]})
        _, view = search(view, lambda config: ran(score=config["x"] + config["y"]), 10)
        return [trial.evaluation.passed for trial in view.trials].index(True)

    assert needed(lowers=["score"]) <= needed() + 3


def test_it_finds_the_edge_of_a_region_that_crashes_and_stays_out():
    def run(config):
        return faulted("tool_error") if config["x"] > 0.6 else ran(score=config["x"] + config["y"])

    _, view = search(view_of(SQUARE, {"targets": ["score >= 0"], "maximize": "score"}), run, 24)
    assert max(trial.observation.values.get("score", 0) for trial in view.trials) > 1.5
    assert sum(trial.config["x"] > 0.65 for trial in view.trials) <= 3


@pytest.mark.parametrize("injected", [False, True])
@pytest.mark.parametrize(
    ("kind", "used", "word"),
    [
        ("experiment_timeout", "wall_seconds", "quicker"),
        ("out_of_memory", "peak_memory_mb", "smaller"),
    ],
)
def test_a_run_that_lacked_time_or_memory_is_followed_by_a_leaner_one(kind, used, word, injected):
    _, view = search(view_of(NETWORK, TRADE_OFF | {"constraints": []}), train, 6)
    widest = max(trial.config["width"] for trial in view.trials)
    heavy = view.trials[0].config | {"width": widest + 20, "epochs": 80}
    view = replace(view, timeout_s=0.9 * train(heavy).wall_seconds)
    view = after(view, heavy, faulted(kind, injected=kind * injected))
    proposal = propose(view)
    assert getattr(train(proposal.config), used) < getattr(train(heavy), used)
    said = rf"exp_07 ended in {'an injected ' * injected}{kind}; this should be {word} \(about \d"
    assert re.match(said, proposal.hypothesis.text)
    assert why_filler(proposal.hypothesis, view) is None


@pytest.mark.parametrize("seed", range(3))
def test_defaults_that_time_out_are_followed_by_smaller_counts(seed):
    view = view_of(NETWORK, TRADE_OFF, seed, timeout_s=20)
    defaults = propose(view).config
    proposal = propose(after(view, defaults, faulted("experiment_timeout", wall_seconds=20)))
    assert train(proposal.config).wall_seconds < train(defaults).wall_seconds
    assert "should be quicker" in proposal.hypothesis.text


def test_what_was_injected_has_no_bearing_on_the_next_proposal():
    _, view = search(view_of(NETWORK, TRADE_OFF), train, 5)
    config = propose(view).config
    lies = (
        faulted("tool_error", injected="tool_error"),
        ran(accuracy=0.2, latency=50).model_copy(update={"injected": "regression"}),
        ran(accuracy=0.999, latency=102).model_copy(update={"injected": "goal_drift"}),
    )
    first, *others = (propose(after(view, config, lie)) for lie in lies)
    assert others == [first, first]
    assert propose(after(view, config, faulted("tool_error"))).config != first.config


@every_planner
def test_an_injected_figure_is_not_quoted(name):
    view = view_of(NETWORK, TRADE_OFF)
    lie = ran(accuracy=0.777, latency=50).model_copy(update={"injected": "regression"})
    view = after(view, propose(view).config, lie)
    claim = PLANNERS[name].propose(view).hypothesis
    assert "injected" in claim.text
    assert "0.777" not in claim.model_dump_json()
    quoting = claim.prediction.model_copy(update={"baseline": 0.777})
    assert "misquotes" in why_filler(claim.model_copy(update={"prediction": quoting}), view)


def test_parallel_proposals_are_spread_out():
    def run(config):
        return ran(loss=(config["x"] - 0.4) ** 2 + (config["y"] - 0.6) ** 2)

    _, view = search(view_of(SQUARE, {"targets": ["loss <= 1"], "minimize": "loss"}), run, 5)
    for _ in range(4):
        view = replace(view, pending=(*view.pending, propose(view).config))
    pairs = combinations([list(config.values()) for config in view.pending], 2)
    assert min(math.dist(*pair) for pair in pairs) > 0.08


@pytest.mark.parametrize("name", ["surrogate", "random"])  # the mutator only takes single steps
def test_the_last_untried_configurations_are_found(name):
    params = {"n": {"default": 1, "range": [1, 400], "log": True}, "on": {"default": False}}
    view = view_of(params, {"targets": ["loss <= 0"]})
    left = [{"n": 399, "on": True}, {"n": 383, "on": False}, {"n": 2, "on": True}]
    rest = [{"n": n, "on": on} for n in range(1, 401) for on in (False, True)]
    running, *refused = (config for config in rest if config not in left)
    view = replace(view, pending=(running,), refused=tuple(refused))
    _, view = search(view, lambda config: ran(loss=config["n"]), 3, name)
    assert {fingerprint(trial.config) for trial in view.trials} == set(map(fingerprint, left))
    assert not view.is_open(PLANNERS[name].propose(view).config)


def test_a_hypothesis_names_first_the_change_that_brings_its_gain():
    view = view_of(SQUARE, {"targets": ["loss <= 0.3"], "minimize": "other"})
    for x, y in product((0.33, 0.4, 0.5), (0.0, 0.1, 0.2)):
        view = after(view, {"x": x, "y": y}, ran(loss=x, other=-y))
    proposal = propose(view)
    parent = next(trial for trial in view.trials if trial.id == proposal.parent_id)
    moves = {key: abs(proposal.config[key] - parent.config[key]) for key in "xy"}
    assert moves["y"] > moves["x"]
    assert re.search(r"Changing x \S+, y \S+ should lower it", proposal.hypothesis.text)


@pytest.mark.parametrize("injected", ["", "experiment_timeout"])
def test_no_count_among_many_grows_after_the_defaults_time_out(injected):
    counts = {key: {"default": 50, "range": [2, 200], "log": True} for key in "abcdef"}
    for seed in range(6):
        view = view_of(counts, TRADE_OFF, seed, timeout_s=20)
        lacked = faulted("experiment_timeout", wall_seconds=20, injected=injected)
        proposal = propose(after(view, propose(view).config, lacked))
        assert max(proposal.config.values()) <= 50 and "be quicker" in proposal.hypothesis.text
