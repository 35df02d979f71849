"""Draws graphs at random: composed from the registry and a user's nodes, and then mutated."""

import sys
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Any

import tomli_w
import yaml
from _common import PICK

from dataflows.graph.catalogue import MUJOCO
from dataflows.graph.checks.reading import load_graph
from dataflows.graph.manifest import FILTER
from dataflows.graph.registry import Registry
from dataflows.graph.slots import with_filter, with_node

Entry = dict[str, Any]

RELAY = """\
import pyarrow as pa
from dora import Node

for event in (node := Node()):
    value = event.get("value")
    if isinstance(value, pa.StructArray) and {column!r} in value.type.names:
        del event["metadata"]["timestamp"]
        node.send_output({output!r}, value, event["metadata"])
"""
"""Passes on each message that has the column, whatever its input is called."""

_COLUMNS = {"task": "tray_m", "objects": "name", "target": "yaw_rad", "plan": "pick_m"}
_IDS = (
    *("recorder", "dora", "sim", "pose", "out", "graph", "lookout", "daemon", "keeper", "lane_1"),
    *("on", "null", "007", "1e3", "0x1F", "_", "a-b", "-a", "a.b", "a b", "a/b", "é", "$HOME"),
    *("", "x" * 64, "x" * 65, "Recorder", "idle", "grasp-2", "dynamic"),
)
_TIMERS = (
    *("millis/100", "secs/1", "hz/30", "hz/0.5", "micros/5000", "millis/1", "millis/0", "nanos/1"),
    *("secs/0.5", "hz/0", "hz/inf", "ms/10", "millis", "secs/99999999999999999999", "millis/-5"),
)
_ENVS = (
    *({"GAIN": 1.5}, {"ON": True}, {"NOTE": "it's $HOME\n"}, {"A B": 1}, {"É": 1}, {"X": "\0"}),
    *({"PATH": "/nowhere"}, {"PYTHONHOME": "/nowhere"}, {"PYTHONPATH": "lib"}, {"IFS": "x"}),
    *({"DORA_NODE_CONFIG": "x"}, {"BENCHSIDE_NODE": "sim"}, {"OPTIND": "x"}, {"X": "x" * 200_000}),
)
_ARGS = ("--fast", "'two words' $HOME", "'unclosed", "; exit 3", "\0", "é", ["a", "list"])
_EDITS = (
    *("import a_missing_package\n", "from missing.deep import x\n", "def broken(:\n", "return\n"),
    *("print 'old'\n", "from . import sibling\n", "\tx = 1\n", "import helper\n", "import json\n"),
    "try:\n    import a_missing_package\nexcept ImportError:\n    pass\n",
)
_FILES = ("select.py", "queue.py", "dora.py", "random.py", "my node.py", "-x.py", "nöde.py", "run")
_SHEBANGS = (sys.executable, "/usr/bin/env python3", "/usr/bin/env python3\r", "/opt/none/python")
_DORA_KEYS = (
    *({"name": "A node"}, {"description": "Does: things"}, {"build": "pip install -e ."}),
    *({"restart_policy": "always"}, {"deploy": {"machine": "b"}}, {"min_log_level": "info"}),
)


