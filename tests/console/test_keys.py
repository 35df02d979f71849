"""Real key presses against a real campaign on the synthetic runner."""

import psutil
import pytest

from console.control.own import OwnDesk
from console.inputs import open_runner
from console.tui.app import ConsoleApp
from console.work import Work
from engine.core.profile import load_profile
from engine.core.verdicts import Status
from engine.loop.campaign import Campaign
from tests.console.still import until
from tests.panels.terminal import drive, rows, text
from tests.support.programs import Lab
from tests.support.synthetic import PROFILE_PATH, SyntheticRunner, synthetic_profile

GATED = {"gates": {"before": ["experiment"]}}


class Bench:
    def __init__(self, out, episode_s, tables, moves_hardware=None):
        self.runner = SyntheticRunner(episode_s=episode_s)
        profile = synthetic_profile(**tables)
        spec = profile.runner.model_copy(update={"moves_hardware": moves_hardware})
        self.campaign = Campaign.create(
            profile.model_copy(update={"runner": spec}),
            PROFILE_PATH,
            self.runner,
            out,
            seed=0,
            sources={},
            attended=True,
        )
        self.work = Work(self.campaign.run, self.campaign.stop)
        self.app = ConsoleApp(OwnDesk(self.campaign, self.work, "ada"))

    @property
    def state(self):
        return self.campaign.state

    async def sees(self, words):
        await until(lambda: words in text(self.app))


@pytest.fixture
def play(tmp_path):
    """By default an experiment takes minutes, so the arm is moving whenever a key arrives."""

    def run(script, episode_s=1.0, moves_hardware=None, **tables):
        bench = Bench(tmp_path, episode_s, tables, moves_hardware)

        def start(pilot):
            bench.pilot = pilot
            return script(bench, pilot.press)

        try:
            drive(bench.app, start)
        finally:
            bench.work.interrupt("the test ended")
            bench.work.wait()
        return bench

    return run


@pytest.mark.parametrize("opened", [(), ("question_mark",), ("q",), ("slash", "x"), ("enter",)])
def test_space_latches_wherever_the_focus_is(play, opened):
    async def script(bench, press):
        await bench.sees("MOVING")
        await press(*opened, "space")
        assert bench.runner.latched
        assert bench.state.latched
        await until(lambda: "HALTED" in rows(bench.app)[0])

    play(script)


def test_moving_again_takes_a_reset_and_then_a_continue(play):
    async def script(bench, press):
        await bench.sees("MOVING")
        await press("space", "p")
        await bench.sees("The stop is latched. Press r")
        await press("r")
        await bench.sees("paused; nothing moves")
        assert not bench.runner.latched
        assert len(bench.runner.jobs) == 1
        await press("p")
        await bench.sees("MOVING")
        assert len(bench.runner.jobs) == 2

    play(script)


@pytest.mark.parametrize(("key", "why"), [("r", "not latched"), ("a", "No gate"), ("x", "No gate")])
def test_a_key_that_cannot_act_says_why(play, key, why):
    async def script(bench, press):
        await press(key)
        assert why in rows(bench.app)[-1]

    play(script)


def test_letters_typed_in_the_filter_are_not_commands(play):
    async def script(bench, press):
        await bench.sees("gate_01")
        await press("slash", *"parxq")
        assert bench.app.main.filter.value == "parxq"
        assert not bench.state.paused
        assert bench.state.open_gate

    play(script, **GATED)


def test_a_gate_holds_the_arm_until_it_is_approved(play):
    async def script(bench, press):
        await bench.sees("gate_01, before experiment")
        await press("question_mark", "a", "escape")
        assert bench.runner.jobs == []
        await press("a")
        await bench.sees("MOVING")

    gate = play(script, **GATED).state.gates[0]
    assert (gate.approved, gate.by) == (True, "ada")


