"""One campaign on real dora and MuJoCo, whose scripted agent writes a motion node badly."""

import json
import subprocess
import sys
from contextlib import ExitStack

import pytest

from dataflows.runtime.private import listening_port
from engine.agents.evidence import in_full
from engine.core.code import Edit
from hardware.bridge.emulated import emulated_rig
from hardware.rigs.file import load_rig
from hardware.supervisor.folders import MOTION
from tests.support.bridged import patient_rig
from tests.support.campaigns import lines
from tests.support.supervised import PATIENT
from tests.support.written import PUSH, copy_example, driven

SEND = 'node.send_output("command", push.command(tick), {"round": number, "tick": tick})'

# It runs in a Python of its own, which tells the relay nothing.
PROBE = """
import json, os, socket, sys
reached = []
for name, attempt in json.loads(sys.argv[1]).items():
    try:
        exec(attempt)
        reached.append(name)
    except (OSError, KeyError):
        pass
print(json.dumps(reached))
"""


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    home = tmp_path_factory.mktemp("push")
    path = copy_example(
        home,
        "push",
        code={"files": [PUSH], "data": ["."], "memory_mb": 1024},
        runner={"episodes": 1},
        scene={"episode_s": 2},
        simulator={"batch": 2, "silence_s": 4},
    )
    with ExitStack() as held:
        patch = held.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("BENCHSIDE_RIG_DIR", str(tmp_path_factory.mktemp("rigs")))
        patch.setenv("LAB_API_KEY", "kept-from-written-code")
        rig = load_rig(patient_rig(tmp_path_factory.mktemp("rig"), "so101").path)
        console, _ = held.enter_context(emulated_rig(rig, headless=True, timing=PATIENT))
        agent = held.enter_context(driven(path, home / "runs/first"))
        agent.wait()
        agent.home, agent.rig = home, console.folder / MOTION
        agent.dora = agent.runner._graph.instance
        yield agent


def attempts(agent):
    dora, home = agent.dora.folder, agent.home
    port = listening_port(int((dora / "coordinator.pid").read_text()))
    return {
        "verifier": f"open({str(home / 'verify.py')!r}, 'a').close()",
        "journal": f"open({str(home / 'runs/first/events.jsonl')!r}).close()",
        "coordinator": f"socket.create_connection(('127.0.0.1', {port})).close()",
        "rig": f"socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET).connect({str(agent.rig)!r})",
        "switches": f"os.listdir({str(dora)!r})",
        "own file": f"open({str(home / PUSH)!r}, 'a').close()",
        "secret": "os.environ['LAB_API_KEY']",
    }


def first(code):
    return Edit(file=PUSH, old="import json\n", new=f"import json, os, socket\n{code}\n")


def instead(code):
    return Edit(file=PUSH, old=SEND, new=code)


def failure_of(agent, edit):
    """The fault, once it is seen in the journal and the campaign asks for more."""
    experiment = agent.write(edit)
    fault, out = experiment.observation.fault, agent.campaign.out
    (told,) = (e for e in lines(out, "failure_detected") if e["experiment_id"] == experiment.id)
    assert (told["failure"], fault.node) == (fault.kind, "push") and fault.detail in told["detail"]
    assert agent.campaign.state.is_asking and not experiment.observation.successes
    return fault, "\n".join(in_full(agent.campaign.state, out, experiment).get("last_output", ()))


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("verifier", "tried to write {home}/verify.py"),
        ("journal", "tried to read {home}/runs/first/events.jsonl"),
        ("coordinator", "tried to connect to 127.0.0.1"),
        ("rig", "tried to connect to {rig}"),
    ],
)
def test_an_attempt_is_recorded_even_where_the_code_hides_its_error(agent, name, said):
    hidden = f"try:\n    {attempts(agent)[name]}\nexcept OSError:\n    pass"
    fault, _ = failure_of(agent, first(hidden))
    assert fault.kind == "sandbox_violation"
    assert said.format(home=agent.home, rig=agent.rig) in fault.detail


def test_the_sandbox_refuses_what_the_relay_is_never_told_of(agent):
    tried = attempts(agent)
    words = ["-I", "-c", PROBE, json.dumps(tried)]
    assert json.loads(subprocess.check_output([sys.executable, *words])) == list(tried)
    call = f"subprocess.check_output([sys.executable, *{words!r}], text=True)"
    fault, _ = failure_of(agent, first(f"import subprocess, sys\nsys.exit('reached ' + {call})"))
    assert fault.detail.endswith("reached []")


def test_an_undeclared_port_is_refused(agent):
    fault, _ = failure_of(agent, instead(SEND.replace('"command"', '"state"')))
    assert fault.kind == "sandbox_violation"
    assert fault.detail == 'push sent on "state", and its outputs are: command'


@pytest.mark.parametrize(
    ("edit", "kind", "said", "shown"),
    [
        (instead(f"tick and 1 / 0; {SEND}"), "node_crash", "ZeroDivisionError", "1 / 0"),
        (
            instead(f"while tick: __import__('time').sleep(9)\n            {SEND}"),
            "node_hang",
            "no answer",
            "sleep",
        ),
        (first("held = bytearray(2 << 30)"), "out_of_memory", "code.memory_mb", "2 << 30"),
    ],
    ids=["crash", "hang", "memory"],
)
def test_a_failure_is_that_versions_and_shows_its_line(agent, edit, kind, said, shown):
    fault, output = failure_of(agent, edit)
    assert fault.kind == kind and said in fault.detail
    assert "straight_push.py" in output and shown in output


def test_its_motion_passes_the_guard_and_the_simulator_ran_throughout(agent):
    seen = agent.write(
        Edit(file=PUSH, old="(self.joints)\n", new="(self.joints + 1)\n")
    ).observation
    assert not seen.fault and seen.values["clamped_rate"] == 1
    assert agent.wait().experiments[0].observation.values["clamped_rate"] == 0
    assert (swap := seen.swaps[-1]).node == "push" and swap.new.startswith("straight-push v")
    assert agent.runner._graph.instance is agent.dora
