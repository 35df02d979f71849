import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tomli_w

from console.inputs import shipped_studies
from console.studies.conduct import Study, UnfinishedError
from console.studies.plan import find_study, load_plan
from console.studies.running import Worker
from console.studies.sheet import found
from console.validation import validate_file
from engine.core.errors import BadInputError
from engine.journal.store import read_journal
from engine.loop.campaign import decide_gate, read_state
from engine.studies.ledger import Ledger
from tests.support.programs import Lab

BENCHSIDE = Path(sys.executable).with_name("benchside")
EXAMPLE = Path(__file__).parents[3] / "examples/rangefinder/study.toml"
STUDY = {
    "name": "start",
    "question": "Does a good start help?",
    "hypothesis": "It needs fewer experiments.",
    "profile": "profile.toml",
    "varies": "params.normalize",
    "control": "poor",
    "seeds": [1],
    "budget": {"experiments": 2},
    "set": {"params": {"hidden_size": {"default": 64, "range": [60, 64]}}},
    "arms": {
        "poor": {"set": {"params": {"normalize": {"choices": [False]}}}},
        "good": {"set": {"params": {"normalize": {"default": True}}}},
    },
    "primary": {
        "measure": "experiments_to_goal",
        "failure": 5,
        "direction": "lower",
        "smallest_effect": 1,
    },
}
# The second campaign to begin kills the study from within its first experiment.
KILL = """
import glob
if len(glob.glob('out/cells/*/*/*/run')) == 2 and not os.path.exists('killed'):
    open('killed', 'w'); os.kill(int(open('pid').read()), 9); sys.exit(1)
"""


def write(folder, **keys):
    (folder / "study.toml").write_text(tomli_w.dumps(STUDY | keys))
    return folder / "study.toml"


def conduct(folder):
    plan, ledger = load_plan(folder / "study.toml"), Ledger(folder / "out")
    ledger.folder.mkdir(exist_ok=True)
    with ledger.held(plan.frozen, plan.text):
        return Study(plan, ledger, Worker(), print).run()


@pytest.fixture(scope="module")
def killed_and_resumed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    Lab(folder).write(before=KILL, verify={"repeats": 3})
    secondary = [
        {"measure": "achieved"},
        {"measure": "yardstick.latency_ms", "failure": 999},
        {"measure": "verified.accuracy", "failure": 0},
        {"measure": "pooled.latency_ms <= 100"},
    ]
    yardstick = {"episodes": 1, "profile": str(folder / "profile.toml")}
    path = write(folder, secondary=secondary, yardstick=yardstick, exclude=["unattested"])
    words = [BENCHSIDE, "study", path, "--out", folder / "out"]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL) as first:
        (folder / "pid").write_text(str(first.pid))
    assert first.returncode == -9
    return folder, conduct(folder)


@pytest.fixture
def copy(killed_and_resumed, tmp_path):
    """Its study's file still names the first folder's profile as the yardstick."""
    return Path(shutil.copytree(killed_and_resumed[0], tmp_path / "copy"))


def test_a_killed_study_resumes_with_each_cell_once(killed_and_resumed):
    folder, record = killed_and_resumed
    assert sorted(cell.arm for cell in record.cells) == ["good", "poor"]
    for cell, resumes in zip(record.cells, (0, 1), strict=True):
        chain = read_journal(folder / "out/cells" / str(cell.slot) / "run")
        assert (cell.head, cell.audit) == (chain.head, "admissible")
        assert [event.type for event in chain.events].count("campaign_resumed") == resumes


def test_a_failure_stays_in_at_its_stated_cost(killed_and_resumed):
    values = {cell.arm: list(cell.values.values()) for cell in killed_and_resumed[1].cells}
    assert values["good"] == pytest.approx([2, 1, 76.1, 0.9626, 1], abs=0.003)
    assert values["poor"] == pytest.approx([5, 0, 74, 0, 1], abs=3)
    assert (values["poor"][:2], values["poor"][3]) == ([5, 0], 0)
    said = "No figure for verified.accuracy, so it counts as 0: 1 cell of poor"
    assert said in found(killed_and_resumed[1])


def test_the_record_holds_no_path_and_comes_out_the_same_elsewhere(killed_and_resumed, copy):
    text = (killed_and_resumed[0] / "out/record.json").read_text()
    assert str(killed_and_resumed[0].parent) not in text
    assert json.loads(text)["format"] == 1
    assert conduct(copy) == killed_and_resumed[1]


