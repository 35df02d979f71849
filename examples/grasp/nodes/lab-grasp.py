"""Pinches a carton across its narrow side. Each message has a row for every environment."""

import json
import os
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from dora import Node

node = Node()


def rounds(*inputs: str) -> Iterator[list[dict]]:
    """On each message, the latest of every input, once all are from the same round."""
    latest = {}
    for event in node:
        if event["type"] == "INPUT":
            latest[event["id"]] = event
            numbers = {each["metadata"]["round"] for each in latest.values()}
            if len(latest) == len(inputs) and len(numbers) == 1:
                yield [latest[name] for name in inputs]


def read(event: dict) -> list[dict]:
    return event["value"].to_pylist()


def params_of(task: dict) -> dict:
    """Every parameter in the manifest, as this experiment sets it."""
    return json.loads(task["metadata"]["params"]).get(os.environ["BENCHSIDE_NODE"], {})


def send(output: str, rows: list[dict], answers: dict) -> None:
    """A message repeats the round, and any tick, of the event that it answers."""
    stamp = {key: value for key, value in answers["metadata"].items() if key in ("round", "tick")}
    rows = [{key: np.float32(value).tolist() for key, value in row.items()} for row in rows]
    node.send_output(output, pa.array(rows), stamp)


def plan_grasp(task: dict, target: dict, params: dict, widest_m: float) -> dict:
    """At a yaw of 0 the fingers close along y. The shelf's back is at the far end of x."""
    length, breadth, height = target["size_m"]
    width, yaw = min(length, breadth), target["yaw_rad"]
    open_m = min(width + params["opening_margin_m"], widest_m)
    pick, place = np.array(target["position_m"]), np.array(task["tray_m"])
    pick[2] += height / 2 - params["depth_m"]
    place[2] += height - params["depth_m"] + params["release_height_m"]
    swing = np.arctan2(place[1], place[0]) - np.arctan2(pick[1], pick[0])
    return {
        "pick_m": pick,
        "pick_yaw_rad": yaw,
        "place_m": place,
        "place_yaw_rad": yaw + swing,
        "open_m": open_m,
        "closed_m": width - params["squeeze_m"],
    }


for task, target in rounds("task", "target"):
    params, widest_m = params_of(task), json.loads(task["metadata"]["model"])["gripper_m"][1]
    rows = zip(read(task), read(target), strict=True)
    send("plan", [plan_grasp(*row, params, widest_m) for row in rows], task)
