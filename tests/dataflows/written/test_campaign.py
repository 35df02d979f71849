"""A written node on real dora and MuJoCo, from its proposal to the user's own file."""

from dataclasses import replace

import pytest

from dataflows.runtime.relay import staging
from dataflows.runtime.runner import DataflowRunner
from engine.core.code import CODE, ORIGINAL, version_of
from engine.core.errors import BlockedError
from engine.core.profile import load_profile
from engine.core.runner import Job
from engine.core.verdicts import Status
from engine.runners import sandbox
from tests.support.campaigns import lines
from tests.support.written import BY_THE_ENDS, GRASP, attended, copy_example, driven


@pytest.fixture(scope="module")
def ended(tmp_path_factory):
    path = copy_example(
        home := tmp_path_factory.mktemp("grasp"),
        "grasp",
        goal={"targets": ["success_rate >= 0.6"], "constraints": []},
        code={"review": "none"},
        runner={"episodes": 16},
        simulator={"batch": 16},
    )
    with driven(path, home / "runs/first") as agent:
        agent.write(*BY_THE_ENDS)
    return agent.campaign


@pytest.fixture(scope="module")
def applied(ended, tmp_path_factory):
    """A runner on a copy of the lab, in which the verified code is the user's own."""
    home = tmp_path_factory.mktemp("applied")
    path = copy_example(home, "grasp", simulator={"batch": 16})
    (home / GRASP).write_text(ended.state.written(ended.state.experiments[1].config)[GRASP])
    with attended(DataflowRunner(load_profile(path), path)) as runner:
        runner.home = home
        runner.start()
        yield runner


def job_with(runner, more, **given):
    text = (
        (runner.home / GRASP).read_text().replace("    rows = zip", f"    {more}\n    rows = zip")
    )
    config = runner._bench.profile.defaults | {CODE: version_of({GRASP: text})}
    return Job(config, (1,), written={GRASP: text}, **{"folder": None} | given)


def test_a_written_node_improves_the_result_and_is_verified(ended):
    state = ended.state
    original, written = state.experiments
    assert not original.evaluation.passed and state.status is Status.ACHIEVED
    assert state.verifications[-1].experiment_id == written.id
    assert original.config | {CODE: written.config[CODE]} == written.config
    assert (ended.profile_path.parent / GRASP).read_text() == state.code[ORIGINAL][GRASP]


def test_applied_it_does_just_the_same_on_real_dora(ended, applied):
    written, seeds = ended.state.experiments[1], lines(ended.out, "experiment_started")[1]["seeds"]
    seen = applied.run(Job(written.config | {CODE: ORIGINAL}, tuple(seeds), None))
    assert seen.metrics == written.observation.metrics and not seen.swaps


def test_with_no_sandbox_it_runs_only_when_let_and_still_behind_the_relay(applied, monkeypatch):
    for module in (sandbox, staging):
        monkeypatch.setattr(module, "why_no_sandbox", lambda: "it is missing")
    mark = applied.home / "ran"
    job = job_with(applied, f"open({str(mark)!r}, 'w').close(); node.send_output('state', b'')")
    with pytest.raises(BlockedError, match="needs a sandbox, and it is missing"):
        applied.run(job)
    assert not mark.exists()
    seen = applied.run(replace(job, may_run_bare=True))
    assert mark.exists() and seen.fault.kind == "sandbox_violation"


def test_what_it_says_of_held_out_episodes_stays_in_their_folder(applied, tmp_path):
    telling = "(count := globals().get('count', 0) + 1) > 2 and 1 / 0  # after both rehearsals"
    seen = applied.run(job_with(applied, telling, folder=tmp_path, candidate=tmp_path))
    assert seen.fault.kind == "node_crash" and "Zero" not in seen.model_dump_json()
    assert "ZeroDivisionError" in (tmp_path / "lane_1/grasp.log").read_text()
    assert applied._graph.instance is None