@pytest.mark.parametrize("file", ["study.toml", "profile.toml", "classifier.py"])
def test_a_changed_file_refuses_to_resume(copy, file):
    text = (copy / file).read_text()
    (copy / file).write_text(text.replace("0.95", "0.9") + "\n")
    with pytest.raises(BadInputError, match="changed after the study was frozen"):
        conduct(copy)


def test_line_endings_are_no_change_so_the_kept_copy_restores_a_study(copy):
    path, frozen = copy / "study.toml", load_plan(copy / "study.toml").frozen
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().rstrip().replace(b"\n", b"\r\n"))
    assert load_plan(path).frozen == frozen


def test_a_deleted_cell_counts_as_a_failure_and_is_not_run_again(copy):
    shutil.rmtree(run := copy / "out/cells/main/seed_1/good")
    record = conduct(copy)
    (cell,) = (cell for cell in record.cells if cell.arm == "good")
    assert (cell.audit, cell.values["experiments_to_goal"]) == ("inadmissible", 5)
    assert not run.exists()
    assert any(line.startswith("Counted, but inadmissible") for line in found(record))


def test_only_a_stated_rule_excludes_and_a_gate_waits(tmp_path):
    Lab(tmp_path).write(verify=None, gates={"before": ["experiment"]})
    write(tmp_path, budget={"experiments": 1}, exclude=["interrupted"])
    for _ in range(2):
        with pytest.raises(UnfinishedError) as waiting:
            conduct(tmp_path)
        decide_gate(Path(waiting.value.why.run), waiting.value.why.gate, True, "ada")
    record = conduct(tmp_path)
    assert [cell.excluded for cell in record.cells] == ["interrupted"] * 2
    assert (record.verdict, record.comparisons[0].primary.pairs) == ("undecided", 0)


def good(**changes):
    arm = STUDY["arms"]["good"]
    return {"arms": STUDY["arms"] | {"good": {"set": arm["set"] | changes}}}


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        (good(runner={"timeout_s": 5}), "more than params.normalize: runner.timeout_s"),
        (good(budget={"minutes": 5}) | {"entails": ["budget"]}, "its budget is not"),
        (good(runner={"env": {"API_KEY": "hunter2hunter2"}}), "holds a secret"),
        (good(runer={}), "arms.good: .*did you mean runner"),
        ({"arms": {"poor": {}, "twin": {}}}, "does not differ from poor"),
        ({"control": "pour"}, "did you mean poor"),
        ({"seeds": [1, 1]}, "seeds: list different"),
        ({"looks": [3]}, "from 1 to 1"),
        ({"settings": {"a": {}, "b": {}}}, "settings.b: is the same as a"),
        ({"secondary": [{"measure": "best.accuracy"}]}, "add failure"),
        ({"secondary": [{"measure": "achived"}]}, "did you mean achieved"),
        ({"primary": STUDY["primary"] | {"scale": "ratio"}}, "between 0 and 1"),
        (
            {"primary": {"measure": "achieved", "direction": "higher", "smallest_effect": 20}},
            "a share of campaigns",
        ),
        ({"arms": {"poor": {}, "../up": {}}}, "rename it"),
    ],
)
def test_a_study_that_is_not_controlled_is_refused(tmp_path, keys, said):
    Lab(tmp_path)
    with pytest.raises(BadInputError, match=said):
        load_plan(write(tmp_path, **keys))


def test_a_yardstick_must_score_every_arm_alike(tmp_path):
    keys = {
        "profile": "pick",
        "set": {},
        "varies": "scene.reset",
        "arms": {"poor": {}, "good": {"set": {"scene": {"reset": "robot"}}}},
        "secondary": [{"measure": "yardstick.success_rate", "failure": 0}],
    }
    with pytest.raises(BadInputError, match=r"the arms differ in scene\.reset here too"):
        load_plan(write(tmp_path, **keys, yardstick={"episodes": 8}))
    common = {"episodes": 8, "unset": ["scene.reset"]}
    assert load_plan(write(tmp_path, **keys, yardstick=common)).differences == {
        "good": ("scene.reset",)
    }


@pytest.mark.parametrize(
    ("measure", "meant"), [("motion.breach <= 0", "breaches"), ("best.sucess_rate > 0", "success_")]
)
def test_a_metric_that_the_simulator_lacks_is_refused(tmp_path, measure, meant):
    keys = {"profile": "pick", "set": {}, "varies": "planner", "secondary": [{"measure": measure}]}
    with pytest.raises(BadInputError, match=f"no arm measures .*did you mean {meant}"):
        load_plan(write(tmp_path, **keys, arms={"poor": {"planner": "random"}, "good": {}}))


