import json
import os
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest
import tomli_w

from console import campaigns
from console.studies.conduct import Study, UnfinishedError
from console.studies.plan import load_plan
from console.studies.running import Worker
from console.studies.sheet import found
from engine.core.live import Interest
from engine.core.rig import Answer, Question
from engine.loop.campaign import decide_gate
from engine.studies.ledger import Ledger
from hardware.supervisor.stop import renew_terminal
from tests.support.bridged import write_task
from tests.support.supervised import PATIENT

STUDY = {
    "name": "ways",
    "question": "Which way works?",
    "hypothesis": "The new one fails more.",
    "profile": "task.toml",
    "rig": "so101-emulated",
    "varies": "params.way.default",
    "control": "old",
    "seeds": [1],
    "set": {"name": "wave", "runner": {"rig_episodes": 2}},
    "arms": {"old": {}, "new": {"set": {"params": {"way": {"default": "lunge"}}}}},
    "secondary": [{"measure": "pooled.clamped_rate", "failure": 1}],
    "primary": {
        "measure": "pooled.success_rate",
        "failure": 0,
        "direction": "lower",
        "smallest_effect": 0.5,
    },
}


def operate(run):
    """Says that every episode succeeded. Gives all that a console could have been shown."""
    campaign, paired = campaigns.reopen(run, None, True)
    rig, shown = paired.runner, set()
    rig._timing = PATIENT
    rig.set_remote(False)
    rig.look(Interest(nodes=True, topics=frozenset({"arm/task", "policy/command"})))
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(campaign.run)
        try:
            while not wait([running], 0.02).done:
                campaign.renew()
                renew_terminal(rig.folder, os.getpid(), time.monotonic())
                shown.add(repr(live := campaign.live()))
                assert not campaign.state.latched, campaign.state.latch_cause
                if prompt := live.prompt:
                    answer = Answer.DONE if prompt.question is Question.SCENE else Answer.SUCCESS
                    is_arming = prompt.question is Question.ARM
                    rig.arm("ada") if is_arming else rig.answer(prompt.id, answer, "ada")
        finally:
            campaign.stop("the test is over")
            wait([running])
            paired.leave()
    return "".join(shown) + (run / "events.jsonl").read_text() + (run / "result.json").read_text()


def test_the_operator_sees_only_codes_and_the_key_comes_with_the_verdict(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCHSIDE_RIG_DIR", str(tmp_path / "rigs"))
    write_task(tmp_path, episode_s=0.1)
    (tmp_path / "study.toml").write_text(tomli_w.dumps(STUDY))
    plan, ledger, said = load_plan(tmp_path / "study.toml"), Ledger(tmp_path / "out"), []
    ledger.folder.mkdir()
    with ledger.held(plan.frozen, plan.text):
        with pytest.raises(UnfinishedError) as waiting:
            Study(plan, ledger, Worker(), said.append).run()
        decide_gate(run := Path(waiting.value.why.run), "gate_01", True, "ada")
        shown = operate(run) + "".join(said)
        record = Study(plan, ledger, Worker(), print).run()

    assert "Question.VERDICT" in shown
    assert "lunge" not in shown
    assert "swing" not in shown.replace("swing.py", "")
    key = json.loads((ledger.folder / "keys/main/seed_1/session").read_text())
    assert {cell.code: cell.arm for cell in record.cells} == key["arms"]
    values = {cell.arm: (cell.audit, *cell.values.values()) for cell in record.cells}
    assert values == {"old": ("admissible", 1, 0), "new": ("admissible", 1, 1)}
    assert f"Key: in main/seed_1, A was {key['arms']['A']}" in found(record)
