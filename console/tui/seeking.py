"""Where each key of a replay leads."""

from collections.abc import Sequence

from engine.core import events as ev

_STARTS = (ev.ExperimentStarted, ev.VerificationStarted, ev.RigEpisodeStarted)


def destination(events: Sequence[ev.Event], seq: int, unit: str, way: int) -> int:
    """The number of the event that is one `unit` before or after `seq`."""
    total = len(events)
    if unit == "run":
        end = total if way > 0 else 1
        ahead = range(seq + way, end, way)
        return next((at for at in ahead if isinstance(events[at - 1], _STARTS)), end)
    stride = {"event": 1, "tenth": max(total // 10, 1), "whole": total}[unit]
    return min(max(seq + way * stride, 1), total)
