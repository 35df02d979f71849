"""The SDK's own client, the real `benchside mcp` and the real `benchside run`, on a formula."""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters, types

from console.agents.channel import SOCKET, Channel
from console.agents.command import INSTRUCTIONS
from console.agents.relay import TOOLS, Relay
from console.control.entry import listening
from console.control.finding import running_in
from console.control.grants import Grants
from engine.loop.stored import read_state
from tests.support import rig
from tests.support.campaigns import create, in_background, lines
from tests.support.programs import GOOD, Lab

BENCHSIDE = str(Path(sys.executable).with_name("benchside"))
WHY = {"because": "normalize centres inputs, and hidden_size sets cost", "metric": "accuracy"}
SOUND = WHY | {"set": GOOD, "expect": 0.96}


@contextmanager
def agent(*words, mode="auto"):
    env = {"BENCHSIDE_RIG_DIR": os.environ["BENCHSIDE_RIG_DIR"]}
    server = StdioServerParameters(command=BENCHSIDE, args=["mcp", *map(str, words)], env=env)
    client = Client(server, mode=mode, client_info=types.Implementation(name="a b\n", version="1"))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):

        def call(tool, **arguments):
            result = portal.call(client.call_tool, tool, arguments)
            reply = json.loads(result.content[0].text)
            assert reply["next"] and result.is_error == ("error" in reply)
            return reply

        call.tools, call.instructions = portal.call(client.list_tools).tools, client.instructions
        yield call


@contextmanager
def operator(*words):
    with subprocess.Popen([BENCHSIDE, *map(str, words)], stdout=subprocess.DEVNULL) as process:
        try:
            yield process
            process.wait(60)
        finally:
            process.terminate()


def settled(call):
    return next(reply for _ in range(5) if "timed_out" not in (reply := call("wait")))


def test_an_agent_that_came_first_reaches_a_verified_goal_and_nothing_of_the_operators(tmp_path):
    lab = Lab(tmp_path)
    with agent() as call:
        assert [tool.name for tool in call.tools] == list(TOOLS)
        assert call.instructions == INSTRUCTIONS.read_text()
        assert "--planner mcp" in call("evidence")["next"]
        assert call("wait", seconds=0)["timed_out"]
        options = "--planner=mcp", "--gate=verification", f"--out={lab.out}"
        with operator("run", lab.path, *options) as run:
            assert settled(call)["status"] == "asking"
            before = read_state(lab.out).profile
            assert call("evidence")["goal"]["targets"] == ["accuracy >= 0.95"]
            for tool in ("approve", "arm", "resume", "set_goal"):
                assert "no tool" in call(tool)["error"]
                last = lines(lab.out, "tool_used")[-1]
                assert (last["tool"], last["outcome"]) == (tool, "sent_back")
            for key in ("goal", "budget", "guard", "gates"):
                assert f"{key}: unknown" in call("propose", **SOUND, **{key: {}})["error"]
                assert not call("validate", **SOUND | {"set": {key: 1}})["accepted"]
            rewrite = {"edits": [{"file": "profile.toml", "new": ""}]}
            assert call("propose", **SOUND | rewrite)["reason"] == "forbidden_edit"
            assert call("propose", **SOUND)["accepted"]
            assert "decide gate_01" in settled(call)["next"]
        assert run.returncode == 4
        journal = lines(lab.out)
        assert "not asking" in call("propose", **SOUND)["error"]
        assert call("wait", seconds=0.2)["timed_out"] and call("evidence")["leader"]
        assert lines(lab.out) == journal and not lines(lab.out, "gate_decided")

        subprocess.run([BENCHSIDE, "approve", lab.out, "gate_01"], check=True, capture_output=True)
        with operator("resume", lab.out) as run:
            while (reply := settled(call))["status"] == "waiting":
                pass
        assert (reply["status"], run.returncode) == ("achieved", 0)
        assert reply["verification"] == [{"id": "exp_03", "outcome": "passed"}]
        assert "simulator" in call("register_skill", name="formula")["error"]
    assert read_state(lab.out).profile == before
    assert {line["by"] for line in lines(lab.out, "tool_used")} == {"mcp:a-b-"}


def test_an_older_client_reads_another_planners_run_and_changes_nothing(tmp_path):
    create(tmp_path / "run").run()
    journal = lines(tmp_path / "run")
    with agent(tmp_path / "run", mode="legacy") as call:
        assert call("evidence")["status"] == "achieved"
        assert "only read" in call("propose", **SOUND)["error"]
        assert "joins no other" in call("join")["error"]
    assert lines(tmp_path / "run") == journal


