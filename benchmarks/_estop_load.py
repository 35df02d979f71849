"""A real `pick` campaign that cannot reach its goal, and so keeps both cores busy."""

import pickle
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from _common import BENCHSIDE, pick_variant
from _estop_arm import until

from engine.core.errors import BadInputError
from engine.core.planner import view_of
from engine.loop.stored import read_state

_TRIALS = 5


def _endless(profile: dict[str, Any]) -> None:
    profile["goal"]["constraints"] = ["wrong_objects <= 0", "cycle_time_s <= 0.5"]
    profile["budget"] = {"experiments": 1000, "no_progress": 1000, "minutes": 120}


@contextmanager
def campaign_load(work: Path) -> Iterator[Path]:
    """Yields once it is under way, with a file of its planner's evidence so far."""
    profile, out = pick_variant(work / "endless.toml", _endless), work / "load"

    def evidence() -> bytes:
        if campaign.poll() is not None:
            raise SystemExit(f"the loading campaign ended, with exit status {campaign.returncode}")
        with suppress(BadInputError):
            if len((view := view_of(read_state(out))).trials) >= _TRIALS:
                return pickle.dumps(view)
        return b""

    command = [BENCHSIDE, "run", profile, "--no-tui", "--no-skills", "--out", out]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as campaign:
        try:
            (work / "evidence").write_bytes(until(evidence, 600, 1))
            yield work / "evidence"
            evidence()
        finally:
            campaign.terminate()