class Draft:
    """One graph, in a folder of its own."""

    def __init__(self, folder: Path, random: Random) -> None:
        self.folder, self.random, self.applied = folder, random, list[str]()
        self.arm = random.choice(("panda", "panda", "ur5e", "so101"))
        self.scripts: dict[int, str] = {}  # by the id() of a node
        (folder / "nodes").mkdir(parents=True)
        self.nodes = self._compose()
        for mutate in random.choices(MUTATIONS, k=random.randint(1, 3)):
            mutate(self)
            self.applied.append(mutate.__name__.lstrip("_"))
        (folder / "graph.yml").write_text(yaml.safe_dump({"nodes": self.nodes}, sort_keys=False))

    def _compose(self) -> list[Entry]:
        graph, registry, random = load_graph(PICK / "pick.yml"), Registry.load(), self.random

        def typed(node: Any) -> Any:
            return registry[node.path]

        for node in graph.nodes[1:]:
            chosen = random.choice(registry.providing(typed(node).provides))
            graph = with_node(graph, node.id, chosen, typed)
        for manifest in (m for m in registry.providing(FILTER) if random.random() < 0.3):
            topic = next(t for t in graph.topics if t.endswith(f"/{manifest.filters}"))
            graph = with_filter(graph, topic, manifest.name, manifest, typed)
        nodes = graph.model_dump(mode="json", exclude_defaults=True)["nodes"]
        nodes[0]["path"] = MUJOCO
        random.shuffle(nodes)
        return list(nodes)

    def any(self) -> Entry:
        return self.random.choice(self.nodes)

    def topic(self) -> str:
        topics = [f"{n.get('id')}/{name}" for n in self.nodes for name in n.get("outputs", ())]
        return self.random.choice(topics or ["sim/task"])

    def own(self) -> Entry:
        """A node of the user's, which is added if there is none."""
        if not (own := [node for node in self.nodes if id(node) in self.scripts]):
            self.random.choice((_insert_relay, _insert_typed_relay, _add_tap))(self)
            own = self.nodes[-1:]
        return self.random.choice(own)

    def add(self, inputs: dict[str, str], output: str) -> Entry:
        name = f"own{len(list(self.folder.glob('own*')))}"
        code = RELAY.format(column=_COLUMNS.get(output, "joints_rad"), output=output)
        (self.folder / f"{name}.py").write_text(code)
        node = {"id": name, "path": f"{name}.py", "inputs": inputs, "outputs": [output]}
        self.scripts[id(node)] = f"{name}.py"
        self.nodes.append(node)
        return node

    def repoint(self, old: str, new: str, but: Entry | None = None) -> None:
        for node in (node for node in self.nodes if node is not but):
            for name, topic in node.get("inputs", {}).items():
                if isinstance(topic, str) and f"{topic}/".startswith(f"{old}/"):
                    node["inputs"][name] = new + topic.removeprefix(old)

    def misspelt(self, word: str) -> str:
        at = self.random.randrange(len(word) or 1)
        return word[:at] + self.random.choice(("", word[at : at + 1] * 2, "x")) + word[at + 1 :]

    def input(self) -> tuple[dict[str, Any], str]:
        inputs = self.any().setdefault("inputs", {})
        return inputs, self.random.choice([*inputs] or ["task"])


def _insert_relay(draft: Draft) -> Entry:
    topic = draft.topic()
    kind = topic.rpartition("/")[2]
    node = draft.add({kind: topic}, kind)
    draft.repoint(topic, f"{node['id']}/{kind}", but=node)
    return node


def _insert_typed_relay(draft: Draft) -> None:
    node, choose = _insert_relay(draft), draft.random.choice
    (kind,) = node["outputs"]
    port = {"schema": kind} | choose([{}] * 6 + [{"unit": "mm"}, {"frame": "tool"}, {"rate": 30}])
    needs = [{"packages": ["numpy"]}, {"packages": ["not_here"]}, {"models": ["weights.pt"]}]
    manifest = {
        "format": 1,
        "name": choose([node["id"]] * 9 + ["mujoco"]),
        "provides": FILTER,
        "safety": choose(["motion" if kind == "command" else "policy"] * 9 + ["trusted"]),
        "robots": choose([[]] * 4 + [["panda"]]),
        "run": {"script": node["path"]},
        "needs": choose([{}] * 5 + needs),
        "inputs": {kind: kind},
        "outputs": {kind: port},
    }
    (draft.folder / f"{node['id']}.node.toml").write_text(tomli_w.dumps(manifest))


def _add_tap(draft: Draft) -> None:
    draft.add({"heard": draft.topic()}, "echo")


def _add_timer(draft: Draft) -> None:
    node = draft.random.choice((draft.own, draft.own, draft.any))()
    node.setdefault("inputs", {})["tick"] = f"dora/timer/{draft.random.choice(_TIMERS)}"


def _close_a_cycle(draft: Draft) -> None:
    fed = draft.random.choice(({}, {"task": "sim/task"}))
    first = draft.add(dict(fed), "echo")
    second = draft.add({"heard": f"{first['id']}/echo"}, "echo")
    first["inputs"]["heard"] = f"{second['id']}/echo"


