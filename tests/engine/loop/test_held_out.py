"""Whatever the held-out data hold, a search goes the same way, even after an attempt fails."""

from engine.core.planner import view_of
from tests.engine.loop.test_verification import held_out_as
from tests.support.campaigns import create, lines
from tests.support.programs import Lab
from tests.support.synthetic import Truth

SCORED_BY_FILE = "held_out and exec(open('test_set.txt').read())"


def search_of(out):
    """Each proposal with its hypothesis and briefing, and the seeds that each experiment got."""
    events = lines(out, "proposal_created", "experiment_started", "verification_started")
    kinds = [event["type"] for event in events]
    assert "proposal_created" in kinds[kinds.index("verification_started") :]
    return [
        (e.get("proposal"), e.get("briefing"), e.get("experiment_id"), "config" in e and e["seeds"])
        for e in events
    ]


def test_the_benchs_held_out_seeds_cannot_influence_the_search(tmp_path):
    worlds = {
        "far_short": Truth({"collision": 0.9}),
        "barely_short": Truth({"dropped": 0.06}),
        "too_slow": Truth(cycle_time_s=9),
    }
    states = []
    for name, truth in worlds.items():
        campaign = create(tmp_path / name, held_out_as(truth), verify={"attempts": 2})
        campaign.run()
        states.append(campaign.state)
    first, *others = states
    for name, state in zip([*worlds][1:], others, strict=True):
        assert state.verifications[0].seeds != first.verifications[0].seeds
        assert search_of(tmp_path / name) == search_of(tmp_path / "far_short")
        assert (state.experiments, view_of(state)) == (first.experiments, view_of(first))


def test_a_programs_held_out_file_cannot_influence_the_search(tmp_path):
    searches, blamed = [], set()
    for name, harm in {
        "a": "metrics['accuracy'] -= 0.5",
        "b": "metrics['latency_ms'] += 99",
    }.items():
        (tmp_path / name).mkdir()
        lab = Lab(tmp_path / name)
        (lab.folder / "test_set.txt").write_text(harm)
        verify = {"held_out": ["test_set.txt"], "repeats": 2, "attempts": 2}
        goal = {"constraints": ["latency_ms <= 200"], "targets": ["accuracy >= 0.9"]}
        lab.write(after=SCORED_BY_FILE, goal=goal, verify=verify, budget={"experiments": 5})
        _, state = lab.run()
        blamed.add(state.verifications[0].evaluation.blocking.criterion.metric)
        searches.append(search_of(lab.out))
    assert blamed == {"accuracy", "latency_ms"}
    assert searches[0] == searches[1]
