"""The runner of a campaign at the bench: it diagnoses each job, and restarts a degraded node.

What the traces suggest is checked by a control, which asks the node again with parameters and
seeds that it once answered well. So nothing that a configuration does is taken for degradation.
"""

import itertools
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from dataflows.diagnosis.circuit import Circuit, Stage, circuit_of
from dataflows.diagnosis.diagnoser import Finding, diagnose, silences
from dataflows.diagnosis.past import History
from dataflows.diagnosis.readings import Survey
from dataflows.diagnosis.sentry import Watch
from dataflows.graph.written import written_ids
from dataflows.repair.findings import alternatives, fault_of, machine_slowdown, with_silence
from dataflows.repair.posting import PostedGraph
from dataflows.repair.records import load_history, save_history, surveys_of
from dataflows.runtime.agreement import EXHIBITS
from dataflows.runtime.results import hash_records, write_episodes
from dataflows.runtime.runner import DataflowRunner
from engine.core.contract import Profile
from engine.core.injections import Injection
from engine.core.observation import Fault, FaultKind, Observation, Swap, Symptom
from engine.core.problems import suggest
from engine.core.runner import Job
from engine.core.slots import slot_of

_EXCUSED_AFTER = 2  # controls that cleared a node, after which it no longer ends that job
_SILENT = (FaultKind.NODE_CRASH, FaultKind.NODE_HANG)
_WRONG = "wrong_objects"


class _CutShortError(Exception):
    """A stop or a fault ended a control."""

    def __init__(self, fault: Fault | None) -> None:
        self.fault = fault


