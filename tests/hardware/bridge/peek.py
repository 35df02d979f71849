"""A dora node that looks, as each round begins, through a known camera and an unknown one."""

import pyarrow as pa
from dora import Node

node = Node()
for event in node:
    if event["type"] == "INPUT":
        for camera in ("nowhere", "left"):
            look = pa.array([{"camera": camera}])
            node.send_output("look", look, {"round": event["metadata"]["round"]})
