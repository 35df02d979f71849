"""Holds back each round's `target` until it has had frames, and the answers to two looks."""

import pyarrow as pa
from dora import Node

node, heard = Node(), {}
for event in node:
    if event["type"] != "INPUT":
        continue
    name, about = event["id"], {"round": event["metadata"]["round"]}
    mine = heard.setdefault(about["round"], {})
    mine.setdefault(name, []).append(event["value"])
    if name == "frames":
        node.send_output("look", pa.array([1.5]), about)
        node.send_output("look", pa.array([{"camera": "side"}] * len(event["value"])), about)
    if "target" in mine and len(mine.get("views", ())) == 2:
        node.send_output("target", mine["target"][0], about)
