"""The planner among slots. Formulas stand in for the nodes."""

from dataclasses import replace

import pytest

from engine.core.contract import Goal, Param, Profile, effective
from engine.core.evaluator import evaluate
from engine.core.evidence import Trial
from engine.core.filler import why_filler
from engine.core.observation import Fault, FaultKind
from engine.core.planner import PlannerView
from engine.core.settings import canonical
from engine.planners.hypotheses import LONGEST
from engine.planners.surrogate import SurrogatePlanner
from tests.support.synthetic import Truth, observe

GOAL = Goal(targets=("success_rate >= 0.95",), constraints=("clamps_per_episode <= 1",))
SEEDS = tuple(range(64))


def params(hands=None, sieves=None):
    return {
        "hand": Param(slot="hand", default="a", choices=("a", "b", "c"), helps=hands or {}),
        "sieve": Param(slot="arm/move", default="none", choices=("none", "s"), helps=sieves or {}),
        "speed": Param(default=0.5, range=(0.0, 1.0)),
        "twist": Param(default=0.5, range=(0.0, 1.0), when={"hand": ("a",)}),
    }


def needs_c(config):
    return observe(Truth({"dropped": {"a": 0.5, "b": 0.8, "c": 0}[config["hand"]]}), SEEDS)


def search(space, world, most=30):
    """Its proposals, each checked as the loop would, until one meets the goal."""
    view, proposals = PlannerView(space, GOAL, 0), []
    for number in range(most):
        proposal = SurrogatePlanner().propose(replace(view, left=most - number))
        assert proposal.config == effective(space, proposal.config)
        assert view.is_open(proposal.config)
        assert why_filler(proposal.hypothesis, view) is None
        assert len(proposal.hypothesis.text) <= LONGEST
        proposals.append(proposal)
        seen = world(proposal.config)
        trial = Trial(f"exp_{number + 1:02}", proposal.config, seen, evaluate(GOAL, seen))
        view = replace(view, trials=(*view.trials, trial))
        if trial.evaluation.passed:
            break
    return proposals


def hands(proposals):
    return "".join(proposal.config["hand"] for proposal in proposals)


def test_it_tunes_first_and_then_swaps_in_the_node_that_the_failures_point_at():
    proposals = search(params({"b": ("collision",), "c": ("dropped",)}), needs_c)
    assert hands(proposals) == "aaaac"
    swap = proposals[-1].hypothesis
    assert "Swapping a for c, which helps with dropped" in swap.text
    assert swap.prediction.metric == "success_rate"


def test_a_clamps_reason_has_a_filter_inserted():
    def world(config):
        return observe(Truth(clamps_per_episode=9 * (config["sieve"] == "none")), SEEDS)

    proposals = search(params(sieves={"s": ("joint_speed",)}), world)
    assert "Inserting s on arm/move, which helps with joint_speed" in proposals[4].hypothesis.text


def test_a_wrong_hint_costs_a_fair_trial_and_it_goes_back():
    proposals = search(params({"b": ("dropped",)}), needs_c)
    assert hands(proposals) == "aaaabbbbaaac"
    assert proposals[8].hypothesis.text.startswith("Back to a. ")


def test_with_no_hints_every_node_is_tried_before_the_campaign_would_end():
    proposals = search(params(), lambda _: observe(Truth({"dropped": 0.5}), SEEDS), most=5)
    assert hands(proposals) == "aabca"
    assert proposals[-1].config["sieve"] == "s"


@pytest.mark.parametrize(("broken", "expected"), [("b", "aaaabaaac"), ("a", "abbbbbbbc")])
def test_a_node_whose_swap_failed_is_avoided(broken, expected):
    def world(config):
        fault = Fault(kind=FaultKind.SWAP_FAILED, node="hand", detail="it exited")
        failed = observe(Truth(), SEEDS, cut_at=0, fault=fault)
        return failed if config["hand"] == broken else needs_c(config)

    assert hands(search(params({"b": ("dropped",)}), world)) == expected


def test_configurations_that_differ_only_in_what_no_node_takes_are_one():
    space = params() | {name: Param(default=1, choices=(1, 2)) for name in ("speed", "twist")}
    space["twist"] = space["twist"].model_copy(update={"when": {"hand": ("a",)}})
    profile = Profile(name="p", runner={"compose": True}, params=space, goal=GOAL)
    assert canonical(profile, {"hand": "b", "twist": 2}) == canonical(profile, {"hand": "b"})
    assert canonical(profile, {"twist": 2}) != profile.defaults
    assert profile.size == (2 + 1 + 1) * 2 * 2
