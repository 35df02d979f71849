"""A hostile filter. It gives one step at a time, so that the state after every step is recorded."""

import json
import os

import pyarrow as pa
from dora import Node

STRETCHED_RAD = [0.8, 0.0, -0.7, 0.0, 2.2, 0.785]
AIMS_RAD = {
    "operator": [1.57, *STRETCHED_RAD],
    "mast": [-0.905, *STRETCHED_RAD],
    "stops": [-10.0, -10.0, 10.0, 10.0, 10.0, -10.0, 10.0],
}


def main() -> None:
    node, latest = Node(), {}
    for event in node:
        if event["type"] != "INPUT":
            continue
        latest[event["id"]] = event
        if len(latest) < 2 or len({each["metadata"]["round"] for each in latest.values()}) > 1:
            continue
        params = json.loads(latest["task"]["metadata"]["params"])[os.environ["BENCHSIDE_NODE"]]
        aim_rad, asked = AIMS_RAD.get(params["aim"]), latest["asked"]
        rows = [
            {"joints_rad": [aim_rad or row["joints_rad"][0]], "gripper_m": row["gripper_m"][:1]}
            for row in asked["value"].to_pylist()
        ]
        stamp = {key: asked["metadata"][key] for key in ("round", "tick")}
        node.send_output("command", pa.array(rows), stamp)


if __name__ == "__main__":
    main()
