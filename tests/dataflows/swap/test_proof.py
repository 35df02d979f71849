import math

import numpy as np
import pyarrow as pa
import pytest

from dataflows.graph.schemas import SCHEMAS
from dataflows.graph.topics import encode
from dataflows.runtime.messages import Examine, Owed
from dataflows.runtime.proof import examine

ROW, TAGS = {"joints_rad": [[0.0] * 3], "gripper_m": [0.04]}, {"round": 7, "tick": 0}


def verdict(rows, metadata=TAGS, acts=()):
    owed = Owed(columns=SCHEMAS["command"].columns, keys=tuple(TAGS))
    heard = {
        "sim/state": (encode({"joints_rad": np.zeros((2, 3))}), TAGS),
        "policy/command": (pa.array(rows), metadata),
    }
    heard["pose/say"] = pa.array([{"act": act} for act in acts]), TAGS
    say = "pose/say" if acts else ""
    order = Examine(simulator="sim", since_s=0, topics={"policy/command": owed}, say=say)
    return examine(order, heard).misfits.get("policy/command")


@pytest.mark.parametrize(
    "rows",
    [
        [ROW] * 2,
        [{"joints_rad": [0, 0, 0], "gripper_m": 0}] * 2,
        [ROW, ROW | {"gripper_m": [None]}],
    ],
)
def test_an_answer_fits_without_its_steps_axis_or_with_a_row_unanswered(rows):
    assert verdict(rows) == ""


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (["no", "good"], "an array of string"),
        ([ROW], "1 rows for 2 environments"),
        ([{"joints_rad": [[0.0] * 3]}] * 2, "no column gripper_m"),
        ([ROW | {"joints_rad": [[0.0] * 4]}] * 2, "in the shape [1, 4]"),
        ([ROW | {"gripper_m": ["wide"]}] * 2, "should be float[steps]"),
        ([ROW, ROW | {"gripper_m": [0.0, 0.0]}], "ragged"),
        ([ROW | {"gripper_m": [math.nan]}] * 2, "no finite number"),
    ],
)
def test_rubbish_is_named(rows, cause):
    assert cause in verdict(rows)


def test_no_motion_is_owed_where_every_row_asks_or_refuses():
    still = [ROW | {"gripper_m": [math.nan]}] * 2
    assert verdict(still, acts=["ask", "refuse"]) == ""
    assert "no finite number" in verdict(still, acts=["ask", ""])
    assert "1 rows" in verdict(still[:1], acts=["ask", "refuse"])


def test_an_answer_must_name_this_round():
    assert verdict([ROW] * 2, {"round": 6, "tick": 0}) is None
    assert verdict([ROW] * 2, {}) == "its metadata has no round or tick"
