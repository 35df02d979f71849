import sys

import pytest

from dataflows.graph.bench import Bench
from dataflows.graph.cards import Skills
from dataflows.graph.installed import lacks
from dataflows.graph.manifest import Port
from dataflows.graph.manifest_file import param_problems
from dataflows.graph.registry import Registry, user_folder
from dataflows.graph.schemas import SCHEMAS, Schema
from engine.core.errors import BadInputError
from engine.core.profile import load_profile
from tests.support.pick import copy_pick

GRASP = """\
format = 1
name = "mine"
provides = "grasp"
run.script = "mine.py"
helps = [
    "collision",
]

[inputs]
task = "task"
seen = { schema = "target" }

[outputs]
grip = "plan"

[params.depth_m]
default = 0.03
limits = [0.0, 0.1]

[params.tilt_rad]
default = 0.25
range = [0.0, 0.5]
"""
FILTER = """\
format = 1
name = "smooth"
provides = "filter"
run.script = "smooth.py"
inputs.raw = "target"
outputs.smoothed = "target"
"""


def write(folder, text=GRASP, stem="mine"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{stem}.py").write_text("import dora; dora.Node()")
    (folder / f"{stem}.node.toml").write_text(text)
    return folder / f"{stem}.node.toml"


def load(folder, nodes=None, graph=lambda nodes: None):
    path = copy_pick(folder, lambda p: p.update(nodes=nodes or {}), graph)
    return Bench.load(load_profile(path), path).with_slots()


def why(registry, name):
    with pytest.raises(BadInputError) as raised:
        registry[name]
    return str(raised.value)


def test_the_built_in_manifests_pass_the_checks_that_loading_them_skips():
    for manifest in Registry.load():
        assert manifest.file.name == f"{manifest.name}.node.toml"
        assert not [*param_problems(manifest.params), *lacks(manifest)]
        assert any(file.suffix == ".py" for file in manifest.files())
    for schema in SCHEMAS.values():
        assert Schema.model_validate(schema.model_dump()) == schema


@pytest.mark.parametrize(
    ("old", "new", "line", "fix"),
    [
        ("format = 1", "format = 2", 1, "upgrade"),
        ('"grasp"', '"grasp"\nsafety = "trusted"', 4, "only a built-in"),
        ('"grasp"', '"environment"', 3, "only a built-in"),
        ('grip = "plan"', 'grip = "command"', 1, 'safety = "motion"'),
        ('"grasp"', '"filter"', 3, "both sides"),
        ("helps", "help", 5, "mean helps"),
        ("run.script", "run.interpreter", 4, "one of script"),
        ('"target" }', '"targte" }', 11, "mean target"),
        ('"target" }', '"target", unti = "m" }', 11, "mean unit"),
        ('task = "task"', "", 16, "arrive with each task"),
        ("default = 0.03", "default = 0.3", 17, "outside"),
        ("default = 0.03", "", 16, "is missing"),
        ("0.1]", "0.1]\nrange = [0.0, 0.2]", 19, "beyond the limits"),
        ("[outputs]", "[schemas.objects]\n[outputs]", 13, "built-in schema"),
        ("[outputs]", "[outputs", 13, "TOML"),
    ],
)
def test_a_broken_manifest_names_its_line_and_spoils_no_other(tmp_path, old, new, line, fix):
    file = write(tmp_path, GRASP.replace(old, new))
    write(tmp_path, FILTER, "smooth")
    registry = Registry.load([tmp_path])
    message = why(registry, "mine")
    assert message.startswith(f"{file}: ")
    assert f"line {line}:" in message or f"line {line}," in message
    assert fix in message
    assert "smooth" in registry


def test_a_manifest_saved_on_windows_is_the_same_manifest(tmp_path):
    file = write(tmp_path)
    plain = Registry.load([tmp_path])["mine"]
    file.write_bytes(f"\n{GRASP}".replace("\n", "\r\n").encode("utf-8-sig"))
    assert Registry.load([tmp_path])["mine"] == plain
    file.write_bytes(file.read_bytes().replace(b"0.03", b"0.3"))
    assert "line 18:" in why(Registry.load([tmp_path]), "mine")


def test_a_name_that_is_claimed_twice_names_neither(tmp_path):
    first, second = write(tmp_path / "a"), write(tmp_path / "b")
    write(tmp_path / "b", GRASP.replace('"mine"', '"top-grasp"'), "other")
    assert "mine" in Registry.load([first.parent, first.parent])
    registry = Registry.load([first.parent, second.parent])
    assert all(str(file) in why(registry, "mine") for file in (first, second))
    assert "name of a built-in" in why(registry, "benchside:top-grasp")


def test_a_port_takes_what_it_leaves_unsaid_from_a_schema_that_any_manifest_declares(tmp_path):
    declared = '[schemas.force]\nunit = "N"\nrate = 100\nprivileged = true\n'
    write(tmp_path, GRASP.replace('"target" }', '"force", frame = "tool" }'))
    write(tmp_path, FILTER + declared, "smooth")
    seen = Registry.load([tmp_path])["mine"].inputs["seen"]
    assert seen == Port("force", "N", "tool", 100, privileged=True)
    write(tmp_path, FILTER.replace("smooth", "rival") + declared.replace("N", "kg"), "rival")
    assert "disagree" in why(Registry.load([tmp_path]), "mine")


def test_what_is_not_installed_is_named(tmp_path):
    needs = 'needs = {packages = ["json", "absent"], files = ["mine.py"], models = ["net.pt"]}'
    write(tmp_path, GRASP.replace("helps", f'run.interpreter = "{sys.executable}"\n{needs}\nhelps'))
    write(tmp_path, FILTER + 'run.interpreter = "venv/python"', "smooth")
    registry = Registry.load([tmp_path])
    assert [lack[:2] for name in ("mine", "smooth") for lack in lacks(registry[name])] == [
        ("package", "absent"),
        ("model", str(tmp_path / "net.pt")),
        ("program", str(tmp_path / "venv/python")),
    ]


def test_a_choice_of_nodes_is_wired_by_schema_and_given_only_its_own_parameters(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    write(tmp_path / "nodes")
    write(tmp_path / "nodes", "not a manifest", "unused")
    write(user_folder(), FILTER, "smooth")
    among = {"grasp": ["mine"], "pose/target": ["smooth"]}
    bench = load(tmp_path, {"slots": list(among), "among": among})
    assert bench.graph_for(bench.profile.defaults) == bench.graph

    config = bench.profile.defaults | {"grasp": "mine", "target_filter": "smooth"}
    inputs = {node.id: node.inputs for node in bench.graph_for(config).nodes}
    assert inputs["target_filter"] == {"raw": "pose/target"}
    assert inputs["grasp"] == {"task": "sim/task", "seen": "target_filter/smoothed"}
    assert inputs["trajectory"]["plan"] == "grasp/grip"
    assert bench.node_params(config)["grasp"] == {"depth_m": 0.02, "tilt_rad": 0.25}


def test_every_node_that_a_slot_may_take_is_frozen_with_its_imports(tmp_path):
    write(tmp_path / "nodes")
    write(tmp_path / "nodes", FILTER, "smooth")
    (tmp_path / "nodes/mine.py").write_text("import dora, helper; dora.Node()")
    (tmp_path / "nodes/helper.py").touch()
    frozen = load(tmp_path, {"slots": ["grasp"], "among": {"grasp": ["mine"]}}).hash_sources()
    assert set(frozen) == {"pick.yml", "nodes/mine.node.toml", "nodes/mine.py", "nodes/helper.py"}


@pytest.mark.parametrize("stem", ["smooth", "other"])
def test_a_script_is_typed_by_the_manifest_beside_it_and_known_by_its_name(tmp_path, stem):
    write(tmp_path, FILTER, stem)
    (tmp_path / "smooth.py").touch()
    (tmp_path / "bare.py").touch()
    registry = Registry.load().with_scripts(["smooth.py", "bare.py"], tmp_path)
    assert registry.manifest_for("smooth.py", tmp_path) is registry["smooth"]
    assert registry.manifest_for("bare.py", tmp_path) is None


@pytest.mark.parametrize(
    ("nodes", "fix"),
    [
        ({"slots": ["grsp"]}, r"slots\[0\].*mean grasp"),
        ({"slots": ["sim"]}, "trusted"),
        ({"slots": ["grasp"], "among": {"grasp": ["true-pose"]}}, "among.grasp.*fits grasp"),
        ({"slots": ["pose/target"], "among": {"pose/target": ["governor"]}}, "fits pose/target"),
        ({"among": {"grasp": ["top-grasp"]}}, "not a slot"),
        ({"folders": ["gone"]}, "no folder"),
    ],
)
def test_a_wrong_nodes_table_names_the_key_and_the_fix(tmp_path, nodes, fix):
    with pytest.raises(BadInputError, match=fix):
        load(tmp_path, nodes)


@pytest.mark.parametrize(
    ("run", "named"),
    [
        ('run.command = ["python3", "-m", "mine"]', {"mine.py"}),
        ('run.command = ["sh", "start.sh"]', {"start.sh", "mine.py"}),
        ('run.script = "mine.py"\nrun.args = ["--config=gains.yaml"]', {"mine.py", "gains.yaml"}),
        ('run.script = "mine.py"\nneeds.files = ["lib"]', {"mine.py", "lib/tool.py"}),
    ],
)
def test_a_node_is_hashed_by_the_code_that_it_runs_and_not_by_its_caches(tmp_path, run, named):
    write(tmp_path, GRASP.replace('run.script = "mine.py"', run))
    (tmp_path / "start.sh").write_text("exec python3 mine.py")
    (tmp_path / "lib/__pycache__").mkdir(parents=True)
    for name in ("gains.yaml", "lib/tool.py", "lib/__pycache__/tool.pyc"):
        (tmp_path / name).touch()
    assert set(Registry.load([tmp_path])["mine"].hashes()) == {"mine.node.toml", *named}


def test_a_file_in_the_graphs_args_is_frozen_where_the_node_reads_it(tmp_path):
    write(tmp_path / "nodes", GRASP.replace("seen =", "target =").replace("grip =", "plan ="))
    (tmp_path / "nodes/gains.yaml").touch()

    path = copy_pick(
        tmp_path,
        lambda p: p.update(params={"blend": p["params"]["blend"]}, arms={}),
        lambda nodes: nodes["grasp"].update(path="benchside:mine", args="gains.yaml"),
    )
    assert "nodes/gains.yaml" in Bench.load(load_profile(path), path).hash_sources()


def test_a_card_hashes_the_module_that_an_untyped_node_runs(tmp_path):
    (tmp_path / "pose.py").write_text("import dora; dora.Node()")
    bench = load(tmp_path, graph=lambda n: n["pose"].update(path=sys.executable, args="-m pose"))
    nodes = {node.id: node for node in Skills().nodes_of(bench, bench.profile.defaults)}
    assert "pose.py" in nodes["pose"].hashes
