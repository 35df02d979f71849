"""Whether a graph that validates launches, and how long validation takes."""

import os
import secrets
import statistics
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import count
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from unittest.mock import patch

import yaml
from _common import PICK, report
from _dataflow_mutants import RELAY, Draft

from dataflows.graph.checks.context import Context
from dataflows.graph.checks.interpreter import forget
from dataflows.graph.checks.reading import read_graph
from dataflows.graph.checks.validator import check_graph
from dataflows.graph.file import MOST_NODES
from dataflows.graph.registry import Registry, built_in
from dataflows.runtime.runner import DataflowRunner
from engine.core.contract import Nodes
from engine.core.errors import BadInputError, BlockedError
from engine.core.profile import load_profile
from engine.core.runner import Job

_REPEATS = 15


def measure(graphs: int = 50, seed: int | None = None) -> dict[str, float]:
    """The graphs are drawn afresh unless a seed is given. Each that fails is printed."""
    seed = secrets.randbelow(10**6) if seed is None else seed
    activated = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    with TemporaryDirectory() as work, patch.dict(os.environ, activated):
        times = _validation_times(Path(work))
        valid: dict[object, tuple[Draft, DataflowRunner]] = {}
        drawn = refused = 0
        for drawn, draft in enumerate(_drafts(Path(work), seed), 1):  # noqa: B007
            try:
                valid.setdefault(_content(draft), (draft, _runner(draft)))
            except BadInputError:
                refused += 1
            if len(valid) == graphs:
                break
        with ThreadPoolExecutor(2) as pool:
            failures = list(pool.map(_failure, (runner for _, runner in valid.values())))
        for (draft, _), failure in zip(valid.values(), failures, strict=True):
            if failure:
                print(f"graph {draft.folder.name}, {draft.applied}: {failure}", file=sys.stderr)
    return {
        "launch_rate": failures.count(None) / graphs,
        "launch_graphs": graphs,
        "launch_drawn": drawn,
        "launch_refused": refused,
        "launch_seed": seed,
        **times,
    }


def _drafts(work: Path, seed: int) -> Iterator[Draft]:
    return (Draft(work / f"{seed}-{n}", Random(f"{seed}-{n}")) for n in count())


def _content(draft: Draft) -> object:
    """What makes two graphs the same, whatever the order of their nodes."""
    files = {p.read_text() for p in draft.folder.glob("*") if p.is_file() and p.suffix != ".yml"}
    return frozenset(map(yaml.safe_dump, draft.nodes)), frozenset(files)


def _runner(draft: Draft) -> DataflowRunner:
    """Raises `BadInputError` unless the graph validates. Each node keeps its own defaults."""
    profile = load_profile(PICK / "profile.toml", draft.arm)
    changes = {
        "params": {},
        "nodes": Nodes(),
        "runner": profile.runner.model_copy(update={"dataflow": "graph.yml"}),
        "scene": profile.scene | {"episode_s": 1},
        "simulator": {"arm": draft.arm, "processes": 1, "batch": 2},
    }
    return DataflowRunner(profile.model_copy(update=changes), draft.folder / "profile.toml")


def _failure(runner: DataflowRunner) -> str | None:
    """None if every node joins, and a round of one second gets its commands and ends."""
    try:
        runner.start()
        with ThreadPoolExecutor(1) as pool:
            runner.renew()
            job = pool.submit(runner.run, Job({}, (1, 2), None))
            while wait([job], 0.1).not_done:
                runner.renew()
        seen = job.result()
    except BlockedError as error:
        return str(error)
    finally:
        runner.close()
    if seen.fault:
        return seen.fault.detail
    unusable = [c.reason for c in seen.clamps if c.reason in ("stale", "malformed")]
    return f"its commands were {unusable[0]}" if unusable else None


def _validation_times(work: Path) -> dict[str, float]:
    """From the file to the list of problems. Cold is with no manifest or script remembered."""
    nodes = yaml.safe_load((PICK / "pick.yml").read_text())["nodes"]
    reader, topic = nodes[-1], nodes[-1]["inputs"]["plan"]
    for name in (f"relay{n}" for n in range(MOST_NODES - len(nodes))):
        (work / f"{name}.py").write_text(RELAY.format(column="pick_m", output="plan"))
        relay = {"id": name, "path": f"{name}.py", "inputs": {"plan": topic}, "outputs": ["plan"]}
        nodes.append(relay)
        reader["inputs"]["plan"] = topic = f"{name}/plan"
    (work / "large.yml").write_text(yaml.safe_dump({"nodes": nodes}))
    times = {}
    for name, path in (("validate", PICK / "pick.yml"), ("validate_64", work / "large.yml")):
        times[f"{name}_cold_ms"] = statistics.median(_ms(path, True) for _ in range(_REPEATS))
        times[f"{name}_ms"] = statistics.median(_ms(path, False) for _ in range(_REPEATS))
    return times


def _ms(path: Path, is_cold: bool) -> float:
    if is_cold:
        forget()
        built_in.cache_clear()
    began_s = time.perf_counter()
    problems = check_graph(read_graph(path), Registry.load(), Context(path.parent, "panda"))
    elapsed_s = time.perf_counter() - began_s
    assert not problems, problems
    return elapsed_s * 1000


if __name__ == "__main__":
    report(measure(*map(int, sys.argv[1:])), {})
