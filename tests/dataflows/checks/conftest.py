import pytest
import tomli_w
import yaml

from dataflows.graph.checks.context import Context
from dataflows.graph.checks.reading import read_graph
from dataflows.graph.checks.validator import check_graph
from dataflows.graph.registry import Registry
from tests.support.pick import PICK


class Lab:
    """A copy of `pick`'s graph on MuJoCo, whose nodes are keyed by id."""

    def __init__(self, folder):
        self.folder, self.path = folder, folder / "graph.yml"
        self.text = (PICK / "pick.yml").read_text().replace("genesis", "mujoco")
        self.nodes = {node["id"]: node for node in yaml.safe_load(self.text)["nodes"]}

    def add(self, name, inputs, outputs=(), code="import dora", **manifest):
        (self.folder / f"{name}.py").write_text(code)
        self.nodes[name] = {
            "id": name,
            "path": f"{name}.py",
            "inputs": inputs,
            "outputs": [*outputs],
        }
        if manifest:
            ports = {"inputs": {n: n for n in inputs}, "outputs": {n: n for n in outputs}}
            given = {"format": 1, "name": name, "run": {"script": f"{name}.py"}} | ports | manifest
            if isinstance(outputs, dict):
                given["outputs"] = outputs
            (self.folder / f"{name}.node.toml").write_text(tomli_w.dumps(given))
        return self.nodes[name]

    def wire(self, node, **inputs):
        self.nodes[node]["inputs"].update(inputs)

    def save(self, text=None):
        listed = {"nodes": list(self.nodes.values())}
        self.path.write_text(text or yaml.safe_dump(listed, sort_keys=False))
        return self.path

    def problems(self, text=None, **context):
        reading = read_graph(self.save(text))
        return check_graph(reading, Registry.load(), Context(self.folder, **context))

    def found(self, **context):
        return [(problem.code, problem.node) for problem in self.problems(**context)]


@pytest.fixture
def lab(tmp_path, own_python):
    return Lab(tmp_path)
