"""What a relay lets through."""

import io
from contextlib import suppress

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dataflows.runtime.messages import Owed
from dataflows.runtime.relay.screening import MOST_AHEAD, RefusedError, Screen
from dataflows.runtime.relay.standin import wire

ROWS = pa.array([{"joints_rad": [0.0, 1.0]}])


def screen():
    owed = Owed(columns={"joints_rad": "float[joints]"}, keys=("round",))
    return Screen({"pose": owed, "free": Owed()}, joints=2)


def sent(value=ROWS, output="pose", **metadata):
    header = {"kind": "output", "id": output, "metadata": {"round": 1} | metadata}
    wire.write(pipe := io.BytesIO(), header, value)
    return wire.read(io.BytesIO(pipe.getvalue()))


def test_a_sound_message_passes_without_doras_own_keys():
    said, value = screen().passed(*sent(timestamp=1, _schema="x", note="hello"))
    assert (said.metadata, value) == ({"round": 1, "note": "hello"}, ROWS)
    assert screen().passed(*sent(pa.array([{"joints_rad": [float("nan")] * 2}])))


@pytest.mark.parametrize(
    ("message", "why"),
    [
        (sent(output="state"), "its outputs are: pose, free"),
        (sent(pa.array([{"joints_rad": [0.0]}])), "should be float"),
        (sent(round="1"), "has no round"),
        (sent(more={"a": 1}), "malformed"),
        (sent(pa.array(["a"]).dictionary_encode(), "free"), "it may hold numbers"),
        (sent(pa.nulls(1 << 30), "free"), "over 64 MB"),
        (sent(arm_source="/lab/other.toml"), "as the arm"),
        (sent(None), "no usable Arrow array"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_any_other_is_refused(message, why):
    with pytest.raises(RefusedError, match=why):
        screen().passed(*message)


def test_it_may_answer_for_ever_and_never_flood():
    relay, message = screen(), sent(output="free", arm_source="/lab/arm.toml")
    for _ in range(2 * MOST_AHEAD):
        relay.hear({"arm_source": "/lab/arm.toml"}, 0)
        relay.passed(*message)
    with pytest.raises(RefusedError, match="flooded"):
        for _ in range(MOST_AHEAD):
            relay.passed(*message)


def test_a_frame_that_claims_too_much_is_not_read():
    with pytest.raises(ValueError, match="may have 64 MB"):
        wire.read(io.BytesIO(b"\x02\0\0\0\xff\xff\xff\xff{}"))


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, len(sent()[1]) - 1), st.integers(0, 255)), max_size=3))
def test_damaged_bytes_are_refused_or_a_valid_array(changes):
    header, body = sent()
    damaged = bytearray(body)
    for place, byte in changes:
        damaged[place] = byte
    with suppress(RefusedError):
        _, value = screen().passed(header, bytes(damaged))
        assert all(len(row["joints_rad"]) == 2 for row in value.to_pylist() if row)
