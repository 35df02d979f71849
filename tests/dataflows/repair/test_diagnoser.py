"""The diagnoser, on made-up traces of two nodes that it has never heard of."""

import numpy as np
import pytest

from dataflows.diagnosis.circuit import Circuit, Stage
from dataflows.diagnosis.diagnoser import diagnose, silences
from dataflows.diagnosis.past import History
from dataflows.diagnosis.readings import Heard, survey
from dataflows.graph.topics import encode

ROWS, STEPS, TICKS = 8, 5, 6


def circuit(lift=0.0):
    def stage(node, inputs, output, scaled):
        return Stage(
            node=node,
            key=node,
            inputs=inputs,
            outputs=(output,),
            upstream=(),
            lineage="",
            setting=scaled,
            scaled=scaled,
            own=str(scaled),
        )

    return Circuit(
        task="env/task",
        state="env/state",
        command="hand/command",
        stepped=frozenset({"env/state", "hand/command"}),
        stages=(
            stage("eye", ("env/task", "env/things"), "eye/spot", {"lift": lift}),
            stage("hand", ("eye/spot", "env/state"), "hand/command", {}),
        ),
    )


def traces(number, lift=0.0, bias_m=0.0, eye_s=0.004, busy=1, jump=0.0, skip=1, saw=None):
    """The eye is always 4 cm off, and 1 mm noisy. `saw` is the round whose answer it gives."""

    def scene(number):
        chance = np.random.default_rng(number)
        places, wanted = chance.uniform(0.3, 0.6, (ROWS, 2, 3)), chance.integers(2, size=ROWS)
        noise = chance.normal(0, 0.001, (ROWS, 3))
        return places, wanted, places[np.arange(ROWS), wanted] + (0.04, 0, lift) + noise

    heard, now_s, names = {}, 0.0, np.array(["cup", "can"])

    def send(topic, after_s, tick=None, seq=None, **columns):
        nonlocal now_s
        now_s += after_s * busy
        message = Heard(int(now_s * 1e9), seq, number, tick, encode(columns))
        heard.setdefault(topic, []).append(message)

    places, wanted, _ = scene(number)
    spot = scene(saw or number)[2] + (0, bias_m, 0)
    send("env/task", 0, wanted=names[wanted])
    send("env/things", 0, label=np.tile(names, (ROWS, 1)), place_m=places)
    send("eye/spot", eye_s, spot_m=spot)
    for n, tick in enumerate(range(0, TICKS * STEPS, STEPS)):
        send("env/state", 0.03, tick, active=np.ones(ROWS, bool))
        path = spot[:, None] * 0.01 * (tick + np.arange(STEPS))[:, None] + jump * (n > 2)
        send("hand/command", 0.02, tick, n * skip, joints_rad=path)
    return heard


@pytest.fixture(scope="module")
def history():
    history = History()
    for number, lift in enumerate((0.0, 0.0, 0.02, 0.05), 1):
        history.learn(circuit(lift), [survey(traces(number, lift), circuit(lift))], (1,))
    return History.model_validate_json(history.model_dump_json())


def found(history, lift=0.0, **changes):
    surveys = [survey(traces(9, lift, **changes), circuit(lift))]
    return [(each.node, each.symptom) for each in diagnose(surveys, circuit(lift), history)]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"bias_m": 0.012}, ("eye", "bias")),
        ({"bias_m": 0.012, "lift": 0.03}, ("eye", "bias")),
        ({"saw": 2}, ("eye", "stale")),
        ({"eye_s": 0.2}, ("eye", "lag")),
        ({"jump": 0.02}, ("hand", "bias")),
        ({"skip": 2}, ("hand", "drop")),
    ],
)
def test_it_names_the_node_and_none_after_it(history, changes, expected):
    assert found(history, **changes) == [expected]


@pytest.mark.parametrize("changes", [{}, {"lift": 0.1}, {"busy": 30}])
def test_an_old_offset_a_parameter_and_a_busy_machine_are_healthy(history, changes):
    assert found(history, **changes) == []


def test_a_node_with_no_past_is_not_judged():
    assert found(History(), bias_m=0.1, eye_s=5) == []


def test_silence_is_traced_to_the_node_that_had_its_inputs():
    def silent(**kept):
        heard = {t: each[: kept.get(t.partition("/")[2])] for t, each in traces(1).items()}
        return [each.node for each in silences([survey(heard, circuit())], circuit())]

    assert silent() == []
    assert silent(state=3, command=2) == ["hand"]
    assert silent(state=1, command=0, spot=0) == ["eye"]
