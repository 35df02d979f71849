import os
from pathlib import Path

from panels.detail import records
from panels.detail.jobs import jobs_of
from panels.pages.experiment import ExperimentPage
from tests.console.still import until
from tests.panels import rig_views
from tests.panels.one_page import operate
from tests.panels.terminal import text
from tests.support.journals import bench, program, seq_of, view_at, write_run


def files(folder, **texts):
    for name, content in texts.items():
        (folder / "job" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "job" / name).write_text(content)


def read(folder, log="", is_program=False):
    return records.read(folder, Path("job"), log, is_program, has_fault=False)


def test_episodes_of_every_stage_are_read_with_failures_first(tmp_path):
    stages = {"episodes.csv": "1,success\n2,slip", "from_3/episodes.csv": "3,success\n4,drop"}
    files(tmp_path, **{name: f"seed,outcome\n{rows}" for name, rows in stages.items()})
    assert [each.seed for each in read(tmp_path).episodes] == ["4", "2", "1", "3"]


def test_only_the_end_of_a_huge_log_is_read_and_no_artifact_or_pipe(tmp_path):
    flood = "".join(f"\x1b[31mline {n}\n" for n in range(50_000))
    files(tmp_path, **{"stdout.log": "a", "run_10/stdout.log": flood, "artifacts/own.log": ""})
    os.mkfifo(tmp_path / "job/stderr.log")
    found = read(tmp_path, is_program=True)
    assert found.logs == ("stdout.log", "run_10/stdout.log")
    assert (found.lines[-1], len(found.lines), found.is_cut) == ("line 49999", 400, True)
    assert [each[:2] for each in found.episodes] == [("run_10", "line 49999"), ("", "a")]


def test_what_is_missing_or_unreadable_is_named(tmp_path):
    assert read(tmp_path).no_lines == "job is missing."
    (tmp_path / "job").write_text("")
    assert read(tmp_path).no_episodes == "job cannot be read: Not a directory."
    (tmp_path / "job").unlink()
    files(tmp_path, **{"lane_1/sim.log": "fine"})
    assert read(tmp_path).no_episodes == "job/episodes.csv is missing."
    files(tmp_path, **{"episodes.csv": "\0\1"})
    assert "episodes.csv cannot be read" in read(tmp_path).no_episodes
    assert read(tmp_path).lines == ("fine",)


def test_keys_reach_attempts_and_logs_and_the_account_answers_for_the_agent(tmp_path):
    view = view_at(bench(), folder=write_run(bench(), tmp_path))

    async def script(operator):
        screen = await operator.look()
        assert "Log: lane_1/grasp.log" in screen  # of the node that crashed
        assert "restart the dataflow" in screen
        assert "exp_02 leads. cycle_time_s is the blocking criterion" in screen
        assert "Log: lane_1/sim.log" in await operator.press("l")
        assert "Proposed by ada, from exp_05." in await operator.press("plus", "plus")
        screen = await operator.press("plus", "plus", "plus")
        assert "To verify exp_08 on 640 held-out episodes" in screen
        assert "drop the candidate" in screen
        assert operator.app.heard == ["exp_05", "exp_06", "exp_07", "exp_08"]
        assert "Why it ran" not in await operator.press("enter")
        assert operator.page.back()
        assert "Why it ran" not in await operator.show(view, "joint4")

    operate(ExperimentPage, view, script, "exp_04", (160, 48))


def test_a_running_log_is_followed_and_an_injected_fault_has_none(tmp_path):
    running = seq_of(program(), "experiment_started", experiment_id="exp_04")
    log = tmp_path / "experiments/exp_04/stdout.log"

    async def script(operator):
        assert "Nothing is on disk yet." in await operator.press("l")
        log.parent.mkdir(parents=True)
        log.write_text("".join(f"epoch {n}\n" for n in range(99)) + "[red]last\x07")
        await until(lambda: "[red]last " in text(operator.app))
        assert "The fault was injected, so nothing ran." in await operator.press("minus")

    operate(ExperimentPage, view_at(program(), running, folder=tmp_path), script)


def test_an_episode_on_a_rig_is_the_newest_job_and_names_its_venue():
    view = rig_views.MOVING
    episode = view.state.rig.episodes[-1]
    assert jobs_of(view.state).newest == episode.id
    screen = operate(ExperimentPage, view, lambda operator: operator.look())
    assert f"on the {episode.rig.info.venue} {episode.rig.info.name}" in screen
