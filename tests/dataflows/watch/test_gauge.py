from datetime import UTC, datetime

import pyarrow as pa
import pytest

from dataflows.probe.declared import DeclaredRates
from dataflows.watch.gauge import Gauge
from dataflows.watch.health import with_traffic
from engine.core.live import Health, Node, Topic

RATES = DeclaredRates([])


def hear(gauge, seq, sent_s, latency_s=0.0):
    metadata = {"seq": seq, "timestamp": datetime.fromtimestamp(sent_s, UTC)}
    gauge.meter.add(pa.array([1.0]), metadata, int((sent_s + latency_s) * 1e9))
    gauge.mark(None, metadata, 0.0)


@pytest.mark.parametrize("period_s", [0.01, 10])
def test_the_rate_holds_between_messages_and_falls_in_silence(period_s):
    gauge = Gauge("a/b")
    for seq in range(5):
        hear(gauge, seq, seq * period_s)
    last_s = gauge.meter.last_s
    assert gauge.read(last_s + period_s, RATES).rate_hz == pytest.approx(1 / period_s)
    assert gauge.read(last_s + 40, RATES).rate_hz == 0
    assert gauge.mean_hz == pytest.approx(1 / period_s)


def test_what_is_lost_while_the_tap_is_behind_is_not_the_graphs_drop():
    gauge = Gauge("a/b")
    for seq, is_behind in [(0, False), (3, False), (104, True)]:
        hear(gauge, seq, seq)
        gauge.settle(is_behind)
    assert (gauge.read(0, RATES).dropped, gauge.missed) == (2, 100)


def test_a_message_that_waited_out_a_nap_gives_no_latency():
    gauge = Gauge("a/b")
    for seq, (latency_s, awake_s) in enumerate([(0.001, 0), (0.08, 0.002), (0.009, 0.01)]):
        hear(gauge, seq, seq, latency_s)
        gauge.time(awake_s)
    assert gauge.read(0, RATES).latency_ms == pytest.approx(5)


@pytest.mark.parametrize(
    ("declared_hz", "age_s", "input_age_s", "health"),
    [
        (30, 0, 0, Health.RUNNING),
        (30, 9, 0, Health.STALLED),
        (30, 9, 9, Health.WAITING),
        (None, 9, 0, Health.WAITING),
        (0.1, 9, 0, Health.RUNNING),
    ],
)
def test_only_a_node_that_is_fed_and_owes_a_rate_is_stalled(
    declared_hz, age_s, input_age_s, health
):
    node = Node("b", "", (("in", "a/out"),), ("out",), Health.RUNNING)
    topics = {
        "a/out": Topic("a/out", 1, 0, 0, None, input_age_s, 0),
        "b/out": Topic("b/out", 1, 0, 0, None, age_s, 0, declared_hz),
    }
    assert with_traffic(node, topics, 60).health is health
