"""Episodes through real dora, a real supervisor and an emulated arm."""

import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from dataflows.robots.registry import arm_named
from engine.core.live import Health, Interest, Motion, Role
from engine.core.observation import FaultKind
from engine.core.profile import load_profile
from engine.core.rig import JAWS_OPEN, Answer, Question, RigChange, RigMode
from engine.core.runner import Job
from engine.core.verdicts import Status
from hardware.bridge.emulated import emulated_rig
from hardware.rigs.file import find_rig, load_rig
from hardware.rigs.limits import arm_of
from hardware.supervisor.stop import find_rigs
from tests.console.test_screen import shown_after
from tests.panels import rig_views
from tests.panels.views import vary
from tests.support.bridged import Operated, patient_rig, write_task
from tests.support.pick import WORKING_ON, copy_pick
from tests.support.rig import approving, create, resume
from tests.support.supervised import has_ended, until

SWING, LUNGE = {"way": "swing"}, {"way": "lunge"}


def goals(emulator, since=0):
    return [command for command in emulator.commands(since) if command.kind == "goal"]


def mark(emulator):
    return max((command.number for command in emulator.commands()), default=0)


def put_at_home(runner, found):
    runner.emulator.place(arm_of(load_rig(found.path)).home_rad)


def test_a_headless_ur5e_arms_itself_and_picks_but_resets_no_latch(tmp_path):
    before, config = set(psutil.Process().children(recursive=True)), WORKING_ON["ur5e"]
    with Operated(copy_pick(tmp_path), patient_rig(tmp_path, "ur5e"), "ur5e", True) as runner:
        seen = runner.run(Job(config, (2,), tmp_path / "job"))
        assert (seen.successes, seen.fault, seen.judged_by) == (1, None, "emulator")
        assert seen.values["wrong_objects"] == 0 and seen.values["cycle_time_s"] > 5
        assert {"episodes.csv", "lane_1/trajectory.command.arrows"} <= seen.traces.keys()
        assert {topic.name for topic in runner.live().topics if topic.messages} >= {"sim/state"}
        assert runner.live().scene is None
        runner.look(Interest(scene=True))
        scene = runner.live().scene
        assert "emulator · arm as measured · shelf and cartons assumed" in scene.caption
        assert [box.role for box in scene.boxes].count(Role.TARGET) == 1
        pose = arm_named("ur5e").chain.pose_and_jacobian(np.array([runner.status.joints_rad]))[0]
        tips_m = np.mean([finger.end_m for finger in scene.capsules[-2:]], axis=0)
        assert tips_m == pytest.approx(pose[0, :3, 3], abs=0.05)
        (armed,) = runner.notes
        assert (armed.change, armed.by) == (RigChange.ARMED, "benchside")
        assert armed.detail.startswith("by itself")

        runner.emulator.switch("cell door", "open")
        runner.becomes(RigMode.LATCHED)
        runner.emulator.switch("cell door", "closed")
        until(lambda: not runner.status.before_reset)
        since = mark(runner.emulator)
        assert runner.run(Job(config, (3,), None)).halted
        assert not goals(runner.emulator, since)
        started = set(psutil.Process().children(recursive=True)) - before
        runner.close()
        until(lambda: all(has_ended(process.pid) for process in started))


def test_one_arming_covers_the_so101s_picks_and_a_hung_node_holds_it(tmp_path):
    path = copy_pick(tmp_path, lambda p: p["arms"]["so101"]["simulator"].update(silence_s=2))
    with Operated(path, patient_rig(tmp_path, "so101"), "so101") as runner:
        running = runner.begin(WORKING_ON["so101"], seed=2)
        runner.asked(Question.ARM)
        assert not goals(runner.emulator)
        runner.arm_it()
        assert running.result().successes == 1, (running.result(), runner.status.cause)

        ours = (p for p in psutil.Process().children(recursive=True) if not has_ended(p.pid))
        next(p for p in ours if "dataflows.nodes.trajectory" in p.cmdline()).suspend()
        seen = runner.begin(WORKING_ON["so101"]).result(60)
        assert (seen.fault.kind, seen.fault.node) == (FaultKind.NODE_HANG, "trajectory")
        assert [n.id for n in runner.live().nodes if n.health is Health.FAILED] == ["trajectory"]
        assert (runner.status.mode, runner.status.powered) == (RigMode.DISARMED, True)
        assert [note.change for note in runner.notes] == [RigChange.ARMED, RigChange.DISARMED]
    assert not find_rigs() and not (runner.folder / "latch.json").exists()