def _rewire(draft: Draft) -> None:
    inputs, name = draft.input()
    inputs[name] = draft.topic()


def _drop_an_input(draft: Draft) -> None:
    inputs, name = draft.input()
    inputs.pop(name, None)


def _add_an_input(draft: Draft) -> None:
    draft.input()[0]["extra"] = draft.topic()


def _use_the_long_form(draft: Draft) -> None:
    inputs, name = draft.input()
    queue = draft.random.choice(({}, {"queue_size": 100}, {"queue_size": 1}, {"queue_sise": 9}))
    inputs[name] = {"source": inputs.get(name), **queue}


def _drop_an_output(draft: Draft) -> None:
    del draft.any().get("outputs", [])[-1:]


def _add_an_output(draft: Draft) -> None:
    draft.any().setdefault("outputs", []).append(draft.random.choice((*_IDS, "task", "echo")))


def _drop_a_node(draft: Draft) -> None:
    draft.nodes.remove(draft.any())


def _copy_a_node(draft: Draft) -> None:
    draft.nodes.append(yaml.safe_load(yaml.safe_dump(draft.any())) | {"id": "twin"})


def _rename(draft: Draft) -> None:
    node, name = draft.any(), draft.random.choice(_IDS)
    draft.repoint(str(node.get("id")), name)
    node["id"] = name


def _misspell_a_key(draft: Draft) -> None:
    node = draft.any()
    key = draft.random.choice(list(node))
    node[draft.misspelt(key)] = node.pop(key)


def _misspell_a_value(draft: Draft) -> None:
    table, key = draft.random.choice(((draft.any(), "path"), draft.input()))
    table[key] = draft.misspelt(str(table.get(key)))


def _add_a_dora_key(draft: Draft) -> None:
    draft.any().update(draft.random.choice(_DORA_KEYS))


def _set_env(draft: Draft) -> None:
    draft.random.choice((draft.own, draft.own, draft.any))()["env"] = draft.random.choice(_ENVS)


def _set_args(draft: Draft) -> None:
    draft.random.choice((draft.own, draft.own, draft.any))()["args"] = draft.random.choice(_ARGS)


def _edit_a_script(draft: Draft) -> None:
    script, edits = draft.folder / draft.scripts[id(draft.own())], draft.random.choices(_EDITS, k=2)
    (draft.folder / "helper.py").write_text(edits[1])
    script.write_text(draft.random.choice([edits[0] + script.read_text()] * 5 + ["print('hi')"]))


def _move_a_script(draft: Draft) -> None:
    node, name = draft.own(), draft.random.choice(_FILES)
    (draft.folder / draft.scripts[id(node)]).rename(draft.folder / name)
    draft.scripts[id(node)] = name
    node["path"] = draft.random.choice([name] * 4 + [node.get("path")])


def _name_an_interpreter(draft: Draft) -> None:
    node = draft.own()
    python = draft.random.choice((sys.executable, "python3", "python9", "venv/bin/python"))
    options = draft.random.choice(("", "", "-u", "-S", "-X utf8", "--nonsense"))
    node.update(path=python, args=f"{options} './{draft.scripts[id(node)]}'")


def _make_a_program(draft: Draft) -> None:
    node, choose = draft.own(), draft.random.choice
    code = (draft.folder / draft.scripts[id(node)]).read_text()
    (program := draft.folder / f"program{len(draft.applied)}").write_text(
        choose([f"#!{line}\n" for line in _SHEBANGS] + [""]) + code
    )
    program.chmod(choose((0o755, 0o755, 0o644)))
    node["path"] = program.name


MUTATIONS: tuple[Callable[[Draft], object], ...] = (
    *(_insert_relay, _insert_typed_relay, _add_tap, _add_timer, _close_a_cycle, _rewire),
    *(_drop_an_input, _add_an_input, _use_the_long_form, _drop_an_output, _add_an_output),
    *(_drop_a_node, _copy_a_node, _rename, _rename, _misspell_a_key, _misspell_a_value),
    *(_add_a_dora_key, _set_env, _set_args, _edit_a_script, _move_a_script),
    *(_name_an_interpreter, _make_a_program),
)
