import math
import random

import pytest
from scipy.stats import quantile_test

from engine.studies.design import Design
from engine.studies.effects import interval
from engine.studies.outcomes import Outcome
from engine.studies.record import Cell
from engine.studies.verdict import can_decide, conclude

PRIMARY = {"measure": "experiments", "direction": "higher", "smallest_effect": 1}


def design(n, arms="ab", primary=(), **keys):
    return Design(
        **{"name": "s", "question": "q", "hypothesis": "h", "varies": "planner", "control": "a"},
        arms={name: {} for name in arms},
        seeds=tuple(range(n)),
        primary=PRIMARY | dict(primary),
        **keys,
    )


def cells(study, value, more=lambda slot: {}):
    slots = [slot for seed in study.seeds for slot in study.block(seed, "")]
    usual = {"status": "achieved", "head": "", "audit": "admissible"}
    return [
        Cell(**s._asdict(), **usual | more(s), values={study.primary.measure: value(s)})
        for s in slots
    ]


def finding(study, value, more=lambda slot: {}):
    ran = cells(study, value, more)
    for look in study.all_looks:
        if (found := conclude(study, ran, look)).stopped_early:
            break
    return found


def effects(*each):
    return lambda slot: each[slot.seed] if slot.arm != "a" else 0


@pytest.mark.parametrize(
    ("draw", "arms", "primary"),
    [
        (lambda chance: chance.lognormvariate(0, 2), "ab", {"smallest_effect": 1e-9}),
        (lambda chance: min(chance.randrange(1, 14), 10), "ab", {"smallest_effect": 1e-9}),
        (lambda chance: chance.gauss(0, 1), "abc", {"smallest_effect": 1e-9}),
        (lambda chance: chance.random() < 0.5, "ab", {"measure": "achieved"}),
    ],
    ids=["skewed", "tied at a budget", "three arms", "yes or no"],
)
def test_with_no_effect_and_three_looks_few_intervals_miss_zero(draw, arms, primary):
    chance, study, misses = random.Random(1), design(12, arms, primary, looks=(8, 10)), 0
    for _ in range(300):
        found = finding(study, lambda _: draw(chance))
        shown = [each.primary for each in found.comparisons]
        misses += any((e.low or 0) > 0 or (e.high or 0) < 0 for e in shown)
    assert misses / 300 <= study.risk


def test_looking_after_every_seed_keeps_the_risk_that_plain_intervals_break():
    chance, study = random.Random(2), design(24, primary={"smallest_effect": 1e-9}, risk=0.2)
    study, ours, plain = study.model_copy(update={"looks": tuple(range(4, 24))}), 0, 0
    for _ in range(100):
        drawn = [chance.gauss(0, 1) for _ in study.seeds]
        ours += finding(study, effects(*drawn)).verdict != "undecided"
        each = (interval(study.primary, drawn[:look], 0.1) for look in study.all_looks)
        plain += any(low > 0 or high < 0 for low, high in each)
    assert ours / 100 <= 0.2 < plain / 100


@pytest.mark.parametrize("n", [6, 9, 12, 25])
def test_the_interval_of_a_median_is_the_one_that_scipy_gives(n):
    drawn = [random.Random(i).expovariate(1) for i in range(n)]
    theirs = quantile_test(drawn).confidence_interval(0.95)
    assert interval(Outcome(measure="seconds"), drawn, 0.025) == (theirs.low, theirs.high)


@pytest.mark.parametrize(
    ("each", "primary", "verdict", "level"),
    [
        ([2] * 6, {}, "supported", "treatment"),
        ([2] * 5, {}, "undecided", "replicated"),
        ([2], {}, "undecided", "observation"),
        ([0] * 6, {}, "refuted", "treatment"),
        ([2] * 5 + [0], {}, "undecided", "observation"),
        ([0.1] * 5 + [2], {}, "undecided", "observation"),
        ([-2] * 6, {"direction": "lower"}, "supported", "treatment"),
        ([0] * 6, {"direction": "same"}, "supported", "treatment"),
        ([-2] * 6, {"direction": "same"}, "refuted", "treatment"),
        ([0] * 6, {"measure": "achieved", "smallest_effect": 0.3}, "undecided", "observation"),
        ([1] * 7, {"measure": "achieved", "smallest_effect": 0.3}, "supported", "treatment"),
    ],
)
def test_the_verdict_and_its_level_follow_the_evidence(each, primary, verdict, level):
    found = finding(design(len(each), primary=primary), effects(*each))
    assert (found.verdict, found.level) == (verdict, level)


def test_a_ratio_takes_zeros():
    study = design(6, primary={"scale": "ratio", "direction": "lower", "smallest_effect": 0.5})
    found = finding(study, lambda slot: 10 if slot.arm == "a" else [0, 3, 4, 4, 5, 5][slot.seed])
    effect = found.comparisons[0].primary
    assert (found.verdict, effect.low, effect.high) == ("supported", 0, 0.5)
    assert math.isclose(effect.estimate, 0.4)


def test_it_stops_at_the_first_look_that_can_decide():
    study = design(12, looks=(4, 8))
    found = finding(study, effects(*[2] * 12))
    assert (found.seeds, found.stopped_early) == (8, True)
    assert [can_decide(study, look) for look in study.all_looks] == [False, True, True]


def test_transfer_needs_the_effect_in_every_setting():
    study = design(7, settings={"light": {}, "heavy": {}})
    assert finding(study, effects(*[2] * 7)).level == "transfer"
    found = finding(study, lambda slot: 2 * (slot.arm == "b" and slot.setting == "light"))
    assert (found.verdict, found.level) == ("refuted", "treatment")


def test_a_verdict_that_rests_on_an_exclusion_or_a_bad_audit_is_no_treatment():
    def at_first(**keys):
        return lambda slot: keys if (slot.seed, slot.arm) == (0, "b") else {}

    excluded = at_first(excluded="blocked")
    assert finding(design(7), effects(*[2] * 7), excluded).level == "replicated"
    assert finding(design(9), effects(*[2] * 9), excluded).level == "treatment"
    assert (
        finding(design(9), effects(*[2] * 9), at_first(audit="unattested")).level == "observation"
    )


def test_a_cell_that_is_gone_and_has_no_figure_still_lowers_the_level():
    study = design(9)
    first, *rest = cells(study, effects(*[2] * 9))
    gone = first.model_copy(update={"audit": "inadmissible", "values": {}})
    assert conclude(study, [gone, *rest], 9).level == "observation"


def test_a_metric_that_nothing_measured_refutes_nothing():
    study = design(6, primary={"measure": "best.scor", "failure": 0})
    found = finding(study, lambda _: 0, lambda _: {"failed": ("best.scor",)})
    assert found.verdict == "undecided"
    assert "no campaign measured best.scor" in found.comparisons[0].why


def test_each_seed_runs_every_arm_in_an_order_of_its_own():
    study = design(30, "abc")
    orders = {tuple(slot.arm for slot in study.block(seed, "hash")) for seed in study.seeds}
    assert len(orders) == 6