def test_a_pick_that_fails_while_the_emulator_or_the_bridge_is_starved_is_a_fault(tmp_path):
    path = copy_pick(tmp_path, lambda p: p["arms"]["so101"]["scene"].update(episode_s=3))
    with Operated(path, patient_rig(tmp_path, "so101"), "so101", True) as runner:
        for module in ("hardware.emulators.physics", "hardware.bridge.node"):
            runner.start()
            put_at_home(runner, find_rig("so101-emulated"))
            running = runner.begin(WORKING_ON["so101"])
            until(lambda: runner.emulator.verdict().outcome == "running")
            until(lambda: runner.emulator.verdict().time_s > 0.8, 60)
            ours = (p for p in psutil.Process().children(recursive=True) if not has_ended(p.pid))
            starved = next(p for p in ours if module in p.cmdline())
            starved.suspend()
            time.sleep(1)
            starved.resume()
            seen = running.result(60)
            assert seen.fault and "too busy" in seen.fault.detail, (
                module,
                seen,
                runner.status.cause,
            )


def test_the_example_in_the_docs_turns_the_first_joint(tmp_path, own_python):
    page = (Path(__file__).parents[3] / "docs/tasks.md").read_text()
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL))
    (tmp_path / "cube.toml").write_text(blocks["toml"].replace("episode_s = 20", "episode_s = 3"))
    (tmp_path / "cube.yml").write_text(blocks["yaml"])
    (tmp_path / "policy.py").write_text(blocks["python"])
    with Operated(tmp_path / "cube.toml", patient_rig(tmp_path, "so101")) as runner:
        runner.emulator.place(runner.info.start_rad)
        running = runner.set_off({"policy": "long"})
        runner.say(Answer.SUCCESS)
        assert running.result(60).successes == 1
        assert goals(runner.emulator)[-1].goal_rad[0] > 0.03