@pytest.mark.parametrize("name", sorted(shipped_studies()))
def test_each_shipped_study_is_valid_by_its_name(name, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    validate_file(name, None, as_json=True)
    told = json.loads(capfd.readouterr().out)
    is_a_profile = name == "keywords"
    assert told["kind"] == ("profile" if is_a_profile else "study")
    assert is_a_profile or told["path"] == str(find_study(Path(name)))


def test_files_of_proposals_are_planners_and_are_frozen(tmp_path):
    Lab(tmp_path).write(verify=None)
    (tmp_path / "poor.json").write_text('[{"hidden_size": 61}]')
    (tmp_path / "good.json").write_text('[{"hidden_size": 62}]')
    arms = {name: {"planner": f"{name}.json"} for name in ("poor", "good")}
    write(tmp_path, varies="planner", arms=arms)
    conduct(tmp_path)
    for name, size in (("poor", 61), ("good", 62)):
        state = read_state(tmp_path / "out/cells/main/seed_1" / name / "run")
        assert [each.config["hidden_size"] for each in state.experiments] == [64, size]
    (tmp_path / "good.json").write_text('[{"hidden_size": 63}]')
    with pytest.raises(BadInputError, match="frozen: the profile or sources of main/good"):
        conduct(tmp_path)


def test_arms_may_differ_in_their_runner_but_not_in_their_goal(tmp_path):
    script = Lab(tmp_path)
    goal = {"targets": ["success_rate >= 0.8"], "constraints": []}
    arms = {
        "poor": {},
        "relaunch": {"set": {"simulator": {"relaunch": True}}},
        "script": {"profile": script.path.name},
    }
    keys = {"profile": "pick", "varies": "runner", "arms": arms}
    keys["budget"] = {"experiments": 2, "no_progress": 2, "minutes": 1}
    found = load_plan(write(tmp_path, **keys, set={"goal": goal})).differences
    assert found["relaunch"] == ("simulator.relaunch",) and "runner.command" in found["script"]
    with pytest.raises(BadInputError, match=r"arms\.script: .* more than runner: goal"):
        load_plan(write(tmp_path, **keys, set={}))


def test_a_given_planner_is_every_arms_unless_the_planner_is_what_varies():
    def planners(name, *given):
        arms = load_plan(find_study(Path(name)), given).arms["main"]
        return {arm: treatment.planner for arm, treatment in arms.items()}

    model = "openai:lab/small-1.5"
    assert planners("safety", model) == {"guarded": model, "opened": model}
    assert planners("planner", model) == {"random": "random", "small-1-5": model}
    assert planners("models", "baseline=mcp", model) == {"baseline": "mcp", "challenger": model}
    for name, given, said in [
        ("repair", ["faulty=random"], "in more than faults: planner"),
        ("planner", ["random"], "does not differ"),
        ("models", ["rival=mcp"], "no such arm"),
        ("models", ["mcp", "challenger=random"], "give one planner"),
        ("repair", ["local:"], "name the model"),
        (EXAMPLE, ["surrogate"], "only a model or a coding agent writes code"),
    ]:
        with pytest.raises(BadInputError, match=said):
            planners(name, *given)


@pytest.mark.parametrize(
    ("arm", "said"),
    [
        ({"set": {"model": {"tokens": 5}}}, r"budget is not the control's \(model.tokens"),
        ({"set": {"model": {"temperature": 1}}}, "more than planner: model.temperature"),
        ({"faults": ["exp_09:crash"]}, "the budget ends at exp_02"),
    ],
)
def test_models_are_matched_and_faults_checked(tmp_path, arm, said):
    Lab(tmp_path)
    arms = {"poor": {"planner": "local:a/b"}, "good": {"planner": "openai:c"} | arm}
    with pytest.raises(BadInputError, match=said):
        load_plan(write(tmp_path, varies="planner", entails=["model.tokens"], arms=arms))


def test_an_arms_faults_are_injected_into_it_alone(tmp_path):
    Lab(tmp_path).write(verify=None)
    arms = {"poor": {}, "good": {"faults": ["exp_01:crash"]}}
    write(tmp_path, varies="faults", arms=arms, secondary=[{"measure": "injected_runs"}])
    injected = {cell.arm: cell.values["injected_runs"] for cell in conduct(tmp_path).cells}
    assert injected == {"poor": 0, "good": 1}
