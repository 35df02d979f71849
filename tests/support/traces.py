"""A made-up job's folder, written by the real writer: one lane, with rounds of two episodes."""

import numpy as np

from dataflows.graph.topics import encode
from dataflows.runtime.messages import Wiring
from dataflows.runtime.results import hash_records
from dataflows.traces.jobs import RecordedJob
from dataflows.traces.recording import Recording
from dataflows.traces.writer import TraceWriter
from engine.core.observation import Observation

WIRING = Wiring(environment="sim", physics="benchside:mujoco", command="policy/command")
TICKS = (0, 25, 50, 75, 100)


def record(folder, outcomes, lose=(), extra=(), kind="experiments", **seen):
    """`lose` holds (topic, round, tick). Each (topic, array) of `extra` is sent at 0.5 s."""
    writer, random = TraceWriter(folder / "lane_1", WIRING), np.random.default_rng(0)
    heard, counts = iter(range(1, 10**6)), {}

    def send(topic, columns, number, tick=None):
        counts[topic] = seq = counts.get(topic, -1) + 1
        if (topic, number, tick) not in lose:
            metadata = {"seq": seq, "round": number, "tick": tick}
            writer.add(topic, encode(columns), metadata, next(heard))

    for number in range(1, len(outcomes) // 2 + 1):
        send("sim.task", {"target": np.array(["tea", "rice"])}, number)
        for tick in TICKS:
            send(
                "sim.state",
                {"joints_rad": np.array([[number, tick], [-number, tick]])},
                number,
                tick,
            )
            for topic, value in extra if (number, tick) == (1, 25) else ():
                writer.add(topic, value, {}, next(heard))
            if tick != TICKS[-1]:
                send("policy.command", {"joints_rad": random.random((2, 25, 7))}, number, tick)
    writer.close()
    lines = ["lane,seed,round,row,outcome,duration_s,clamped_steps"]
    for n, outcome in enumerate(outcomes):
        lines.append(f"1,{1000 + n},{n // 2 + 1},{n % 2},{outcome},{1.2 if n % 2 else 2.0},0")
    (folder / "episodes.csv").write_text("\n".join(lines))
    failures = {name: outcomes.count(name) for name in outcomes if name != "success"}
    observation = Observation(
        episodes=len(outcomes), metrics={}, failures=failures, traces=hash_records(folder), **seen
    )
    return RecordedJob(folder.name, kind, Recording(folder), observation=observation)


def reread(job):
    fresh = Recording(job.recording.folder)
    return RecordedJob(
        job.name, job.kind, fresh, observation=job.observation, prunings=job.prunings
    )