class TestATask:
    @pytest.fixture(scope="class", autouse=True)
    def rig_dir(self, tmp_path_factory):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("BENCHSIDE_RIG_DIR", str(tmp_path_factory.mktemp("rigs")))
            yield

    @pytest.fixture(scope="class")
    def runner(self, rig_dir, tmp_path_factory):
        folder = tmp_path_factory.mktemp("task")
        found = patient_rig(folder, "so101")
        with Operated(write_task(folder), found) as runner:
            runner.found = found
            yield runner

    @pytest.fixture(autouse=True)
    def at_home(self, runner):
        runner.hold("ada")
        put_at_home(runner, runner.found)

    def test_the_operator_sets_the_scene_arms_and_judges(self, runner, tmp_path):
        running, emulator = runner.begin(SWING, folder=tmp_path), runner.emulator
        scene = runner.asked(Question.SCENE)
        assert scene.text == "Tidy the mat." and "answer the prompt" in runner.arm("ada")
        assert "does not answer" in runner.answer(scene.id, Answer.SUCCESS, "ada")
        since = mark(emulator)
        runner.say(Answer.DONE)
        runner.asked(Question.ARM)
        assert "is over" in runner.answer(scene.id, Answer.DONE, "ada")
        assert not goals(emulator, since)
        runner.arm_it()
        runner.asked(Question.VERDICT)
        assert runner.status.mode is RigMode.DISARMED
        since = mark(emulator)
        runner.say(Answer.FAILURE)
        seen = running.result()
        assert (seen.failures, seen.judged_by) == ({"failure": 1}, "ada")
        assert seen.metrics.keys() == {"success_rate", "clamped_rate", "clamps_per_episode"}
        assert "gripper_range" not in [clamp.reason for clamp in seen.clamps]
        assert (tmp_path / "lane_1/policy.log").read_text() == "Wave\n"
        assert ",failure," in (tmp_path / "episodes.csv").read_text()
        assert [n.by for n in runner.notes if n.change is RigChange.ARMED][-1] == "ada"
        assert not goals(emulator, since)

    def test_a_check_takes_the_same_path_at_half_the_speed_with_no_verdict(self, runner):
        since = mark(runner.emulator)
        seen = runner.set_off(SWING, is_check=True).result(60)
        assert (seen.whole, seen.episodes, seen.metrics, seen.failures) == (True, 1, {}, {})
        pan_rad = np.array([goal.goal_rad[0] for goal in goals(runner.emulator, since)])
        assert pan_rad.max() == pytest.approx(0.1, abs=0.02)
        # At full speed, 29 steps of the swing are beyond 0.03 rad.
        assert np.count_nonzero(pan_rad > 0.03) > 50

    def test_a_late_command_moves_nothing_and_is_counted(self, runner):
        since = mark(runner.emulator)
        seen = runner.set_off({"way": "late"}, is_check=True).result(60)
        assert max(abs(goal.goal_rad[0]) for goal in goals(runner.emulator, since)) < 0.02
        assert [clamp.reason for clamp in seen.clamps] == ["stale"]

    def test_a_stop_halts_the_episode_until_it_is_reset(self, runner):
        running = runner.set_off(LUNGE)
        until(lambda: runner.emulator.truth().joints_rad[0] > 0.05)
        assert "episode is running" in runner.park("ada")
        runner.halt()
        seen = running.result(60)
        assert (seen.halted, seen.episodes, seen.metrics) == (True, 1, {})
        until(lambda: runner.live().motion is Motion.HALTED and runner.status.cause)
        assert runner.run(Job(SWING, (1,), None)).episodes == 0
        since = mark(runner.emulator)
        runner.reset()
        assert runner.status.mode is RigMode.DISARMED and not goals(runner.emulator, since)

    @pytest.mark.parametrize("question", [Question.SCENE, Question.ARM])
    def test_a_pause_withdraws_it_at_a_prompt_and_arming_then_starts_nothing(
        self, runner, question
    ):
        running = runner.begin(LUNGE)
        if question is Question.ARM:
            runner.say(Answer.DONE)
        assert (JAWS_OPEN in runner.asked(question).text) == (question is Question.ARM)
        runner.set_paused(True)
        seen = running.result(60)
        assert (seen.withdrawn, seen.episodes, runner.live().prompt) == (True, 0, None)
        runner.arm_it()
        assert runner.run(Job(LUNGE, (1,), None)).withdrawn
        assert runner.park("ada") is None
        runner.set_paused(False)

    def test_a_pause_keeps_an_episode_that_has_set_off(self, runner):
        running = runner.set_off(SWING)
        until(lambda: runner.live().motion is Motion.MOVING and not runner.live().prompt)
        runner.set_paused(True)
        runner.say(Answer.SUCCESS)
        runner.set_paused(False)
        assert running.result(60).successes == 1

    def test_a_guardian_that_takes_over_halts_the_episode_and_alarms_the_console(self, runner):
        running = runner.set_off(LUNGE)
        until(lambda: runner.emulator.truth().joints_rad[0] > 0.05)
        psutil.Process(runner._control.console.report.supervisor_pid).kill()
        seen = running.result(60)
        assert (seen.halted, seen.episodes) == (True, 1)
        until(lambda: "its guardian took over" in runner.status.alarm)
        shown = shown_after(vary(rig_views.LATCHED, {"rig": runner.status}))
        assert "ALARM" in shown.splitlines()[0] and "its guardian took over" in shown
        until(lambda: not runner.status.before_reset)
        runner.reset()
        runner.start()
        until(lambda: not runner.status.alarm)

    def test_a_check_that_strikes_is_a_fault(self, runner):
        seen = runner.set_off({"way": "stoop"}, is_check=True).result(60)
        assert "struck something" in seen.fault.detail and seen.clamps

    def test_a_crash_holds_the_arm_and_is_a_fault(self, runner):
        runner.start()
        seen = runner.set_off({"way": "crash"}).result(60)
        assert seen.failures == {"node_crash": 1} and "it lost its way" in seen.fault.detail
        assert (runner.status.mode, runner.status.powered) == (RigMode.DISARMED, True)

    def test_a_second_run_is_told_that_the_rig_is_in_use(self, runner, tmp_path):
        path, out = write_task(tmp_path), tmp_path / "run"
        second, profile = Operated(path, runner.found), load_profile(path)
        result = approving(create(out, second, profile, attended=True)).run()
        assert result.status is Status.BLOCKED and "another run is using rig" in result.reason
        again = resume(out, second, profile, attended=True)
        assert (again.run().reason, len(again.state.gates)) == (result.reason, 1)

    def test_it_is_parked_and_released_after_the_campaign(self, runner):
        park_rad = arm_of(load_rig(runner.found.path)).park_rad
        runner.emulator.place((-1.2, -1.4, 1.2, 1.15, 1.62))
        runner.close()
        runner.arm_it()
        assert runner.park("ada") is None
        until(lambda: runner.notes[-1].change is RigChange.PARKED)
        assert runner.status.joints_rad == pytest.approx(park_rad, abs=0.06)
        assert runner.release("ada") is None
        until(lambda: not runner.status.powered)


CONSOLE = """
import sys
from pathlib import Path
from hardware.rigs.file import Found
from tests.support.bridged import Operated
from tests.support.supervised import until
with Operated(Path(sys.argv[1]), Found(Path(sys.argv[2]), True)) as runner:
    runner.arm_it()
    runner.halt()
    until(lambda: runner.status.cause)
    print(runner.emulator.folder, flush=True)
    input()
"""


def test_a_killed_console_leaves_nothing_but_its_latch(tmp_path):
    found, root = patient_rig(tmp_path, "so101"), Path(__file__).parents[3]
    command = [sys.executable, "-c", CONSOLE, write_task(tmp_path), found.path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=root) as own:
        try:
            folder = Path(own.stdout.readline().decode().strip())
            started = psutil.Process(own.pid).children(recursive=True)
        finally:
            own.kill()
    until(lambda: all(has_ended(process.pid) for process in started))
    assert len(started) > 5 and not folder.exists() and not find_rigs()
    with emulated_rig(load_rig(found.path), headless=True) as (console, _):
        assert console.status.mode is RigMode.LATCHED
        assert "the console's stop" in console.status.cause
    assert "the console's stop" in (console.folder / "latch.json").read_text()
