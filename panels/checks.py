"""A reproduction's checks, and what each of its two runs gave."""

from collections import defaultdict
from collections.abc import Sequence

from engine.core.contract import Criterion
from engine.core.verdicts import Evaluation
from engine.reproduce.sheet import check_name
from panels import wording
from panels.drawing import BAD, GOOD, QUIET, Part, table
from panels.panel import Entry, Panel
from panels.view import View


class ChecksPanel(Panel):
    HEADING = "Checks"

    def caption(self, view: View) -> str:
        return view.state.profile.description

    def entries(self, view: View, width: int) -> list[Entry]:
        state, limits = view.state, defaultdict(list)
        for criterion in (*state.profile.goal.targets, *state.profile.goal.constraints):
            limits[criterion.metric].append(criterion)
        runs = [
            jobs[-1].evaluation
            if jobs and (seen := jobs[-1].observation) and seen.metrics
            else None
            for jobs in (state.experiments, state.verifications)
        ]
        rows: list[list[Part]] = [[(s, QUIET) for s in ("", "needs", "first run", "second run")]]
        rows += [
            [check_name(metric), _needs(own), *(_found(metric, run) for run in runs)]
            for metric, own in limits.items()
        ]
        return [[row] for row in table(rows, "<<<<", fit=(0, width))]


def _needs(limits: Sequence[Criterion]) -> str:
    if len(limits) > 1:
        return " to ".join(f"{each.limit:.6g}" for each in limits)
    return "none" if str(limits[0]).endswith("<= 0") else wording.target(limits[0])


def _found(metric: str, run: Evaluation | None) -> Part:
    if not (
        own := [each for each in (run.results if run else ()) if each.criterion.metric == metric]
    ):
        return ("·", QUIET)
    value = "no figure" if own[0].observed is None else f"{own[0].observed:.7g}"
    return (f"✓ {value}", GOOD) if all(each.passed for each in own) else (f"✗ {value}", BAD)