def test_the_instructions_are_printed_and_name_only_real_tools():
    said = subprocess.check_output([BENCHSIDE, "mcp", "--instructions"], text=True)
    assert said == INSTRUCTIONS.read_text()
    assert all(f"`{name}`" in said for name in TOOLS.keys() - {"join"})


@pytest.fixture
def live(tmp_path):
    """Starts a synthetic campaign in this process, behind its real channel."""
    with ExitStack() as held:

        def start(name, create=create, **options):
            campaign = create(tmp_path / name, planner="mcp", attended=True, **options)
            campaign.entry = entry = held.enter_context(ExitStack())
            listener = entry.enter_context(listening(campaign.out, name, Grants()))
            entry.callback(Channel(campaign, Path(listener.getsockname()).parent).close)
            campaign.until = held.enter_context(in_background(campaign))
            campaign.until(lambda state: state.is_asking or state.open_gate)
            return campaign

        yield start


def calls(relay):
    return lambda tool, **arguments: relay.call(tool, arguments, "mcp")


def test_the_channel_takes_no_order(live):
    campaign = live("gated", gates={"before": ["experiment"]})
    path = running_in(campaign.out)[0].entry / SOCKET
    decide = {"type": "decide", "gate_id": "gate_01", "approved": True}
    for request in (
        {"version": 1, "order": decide},
        {"tool": "evidence", "arguments": "{}", "by": "mcp", "order": decide},
        {"tool": "decide", "arguments": json.dumps(decide), "by": "mcp"},
    ):
        with socket.socket(socket.AF_UNIX) as connection, connection.makefile() as answers:
            connection.connect(str(path))
            connection.sendall(f"{json.dumps(request)}\n".encode())
            assert "error" in json.loads(answers.readline())
    assert calls(Relay(None))("wait", seconds=0)["status"] == "at_gate"
    assert campaign.state.open_gate and path.stat().st_mode & 0o777 == 0o600


def test_at_a_rig_it_only_reads_the_journal_and_nothing_is_armed(live):
    campaign, call = live("rig", rig.create, rig=rig.ScriptedRig()), calls(Relay(None))
    assert call("wait", seconds=0)["status"] == "at_gate" and campaign.state.open_gate.hardware
    for tool in TOOLS.keys() - {"wait"}:
        assert "error" in call(tool, arm=True, approved=True)
    assert call("evidence")["verification"][0]["outcome"] == "passed"
    assert campaign.state.open_gate and not lines(campaign.out, "tool_used")


def test_it_changes_campaigns_only_when_asked(live):
    call, first = calls(Relay(None)), live("first")
    assert call("wait")["status"] == "asking"
    second = live("second")
    assert len(calls(Relay(None))("wait")["campaigns"]) == 2
    first.stop("enough")
    first.until(lambda state: state.status)
    first.entry.close()
    reply = call("wait")
    assert (reply["status"], reply["campaigns"][0]["run"]) == ("stopped", str(second.out))
    assert call("wait", seconds=0)["timed_out"]
    firmer = {"grip": 20, "because": "a firm grip stops cartons sliding", "expect": 0.9}
    assert "not asking" in call("propose", **firmer, metric="success_rate")["error"]
    assert "0 running" in call("join", run="first")["error"]
    for run in (None, "", "second", f"./{second.out.parent.name}/second/", str(second.out)):
        assert call("join", run=run)["joined"] == str(second.out)
    assert call("propose", **firmer, metric="success_rate")["accepted"]


def test_a_campaign_whose_process_is_gone_is_not_called_asking(live):
    campaign = live("lost")
    campaign.entry.close()
    reply = calls(Relay(campaign.out))("wait", seconds=0)
    assert reply["status"] == "not_running" and "benchside resume" in reply["next"]


def test_no_wait_outlasts_a_client_and_no_call_is_too_long_to_refuse(live, monkeypatch):
    for module in ("console.agents.relay", "engine.agents.tools"):
        monkeypatch.setattr(f"{module}.LONGEST_WAIT_S", 0.05)
    call = calls(Relay(None))
    assert call("wait", seconds=1e9)["status"] == "no_campaign"
    live("gated", gates={"before": ["experiment"]})
    assert call("wait", seconds=1e9)["timed_out"]
    assert "send less" in call("propose", because="x" * 3_000_000)["error"]
    assert "Unicode" in call("propose", because="\ud800")["error"]
