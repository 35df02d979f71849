"""A plain dora node. Each message has a row for every environment."""

import json
import os

import numpy as np
import pyarrow as pa
from dora import Node

node = Node()


def rounds(*inputs):
    """On each message, the latest of every input, once all are from the same round."""
    latest = {}
    for event in node:
        if event["type"] == "INPUT":
            latest[event["id"]] = event
            numbers = {each["metadata"]["round"] for each in latest.values()}
            if len(latest) == len(inputs) and len(numbers) == 1:
                yield [latest[name] for name in inputs]


def read(event):
    return event["value"].to_pylist()


def params_of(task):
    """Every parameter in the manifest, as this experiment sets it."""
    return json.loads(task["metadata"]["params"]).get(os.environ["BENCHSIDE_NODE"], {})


def send(output, rows, answers):
    """A message repeats the round, and any tick, of the event that it answers."""
    stamp = {key: value for key, value in answers["metadata"].items() if key in ("round", "tick")}
    rows = [{key: np.float32(value).tolist() for key, value in row.items()} for row in rows]
    node.send_output(output, pa.array(rows), stamp)


def plan_grasp(task, target, params, model):
    length, breadth, height = target["size_m"]
    width = min(length, breadth)
    yaw = target["yaw_rad"] + (np.pi / 2 if length < breadth else 0)
    yaw = (yaw + np.pi / 2) % np.pi - np.pi / 2  # the hand is the same after half a turn
    pick, place = np.array(target["position_m"]), np.array(task["tray_m"])
    pick[2] += height / 2 - params["depth_m"]
    place[2] += height - params["depth_m"] + params["release_height_m"]
    swing = np.arctan2(place[1], place[0]) - np.arctan2(pick[1], pick[0])
    open_m = width + params["opening_margin_m"]
    if model["has_fixed_jaw"]:  # the tool point is on that jaw, so it stands aside
        pick += across(yaw) * open_m / 2
        place += across(yaw + swing) * width / 2
    return {
        "pick_m": pick,
        "pick_yaw_rad": yaw,
        "place_m": place,
        "place_yaw_rad": yaw + swing,
        "open_m": open_m,
        "closed_m": width - params["squeeze_m"],
    }


def across(yaw):
    """The line along which the fingers close."""
    return np.array([np.sin(yaw), -np.cos(yaw), 0])


for task, target in rounds("task", "target"):
    params, model = params_of(task), json.loads(task["metadata"]["model"])
    plans = [plan_grasp(*row, params, model) for row in zip(read(task), read(target))]
    send("plan", plans, task)