class WatchedRunner(DataflowRunner):
    """A job with no `history`, such as a rollout's, runs unwatched."""

    def __init__(self, profile: Profile, profile_path: Path) -> None:
        super().__init__(profile, profile_path)
        self._graph = self._posted = PostedGraph(self._bench)
        self._history = History()
        self._ailing: set[str] = set()  # to restart
        self._injected: set[Injection] = set()
        self._restarts: list[Swap] = []  # for the next observation
        self._stops_before = 0

    def why_not_injectable(self, node: str) -> str:
        bench = self._bench
        if bench.profile.talks_to_operator:
            return "nodes are not diagnosed while the robot talks to the operator"
        nodes = {each.id: each for each in bench.graph_for(bench.profile.defaults).nodes}
        del nodes[bench.graph.simulator.id]
        if node not in nodes and not slot_of(bench.profile, node):
            return f'the graph has no node "{node}" beside its simulator; {suggest(node, nodes)}'
        if not any(manifest and manifest.is_built_in for manifest in bench.candidates(node)):
            return f"{node} is your own program, and a fault goes only into a built-in node"
        return ""

    def start(self) -> None:
        ailing, self._ailing = self._ailing, set()
        restarts = [self.restart(node) for node in sorted(ailing) if self._graph.instance]
        self._restarts += restarts
        if any(each.failure for each in restarts):
            self.close()
        super().start()

    def close(self) -> None:
        self._ailing, self._injected = set(), set()
        super().close()

    def run(self, job: Job) -> Observation:
        # A control asks the same again, which cannot be done with a person.
        if not (job.history and job.folder) or self._bench.profile.talks_to_operator:
            return super().run(job)
        self._stops_before, self._history = self._stops, load_history(job.history)
        if over := self._injected - set(job.injections):  # unnoticed, they must spoil no other job
            self._ailing |= {each.node for each in over}
            self.start()
        self._injected = set(job.injections)
        seen = self._examined(job, job.folder)
        seen = seen.model_copy(update={"swaps": (*self._restarts, *seen.swaps)})
        self._restarts = []
        if not job.candidate:  # no later experiment may be diagnosed against held-out episodes
            save_history(job.history, self._history)
        fault = seen.fault
        self._injected = {each for each in self._injected if not fault or each.node != fault.node}
        if not (fault and fault.symptom and fault.node):
            return seen
        self._ailing.add(fault.node)
        others = alternatives(self._bench, job.config, fault.node)
        return seen.model_copy(update={"fault": fault.model_copy(update={"alternatives": others})})

    def _examined(self, job: Job, folder: Path) -> Observation:
        """A job that the sentry ended is run again, once controls have cleared its suspects."""
        # An agent's code has no healthy past, and may give the nodes after it anything. So every
        # fault is that version's, and the history learns nothing from it.
        if written_ids(self._graph_of(job)):
            return self._run_under(job, None)
        history, circuit = self._history, circuit_of(self._bench, job.config, self.sources)
        cleared, is_guarded, earlier = Counter[tuple[str, Symptom]](), True, None
        while True:
            excused = frozenset(k for k, count in cleared.items() if count >= _EXCUSED_AFTER)
            watch = Watch(circuit=circuit, history=history.about(circuit), excused=excused)
            seen = _carried(earlier, self._run_under(job, watch if is_guarded else None))
            dispatch, was_refused = self._dispatch, self._posted.was_refused
            if self._is_stopped() or (seen.halted and not was_refused):
                return seen
            surveys = surveys_of(folder, circuit)
            found = diagnose(surveys, circuit, history)
            _note(history, circuit, surveys)
            try:
                fault = self._fault_in(job, circuit, seen.fault, surveys, found)
            except _CutShortError as error:
                if not (fault := error.fault):
                    return seen.model_copy(update={"halted": True})
            if fault and seen.halted and dispatch:
                write_episodes(folder, dispatch.shares.values(), fault.kind.value)
                failures = {k.replace("halted", fault.kind): n for k, n in seen.failures.items()}
                seen = seen.model_copy(
                    update={"failures": failures, "traces": hash_records(folder)}
                )
            if fault:
                return seen.model_copy(update={"fault": fault, "halted": False})
            if not was_refused:
                if not (job.candidate or job.injections):  # held-out seeds must stay unused
                    history.learn(circuit, surveys, job.seeds[: self.batch])
                return seen
            for finding in found:
                stage = _stage(circuit, finding.node)
                for each in surveys:
                    history.of(stage).learn(stage, each.readings[stage.node])
            suspects = {(finding.node, finding.symptom) for finding in found} - excused
            cleared.update(suspects)
            is_guarded, earlier = bool(suspects), seen
            for path in (*folder.glob("lane_*/*.arrows"), *folder.glob(f"lane_*/{EXHIBITS}/*")):
                path.unlink()

    def _fault_in(
        self,
        job: Job,
        circuit: Circuit,
        fault: Fault | None,
        surveys: list[Survey],
        found: list[Finding],
    ) -> Fault | None:
        """With a `symptom` where a node is to blame, and not the configuration."""
        suspect = None
        if fault is None:
            for finding in found:
                if finding.symptom is Symptom.DROP:  # first answers cannot show it
                    suspect = suspect or fault_of(finding)
                elif confirmed := self._control(job, _stage(circuit, finding.node)):
                    is_same = (finding.node, finding.symptom) == (confirmed.node, confirmed.symptom)
                    return fault_of(finding if is_same else confirmed)
        elif fault.kind is FaultKind.TIMEOUT and found:
            suspect = fault_of(next((f for f in found if f.symptom is Symptom.LAG), found[0]))
        elif (blamed := self._blamed(fault, circuit, surveys)).symptom:
            suspect = blamed
        if suspect is None or suspect.node != job.mended:
            return suspect or fault
        return suspect if self._fails_again(job, _stage(circuit, job.mended)) else fault

    def _control(self, job: Job, stage: Stage) -> Finding | None:
        """What the node, or one before it, shows in each of two openings. Nothing moves."""
        past, lanes = self._history.of(stage), self._bench.settings.simulator.processes
        # With some seeds left out, an answer that is merely being repeated is the wrong one.
        spare = lanes if len(past.seeds) >= 2 * lanes else 0
        found: dict[str, Finding] | None = None
        for seeds in (past.seeds[spare:], past.seeds[: len(past.seeds) - spare]):
            with self._controlled(job, stage, seeds, is_opening=True) as (circuit, surveys, seen):
                if seen.fault:
                    raise _CutShortError(self._blamed(seen.fault, circuit, surveys))
                now = diagnose(surveys, circuit, self._history)
                if any(each.symptom is Symptom.LAG for each in now):
                    now = diagnose(surveys, circuit, self._history, machine_slowdown())
                _note(self._history, circuit, surveys)
            suspects = (*stage.upstream, stage.node) if found is None else found
            if not (found := {each.node: each for each in now if each.node in suspects}):
                return None
        return next(iter((found or {}).values()))

    def _fails_again(self, job: Job, stage: Stage) -> bool:
        """Whether the node, restarted, also fails on what it last did well."""
        if not (known := self._history.of(stage).seeds):
            return False
        count = 2 * self._bench.profile.episodes  # it may fail only after some time at work
        seeds = tuple(itertools.islice(itertools.cycle(known), count))
        self._ailing.add(stage.node)
        self.start()
        with self._controlled(job, stage, seeds, is_opening=False) as (circuit, surveys, seen):
            named = [each.node for each in diagnose(surveys, circuit, self._history)]
            fault = seen.fault and self._blamed(seen.fault, circuit, surveys)
            return stage.node in (*named, fault and fault.node)

    @contextmanager
    def _controlled(
        self, job: Job, stage: Stage, seeds: tuple[int, ...], is_opening: bool
    ) -> Iterator[tuple[Circuit, list[Survey], Observation]]:
        config = job.config | self._history.of(stage).setting_for(stage)
        circuit = circuit_of(self._bench, config, self.sources)
        watch = Watch(circuit=circuit, history=History(), is_control=True) if is_opening else None
        with TemporaryDirectory(prefix="benchside-") as folder:
            if not self._is_stopped():
                control = replace(job, config=config, seeds=seeds, folder=Path(folder))
                seen = self._run_under(control, watch)
            if self._is_stopped():
                raise _CutShortError(None)
            yield circuit, surveys_of(Path(folder), circuit), seen

    def _blamed(self, fault: Fault, circuit: Circuit, surveys: list[Survey]) -> Fault:
        is_node = fault.kind in _SILENT and circuit.stage(fault.node)
        return with_silence(fault, silences(surveys, circuit)) if is_node else fault

    def _run_under(self, job: Job, watch: Watch | None) -> Observation:
        with self._posted.watching(watch):
            return super().run(job)

    def _is_stopped(self) -> bool:
        return self._is_latched or self._stops != self._stops_before


def _stage(circuit: Circuit, node: str) -> Stage:
    stage = circuit.stage(node)
    assert stage
    return stage


def _note(history: History, circuit: Circuit, surveys: list[Survey]) -> None:
    for each, stage in itertools.product(surveys, circuit.stages):
        history.of(stage).note(stage, each.readings[stage.node])


def _carried(earlier: Observation | None, seen: Observation) -> Observation:
    """Running a job again hides no swap, and no wrong object."""
    if earlier is None:
        return seen
    counts = [each.metrics[_WRONG] for each in (seen, earlier) if _WRONG in each.metrics]
    worst = {_WRONG: max(counts, key=lambda count: count.value)} if counts else {}
    kept = {"metrics": seen.metrics | worst, "swaps": (*earlier.swaps, *seen.swaps)}
    return seen.model_copy(update=kept)
