"""`stored/` holds a run that Benchside wrote at 2632ca7, before it had orders or revisions."""

import shutil
from pathlib import Path

from console import campaigns
from console.replaying import replay_run
from engine.core.verdicts import Status
from engine.loop.stored import read_state


def test_an_earlier_run_opens_whole_and_is_replayed_approved_and_resumed(tmp_path, capfd):
    run = shutil.copytree(Path(__file__).with_name("stored"), tmp_path / "lab") / "run"
    written, state = (run / "events.jsonl").read_bytes(), read_state(run)
    results = [(e.config["gain"], e.observation.values["error_mm"]) for e in state.experiments]
    assert results == [(1, 3), (2, 2), (3, 1)]
    assert (state.status, state.best_valid_id, state.revision) == (Status.WAITING, "exp_03", 1)

    replay_run(run, no_tui=True)
    told = capfd.readouterr().out
    assert "hypothesis confirmed: error_mm 3→2" in told and "gate_01 asks: Verify exp_03" in told

    campaigns.decide(run, "gate_01", True, "")
    campaign, _ = campaigns.reopen(run, None, attended=False)
    result = campaign.run()
    assert (result.status, result.experiments, result.revision) == (Status.ACHIEVED, 3, 1)
    assert (run / "events.jsonl").read_bytes().startswith(written)
