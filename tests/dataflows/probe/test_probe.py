import io
import json
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pytest
from PIL import Image

from dataflows.probe.declared import DeclaredRates
from dataflows.probe.meter import Meter
from dataflows.probe.sampler import Sampler
from engine.core.live import Node


def sample(value, **metadata):
    sampler = Sampler("node/out")
    sampler.add(value, metadata, 0.0)
    return sampler.sample()


def as_bytes(data):
    return pa.array(np.frombuffer(data, np.uint8))


@pytest.mark.parametrize(("joins_late", "dropped"), [(False, 102), (True, 2)])
def test_gaps_are_drops_but_a_restart_is_not(joins_late, dropped):
    meter = Meter(joins_late)
    for number in (100, 101, 104, 0, 1):
        meter.add(pa.array([1.0]), {"seq": number}, 0)
    assert (meter.messages, meter.bytes, meter.dropped) == (5, 40, dropped)
    assert meter.is_numbered


def test_latency_is_of_the_last_message_whose_arrival_is_known():
    meter, stamp = Meter(), {"timestamp": datetime.fromtimestamp(10, UTC)}
    meter.add(pa.array([1]), stamp, 10_002_000_000)
    meter.add(pa.array([1]), stamp, None)
    assert meter.latency_ms == pytest.approx(2)
    assert not meter.is_numbered


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (pa.array([1.5]), {"value": "1.5"}),
        (pa.array([0, 1, None]).slice(1), {"[0]": "1", "[1]": "null"}),
        (pa.array([{"q": [1, 2], "ok": True}, {}]), {"q[0]": "1", "q[1]": "2", "ok": "true"}),
        (pa.array(["[b]hi"]), {"value": "[b]hi"}),
        (pa.array([""]), {"value": ""}),
        (pa.array(['{"a": {"b": NaN}, "c": "\\ud800"}']), {"a.b": "nan", "c": "?"}),
        (as_bytes(b'{"a": []}'), {"a": "empty"}),
        (as_bytes(b"\0\xff"), {"[0]": "0", "[1]": "255"}),
        (pa.array([b"\0\xff"]), {"value": "2 bytes: 00 ff"}),
        (pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int8())), {"k": "1"}),
        (pa.DictionaryArray.from_arrays([0], ["on"]), {"value": "on"}),
        (pa.array([2**62], pa.timestamp("s")), {"value": str(2**62)}),
        (pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones((3, 1, 2))), {"[0]": "1", "[1]": "1"}),
        (pa.nulls(1), {"value": "null"}),
        (pa.array([], pa.uint8()), {}),
    ],
)
def test_any_value_becomes_named_readings(value, expected):
    assert {reading.name: reading.text for reading in sample(value).readings} == expected


def test_huge_values_are_cut_short():
    assert sample(pa.array(np.zeros(10**6))).readings[-1].text == "999,937 more"
    assert len(sample(pa.array(["[" * 10**6])).readings[0].text) == 200
    assert len(sample(pa.array([json.dumps(dict.fromkeys(range(999), 1))])).readings) == 65


def test_history_is_bounded_even_when_names_keep_changing():
    sampler = Sampler("node/out")
    for step in range(500):
        sampler.add(pa.array([json.dumps({"x": step, f"n{step}": 0})]), {}, step / 10)
    assert sampler.sample().readings[0].history == tuple(range(300, 500))
    assert sampler.sample().span_s == pytest.approx(19.9)
    assert len(sampler._histories) == 128


def packed(pixels, kind):
    Image.fromarray(pixels).save(file := io.BytesIO(), kind)
    return as_bytes(file.getvalue())


RED = np.zeros((480, 640, 3), np.uint8)
RED[:, 320:, 0] = 255
FAR = RED[..., 0].astype(np.uint16) * 9


@pytest.mark.parametrize(
    ("encoding", "value", "right"),
    [
        ("rgb8", pa.array(RED.ravel()), (255, 0, 0)),
        ("bgr8", pa.array(RED.ravel()), (0, 0, 255)),
        ("mono8", pa.array(RED[..., 0].ravel()), (255, 255, 255)),
        ("mono16", pa.array(FAR.ravel()), (255, 255, 255)),
        ("mono16", as_bytes(FAR.tobytes()), (255, 255, 255)),
        ("depth", pa.array(FAR.ravel() / 1e3), (255, 255, 255)),
        ("jpeg", packed(RED, "jpeg"), (255, 0, 0)),
        ("png", packed(FAR, "png"), (255, 255, 255)),
    ],
)
def test_images_get_a_small_preview(encoding, value, right):
    picture = sample(value, width=640, height=480, encoding=encoding).picture
    assert (picture.width, picture.height, picture.caption) == (320, 240, f"640×480 {encoding}")
    assert tuple(picture.rgb[:3] + picture.rgb[-3:]) == pytest.approx((0, 0, 0, *right), abs=3)


@pytest.mark.parametrize(
    ("value", "width"),
    [(as_bytes(b"\0" * 7), 2), (as_bytes(b"\0"), 10**9), (packed(RED, "png")[:99], 640)],
)
def test_a_broken_image_says_why_it_has_no_preview(value, width):
    found = sample(value, width=width, height=2, encoding="png")
    assert found.picture is None
    assert found.readings[0].text.startswith("no preview: ")


def test_only_a_rate_that_is_declared_or_was_kept_is_expected():
    rates = DeclaredRates(
        [
            Node("camera", "", (("tick", "dora/timer/millis/20"),), ("image",)),
            Node("finder", "", (("image", "camera/image"), ("own", "finder/box")), ("box", "odd")),
        ]
    )
    assert rates.of("camera/image") == 50
    assert rates.of("finder/odd", 7, 3) is None
    assert rates.of("finder/box") is None
    assert rates.of("finder/box", 49, 3) == 50
    assert rates.of("finder/box", 7, 3) == 50
