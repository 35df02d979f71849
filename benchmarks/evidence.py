"""Whether a verdict can be trusted: false successes, power, and what an audit catches."""

import argparse
from importlib import import_module

from _common import report

PARTS = ("statistics", "audit")

NOTES = {
    "false_success": "goal: at most 0.05",
    "power": "goal: at least 0.9",
    "tamper_caught": "goal: 1, of 200 alterations, given the head hash",
    "tamper_caught_without_head": "the same alterations",
    "unrebuilt_caught_without_head": "of those that leave the chain as it was",
    "rebuilt_caught_without_head": "of those that rebuild it, and rewrite the result to match",
    "untouched_admissible": "the control: copies that were not altered",
    "audit_10k_s": "the whole command, in CPU time",
    "audit_time_ratio": "100,000 events against 10,000; goal: at most about 10",
    "audit_growth_exponent": "the same less start-up; 1 is linear, and 2 quadratic",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS)
    only = parser.parse_args().only
    figures: dict[str, float] = {}
    for part in [only] if only else PARTS:
        figures |= import_module(f"_evidence_{part}").measure()
    report(figures, NOTES)


if __name__ == "__main__":
    main()
