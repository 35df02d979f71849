"""A user's node, which sends a small red picture on every tick of its timer."""

import pyarrow as pa
from dora import Node

RED = pa.array([255, 0, 0] * 8 * 6, pa.uint8())

for event in (node := Node()):
    if event["type"] == "INPUT":
        node.send_output("image", RED, {"width": 8, "height": 6, "encoding": "rgb8"})
