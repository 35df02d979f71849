"""Turns what the diagnoser found into a fault, and lists the nodes that could stand in."""

import time

from dataflows.diagnosis.diagnoser import Finding
from dataflows.graph.bench import Bench
from engine.core.contract import NO_NODE
from engine.core.model import Config
from engine.core.observation import Fault, FaultKind, Symptom
from engine.core.slots import slot_of

_SAID = {
    Symptom.LAG: "lags",
    Symptom.DROP: "drops messages",
    Symptom.STALE: "gives stale output",
    Symptom.BIAS: "gives biased output",
}
_PROBE_S = 0.05


def fault_of(finding: Finding) -> Fault:
    detail = f"{finding.node} {_SAID[finding.symptom]}: {finding.evidence}"
    kind = FaultKind.NODE_DEGRADED
    return Fault(kind=kind, node=finding.node, detail=detail, symptom=finding.symptom)


def with_silence(fault: Fault, silent: list[Finding]) -> Fault:
    """A node that ends while it owes nothing leaves no trace, and only its status shows it."""
    if not silent or (silent[0].node != fault.node and fault.kind is FaultKind.NODE_CRASH):
        return fault.model_copy(update={"symptom": Symptom.ENDED})
    node, evidence = silent[0].node, silent[0].evidence
    detail = f"{fault.detail}; {evidence}" if node == fault.node else evidence
    return Fault(kind=fault.kind, node=node, detail=detail, symptom=Symptom.SILENT)


def alternatives(bench: Bench, config: Config, node: str) -> tuple[Config, ...]:
    """Each other choice for the node's slot whose graph validates. Doing without comes last."""
    if (slot := slot_of(bench.profile, node)) is None:
        return ()
    choices = sorted(bench.profile.params[slot].options, key=lambda choice: choice == NO_NODE)
    swaps: list[Config] = [{slot: choice} for choice in choices if choice != config[slot]]
    return tuple(swap for swap in swaps if not bench.check(bench.graph_for(config | swap)))


def machine_slowdown() -> float:
    """How many times longer than its processor time a piece of work takes just now."""
    began_s, worked_s = time.monotonic(), time.thread_time()
    while time.thread_time() - worked_s < _PROBE_S:
        pass
    return (time.monotonic() - began_s) / _PROBE_S
