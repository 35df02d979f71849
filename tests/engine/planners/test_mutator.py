from engine.core.evidence import fingerprint
from engine.core.verdicts import Status
from tests.support.campaigns import create, lines

SHORT = {"budget": {"experiments": 8, "no_progress": 8}}


def test_it_steps_one_parameter_of_any_profile_within_its_range(tmp_path):
    campaign = create(tmp_path, planner="mutator", search={"max_changes": 1}, **SHORT)
    campaign.run()
    state = campaign.state
    steps = [e for e in state.experiments[1:] if not e.repeat]
    assert steps and not state.blocked
    for each in steps:
        parent = state.experiment(each.parent_id)
        assert len(fingerprint(each.config) - fingerprint(parent.config)) == 1


def test_a_file_drives_any_profile_and_the_search_ends_with_it(tmp_path):
    (path := tmp_path / "few.json").write_text('[{"nothing": 1}]')
    result = create(tmp_path / "run", planner=str(path), **SHORT).run()
    assert result.status is Status.NOT_ACHIEVED
    assert "every proposal in few.json was made" in result.reason
    (blocked,) = lines(tmp_path / "run", "proposal_blocked")
    assert blocked["reason"] == "invalid_configuration"
    assert "unknown parameter nothing" in blocked["detail"]
