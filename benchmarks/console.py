"""How quick and how light the console is, through the real command and a real pty."""

import argparse
import os
import tempfile
from pathlib import Path

import _console_keys
import _console_launch
import _console_quiet
import _console_watch
from _common import benchside, report

PARTS = ("help", "frame", "quiet", "journal", "keys", "watch")
GOALS = {
    "first_frame_ratio": "goal: at most 1.5",
    "overview_ratio": "until a campaign's panels are drawn",
    "help_ratio": "goal: at most 1.5",
    "key_p99_ms": "goal: at most 50",
    "idle_cpu_percent": "goal: at most 1",
    "idle_tree_cpu_percent": "with dora and the simulators",
    "ssh_kb_s": "goal: at most 20",
    "journal_100k_s": "goal: about 2",
    "watch_cpu_ratio": "goal: at most 0.5",
    "watch_memory_growth_mb": "goal: flat",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="parts to run")
    parser.add_argument("--rounds", type=int, default=7, help="launches of each command")
    parser.add_argument("--presses", type=int, default=300, help="the fewest keys to time")
    options = parser.parse_args()
    figures: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as name:
        folder, run = Path(name), Path(name, "pick-run")
        os.environ["BENCHSIDE_RIG_DIR"] = str(folder / "rigs")
        os.environ["BENCHSIDE_SKILLS_DIR"] = str(folder / "skills")
        if "help" in options.only:
            figures |= _console_launch.helps(folder, 3 * options.rounds)
        if "frame" in options.only:
            figures |= _console_launch.frames(folder, options.rounds)
        if "quiet" in options.only:
            figures |= _console_quiet.quiet(folder, run)
        if "journal" in options.only:
            if not run.exists():
                benchside("run", "pick", "--seed", 1, "--out", run)
            figures |= _console_launch.journal(folder, run, options.rounds)
        if "keys" in options.only:
            figures |= _console_keys.keys(folder, options.presses)
        if "watch" in options.only:
            figures |= _console_watch.measure()
    report(figures, GOALS)


if __name__ == "__main__":
    main()
