"""What the console asks of the process that makes a video, and what it hears back."""

from pathlib import Path

from dataflows.graph.settings import Settings
from dataflows.runtime.messages import Wiring
from dataflows.traces.recording import Episode
from engine.core.model import Record


class Order(Record):
    job: str
    recorded: Episode  # as the run has it
    folder: Path  # of the commands to follow: the job's, or where its graph was run again
    source: Episode  # within that folder
    is_rerun: bool
    is_thinned: bool  # other episodes' rows were pruned
    wiring: Wiring
    settings: Settings
    out: Path


class Replayed(Record):
    outcome: str | None  # None where the commands ended before a verdict
    duration_s: float
    clamped_steps: int
    states_compared: int
    differences: tuple[str, ...]  # from the recording
