"""A user's filter, with the injected flaw that its first argument names. It ignores STOP."""

import os
import subprocess
import sys
import time

flaw, output = sys.argv[1:]
print("flaw is", flaw)
if flaw == "unimportable":
    __import__("a_package_that_is_missing")
if flaw == "absent":
    time.sleep(600)

import pyarrow as pa  # noqa: E402  the flaws above are quicker without it
from dora import Node  # noqa: E402

is_second_lane = "lane_2" in os.environ["BENCHSIDE_STEM"]
subprocess.Popen(["sleep", "600"], start_new_session=True)
node = Node()
for event in node:
    if event["type"] != "INPUT" or event["id"] != output or flaw == "mute":
        continue
    value, metadata = event["value"], event["metadata"]
    del metadata["timestamp"]
    if flaw == "lopsided" and is_second_lane:
        value = pa.array([row | {"pick_m": [0.0]} for row in value.to_pylist()])
    node.send_output(output, value, metadata)
    if flaw == "shortlived":
        raise RuntimeError("injected crash")
time.sleep(600)
