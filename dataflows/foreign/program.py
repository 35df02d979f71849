"""A lab's graph, as a program that the runner can run."""

import json
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from dataflows.foreign import keys
from dataflows.foreign.file import ForeignNode, read_graph
from dataflows.foreign.monitor import GraphMonitor
from dataflows.foreign.output import own_words
from dataflows.foreign.plan import REPORT, Crash, Plan, Report
from dataflows.foreign.roster import WATCH_VARIABLE
from dataflows.foreign.wiring import conda_env
from dataflows.graph.bench import find_graph
from dataflows.graph.file import is_foreign
from dataflows.runtime.private import ISOLATED_PYTHON
from engine.core.contract import Profile
from engine.core.errors import BlockedError
from engine.core.observation import Fault, FaultKind
from engine.core.problems import refusal
from engine.core.secrets import redacted
from engine.runners.command import Command
from engine.runners.endings import classify, classify_error, one_line
from engine.runners.environment import as_text, environment
from engine.runners.metrics import needed_metrics, read_metrics, select_metrics
from engine.runners.protocol import Again, Ending, Launch, Run
from engine.runners.sources import hash_files

_NOTICE_S = 1.0  # short, as a node that ignores STOP may be moving something
_HAS_DORA = "import importlib.util as u, sys; sys.exit(not u.find_spec('dora'))"
_BENCH_GRAPH = "uses Benchside's own nodes; remove moves_hardware, metrics_topic and until"


