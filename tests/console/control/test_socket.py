"""Consoles that join a campaign through its socket."""

import json
import math
import os
import shutil
import socket
import sys
from contextlib import closing
from dataclasses import replace

import pytest

from console.control import attendance, link, server
from console.control.calling import LONGEST_REQUEST, Call
from console.control.feed import Feed
from console.control.finding import SOCKET, running, user_name
from console.control.permission import ONLY_WATCHING
from console.on_disk import OnDisk
from engine.core import orders
from engine.core.errors import BadInputError
from engine.core.live import Box, Interest, Live, Picture, Reading, Role, Sample, Scene
from engine.core.rig import Answer, Question, Venue
from engine.core.verdicts import Status
from engine.loop.campaign import Campaign
from hardware.supervisor.folders import STOP, address, rigs_root
from panels.view import Seat
from tests.support import rig as rigs
from tests.support.campaigns import create, lines, on
from tests.support.programs import Lab
from tests.support.supervised import until
from tests.support.synthetic import PROFILE_PATH, SyntheticRunner, synthetic_profile

ME = user_name(os.geteuid())
GATED = {"before": ["experiment"]}
APPROVE = orders.Decide(gate_id="gate_01", approved=True)


def changes(out):
    return [(event["change"], event["by"]) for event in lines(out, "console_changed")]


class Showing(SyntheticRunner):
    """It has a scene and two samples, whoever looks."""

    SCENE = Scene((Box(Role.TARGET, "carton", (0.0, 0.1, 0.2), (0.1, 0.1, 0.1)),), ())
    READING = Reading("x", "inf", (1.0, math.inf))
    SAMPLE = Sample("eye/image", "image", 1, (READING,), picture=Picture(1, 1, b"\xff\x00\xfe"))

    def look(self, interest):
        self.interest = interest

    def live(self):
        return Live(samples=(self.SAMPLE, replace(self.SAMPLE, topic="b/c")), scene=self.SCENE)


def test_a_headless_campaign_waits_for_an_operator_and_for_no_watcher(serve, tmp_path):
    out = tmp_path / ("long" * 50) / "run"
    runner = SyntheticRunner()
    served = serve(create(out, runner, gates=GATED))
    desk, watcher = served.attach(), served.attach(read_only=True)
    served.work.start()
    until(lambda: desk.view().state.open_gate and desk.view().others)
    assert (desk.view().seat, watcher.view().seat) == (Seat.ATTACHED, Seat.WATCHING)
    assert desk.view().others == (ME,) and served.attendance.others() == (ME, ME)
    assert watcher.act(APPROVE) == ONLY_WATCHING
    assert desk.act(APPROVE) is None
    assert "already approved" in desk.act(APPROVE)
    until(lambda: len(desk.view().state.gates) == 2)
    assert desk.view().state == served.campaign.state
    assert desk.view().timeline.events == served.campaign.timeline.events
    desk.renew()
    assert runner.renewals == 0

    desk.leave()
    assert served.status() is Status.WAITING
    assert changes(out) == [("attached", ME), ("attached", ME), ("detached", ME)]
    served.server.close()
    until(lambda: watcher.view().state.status)
    assert (watcher.view().lost, watcher.is_closed, running()) == ("", False, [])


def test_a_watchers_space_stops_it(serve, tmp_path):
    runner = SyntheticRunner(episode_s=1)
    served = serve(create(tmp_path, runner))
    served.work.start()
    runner.running.wait(30)
    assert served.attach(read_only=True).act(orders.Estop()) is None
    assert served.status() is Status.STOPPED
    assert lines(tmp_path, "stop_latched")[0]["by"] == ME


def test_samples_and_scenes_go_only_to_who_looks_and_only_once(serve, tmp_path):
    runner = Showing()
    served = serve(create(tmp_path, runner))
    looker, other = served.attach(), served.attach()
    interest = Interest(scene=True, topics=frozenset({"eye/image"}))
    looker.look(interest)
    until(lambda: looker.view().live.scene)
    assert looker.view().live == Live(samples=(Showing.SAMPLE,), scene=Showing.SCENE)
    assert runner.interest == interest
    looker.leave()
    until(lambda: runner.interest == Interest())
    assert other.view().live == Live()

    feed = Feed(served.campaign)
    feed.look(interest)
    assert [b"carton" in b"".join(feed.update(())) for _ in range(2)] == [True, False]


@pytest.mark.parametrize(
    ("said", "words"),
    [
        (b'{"version": 2, "what": "ever"}\n', "version 1"),
        (b'{"version": 1, "by": "eve", "order": {"type": "pause"}}\n', "did not understand"),
        (b'{"version": 1, "order": {"type": "arm"}}\n', "did not understand"),
        (b'{"version": 1, "read_only": true, "order": {"type": "pause"}}\n', "only watching"),
        (b"\xff\n", "did not understand"),
        (b"[" * LONGEST_REQUEST, "did not understand"),
    ],
    ids=["version", "a name", "arming", "watcher", "no text", "endless"],
)
def test_a_wrong_request_is_refused_and_changes_nothing(serve, tmp_path, said, words):
    served = serve(create(tmp_path))
    with socket.socket(socket.AF_UNIX) as caller, caller.makefile("rb") as answers:
        caller.connect(str(served.found.entry / SOCKET))
        caller.sendall(said)
        assert words in json.loads(answers.readline())["refusal"]
    assert len(lines(tmp_path)) == 1