def test_a_rejected_proposal_never_runs(play):
    async def script(bench, press):
        await bench.sees("gate_01, before experiment")
        await press("x")
        await bench.sees("gate_02, before experiment")

    bench = play(script, **GATED)
    assert bench.state.gates[0].approved is False
    assert bench.runner.jobs == []


def test_quit_asks_first_and_leaves_a_run_that_can_be_resumed(play):
    async def script(bench, press):
        await bench.sees("MOVING")
        await press("q", "n")
        assert bench.runner.running.is_set()
        await press("q", "y")
        await until(lambda: bench.app.return_code is not None)

    bench = play(script)
    assert (bench.state.status, bench.state.reason) == (Status.STOPPED, "ada stopped the campaign")
    assert bench.runner.closed


def test_ctrl_c_halts_before_it_asks(play):
    async def script(bench, press):
        await bench.sees("MOVING")
        await press("ctrl+c", "ctrl+c")
        assert bench.runner.latched
        await bench.sees("Stop the campaign and quit?")
        await press("n")
        assert "Stop the campaign" not in text(bench.app)
        assert bench.state.latched
        assert bench.state.status is None

    play(script)


def test_the_verdict_stays_until_q(play):
    async def script(bench, press):
        await bench.sees("NOT ACHIEVED")
        await press("space")
        await bench.sees("The campaign is over")
        assert bench.app.return_code is None
        await press("q")
        assert bench.app.return_code == 0

    play(script, episode_s=0, budget={"experiments": 1})


def test_the_lease_is_renewed_behind_a_dialog(play):
    async def script(bench, press):
        await press("question_mark")
        before = bench.runner.renewals
        await until(lambda: bench.runner.renewals >= before + 2)
        assert all(interlock.healthy for interlock in bench.runner.live().interlocks)

    play(script)


def test_no_single_key_approves_a_run_that_moves_hardware(play):
    async def script(bench, press):
        await bench.sees("gate_01, before experiment")
        await press("a", "a", "enter")
        await bench.sees("Hardware will move")
        await press("n")
        assert bench.state.open_gate
        await press("a", "y")
        await bench.sees("RUNNING")

    assert len(play(script, moves_hardware=True).runner.jobs) == 1


def test_no_single_key_unpauses_a_run_that_moves_hardware(play):
    async def script(bench, press):
        await bench.sees("gate_01, before experiment")
        await press("p", "a", "y", "p", "p", "n")
        assert bench.state.gates[0].approved
        assert bench.state.paused
        assert bench.runner.jobs == []
        await press("p", "y")
        await bench.sees("RUNNING")

    play(script, moves_hardware=True)


def test_a_stop_during_the_question_outranks_the_answer(play):
    async def script(bench, press):
        await bench.sees("gate_01, before experiment")
        await press("p", "a", "y", "p", "space", "y")
        assert bench.state.latched
        assert bench.state.paused

    assert play(script, moves_hardware=True).runner.jobs == []


def test_space_ends_a_real_program_whose_output_is_on_the_screen(tmp_path):
    lab = Lab(tmp_path).write(
        before="import time; print('[b]pid', os.getpid(), flush=True); time.sleep(600)"
    )
    profile = load_profile(lab.path)
    runner = open_runner(profile, lab.path)
    campaign = Campaign.create(
        profile, lab.path, runner, lab.out, seed=0, sources=runner.sources, attended=True
    )
    work = Work(campaign.run, campaign.stop)

    async def script(pilot):
        await until(lambda: "│ [b]pid " in text(pilot.app))
        pid = int(text(pilot.app).split("│ [b]pid ")[1].split()[0])
        assert "Space ends the program" in rows(pilot.app)[0]
        assert psutil.pid_exists(pid)
        await pilot.press("space")
        await until(lambda: "nothing runs" in rows(pilot.app)[0])
        assert not psutil.pid_exists(pid)

    try:
        drive(ConsoleApp(OwnDesk(campaign, work, "ada")), script)
    finally:
        work.interrupt("the test ended")
        work.wait()
