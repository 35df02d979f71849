"""A written node on real dora and MuJoCo, from its proposal to the user's own file."""


from dataflows.runtime.runner import DataflowRunner
from engine.core.code import CODE, ORIGINAL
from engine.core.profile import load_profile
from engine.core.runner import Job
from engine.core.verdicts import Status
from tests.support.campaigns import lines
from tests.support.written import BY_THE_ENDS, GRASP, attended, copy_example, driven


def test_a_written_node_is_verified_and_does_the_same_as_the_users_own(tmp_path):
    goal = {"targets": ["success_rate >= 0.6"], "constraints": []}
    path = copy_example(
        tmp_path / "lab",
        "grasp",
        goal=goal,
        code={"review": "none"},
        runner={"episodes": 16},
        simulator={"batch": 16},
    )
    before = (script := path.parent / GRASP).read_text()
    with driven(path, tmp_path / "run") as agent:
        agent.write(*BY_THE_ENDS)
    state = agent.campaign.state
    original, written = state.experiments[:2]
    assert not original.evaluation.passed and state.status is Status.ACHIEVED
    assert state.experiment(state.verifications[-1].experiment_id).config == written.config
    assert script.read_text() == before

    script.write_text(state.written(written.config)[GRASP])
    seeds = tuple(lines(tmp_path / "run", "experiment_started")[1]["seeds"])
    with attended(DataflowRunner(load_profile(path), path)) as runner:
        runner.start()
        seen = runner.run(Job(written.config | {CODE: ORIGINAL}, seeds, None))
    assert seen.metrics == written.observation.metrics and not seen.swaps
