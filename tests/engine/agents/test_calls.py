"""Reading a call as it was meant, and keeping a reply short."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.agents.calls import LONGEST_ARGUMENTS, arguments_for, tool_named
from engine.agents.replies import LONGEST_REPLY, bounded, text_of
from engine.agents.tools import TOOLS
from engine.core.agent import Ask
from engine.core.errors import BadInputError

BY_NAME = {tool.name: tool for tool in TOOLS}
CALL = {"set": {"grip": 20}, "because": "a firm grip, }", "metric": "success_rate", "expect": 0.9}
TEXT = json.dumps(CALL)
WITHOUT_SET = {key: value for key, value in CALL.items() if key != "set"}
SEEDED = settings(max_examples=100, derandomize=True, deadline=None, database=None)
VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from([*Ask.model_fields, "grip", "file", "args"]), inner)
    ),
    max_leaves=6,
)


def read(text):
    repairs = []
    text = text if isinstance(text, str) else json.dumps(text)
    return arguments_for(BY_NAME["propose"], text, repairs, "grip".__eq__), repairs


def test_a_sound_call_needs_no_repair():
    assert read(f"\ufeff{TEXT}\r\n") == read(CALL | {"parent": None}) == (Ask(**CALL), [])


@pytest.mark.parametrize(
    ("written", "repair"),
    [
        (f"```json\n{TEXT}\n```", "code fence"),
        (TEXT[:-1] + ",}", "trailing comma"),
        (repr(CALL), "Python literals"),
        (json.dumps(TEXT), "encoded twice"),
        ({"name": "propose", "arguments": CALL}, "out of `arguments`"),
        (WITHOUT_SET | {"grip": 20}, "into `set`"),
        (WITHOUT_SET | {"params": CALL["set"]}, "→ set"),
        (CALL | {"set": '{"grip": 20}'}, "set from text"),
        (CALL | {"expect": "0.9"}, "expect from text"),
        (TEXT.replace("metric", "Metrics"), "→ metric"),
    ],
)
def test_a_slip_with_one_reading_is_repaired_and_named(written, repair):
    ask, repairs = read(written)
    assert ask == Ask(**CALL) and repair in "; ".join(repairs)


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        (TEXT[:-9], "not JSON"),
        ("[1]", "one JSON object"),
        (TEXT[:-1] + ', "expect": 0.5}', "given twice"),
        (CALL | {"grip": 21}, "given twice"),
        (CALL | {"expect": "high"}, "expect"),
        (CALL | {"expect": float("nan")}, "expect"),
        (CALL | {"budget": 99}, "budget: unknown"),
        ({"set": {}}, "because: is missing"),
        (CALL | {"because": "\ud800"}, "broken Unicode"),
        (CALL | {"edits": [[]] * 3000}, "2,000 values"),
        pytest.param("[" * 100_000, "not JSON", id="nested"),
        pytest.param(" " * (LONGEST_ARGUMENTS + 1), "send less", id="long"),
    ],
)
def test_any_other_is_sent_back_with_the_cause(written, cause):
    with pytest.raises(BadInputError, match=cause):
        read(written)


def test_a_tools_name_is_repaired_only_where_it_is_near():
    for written in ("mcp__benchside__evidence", "Evidence", "evidnce"):
        assert tool_named(written, BY_NAME, []).name == "evidence"
    with pytest.raises(BadInputError, match="no tool"):
        tool_named("approve", BY_NAME, [])


@SEEDED
@given(VALUES, st.sampled_from(list(Ask.model_fields)), st.integers(0, 3))
def test_whatever_is_sent_is_read_or_sent_back(value, key, cut):
    for text in (json.dumps(value), json.dumps(CALL | {key: value})[: -cut or None]):
        try:
            ask, _ = read(text)
        except BadInputError as error:
            assert 0 < len(str(error)) < 1000
        else:
            assert read(ask.model_dump_json()) == (ask, [])


@pytest.mark.parametrize(
    "value", ["x" * 10**6, [["y" * 300] * 40] * 40, list(range(10**5))], ids=len
)
def test_an_outsize_reply_is_cut_and_stays_json(value):
    reply = bounded({"status": "asking", "value": value, "loss": float("inf")})
    assert len(text_of(reply)) <= LONGEST_REPLY
    assert json.loads(json.dumps(reply, allow_nan=False))["status"] == "asking"
