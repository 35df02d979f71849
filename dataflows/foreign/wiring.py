"""The copy of a graph that dora is given, and how each node in it is really started."""

import copy
import shlex
import sys
from collections.abc import Mapping
from typing import Any

from dataflows.foreign import wrapper
from dataflows.foreign.file import (
    TAP,
    WATCHER,
    ForeignGraph,
    ForeignNode,
    operator_source,
    operators_of,
)
from dataflows.foreign.plan import Plan
from dataflows.foreign.settings import Way, with_option
from dataflows.graph.file import env_text
from dataflows.runtime.private import ISOLATED_PYTHON, LEAN_NODE, LOSSLESS, private_environment
from engine.runners.environment import OWN_VARIABLES, as_text

WRAPPER = (sys.executable, "-I", "-S", wrapper.__file__)

# `env` goes to the wrappers over a socket instead, because it may hold secrets.
_DROPPED = ("env", "build", "deploy", "shared_memory_pool_size")
_LOSSY = {"queue_size": 100, "queue_policy": "drop_oldest"}  # so that no sender ever waits
_NETWORK_SETTINGS = ("DORA_ZENOH_", "ZENOH_")


def wired_copy(graph: ForeignGraph, plan: Plan, is_watched: bool) -> dict[str, Any]:
    # An input that never closes, so that dora leaves it to the host to end the tap.
    inputs: dict[str, Any] = {"hold": f"{TAP}/hold"}
    if plan.metrics_topic:
        inputs["metrics"] = {"source": plan.metrics_topic, **LOSSLESS}
    if cue(plan) == "until":
        inputs["until"] = {"source": plan.until_topic, **LOSSLESS}
    tap = {"id": TAP, "inputs": inputs, "outputs": ["hold"], **_wrapped(TAP, is_operator=False)}
    nodes = [*map(_wired, graph.nodes.values()), tap]
    if is_watched:
        heard = {f"topic{n}": {"source": topic, **_LOSSY} for n, topic in enumerate(graph.topics)}
        nodes.append({"id": WATCHER, "inputs": heard, **_wrapped(WATCHER, is_operator=False)})
    return _without(graph.keys) | {"nodes": nodes}


def cue(plan: Plan) -> str | None:
    """The tap's input whose first message ends the run."""
    if plan.until_topic is None:
        return None
    return "metrics" if plan.until_topic == plan.metrics_topic else "until"


def _without(keys: Mapping[str, Any]) -> dict[str, Any]:
    return {key: copy.deepcopy(value) for key, value in keys.items() if key not in _DROPPED}


def _wrapped(name: str, is_operator: bool) -> dict[str, Any]:
    """An operator has no path. dora runs it in the `python` on its PATH, which is the wrapper."""
    program = {} if is_operator else {"path": "/bin/sh", "args": "-c 'exec bin/python'"}
    return program | {"env": {wrapper.NODE_VARIABLE: f"node:{name}"}}


def _wired(node: ForeignNode) -> dict[str, Any]:
    keys = _without(node.keys) | _wrapped(node.id, bool(node.operators))
    for operator in operators_of(keys):
        operator.pop("build", None)
        kind = next(kind for kind in ("python", "shared-library", "wasm") if kind in operator)
        operator[kind] = str(node.cwd / operator_source(operator))
    return keys


def node_orders(graph: ForeignGraph, plan: Plan, environ: Mapping[str, str]) -> dict[str, Any]:
    """For each wrapper, by node."""
    base = private_environment(environ)
    own = {TAP: ("dataflows.foreign.tap",), WATCHER: ("dataflows.foreign.watcher", *graph.topics)}
    orders: dict[str, Any] = {
        name: {"argv": (*ISOLATED_PYTHON, "-m", *words), "cwd": ".", "env": base | LEAN_NODE}
        for name, words in own.items()
    }
    logs_read = any(s.startswith("dora/logs") for n in graph.nodes.values() for s in n.sources)
    for node in graph.nodes.values():
        env = {
            name: env_text(value)
            for name, value in node.env.items()
            if name not in (*plan.keep_env, *OWN_VARIABLES)
            and not name.startswith(_NETWORK_SETTINGS)
        }
        env |= {s.key: as_text(s.value) for s in plan.set if (s.node, s.way) == (node.id, Way.ENV)}
        sends_logs = any(p.get("send_stdout_as") or p.get("send_logs_as") for p in node.parts)
        orders[node.id] = {
            "argv": _command(node, plan, environ),
            "cwd": str(node.cwd),
            "env": base | {"PWD": str(node.cwd), "PYTHONUNBUFFERED": "1"} | env,
            "logs_to_dora": logs_read or sends_logs,
        }
    return orders


def conda_env(node: ForeignNode) -> str | None:
    sources = (operator.get("python") for operator in node.operators)
    return next((source["conda_env"] for source in sources if isinstance(source, dict)), None)


def _command(node: ForeignNode, plan: Plan, environ: Mapping[str, str]) -> list[str]:
    if node.operators:
        name = conda_env(node)
        python = ["conda", "run", "-n", name, "python"] if name else [plan.python]
        return [*python, "-c", "import dora; dora.start_runtime()"]
    if node.path == "shell":
        return ["/bin/sh", "-c", node.args]
    words = shlex.split(node.args)
    for setting in plan.set:
        if (setting.node, setting.way) == (node.id, Way.ARG):
            words = with_option(words, setting.key, setting.value)
    program = str(node.programs(environ)[0])
    return [*([plan.python] if node.is_python else []), program, *words]
