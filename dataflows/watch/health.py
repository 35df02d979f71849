"""Each node's health, from what dora says of its process and from its topics."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from dataflows.graph.file import timer_hz
from engine.core.live import Health, Node, Topic

_SILENT_S = 3.0
_SILENT_PERIODS = 5


def topics_of(node: Node) -> list[str]:
    return [f"{node.id}/{output}" for output in node.outputs]


def with_metrics(node: Node, info: Mapping[str, Any] | None) -> Node:
    """`info` is its entry in dora's list of nodes. An ended node's metrics lapse in a minute."""
    if info is None:
        return replace(node, health=Health.EXITED, detail="removed from the graph")
    if not (metrics := info["metrics"]):
        return node
    restarts = f"restarts: {metrics['restart_count']}" if metrics["restart_count"] else ""
    health, detail = {
        "running": (Health.RUNNING, restarts),
        "restarting": (Health.STARTING, "dora is restarting it"),
        "degraded": (Health.STALLED, f"timed out: {', '.join(metrics['broken_inputs'])}"),
        "failed": (Health.FAILED, "it exited with an error; see dora logs"),
        "stopped": (Health.EXITED, ""),
    }.get(metrics["status"], (Health.UNKNOWN, metrics["status"]))
    if health in (Health.FAILED, Health.EXITED):
        return ended(node, detail)
    usage = {"cpu_share": metrics["cpu_usage"] / 100, "memory_mb": metrics["memory_mb"]}
    return replace(node, health=health, detail=detail, **usage)


def ended(node: Node, failure: str = "") -> Node:
    health = Health.FAILED if failure else Health.EXITED
    return replace(node, health=health, detail=failure, cpu_share=None, memory_mb=None)


def out_of_sight(node: Node) -> Node:
    if node.health in (Health.FAILED, Health.EXITED):
        return node
    return replace(node, health=Health.UNKNOWN, detail="", cpu_share=None, memory_mb=None)


def failure(result: Mapping[str, Any]) -> str:
    """Of a node in a graph that has ended. Empty if it did not fail."""
    match result.get("Err"):
        case {"exit_status": {"ExitCode": code}}:
            return f"exit status {code}"
        case {"exit_status": {"Signal": number}}:
            return f"killed by signal {number}"
    return "it failed; see dora logs" if "Err" in result else ""


def with_traffic(node: Node, topics: Mapping[str, Topic], listened_s: float) -> Node:
    """Only the topics that are watched count."""
    own = [topics[name] for name in topics_of(node) if name in topics]
    if node.health not in (Health.RUNNING, Health.UNKNOWN) or not own:
        return node
    silent = [topic for topic in own if _is_silent(topic, listened_s)]
    if any(topic.messages for topic in own if topic not in silent):
        return replace(node, health=Health.RUNNING)
    if not (owed := [topic for topic in silent if topic.declared_hz]):
        is_idle = silent and node.health is Health.RUNNING
        return replace(node, health=Health.WAITING, detail="sends nothing") if is_idle else node
    sources = [source for _, source in node.inputs if not timer_hz(source)]
    if starved := [s for s in sources if s in topics and _is_silent(topics[s], listened_s)]:
        return replace(node, health=Health.WAITING, detail=f"nothing comes on {starved[0]}")
    detail = f"{owed[0].name} is silent, and should keep {owed[0].declared_hz:.4g} Hz"
    return replace(node, health=Health.STALLED, detail=detail)


def _is_silent(topic: Topic, listened_s: float) -> bool:
    rate_hz = topic.declared_hz or topic.rate_hz
    patience_s = max(_SILENT_S, _SILENT_PERIODS / rate_hz if rate_hz else 0)
    return (listened_s if topic.age_s is None else topic.age_s) > patience_s
