"""Sees a new instance through to the point where every lane can take work."""

import sys
from collections.abc import Callable

import psutil

from dataflows.graph.bench import Bench
from dataflows.graph.catalogue import GENESIS, MUJOCO, RIG
from dataflows.graph.file import RECORDER, Graph
from dataflows.runtime.caption import captioned
from dataflows.runtime.instance import Instance, ticks
from dataflows.runtime.messages import Build, Glimpse, Ready, Starting
from engine.core.errors import BlockedError

FIRST_STEP = Starting(step="starting dora", fraction=0)

_STEP_S = 900  # one cold kernel on a slow, busy machine
JOIN_S = 60
_LANE_GB = {GENESIS: 1.5, MUJOCO: 0.5, RIG: 0}  # not counting the libraries that lanes share


def check_memory(bench: Bench) -> None:
    """Otherwise the kernel would find out first, and might kill anything of the user's."""
    needed_gb = bench.settings.simulator.processes * _LANE_GB[bench.physics]
    free_gb = psutil.virtual_memory().available / 1e9
    if needed_gb > free_gb:
        raise BlockedError(
            f"the simulators need {needed_gb:g} GB of memory and {free_gb:.1f} GB is free; "
            "free some, or lower [simulator] processes"
        )


def await_ready(
    instance: Instance,
    bench: Bench,
    on_step: Callable[[Starting], None],
    is_cancelled: Callable[[], bool],
) -> None:
    """Raises `BlockedError` if a program ends or stalls first."""
    steps = dict.fromkeys(instance.lanes, FIRST_STEP)
    awaited = {(lane, node) for lane in instance.lanes for node in lane.listeners}
    quiet_s = 0.0
    for elapsed_s in ticks():
        quiet_s += elapsed_s
        for lane, node, message in instance.messages(0.1):
            if message is None and node != RECORDER:
                build = Build(
                    settings=bench.to_build(instance.graph),
                    physics=bench.physics,
                    shows_scene=lane is instance.lanes[0],
                    inputs=tuple(instance.graph.simulator.inputs),
                    outputs=bench.published(instance.graph),
                )
                instance.send(lane, node, build)
            elif isinstance(message, Glimpse):
                lane.scene = captioned(message, (), ())
            elif isinstance(message, Starting):
                steps[lane], quiet_s = message, 0.0
            elif isinstance(message, Ready):
                awaited.discard((lane, node))
        on_step(slowest := min(steps.values(), key=lambda step: step.fraction))
        if not awaited or is_cancelled():
            return
        if crash := instance.crash():
            raise BlockedError(f"the dataflow did not start: {crash.detail}; {_fix(crash.detail)}")
        if quiet_s > (_STEP_S if 0 < slowest.fraction < 1 else JOIN_S):
            raise BlockedError(_stall(bench, instance.graph, slowest, quiet_s))


def _fix(cause: str) -> str:
    if any(name in cause for name in ("libGL", "libX", "OpenGL", "EGL")):
        return "install Genesis's system libraries: apt-get install libgl1 libxrender1 libegl1"
    if "No module named" in cause:
        return (
            "a .py node runs in the python3 on your PATH, so install it there (with dora-rs 1.1), "
            f"or activate an environment that has it, such as {sys.prefix}"
        )
    return "fix that, and run again"


def _stall(bench: Bench, graph: Graph, step: Starting, quiet_s: float) -> str:
    typed = {node.id: bench.manifest_of(node) for node in graph.nodes}
    own = [name for name, manifest in typed.items() if not (manifest and manifest.is_built_in)]
    advice = f"check that these nodes call dora.Node(): {', '.join(own)}"
    fix = advice if own and step.fraction == 1 else "check the machine's load and memory"
    return f"the dataflow did not start: it spent {quiet_s:.0f} s {step.step}; {fix}"
