import json

import pytest

from console.graph_validation import ask_dora
from console.validation import validate_file
from dataflows.graph.bench import Bench
from dataflows.graph.checks.problem import InvalidError
from dataflows.graph.checks.reading import load_graph
from engine.core.profile import load_profile
from tests.support.pick import copy_pick


def refused(path, capfd):
    with pytest.raises(InvalidError):
        validate_file(str(path), None, as_json=True)
    return json.loads(capfd.readouterr().out)


def test_json_has_each_problem_as_a_line_and_in_parts(lab, capfd):
    said = refused(lab.save(lab.text.replace("pose/target", "pose/targt")), capfd)
    (parts,), (line,) = said["details"], said["problems"]
    assert line == "{file}: line {line}: {key}: {message}; {fix} [{code}]".format(**parts)
    assert "pose/targt" in lab.path.read_text().split("\n")[parts["line"] - 1]


def test_dora_passes_what_we_pass_and_its_warnings_and_refusals_are_shown(lab):
    timers = {f"t{n}": f"dora/timer/{t}" for n, t in enumerate(("hz/0.5", "micros/5000", "secs/9"))}
    lab.add("1e3", timers, ["null", "007"])["output_types"] = {"null": "std/core/v1/Flaot32"}
    assert lab.found() == []
    passed, warning = ask_dora(load_graph(lab.path), lab.path)
    assert passed == "dora validate: passed" and "Float32" in warning
    lab.wire("grasp", target="nobody/target")
    with pytest.raises(InvalidError, match=r"source node `nobody` .* \[dora\]"):
        ask_dora(load_graph(lab.save()), lab.path)


def test_a_manifest_is_checked_with_what_it_needs(lab, capfd):
    lab.add("own", {}, provides="log", needs={"models": ["weights.pt"]})
    path = lab.folder / "own.node.toml"
    (problem,) = refused(path, capfd)["details"]
    assert problem["code"] == "missing_model"
    assert path.read_text().split("\n")[problem["line"] - 1] == "[needs]"
    (lab.folder / "weights.pt").touch()
    validate_file(str(path), None, as_json=True)
    assert json.loads(capfd.readouterr().out)["kind"] == "manifest"


def slotted(lab, slot, *choices):
    def change(profile):
        profile["nodes"] = {"folders": ["."]}
        profile["params"]["own"] = {"slot": slot, "default": "none", "choices": ["none", *choices]}

    return copy_pick(lab.folder, change)


def test_every_alternative_of_a_slot_is_checked(lab, capfd):
    for name, unit in (("metres", "m"), ("inches", "in")):
        outputs = {"plan": {"schema": "plan", "unit": unit}}
        lab.add(name, {"plan": "grasp/plan"}, outputs, provides="filter")
    (problem,) = refused(path := slotted(lab, "grasp/plan", "metres", "inches"), capfd)["details"]
    assert (problem["code"], problem["file"]) == ("unit_mismatch", str(path))
    assert problem["message"].startswith("with own = inches, ")


def test_an_unevaluated_alternative_runs_in_simulation_and_not_on_a_rig(lab):
    lab.add("damper", {"command": "a/command"}, ["command"], provides="filter", safety="motion")
    profile = load_profile(path := slotted(lab, "trajectory/command", "damper"))
    assert not Bench.load(profile, path).is_on_rig
    with pytest.raises(InvalidError, match=r"with own = damper, .* \[unevaluated_motion\]"):
        Bench.load(profile, path, "panda")
