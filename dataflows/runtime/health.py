"""A bench's nodes as a screen shows them: how they are wired, and how each is faring."""

from collections.abc import Sequence
from dataclasses import replace

from dataflows.graph.bench import Bench
from dataflows.graph.file import RECORDER, Graph
from dataflows.runtime.dispatch import Dispatch
from dataflows.runtime.launch import recorded_as
from engine.core.live import Health, Motion, Node
from engine.core.observation import Fault, Swap


def wiring_of(bench: Bench, graph: Graph) -> tuple[Node, ...]:
    nodes = (
        Node(
            node.id,
            bench.path_of(node),
            tuple(node.inputs.items()),
            node.outputs,
            # On a rig the guard is in the supervisor, which is no node.
            is_trusted=node is graph.simulator and not bench.is_on_rig,
        )
        for node in graph.nodes
    )
    heard = tuple((recorded_as(topic), topic) for topic in graph.topics)
    return *nodes, Node(RECORDER, "benchside:recorder", heard, ())


def all_of(nodes: Sequence[Node], health: Health, detail: str = "") -> tuple[Node, ...]:
    return tuple(replace(node, health=health, detail=detail) for node in nodes)


def but(nodes: Sequence[Node], name: str | None, health: Health, detail: str) -> tuple[Node, ...]:
    return tuple(replace(n, health=health, detail=detail) if n.id == name else n for n in nodes)


def after(nodes: Sequence[Node], fault: Fault, is_up: bool) -> tuple[Node, ...]:
    """A fault that is no one node's, such as a timeout or the end of dora, shows on them all."""
    if not any(node.id == fault.node for node in nodes):
        return all_of(nodes, Health.FAILED, fault.detail)
    if is_up:
        others = all_of(nodes, Health.WAITING, f"for {fault.node} to be restarted")
    else:
        others = all_of(nodes, Health.EXITED, f"stopped after the fault in {fault.node}")
    return but(others, fault.node, Health.FAILED, fault.detail)


def changing(nodes: Sequence[Node], swaps: Sequence[Swap]) -> tuple[Node, ...]:
    shown = all_of(nodes, Health.WAITING, f"for {', '.join(swap.node for swap in swaps)} to change")
    for swap in swaps:
        detail = "restarting" if swap.old == swap.new else f"changing to {swap.new}"
        shown = but(shown, swap.node, Health.STARTING, detail)
    return shown


def at_work(nodes: Sequence[Node], dispatch: Dispatch) -> tuple[Node, ...]:
    """Each node has the worst health that it has in any lane."""
    shares = [share for share in dispatch.shares.values() if not share.finished]
    stalls = dispatch.stalls()
    if shares and all(share.motion is Motion.HELD for share in shares):
        shown = all_of(nodes, Health.WAITING, "held until the lease is renewed")
    elif any(share.motion is Motion.LISTENING for share in shares):
        shown = all_of(nodes, Health.WAITING, "for the operator's reply")
    elif len(stalls) >= max(1, len(shares)):
        shown = all_of(nodes, Health.WAITING, f"for {stalls[0].node}")
    else:
        shown = all_of(nodes, Health.RUNNING)
    for stall in sorted(stalls, key=lambda stall: stall.silent_s):
        place = f" in lane {stall.lane}" if len(dispatch.shares) > 1 else ""
        shown = but(
            shown, stall.node, Health.STALLED, f"no answer for {stall.silent_s:.0f} s{place}"
        )
    return shown
