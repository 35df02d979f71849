"""In the recorder: diagnoses each round's first answers, and only then lets its arms move."""

import math
import time
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from dataflows.diagnosis.circuit import Circuit
from dataflows.diagnosis.diagnoser import diagnose
from dataflows.diagnosis.past import History
from dataflows.diagnosis.readings import Heard, survey
from dataflows.runtime.clearance import REFUSED, Clearance
from dataflows.runtime.switches import Switches
from engine.core.model import Record
from engine.core.observation import Symptom

WATCH = "watch.json"
"""In the instance's folder, while a job is watched."""

_STRAGGLE_S = 0.15  # after the first command, for the topics that led to it


class Watch(Record):
    circuit: Circuit
    history: History
    excused: frozenset[tuple[str, Symptom]] = frozenset()
    is_control: bool = False  # the first answers are all that is wanted


class Sentry:
    def __init__(self, lane: Path, watch: Watch) -> None:
        self._lane, self._watch, circuit = lane, watch, watch.circuit
        self._topics = {circuit.state, *(t for s in circuit.stages for t in s.inputs + s.outputs)}
        self._rounds: dict[int, dict[str, list[Heard]]] = defaultdict(dict)
        self._newest = self._judged = 0
        self._due_s = math.inf

    @classmethod
    def posted_in(cls, lane: Path) -> "Sentry | None":
        path = lane.parent / WATCH
        return cls(lane, Watch.model_validate_json(path.read_bytes())) if path.exists() else None

    def hear(self, topic: str, rows: pa.Array, metadata: Mapping[str, Any], now_ns: int) -> None:
        stamps = (metadata.get(key) for key in ("seq", "round", "tick"))
        seq, number, tick = (stamp if isinstance(stamp, int) else None for stamp in stamps)
        circuit, message = self._watch.circuit, Heard(now_ns, seq, number, tick, rows)
        if topic == circuit.task and number is not None:
            self._newest = number
        if number is not None and number > self._judged:
            self._rounds[number].setdefault(topic, [message])
        if topic == circuit.command and (number is None or number > self._judged):
            self._due_s = min(self._due_s, time.monotonic() + _STRAGGLE_S)

    def act(self) -> None:
        """Call it after each message, and whenever none has come for a while."""
        if self._newest <= self._judged:
            return
        watch, heard = self._watch, self._rounds[self._newest]
        if not (self._topics <= heard.keys() or time.monotonic() > self._due_s):
            return
        self._judged, self._due_s = self._newest, math.inf
        self._rounds.clear()
        if watch.is_control:
            Clearance(self._lane).give(REFUSED)
            return
        opening = survey(heard, watch.circuit)
        found = diagnose([opening], watch.circuit, watch.history)
        if {(finding.node, finding.symptom) for finding in found} - watch.excused:
            Clearance(self._lane).give(REFUSED)
            Switches(self._lane.parent).abandon()  # the other lanes' work is wasted too
            return
        Clearance(self._lane).give(self._judged)
        for stage in watch.circuit.stages:
            watch.history.of(stage).note(stage, opening.readings[stage.node])
