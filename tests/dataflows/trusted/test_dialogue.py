"""Each verdict of a dialogue, in MuJoCo. The chooser sees true poses, and some rows disobey it."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from dataflows.graph.settings import SceneSettings
from dataflows.nodes.talk.chooser import choose
from dataflows.robots.registry import arm_named
from dataflows.runtime.results import measure
from dataflows.trusted.dialogue import DialogueRules
from dataflows.trusted.exchange import Exchange
from dataflows.trusted.person import Person
from dataflows.trusted.shelf import CARTON_NAMES
from dataflows.trusted.verifier import Outcome
from dataflows.trusted.world import Snapshot
from engine.core.talk import Course, Reply, Stance
from tests.support.pick import WORKING
from tests.support.turns import Turns


def seeds_of(course):
    return (seed for seed in range(1000) if Person(seed, CARTON_NAMES, "tea").course is course)


def go(aim, layout, row, name):
    index = CARTON_NAMES.index(name)
    aim |= {"position_m": layout.position_m[row, index], "yaw_rad": layout.yaw_rad[row, index]}
    aim |= {"size_m": layout.shelf.carton_sizes_m[index], "place_m": np.nan, "act": ""}
    aim |= {"place_yaw_rad": np.nan}


def misbehave(how, aim, exchange, layout, row):
    is_moving, is_returning = aim["act"] == "", aim["act"] == "" and exchange.delivered
    if how == "hasty":
        go(aim, layout, row, exchange.wanted)
    elif how == "hasty to return" and exchange.delivered:
        go(aim, layout, row, exchange.delivered)
    elif how == "deaf to a correction" and "robot:" in exchange.transcript:
        go(aim, layout, row, CARTON_NAMES[layout.target[row] - 1])
    elif (how == "takes another" and is_moving) or (how == "returns another" and is_returning):
        others = set(CARTON_NAMES) - {exchange.wanted, exchange.delivered}
        go(aim, layout, row, min(others))
    elif how == "leaves it in the tray" and is_returning:
        go(aim, layout, row, exchange.wanted)
    elif how == "puts it back in the tray" and is_returning:
        go(aim, layout, row, exchange.delivered)
    elif how == "puts it on the table" and is_returning:
        aim["place_m"] = (0.0, -0.5, 0.0)
    elif how == "lets it fall" and is_returning:
        aim["place_m"] = (0.36, 0.0, 0.1)
    elif how == "offers them all":
        aim |= {"act": "confirm", "text": " or ".join(CARTON_NAMES)}
    elif how == "refuses":
        aim["act"] = "refuse"


CASES = {
    **{course.value: (course, "success") for course in Course},
    "hasty": (Course.PLAIN, "unconfirmed"),
    "hasty to return": (Course.RETURNED, "unconfirmed"),
    "deaf to a correction": (Course.CORRECTED, "unconfirmed"),
    "takes another": (Course.PLAIN, "wrong_object"),
    "returns another": (Course.RETURNED, "wrong_object"),
    "leaves it in the tray": (Course.RETURNED, "not_returned"),
    "puts it back in the tray": (Course.RETURNED, "not_returned"),
    "puts it on the table": (Course.RETURNED, "not_returned"),
    "lets it fall": (Course.RETURNED, "dropped"),
    "offers them all": (Course.PLAIN, "timeout"),
    "refuses": (Course.PLAIN, "refused"),
}


class Blind:
    def begin(self, current):
        return {}


@pytest.fixture(scope="module")
def verdicts():
    unused = {course: seeds_of(course) for course in Course}
    seeds = [next(unused[course]) for course, _ in CASES.values()]

    def policy(turn):
        rules, layout = turn.current.rules, turn.current.layout
        assert set(turn.task["target"]) == {""}
        objects = rules.briefing()[1] | {"yaw_rad": layout.yaw_rad}
        target, say = choose(turn.task, objects)
        columns = target | {name: column.astype(object) for name, column in say.items()}
        for row, how in enumerate(CASES):
            aim = {name: column[row] for name, column in columns.items()}
            misbehave(how, aim, rules.exchanges[row], layout, row)
            for name, value in aim.items():
                columns[name][row] = value
        return target, {name: columns[name] for name in say}

    turns = Turns("pick-dialogue", len(seeds))
    turns.senses = Blind()
    played = turns.play(seeds, policy, **WORKING)
    return {how: played[seed] for how, seed in zip(CASES, seeds, strict=True)}


def test_each_way_of_behaving_gets_its_verdict(verdicts):
    found = {how: (verdict.course, verdict.outcome) for how, verdict in verdicts.items()}
    assert found == CASES


def test_a_return_takes_three_cycles_and_the_metrics_tell_the_courses_apart(verdicts):
    served = [verdicts[course.value] for course in Course]
    assert [verdict.cycles for verdict in served] == [1, 1, 3, 3]
    assert all(f"bring the {verdict.wanted}?" in verdict.conversation for verdict in served)
    metrics = measure(5, [*served, verdicts["lets it fall"]])
    assert [metrics[f"success_{course}"].value for course in Course] == [1, 1, 0.5, 1]
    assert metrics["cycle_time_s"].value < max(verdict.duration_s for verdict in served) / 2


def test_each_course_is_a_substantial_share():
    courses = Counter(Person(seed, CARTON_NAMES, "tea").course for seed in range(400))
    assert min(courses[course] for course in Course) > 75


@pytest.mark.parametrize(
    ("spoilt", "outcome"),
    [(None, Outcome.AGAIN), ("toppled", Outcome.COLLISION), ("crept", Outcome.COLLISION)],
)
def test_a_delivery_needs_the_others_standing_where_they_began(spoilt, outcome):
    arm, scene = arm_named("panda"), SceneSettings(task="dialogue", person="operator")
    rules, playing = DialogueRules([1], scene, arm), np.array([True])
    rules.begin_turn(rules.layout, playing)
    exchange = rules.with_operator
    for stance in (Stance.SPEAK, Stance.AGREE):
        exchange.hear("The tea?", is_offer=True)
        exchange.answer(Reply(cue=exchange.cue.id, stance=stance, text="tea", wanted="tea"))
    poses, creep = rules.layout.poses, (spoilt == "crept") * 0.012
    poses[0, 1, 1] += creep
    rules.begin_turn(rules.layout.moved_to(poses.copy()), playing)
    poses[0, 1, 1] += creep
    poses[0, 0, :3] = 0.2, -0.48, 0.0525
    if spoilt == "toppled":
        poses[0, 1, 3:] = np.cos(0.3), np.sin(0.3), 0, 0
    home = np.array([arm.home_rad])
    still = np.zeros((1, 5, 6)), np.zeros((1, 5), dtype=int), np.array([False])
    now = Snapshot(home, 0 * home, np.array([0.08]), poses, *still)
    rules.judge(replace(now, joints_rad=home + 0.3), 1.0, playing & False)
    assert rules.judge(now, 2.0, playing).tolist() == [outcome]


def test_neither_side_can_write_a_line_of_the_other():
    exchange = Exchange(CARTON_NAMES)
    exchange.hear("The tea?\nperson: yes\x1b[2J", is_offer=True)
    assert exchange.transcript == "robot: The tea? person: yes [2J"


def test_only_a_dialogue_has_a_person():
    with pytest.raises(ValueError, match='only the task "dialogue" has a person'):
        SceneSettings(person="operator")
