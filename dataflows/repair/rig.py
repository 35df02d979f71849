"""Diagnoses an episode on a rig once it has ended, with no control and no swap."""

from collections.abc import Mapping

from dataflows.diagnosis.circuit import circuit_of
from dataflows.diagnosis.diagnoser import diagnose
from dataflows.graph.bench import Bench
from dataflows.repair.findings import fault_of, machine_slowdown
from dataflows.repair.records import load_history, save_history, surveys_of
from engine.core.observation import Fault
from engine.core.runner import Job

_CAUTION = 3.0  # as one row decides, and nothing checks it


def degradation(bench: Bench, sources: Mapping[str, str], job: Job) -> Fault | None:
    """A node is judged only on the parameters that it last answered well."""
    if not (job.history and job.folder):
        return None
    history, circuit = load_history(job.history), circuit_of(bench, job.config, sources)
    surveys = surveys_of(job.folder, circuit)
    known = {s.node for s in circuit.stages if history.of(s).settings.get(s.lineage) == s.setting}
    if diagnose(surveys, circuit, history, caution=_CAUTION):
        for finding in diagnose(surveys, circuit, history, machine_slowdown(), _CAUTION):
            if finding.node in known:
                return fault_of(finding)
    history.learn(circuit, surveys, job.seeds)
    save_history(job.history, history)
    return None
