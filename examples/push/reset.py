"""Lays out one episode. Everything random comes from `rng`, so a seed brings the episode back."""

import numpy as np


def reset(rng: np.random.Generator) -> dict:
    block_m = np.array([rng.uniform(0.42, 0.48), rng.uniform(-0.08, 0.08), 0.025])
    heading_rad, distance_m = rng.uniform(-np.pi, np.pi), rng.uniform(0.10, 0.16)
    mark_m = block_m + distance_m * np.array([np.cos(heading_rad), np.sin(heading_rad), 0])
    mark_m[2] = 0
    block = {
        "position_m": block_m,
        "yaw_rad": rng.uniform(-np.pi, np.pi),
        "mass_kg": rng.uniform(0.1, 0.4),
        "friction": rng.uniform(0.3, 0.8),
    }
    return {
        "objects": {"block": block, "mark": {"position_m": mark_m}},
        "task": {"target": "block", "mark_m": mark_m},
    }
