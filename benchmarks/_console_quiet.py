"""What a console that nobody touches costs: bytes during a campaign, and CPU while it waits."""

import time
from pathlib import Path

import psutil
from _common import BENCHSIDE
from _console_keys import OVER
from _console_screen import Screen, Sight, launched, shows

_SETTLE_S, _IDLE_S = 3.0, 10.0
_BURST_S = 5.0


def _idle_percent(screen: Screen, sight: Sight) -> tuple[float, float]:
    """Of one core: the console's own process, and that with all that it has started."""
    time.sleep(_SETTLE_S)
    family = [screen.process, *screen.process.children(recursive=True)]
    began_s, before_s = time.monotonic(), list(map(_cpu_s, family))
    time.sleep(_IDLE_S)
    used_s = [_cpu_s(process) - was_s for process, was_s in zip(family, before_s, strict=True)]
    took_s = time.monotonic() - began_s
    if not sight(screen.catch_up()):
        raise SystemExit(f"the console did not stay idle:\n{screen.text}")
    return 100 * used_s[0] / took_s, 100 * sum(used_s) / took_s


def _cpu_s(process: psutil.Process) -> float:
    return float(sum(process.cpu_times()[:4]))


def _kb_s(screen: Screen, from_s: float, to_s: float) -> float:
    sizes = [size for at_s, size in screen.terminal.arrivals if at_s <= to_s]
    earlier = [size for at_s, size in screen.terminal.arrivals if at_s < from_s]
    return (sizes[-1] - earlier[-1]) / 1000 / (to_s - from_s)


def quiet(folder: Path, run: Path) -> dict[str, float]:
    """Leaves a whole campaign in `run`."""
    with launched((BENCHSIDE, "run", "pick", "--seed", 1, "--out", run), folder) as screen:
        moving_s = screen.when(shows("▶ MOVING", "Hypotheses"), 600)
        over_s = screen.when(OVER, 1200)
        starts_s = (moving_s + second for second in range(int(over_s - moving_s - _BURST_S) + 1))
        burst = max(_kb_s(screen, start_s, start_s + _BURST_S) for start_s in starts_s)
        sent, over = _kb_s(screen, moving_s, over_s), _idle_percent(screen, OVER)
    with launched((BENCHSIDE, "run", "pick", "--gate", "experiment"), folder) as screen:
        screen.when(shows("at gate_01"), 600)
        screen.terminal.type(b"a")  # so that the simulators are up, and every meter has figures
        screen.when(at_gate := shows("at gate_02"), 600)
        gated = _idle_percent(screen, at_gate)
    return {
        "ssh_kb_s": sent,
        "ssh_worst_5s_kb_s": burst,
        "idle_cpu_percent": max(gated[0], over[0]),
        "idle_gate_cpu_percent": gated[0],
        "idle_over_cpu_percent": over[0],
        "idle_tree_cpu_percent": max(gated[1], over[1]),
    }
