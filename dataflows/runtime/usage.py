"""What each node takes of processor and memory. dora gives every node its own process group."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

import psutil

from dataflows.runtime.polled import Polled
from engine.core.live import Health, Node

_EVERY_S = 1.5
_CPU_STEP = 0.05


class Usage:
    """`groups` maps each process group to its node. A group's leader is our own wrapper."""

    def __init__(self, groups: Callable[[], Mapping[int, str]]) -> None:
        self._groups = groups
        self._spent: dict[int, tuple[float, float]] = {}  # by process: when, and processor time
        self._figures: Polled[dict[str, tuple[float | None, float]]]
        self._figures = Polled(self._measure, _EVERY_S, {})

    def added_to(self, nodes: Iterable[Node]) -> tuple[Node, ...]:
        figures = self._figures.read()
        return tuple(
            replace(node, cpu_share=figures[node.id][0], memory_mb=figures[node.id][1])
            if node.id in figures and node.health not in (Health.EXITED, Health.FAILED)
            else node
            for node in nodes
        )

    def _measure(self) -> dict[str, tuple[float | None, float]]:
        groups, before, self._spent = self._groups(), self._spent, {}
        cpu: dict[str, float] = defaultdict(float)
        memory_mb: dict[str, float] = defaultdict(float)
        for pid in psutil.pids() if groups else ():
            with suppress(OSError, psutil.Error):
                if pid not in groups and (node := groups.get(os.getpgid(pid))):
                    process, now_s = psutil.Process(pid), time.monotonic()
                    memory_mb[node] += process.memory_info().rss / 1e6
                    self._spent[pid] = now_s, sum(process.cpu_times()[:2])
                    then_s, spent_s = before.get(pid, (None, 0.0))
                    if then_s and now_s - then_s < 3 * _EVERY_S:
                        cpu[node] += (self._spent[pid][1] - spent_s) / (now_s - then_s)
        return {
            node: (_coarse(cpu[node]) if node in cpu else None, float(f"{size_mb:.2g}"))
            for node, size_mb in memory_mb.items()
        }


def _coarse(share: float) -> float:
    return round(round(share / _CPU_STEP) * _CPU_STEP, 2)
