"""Estimate the distance at each reading. A few readings are stray echoes, far too long."""

import statistics


def smooth(readings_mm: list[float], window: int, gain: float) -> list[float]:
    half = window // 2
    estimates = []
    for index in range(len(readings_mm)):
        near = readings_mm[max(index - half, 0) : index + half + 1]
        estimates.append(gain * statistics.mean(near))
    return estimates
