"""Holds recorded joint angles to a profile's limits, without asking the guard."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from dataflows.graph.settings import CONTROL_DT_S, Settings
from dataflows.graph.topics import decode
from dataflows.traces.jobs import RecordedJob
from dataflows.traces.streams import Stream
from engine.guard.kinematics import Chain, Floats
from engine.guard.limits import Box, Limits

# Each figure's limit, and what is allowed beyond it for a servo's error.
_BOUNDS = {
    "joint_speed_share": (1, 0.05),
    "tool_speed_share": (1, 0.05),
    "range_rad": (0, 0.01),
    "depth_m": (0, 0.005),
}
MEASURES = (*_BOUNDS, "joint_accel_share", "gap_s", "episodes", "excesses", "breaches")


def measure_motion(jobs: Iterable[RecordedJob], settings: Settings) -> dict[str, float]:
    """Empty where a trace has a gap or a NaN, behind which anything may have happened."""
    chain, limits, episodes = settings.arm.chain, settings.limits, []
    for job in jobs:
        if job.gaps():
            return {}
        for state in filter(None, (lane.state for lane in job.recording.lanes.values())):
            episodes += [extremes(*path, chain, limits) for path in _paths(state)]
    if not (episodes and np.isfinite([[*each.values()] for each in episodes]).all()):
        return {}
    return {name: max(each[name] for each in episodes) for name in episodes[0]} | {
        "episodes": len(episodes),
        "excesses": sum(any(e[n] > top for n, (top, _) in _BOUNDS.items()) for e in episodes),
        "breaches": sum(any(e[n] > sum(b) for n, b in _BOUNDS.items()) for e in episodes),
    }


def extremes(time_s: Floats, joints_rad: Floats, chain: Chain, limits: Limits) -> dict[str, float]:
    """Of one arm's path, which is (T,) and (T, joints)."""
    frames, gaps_s = chain.frames(joints_rad), np.diff(time_s)[:, None]
    tool_m = (frames[-1] @ chain.tool)[:, :3, 3]
    balls = [(tool_m, 0.0)]
    balls += [((frames[s.link] @ (*s.center_m, 1))[:, :3], s.radius_m) for s in limits.spheres]
    depths_m = [radius - _distance_m(at, box) for at, radius in balls for box in limits.keep_out]
    speed = np.diff(joints_rad, axis=0) / gaps_s
    accel = np.diff(speed, axis=0) / ((gaps_s[1:] + gaps_s[:-1]) / 2)
    tool_speed = np.linalg.norm(np.diff(tool_m, axis=0) / gaps_s, axis=1)
    figures = {
        "joint_speed_share": np.abs(speed) / limits.joint_speed_rad_s,
        "joint_accel_share": np.abs(accel) / limits.joint_accel_rad_s2,
        "tool_speed_share": tool_speed / limits.tool_speed_m_s,
        "range_rad": [joints_rad - limits.joint_high_rad, limits.joint_low_rad - joints_rad],
        "depth_m": [_distance_m(tool_m, limits.workspace), *depths_m],
        "gap_s": gaps_s,
    }
    return {name: float(np.max(np.asarray(each), initial=0)) for name, each in figures.items()}


def _distance_m(points_m: Floats, box: Box) -> Floats:
    """Negative inside."""
    beyond = np.maximum(box.low_m - points_m, points_m - box.high_m)
    found: Floats = np.linalg.norm(beyond.clip(min=0), axis=1) + beyond.max(axis=1).clip(max=0)
    return found


def _paths(state: Stream) -> Iterator[tuple[Floats, Floats]]:
    """Of each row that moved in a round, to the round's end: it brakes after its verdict."""
    rounds: dict[int | None, dict[int, dict[str, Floats]]] = defaultdict(dict)
    for message in state.messages():
        rounds[message.round][message.tick or 0] = decode(message.rows)
    for by_tick in rounds.values():
        time_s = np.array(list(by_tick), dtype=float) * CONTROL_DT_S
        joints_rad = np.stack([each["joints_rad"] for each in by_tick.values()]).astype(float)
        for row in np.flatnonzero(next(iter(by_tick.values()))["active"]):
            yield time_s, joints_rad[:, row]
