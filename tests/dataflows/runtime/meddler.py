"""A user's node, which imports nothing of Benchside. It injects the fault that `mode` names."""

import json
import os
import subprocess
import time

import numpy as np
import pyarrow as pa
from dora import Node

HOME = np.array([0.0, -0.785, 0.0, -2.356, 0.0, 1.571, 0.785])
POSES = {"nan": HOME * np.nan, "ram": HOME + np.array([0, 1.2, 0, 0.3, 0, 0.9, 0])}
POSES["swing"] = HOME + np.array([1.5, 0.9, 0, 0.9, 0, 0, 0])

node = Node()
mode, rounds = "none", 0
for event in node:
    if event["type"] != "INPUT":
        continue
    value, metadata = event["value"], event["metadata"]
    del metadata["timestamp"]
    if event["id"] == "task":
        mode = json.loads(metadata["params"])[os.environ["BENCHSIDE_NODE"]]["mode"]
        rounds += mode == "crash"
        print("told", json.dumps(metadata))
        if mode == "wrong":
            rows = value.to_pylist()
            value = pa.array(
                [r | {"target": "rice" if r["target"] == "tea" else "tea"} for r in rows]
            )
    elif mode == "crash" and rounds == 2:
        subprocess.Popen(["sleep", "600"], start_new_session=True)
        raise RuntimeError("injected crash")
    elif mode == "hang":
        time.sleep(600)
    elif mode == "garbage":
        value = pa.array(["not a command"])
    elif mode == "stale":
        metadata["tick"] = 0
    elif mode in POSES:
        row = {"joints_rad": [POSES[mode].tolist()] * 50, "gripper_m": [0.04] * 50}
        value = pa.array([row] * len(value))
    node.send_output(event["id"], value, metadata)
