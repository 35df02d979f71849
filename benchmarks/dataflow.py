"""Whether valid graphs launch, what a hot swap saves, and how often a repair succeeds."""

import argparse

import _dataflow_launch
import _dataflow_repair
import _dataflow_swap
from _common import report

PARTS = {"launch": _dataflow_launch, "swap": _dataflow_swap, "repair": _dataflow_repair}
GOALS = {
    "launch_rate": "goal: 1",
    "validate_ms": "goal: under 50",
    "swap_speedup": "goal: at least 4",
    "repair_rate": "goal: at least 0.9",
    "wrong_objects": "goal: 0",
    "false_alarms": "goal: 0",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="parts to run")
    figures: dict[str, float] = {}
    for part in parser.parse_args().only:
        figures |= PARTS[part].measure()
    report(figures, GOALS)


if __name__ == "__main__":
    main()
