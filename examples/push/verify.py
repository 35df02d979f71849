"""Judges one episode after each control step. It returns None for as long as that goes on."""

import numpy as np

WITHIN_M = 0.02  # from the mark's centre to the block's
CLEAR_M = 0.1  # the height at which the tool has withdrawn


def verify(state: dict, task: dict, memory: dict) -> str | None:
    block = state["objects"]["block"]
    _, x, y, _ = block["quaternion"]
    if state["struck"]:
        return "collision"
    if 1 - 2 * (x * x + y * y) < np.cos(np.radians(30)):
        return "toppled"

    memory["touched"] = memory.get("touched") or block["touched"]
    is_still = np.linalg.norm(block["velocity_m_s"]) < 0.005
    if memory["touched"] and is_still and state["tool_m"][2] > CLEAR_M:
        off_m = np.linalg.norm((block["position_m"] - task["mark_m"])[:2])
        return "success" if off_m <= WITHIN_M else "off_the_mark"
    if state["is_last"] and not memory["touched"]:
        return "never_touched"
    return None
