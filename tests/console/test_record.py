"""What a real program's run records, through the real commands."""

import json
import os
import subprocess
import sys

import pytest

from console import campaigns
from console.ci.reports import Reports
from console.control.finding import user_name
from console.edits import watching
from dataflows.graph.settings import SceneSettings
from engine.core.account import costs_of, interventions_of, outcomes_of, protocol_of, treatment_of
from engine.core.provenance import protocol_for
from engine.journal.store import read_journal
from tests.support.campaigns import lines
from tests.support.programs import Lab
from tests.support.synthetic import synthetic_profile

LEAKY = """\
import json, os, sys
import settings
said = [sys.argv, settings.API_KEY, {k: v for k, v in os.environ.items() if "planted" in v}]
print(said)
if "--fails" in sys.argv:
    sys.exit(f"refused: {json.dumps(said)}")
assert "planted" in os.environ["DB_PASSWORD"] and "planted" in sys.argv[2]
print(json.dumps({"score": 1 + int(os.environ["BENCHSIDE_SEED"]) % 1000 / 1e6}))
"""


def plant(lab, word):
    command = [sys.executable, "-S", "leaky.py", "--api-token", f"planted-option-{word}"]
    env = {
        "DB_PASSWORD": f'planted "env" {word}',
        "STORE": f"postgres://ada:planted-url-{word}@localhost/runs",
        "HOOK": f"planted-declared-{word}",
        "MODE": "plain",
    }
    lab.write(
        runner={"command": command, "env": env, "secrets": ["HOOK"]},
        params={"fails": {"default": True}},
        goal={"targets": ["score >= 0.5"]},
        verify={"repeats": 2, "command": [*command[:4], f"planted-verify-{word}"]},
        gates={"before": ["verification"]},
    )


def run(campaign):
    with watching(campaign, campaign.profile_path, None):
        return campaign.run()


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    """It waits at a gate, has all its secrets changed, and is approved and resumed."""
    lab = Lab(tmp_path_factory.mktemp("lab"))
    (lab.folder / "leaky.py").write_text(LEAKY)
    (lab.folder / "settings.py").write_text('API_KEY = "planted-in-code"')
    plant(lab, "one")
    for words in (
        "init -b trunk",
        "remote add origin https://ada:planted-remote@localhost/lab.git",
        "add profile.toml",
        "-c user.name=Ada -c user.email=ada@localhost commit --no-gpg-sign -m Start",
    ):
        subprocess.run(["git", *words.split()], cwd=lab.folder, check=True, capture_output=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WANDB_API_KEY", "planted-in-shell")
        given = str(lab.path), None, lab.out, 1, "random", (), (), None, False
        first = run(campaigns.create(*given, intent="Is it enough?")[0])
        plant(lab, "two")
        campaigns.decide(lab.out, "gate_01", True, "now with planted-option-two")
        approved = read_journal(lab.out).head
        campaign, _ = campaigns.reopen(lab.out, None, False)
        last = run(campaign)
    assert (first.status, last.status, last.revision) == ("waiting", "achieved", 1)
    return campaign, (first.head, approved, last.head)


def test_no_secret_is_anywhere_in_the_run_folder(record):
    out = record[0].out
    files = {path: path.read_text() for path in out.rglob("*") if path.is_file()}
    leaks = [path for path, text in files.items() if "planted" in text and text != LEAKY]
    assert leaks == []
    assert files[out / "experiments/exp_01/stderr.log"].count("[secret]") == 6
    assert "[secret]" in lines(out, "failure_detected")[0]["detail"]
    assert record[0].state.profile.runner.env["MODE"] == "plain"
    assert not lines(out, "edit_noticed", "edit_refused")


def test_each_process_records_where_it_ran(record):
    state = record[0].state
    first, second = state.environments
    assert (first.git.branch, first.git.remote) == ("trunk", "https://localhost/lab.git")
    assert (first.git.is_dirty, second.git.is_dirty, len(first.git.commit)) == (False, True, 40)
    assert (first.backend, first.packages["pytest"]) == (sys.executable, pytest.__version__)
    assert {"dataflows/trusted", "engine/guard"} < treatment_of(state).code.keys()
    assert (state.intent, protocol_of(state).attempts) == ("Is it enough?", 3)


def test_outcomes_costs_and_interventions_follow_from_the_journal(record):
    campaign = record[0]
    costs, outcomes = costs_of(campaign.state), outcomes_of(campaign.state)
    runs = len(list(campaign.out.rglob("stdout.log")))
    assert (costs.episodes, costs.held_out_episodes, costs.attempts) == (runs, 2, 1)
    assert outcomes.verified_id == campaign.result.best_valid.id
    assert outcomes.failures["tool_error"] == 1
    done = [(each.kind, each.by) for each in interventions_of(campaign.timeline.events)]
    assert done == [("gate_decided", user_name(os.geteuid())), ("campaign_resumed", "")]


def test_each_ending_and_decision_gives_the_hash_of_its_own_line(record, tmp_path):
    campaign, heads = record
    out, result = campaign.out, campaign.result
    assert heads == tuple(e["hash"] for e in lines(out, "campaign_terminated", "gate_decided"))
    assert (
        heads[-1] == read_journal(out).head == json.loads((out / "result.json").read_text())["head"]
    )
    Reports(tmp_path / "junit.xml", tmp_path / "summary.md").write(campaign.state, result, out)
    assert all(heads[-1] in path.read_text() for path in tmp_path.iterdir())


def test_the_protocol_spells_out_the_scenes_own_defaults():
    found, scene = protocol_for(synthetic_profile(), 1), SceneSettings()
    assert (found.task, found.verifier, found.reset) == (scene.task, scene.verifier, scene.reset)