class GraphProgram:
    def __init__(self, profile: Profile, profile_path: Path, *, environ: Mapping[str, str]) -> None:
        """Raises `BadInputError`."""
        spec, path = profile.runner, find_graph(profile, profile_path)
        if not is_foreign(path):
            raise refusal(profile_path, {("runner",): f"{path.name} {_BENCH_GRAPH}"})
        self._profile, self._spec = profile, spec
        self._folder = profile_path.parent.resolve()
        # With a stand-in for the graph, this checks the keys that commands have too, freezes
        # `sources`, and runs a verify command.
        as_command = spec.model_copy(update={"command": (sys.executable,), "dataflow": None})
        ordinary = profile.model_copy(update={"runner": as_command})
        self._command = Command(ordinary, profile_path, environ=environ, built_in=False)
        self._environ = {**environ, "PWD": str(path.parent)}
        self._variables = self._environ | {name: as_text(v) for name, v in spec.env.items()}
        self._graph = read_graph(path, self._variables)
        if problems := dict(keys.graph_problems(profile, self._graph)):
            raise refusal(profile_path, problems)
        self._python = self._find("python3") or self._find("python") or "python3"
        named = (node.files(self._variables) for node in self._graph.nodes.values())
        self._files = self._graph.files.union(*named)
        self.monitor = GraphMonitor(self._graph, lambda run: not self._is_command(run))

    def hash_sources(self) -> dict[str, str]:
        files = self._files if self._spec.sources is None else self._graph.files
        written = self._graph.path.parent / (self._spec.metrics_file or "")
        return self._command.hash_sources() | hash_files(files - {written}, self._folder)

    def describe(self) -> str:
        spec, nodes = self._spec, self._graph.nodes
        seconds, topic = keys.until_s(spec), keys.until_topic(spec)
        until = f"{seconds:g} s" if seconds else f"a message on {topic}" if topic else "it exits"
        metrics = spec.metrics_topic or spec.metrics_file or "the nodes' output"
        lines = [
            f"graph: {self._graph.path}",
            f"nodes: {', '.join(nodes)}",
            f"metrics: {metrics}",
            f"until: {until}",
        ]
        if any(node.is_python for node in nodes.values()):
            lines.append(f"python: {self._python}")
        if verify := self._profile.verify and self._profile.verify.command:
            lines.append(f"verify: {shlex.join(verify)}")
        lines += [f"build of {n.id}, for you to run: {n.build}" for n in nodes.values() if n.build]
        return "\n".join(lines)

    def check(self) -> None:
        self._command.check()
        for node in self._graph.nodes.values():
            for program in node.programs(self._variables):
                if not program.is_file():
                    raise BlockedError(f"{node.id} needs {program}; {self._how_to_build(node)}")
                if not (node.is_python or shutil.which(program)):
                    raise BlockedError(f"{program} is not executable; run chmod +x on it")
            if conda_env(node) and not self._find("conda"):
                raise BlockedError(f"{node.id} names a conda_env; put conda on your PATH")
        # A node may bring dora with it through its own PYTHONPATH.
        nodes = self._graph.nodes.values()
        if any(n.is_python and not (conda_env(n) or "PYTHONPATH" in n.env) for n in nodes):
            self._check_python()

    def launch(self, run: Run) -> Launch:
        if self._is_command(run):
            return self._command.launch(run)
        spec = self._spec
        plan = Plan(
            graph=self._graph.path,
            folder=run.folder,
            python=self._python,
            grace_s=keys.grace_s(spec),
            limit_s=keys.limit_s(spec),
            metrics_topic=spec.metrics_topic,
            until_topic=keys.until_topic(spec),
            until_s=keys.until_s(spec),
            keep_env=list(spec.env),
            set=keys.settings(self._profile, run.job.config),
        )
        argv = (*ISOLATED_PYTHON, "-m", "dataflows.foreign.host", *plan.words())
        env = environment(self._environ, spec, run)
        env[WATCH_VARIABLE] = "1" if self.monitor.is_watched(run) else ""
        return Launch(argv, self._graph.path.parent, env, _NOTICE_S)

    def conclude(self, run: Run, ending: Ending) -> dict[str, float] | Fault | Again:
        if self._is_command(run):
            return self._command.conclude(run, ending)
        path = run.folder / REPORT
        if not path.exists() or path.stat().st_ctime_ns < ending.began_ns:
            return classify(ending) or Fault(
                kind=FaultKind.TOOL_ERROR, detail="dora gave no report"
            )
        path.write_text(text := redacted(path.read_text("utf-8")), "utf-8")
        report = Report.model_validate_json(text)
        if report.crash:
            return self._fault(report.crash)
        if report.fault:
            return report.fault
        if not (topic := self._spec.metrics_topic):
            return read_metrics(self._profile, run, ending, (self._graph.path.parent, self._folder))
        needed = needed_metrics(self._profile, run)
        return select_metrics(json.loads(report.values), needed, f"the message on {topic}")

    def _fault(self, crash: Crash) -> Fault:
        fault = classify_error(crash.status, own_words(crash.stderr))
        kind, detail = fault.kind, fault.detail
        if (node := self._graph.nodes.get(crash.node)) is None:  # dora, or our own node
            kind = FaultKind.NODE_CRASH
            detail = "it was killed" if crash.status == -signal.SIGKILL else detail
        elif crash.unseen and (limit := node.time_limit):
            kind, detail = FaultKind.NODE_HANG, f"dora killed it, presumably for its {limit}"
        elif kind is FaultKind.MISSING_DATA and node.build:
            detail += f"; {self._how_to_build(node)}"
        return Fault(kind=kind, node=crash.node, detail=one_line(f"{crash.node}: {detail}", 1000))

    def _is_command(self, run: Run) -> bool:
        return bool(run.job.candidate and self._profile.verify and self._profile.verify.command)

    def _find(self, name: str) -> str | None:
        found = shutil.which(name, path=self._variables.get("PATH"))
        return found and str(Path(found).absolute())

    def _how_to_build(self, node: ForeignNode) -> str:
        if not node.build:
            return "restore it"
        return f"Benchside runs no build, so run this yourself in {node.cwd}: {node.build}"

    def _check_python(self) -> None:
        fix = f"activate the graph's environment, or one that has dora-rs 1.1, such as {sys.prefix}"
        if not self._find(self._python):
            raise BlockedError(f"the graph has Python nodes, and python3 is not on PATH; {fix}")
        asked = subprocess.run(
            [self._python, "-c", _HAS_DORA],
            cwd="/",
            env=self._variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        if asked.returncode:
            raise BlockedError(f"the graph's nodes run in {self._python}, which lacks dora; {fix}")
