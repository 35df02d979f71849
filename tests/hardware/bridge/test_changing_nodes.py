"""A change of node on a rig: under an approval that names it, and never while armed."""

import tomllib

import pytest
import tomli_w

from dataflows.runtime.switchboard import Switchboard
from engine.core.rig import Answer, Question, RigMode
from engine.core.rig_wording import gate_lines
from engine.loop.rig_steps import approval_of
from tests.support.bridged import Operated, patient_rig, write_task
from tests.support.rig import TASK, ScriptedRig, approving, create, task_profile
from tests.support.swapping import write_filter
from tests.support.synthetic import synthetic_profile

SLOT = {"slot": "policy", "default": "first", "choices": ["first", "second", "third"]}


@pytest.mark.parametrize(
    ("profile", "covered"),
    [
        (synthetic_profile(params={"policy": SLOT}), 1),
        (task_profile(params={"policy": SLOT}, task=TASK["task"] | {"candidates": 2}), 2),
    ],
    ids=["transfer", "task"],
)
def test_an_approval_covers_just_the_nodes_that_its_gate_named(tmp_path, profile, covered):
    campaign = approving(create(tmp_path, ScriptedRig(), profile, attended=True))
    campaign.run()
    state = campaign.state
    told = gate_lines(*state.gates)
    approved = {node for node in SLOT["choices"] if approval_of(state, {"policy": node})}
    assert len(approved) == covered
    assert approved == {node for node in SLOT["choices"] if f'"{node}"' in "\n".join(told)}
    assert approved == {episode.config["policy"] for episode in state.rig.episodes}


def slotted_task(folder):
    """The slot `sieve` takes a filter on the arm's state."""
    path, flaws = write_task(folder), ["sound", "unimportable"]
    for flaw in flaws:
        write_filter(folder / "nodes", flaw, "state")
    table = tomllib.loads(path.read_text())
    table["params"]["sieve"] = {"slot": "arm/state", "default": "none", "choices": ["none", *flaws]}
    path.write_text(tomli_w.dumps(table))
    return path


def test_an_armed_rig_is_disarmed_for_a_swap_which_moves_nothing(tmp_path, monkeypatch):
    during, wire = [], Switchboard.wire

    def wiring(board, edges):
        during.append((runner.status.mode, runner.arm("ada")))
        wire(board, edges)

    monkeypatch.setattr(Switchboard, "wire", wiring)
    with Operated(slotted_task(tmp_path), patient_rig(tmp_path, "so101")) as runner:
        runner.arm_it()
        seen = runner.begin({"way": "swing", "sieve": "unimportable"}).result(60)
        assert (seen.fault.kind, seen.episodes) == ("swap_failed", 0)
        assert "No module named" in seen.fault.detail

        runner.arm_it()
        running = runner.begin({"way": "swing", "sieve": "sound"})
        runner.say(Answer.DONE)
        runner.asked(Question.ARM)
        assert set(during) == {(RigMode.DISARMED, "a node is being swapped; wait for that to end")}
        held, *goals = (c.goal_rad for c in runner.emulator.commands() if c.kind == "goal")
        assert all(goal == pytest.approx(held, abs=0.01) for goal in goals)  # arming holds the pose
        runner.arm_it()
        runner.say(Answer.SUCCESS)
        seen = running.result()
        assert (seen.successes, [(s.old, s.new) for s in seen.swaps]) == (1, [("none", "sound")])
