"""Calibration files to change."""

import tomli_w

DOWN = [[0, -1, 0, 0.4], [-1, 0, 0, 0], [0, 0, -1, 1], [0, 0, 0, 1]]
LENS = {"size": [64, 48], "intrinsics": [[60, 0, 31.5], [0, 60, 23.5], [0, 0, 1]]}


def write_calibration(folder, name="eye.toml", **changes):
    """A key whose value is None is left out."""
    table = {"format": 1, **LENS, "pose": DOWN, "depth": {"scale_m": 0.001}} | changes
    (folder / name).write_text(tomli_w.dumps({k: v for k, v in table.items() if v is not None}))
    return folder / name