def test_a_frozen_console_holds_up_nobody_and_a_full_house_takes_a_stop(
    serve, tmp_path, monkeypatch
):
    monkeypatch.setattr(server, "MOST_CONSOLES", 2)
    served = serve(create(tmp_path))
    for _ in range(200):  # more than a socket holds
        served.campaign.act(orders.Note(text="x" * 4000), "ada")
    with closing(Call(served.found)) as frozen:
        frozen.answer(30)
        frozen.socket.sendall(b'{"interest": {}}\n')
        desk = served.attach()
        with pytest.raises(BadInputError, match="which is the most"):
            served.attach()
        until(lambda: Call(served.found, order={"type": "estop"}).refusal(30) is None)
        until(lambda: desk.view().state.latched)
    until(lambda: not desk.view().others)


def test_a_console_that_goes_silent_is_let_go(serve, tmp_path, monkeypatch):
    monkeypatch.setattr(server, "SILENT_S", 0.05)
    served = serve(create(tmp_path))
    silent = link.Link(served.found, read_only=False)
    until(lambda: ("detached", ME) in changes(tmp_path))
    silent.refresh()
    silent.follow()
    assert "benchside attach" in silent.view().lost


def test_no_order_sets_a_graphs_hardware_moving(serve, tmp_path):
    profile = synthetic_profile(runner={"dataflow": "own.yml", "moves_hardware": True})
    runner = SyntheticRunner()
    options = {"seed": 0, "sources": {}, "attended": True}
    campaign = Campaign.create(profile, PROFILE_PATH, runner, tmp_path, **options)
    served = serve(campaign, has_console=True)
    desk = served.attach()
    served.work.start()
    until(lambda: campaign.state.open_gate)
    assert desk.act(orders.Pause()) is None
    for order in (APPROVE, orders.Unpause(), orders.Step()):
        assert "own console" in desk.act(order)
    assert desk.view().others == ("ada",) and not runner.jobs


def test_a_rigs_gate_may_be_approved_and_an_armed_rig_takes_only_stops(serve, tmp_path):
    rig = rigs.ScriptedRig("wait", prompts=True)
    campaign = rigs.create(tmp_path / "run", rig, rigs.task_profile(), attended=True)
    served = serve(campaign, has_console=True, rig="bench-1")
    desk = served.attach()
    served.work.start()
    until(lambda: campaign.state.open_gate)
    assert desk.act(APPROVE) is None
    rig.answer(until(lambda: rig.live().prompt).id, Answer.DONE, "ada")
    until(lambda: (prompt := rig.live().prompt) and prompt.question is Question.ARM)
    assert desk.rig is None and not rig.running.is_set()
    rig.arm("ada")
    rig.running.wait(30)
    assert desk.act(orders.Pause()) is None
    assert "the rig is armed" in desk.act(orders.Unpause())

    served.server.withdraw()  # so that only the way straight to the rig is left
    (folder := rigs_root() / "bench-1").mkdir(parents=True)
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as supervisor:
        with address(folder, STOP) as path:
            supervisor.bind(path)
        supervisor.listen()
        assert "NOT STOPPED" in desk.act(orders.Estop())  # this one never confirms
        with supervisor.accept()[0] as stop:
            assert b"Space" in stop.recv(100)


@pytest.mark.parametrize("is_dropped", [True, False])
def test_with_no_console_of_its_own_it_ends_at_a_real_rigs_gate(serve, tmp_path, is_dropped):
    rig = rigs.ScriptedRig(venue=Venue.HARDWARE)
    served = serve(rigs.create(tmp_path, rig, attended=is_dropped), has_console=is_dropped)
    if is_dropped:
        served.attendance.drop()
    served.attach()
    served.work.start()
    assert served.status() is Status.WAITING
    assert served.campaign.state.open_gate.hardware and rig.starts == 0


def test_a_dropped_campaign_keeps_its_latch_and_waits_only_so_long(serve, tmp_path, monkeypatch):
    monkeypatch.setattr(attendance, "PATIENCE_S", 0.01)
    runner = SyntheticRunner()
    served = serve(create(tmp_path, runner, attended=True), has_console=True)
    served.campaign.estop("ada")
    desk = served.attach()
    served.attendance.drop()
    served.work.start()
    assert not served.work.wait(0.1)
    desk.leave()
    assert served.status() is Status.STOPPED
    assert "emergency stop" in served.campaign.state.reason and not runner.jobs


def test_a_dropped_campaign_waits_only_so_long_for_a_file(serve, tmp_path, monkeypatch):
    monkeypatch.setattr(attendance, "PATIENCE_S", 0.01)
    scorer = shutil.copy(Lab(tmp_path).script, tmp_path / "score.py")
    lab = Lab(tmp_path).write(verify={"command": [sys.executable, scorer.name]})
    campaign = lab.campaign("random")
    campaign.set_attended(True)
    campaign.follow(OnDisk(lab.path, None, lab.out))
    lab.script.write_text("# another program")
    on(campaign, "gate_opened", lambda: campaign.decide("gate_01", False, "ada"))
    served = serve(campaign, has_console=True)
    served.attendance.drop()
    served.work.start()
    assert served.status() is Status.BLOCKED
    assert lines(lab.out, "restore_awaited") and "To restore classifier.py" in campaign.state.reason
