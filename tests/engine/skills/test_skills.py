"""Evaluations, the library and reuse, with the synthetic runner."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from engine.core.errors import BadInputError, BlockedError
from engine.core.observation import FaultKind
from engine.loop.campaign import Campaign, decide_gate
from engine.loop.seeds import held_out_from
from engine.skills import standard
from engine.skills.card import CardNode, Conditions, Decision, Origin, Subject
from engine.skills.evaluation import Evaluation
from engine.skills.library import Library, signature
from engine.skills.reuse import Fitted, MisfitError, choose
from engine.skills.standing import State, skill_named
from tests.support import campaigns
from tests.support.synthetic import PROFILE_PATH, SyntheticRunner, Truth, synthetic_profile

PROFILE = synthetic_profile()
GOOD = {"speed": 0.65, "grip": 25.0, "clearance": 0.05}


class Lab:
    def __init__(self, folder):
        self.library, self.code = Library(folder), {"mover": "a", "sim": "b"}

    def subject(self, motion=False, robot="panda", **scene):
        mover, sim = (
            CardNode(
                id=name, name=name, manifest=None, programs=(), is_trusted=name == "sim",
                is_motion=motion, inputs={}, args="", env={}, params={}, hashes={"file": sha},
            )
            for name, sha in self.code.items()
        )  # fmt: skip
        conditions = Conditions(simulator="synthetic", scene=scene, guard={})
        scope = {"task": "pick", "robot": robot, "perception": "true-poses"}
        return Subject(**scope, nodes=(mover,), rest=(sim,), conditions=conditions)

    def evaluation(self, name, truth=None, config=GOOD, faults=None, **subject):
        runner = SyntheticRunner(lambda _: truth or Truth(), faults=faults)
        origin = Origin(profile="synthetic", folders=(), config=config)
        current = lambda: self.subject(**subject)  # noqa: E731
        return Evaluation(self.library, name, "ada", PROFILE, runner, origin, current, replace=True)

    def register(self, name, truth=None, **more):
        return self.evaluation(name, truth, **more).run()

    def skill(self, name):
        return skill_named(self.library, name, lambda node, _: {"file": self.code[node.name]})

    def decide(self, name, approved, card=None):
        subject_hash = (card or self.skill(name).card).subject_hash
        signed = signature(name, "bob")
        self.library.decide(Decision(**signed, subject_hash=subject_hash, approved=approved))

    def choose(self, fit=lambda card: Fitted(card.origin.config), **scene):
        here, skills = self.subject(**scene), map(self.skill, self.library.names())
        return choose(skills, here, here.conditions, PROFILE.goal, fit)


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path / "library")


def test_each_evaluation_draws_new_held_out_seeds(lab):
    lab.register("one"), lab.register("two")
    one, two = (lab.skill(name).card for name in lab.library.names())
    assert (one.episodes, one.successes, one.floor, one.by) == (256, 256, 0.9, "ada")
    assert one.interval == pytest.approx((0.025 ** (1 / 256), 1))
    assert min(one.seeds) >= held_out_from(PROFILE) and set(one.seeds).isdisjoint(two.seeds)


@pytest.mark.parametrize(
    ("how", "why"),
    [
        ({"truth": Truth({"dropped": 0.1})}, "under the floor of 0.9"),
        ({"truth": Truth({"wrong_object": 0.01})}, "a wrong object"),
        ({"faults": {1: FaultKind.NODE_CRASH}}, "node_crash"),
    ],
)
def test_what_falls_short_is_not_registered(lab, how, why):
    assert why in lab.register("poor", **how).shortfall
    assert lab.library.names() == []


def test_no_number_of_tries_adds_up_to_more_than_the_risk(lab):
    assert sum(map(standard.risk_of, range(1, 10_000))) < standard.RISK
    poor = Truth({"dropped": 0.5})
    lab.register("a", poor)
    lab.register("b", poor, config=PROFILE.defaults, crowding=1)
    stopped = lab.evaluation("c")
    stopped.runner.halt()
    assert not stopped.run().passed
    assert lab.register("d").figures.risk == standard.risk_of(4)
    lab.library.remove("d")
    min((lab.library.folder / "attempts").rglob("*.json")).write_text("")  # the first to fail
    assert lab.register("e").number == 4
    lab.code["mover"] = "rewritten"
    assert lab.register("f").number == 1


def test_attempts_at_the_same_moment_each_count(lab):
    def open_one(_):
        return Library(lab.library.folder).open_attempt("code", signature("a", "ada"), {}, None)

    with ThreadPoolExecutor(8) as pool:
        assert sorted(a.number for _, a in pool.map(open_one, range(8))) == [*range(1, 9)]


def test_a_name_taken_during_an_evaluation_is_not_overwritten(lab):
    late = lab.evaluation("same")
    late.replace = False
    lab.register("same")
    first = lab.skill("same").card_hash
    with pytest.raises(BadInputError, match="--replace"):
        late.run()
    assert lab.skill("same").card_hash == first


def test_code_that_changes_during_an_evaluation_gets_no_card(lab):
    evaluation = lab.evaluation("moving")
    evaluation.runner.landscape = lambda _: lab.code.update(mover="new") or Truth()
    assert "changed while" in evaluation.run().shortfall
    assert lab.library.names() == []


@pytest.mark.parametrize("node", ["mover", "sim"])
def test_a_card_is_stale_for_just_as_long_as_its_code_differs(lab, node):
    lab.register("good")
    before, lab.code[node] = lab.code[node], "edited"
    assert lab.skill("good").state is State.STALE
    lab.code[node] = before
    assert lab.skill("good").state is State.READY


def test_a_current_card_that_fails_its_refresh_is_no_longer_used(lab):
    lab.register("lucky")
    again = lab.evaluation("lucky", Truth({"dropped": 0.5}))
    again.refreshes = lab.skill("lucky").card_hash
    again.run()
    assert lab.skill("lucky").state is State.FAILED


@pytest.mark.parametrize(
    ("change", "state"),
    [
        (lambda text: text.replace('"panda"', '"ur5e"'), State.EDITED),
        (lambda text: text[:200], State.DAMAGED),
        (lambda text: "[]", State.DAMAGED),
        (lambda text: text.replace('"format": 1', '"format": 2'), State.DAMAGED),
        (lambda text: text.replace('"floor"', '"flor"'), State.DAMAGED),
    ],
)
def test_a_bad_card_is_never_used_and_spoils_no_other(lab, change, state):
    lab.register("bad"), lab.register("good")
    file = lab.library.card_file("bad")
    file.write_text(change(file.read_text()))
    assert (lab.skill("bad").state, lab.choose().reuse.name) == (state, "good")


def test_a_decision_covers_only_what_was_shown(lab):
    lab.register("mover", motion=True)
    shown = lab.skill("mover").card
    assert lab.choose().reuse is None and "waiting" in lab.choose().passed_over["mover"]
    lab.decide("mover", False)
    lab.register("mover", motion=True)
    assert lab.skill("mover").state is State.REJECTED
    file = lab.library.folder / "decisions" / "mover.json"
    file.write_text(file.read_text().replace("false", "true"))
    assert lab.skill("mover").state is State.WAITING
    lab.decide("mover", True)
    assert (lab.skill("mover").decision.by, lab.choose().reuse.name) == ("bob", "mover")
    lab.code["mover"] = "new"
    lab.register("mover", motion=True)
    assert lab.skill("mover").state is State.WAITING
    with pytest.raises(BadInputError, match="changed since it was shown"):
        lab.decide("mover", True, shown)


def test_a_library_that_cannot_be_written_blocks(tmp_path):
    (tmp_path / "file").touch()
    lab = Lab(tmp_path / "file")
    assert lab.library.names() == []
    with pytest.raises(BlockedError, match="BENCHSIDE_SKILLS_DIR"):
        lab.register("good")


def test_the_same_scene_counts_first_and_then_the_goal(lab):
    lab.register("a-easy", crowding=0)
    lab.register("b-slow", Truth(cycle_time_s=9), crowding=1)
    lab.register("c-hard", Truth({"dropped": 0.01}), crowding=1)
    lab.register("d-other-arm", robot="ur5e", crowding=1)
    assert lab.choose(crowding=1).reuse.name == "c-hard"

    def fit(card):
        if card.name != "a-easy":
            raise MisfitError("no slot")
        return Fitted(GOOD)

    reuse, passed_over = lab.choose(fit, crowding=1)
    assert "with another scene.crowding" in reuse.text
    assert passed_over == {"b-slow": "no slot", "c-hard": "no slot"}


def start(out, skill, **tables):
    profile, runner = synthetic_profile(**tables), SyntheticRunner()
    options = {"seed": 2, "sources": {}, "attended": False, "skill": skill}
    return Campaign.create(profile, PROFILE_PATH, runner, out, **options)


def test_a_campaign_measures_its_skill_first_and_takes_no_figure_from_the_card(lab, tmp_path):
    lab.register("boastful", config=GOOD | {"grip": 2.0})
    skill, out = lab.choose().reuse, tmp_path / "run"
    result = start(out, skill, budget={"experiments": 2}).run()
    first, second = campaigns.lines(out, "experiment_started")
    assert (first["config"], first["trigger"]) == (skill.config, "skill")
    assert skill.card_hash[:12] in first["hypothesis"] and second["config"] != skill.config
    assert result.status == "not_achieved"
    stored = json.loads((out / "result.json").read_text())["skill"]
    assert (stored["name"], stored["card_hash"]) == ("boastful", lab.skill("boastful").card_hash)


@pytest.mark.parametrize("approved", [True, False])
def test_a_resume_needs_no_library_and_heeds_the_gate(lab, tmp_path, approved):
    lab.register("good")
    out, gates = tmp_path / "run", {"before": ["experiment"]}
    start(out, lab.choose().reuse, gates=gates).run()
    lab.library.remove("good")
    decide_gate(out, "gate_01", approved, "ada", "")
    result = campaigns.resume(out, gates=gates).run()
    assert [e["config"] for e in campaigns.lines(out, "experiment_started")] == [GOOD] * approved
    assert result.status == ("achieved" if approved else "waiting")
    assert [gate["config"] for gate in campaigns.lines(out, "gate_opened")].count(GOOD) == 1
