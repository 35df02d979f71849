"""What stands between the leading experiment and the goal."""

from rich.text import Text

from engine.core.contract import Criterion
from engine.core.evidence import Trial, best_on_objective
from engine.core.state import CampaignState, Verification
from engine.core.verdicts import CriterionResult, Evaluation
from engine.core.wording import attempt_of
from panels import wording
from panels.charts import criterion_chart, history, objective_chart
from panels.drawing import (
    ACCENT,
    BAD,
    GOOD,
    QUIET,
    STRONG,
    WARN,
    Part,
    bar,
    elide,
    line,
    mark,
    sparkline,
    spread,
    table,
)
from panels.panel import Entry, Panel
from panels.reckoning import Reckoning
from panels.view import View, verifying

_TABLE_WIDTH = 70
_LEAST_TREND = 8

Fit = tuple[int, int] | None


class CriterionPanel(Panel):
    HEADING = "Blocking criterion"
    FILTERS = False

    def __init__(self) -> None:
        super().__init__()
        self._best = Reckoning(self, best_on_objective, self.redraw)

    def source(self, view: View) -> object:
        done = verifying(view.state) and view.live.episodes_done
        return view.state, view.is_at_rig, done, self.screen.size.height

    def heading(self, view: View) -> str:
        return "In simulation" if view.is_at_rig else self.HEADING

    def caption(self, view: View) -> str:
        state = view.state
        if verification := _held_out(state):
            return f"held-out {state.profile.unit}s of {verification.experiment_id}"
        return wording.leader(state)

    def entries(self, view: View, width: int) -> list[Entry]:
        state = view.state
        judged = _held_out(state) or state.experiment(state.leader_id)
        seen, fit = judged and judged.observation, None if self.is_maximized else (1, width)
        best = self._best.of(state) if state.profile.goal.objective else None
        if judged is None or judged.evaluation is None or not (seen and seen.metrics):
            return [_goal(state, best, fit)]
        evaluation = judged.evaluation
        results = sorted(
            evaluation.results, key=lambda each: (each != evaluation.blocking, each.is_constraint)
        )
        if width >= _TABLE_WIDTH or self.is_maximized:
            lines = _table(state, evaluation, results, width, fit)
        elif isinstance(judged, Verification):
            lines = _compact_bounds(evaluation, results, width)
        else:
            lines = _compact(state, evaluation, results, width)
        if state.profile.goal.objective:
            lines.append(_objective(state, best, fit))
        if state.verifications:
            lines.append(_verification(view, width))
        if self.is_maximized or (self.roomy and not view.is_at_rig):
            if not state.profile.is_program:
                lines.append(line((wording.episodes(seen), QUIET)))
            height = _chart_height(self.screen.size.height, len(lines), self.is_maximized, state)
            improving = evaluation.passed and objective_chart(state, best, width, height)
            lines += improving or criterion_chart(state, results[0].criterion, width, height)
        return [lines]


def _chart_height(screen: int, used: int, is_maximized: bool, state: CampaignState) -> int:
    """A program's output takes a quarter of the screen, which the hypotheses must not pay for."""
    if is_maximized:
        return max(screen - used - 15, 5)
    return 4 if state.profile.is_program and screen < 50 else 7


def _held_out(state: CampaignState) -> Verification | None:
    """The leader's verification, whose bounds outrank what its tuning episodes showed."""
    last = state.verifications[-1] if state.verifications else None
    if last is None or last.observation is None or last.interrupted:
        return None
    return last if last.passed or last.experiment_id == state.leader_id else None


def _goal(state: CampaignState, best: Trial | None, fit: Fit) -> Entry:
    rows: list[list[Part]] = [
        [("·", QUIET), criterion.metric, f"needs {wording.target(criterion)}"]
        for criterion in state.profile.goal.criteria
    ]
    lines = [line(("Nothing measured yet. The goal:", QUIET)), *table(rows, "<<<", 1, fit)]
    return [*lines, _objective(state, best, fit)] if state.profile.goal.objective else lines


def _objective(state: CampaignState, best: Trial | None, fit: Fit) -> Text:
    goal, text = state.profile.goal, line()
    if goal.objective and best:
        value = wording.number(best.observation.values[goal.objective[0]])
        text += line((" best ", QUIET), (value, STRONG), (f" {best.id}", QUIET))
    aim = wording.objective(goal)
    return line(("◆ ", ACCENT), elide(aim, fit[1] - text.cell_len - 2) if fit else aim) + text


def _trend(state: CampaignState, criterion: Criterion, width: int) -> Text:
    values = [value for value, _ in history(state, criterion, width)]
    return line((sparkline(values, width), ACCENT))


def _compact(
    state: CampaignState, evaluation: Evaluation, results: list[CriterionResult], width: int
) -> list[Text]:
    rows = [
        [
            mark(result.passed),
            (result.criterion.metric, _style(result, evaluation)),
            (wording.value_of(result), _style(result, evaluation)),
            f" {wording.target(result.criterion)}",
        ]
        for result in results
    ]
    lines = table(rows, "<<><", 1, (1, width))
    if blocking := evaluation.blocking:
        detail = line(("  blocks ", BAD), wording.interval(blocking))
        trend = _trend(state, blocking.criterion, width - detail.cell_len - 1)
        lines.insert(1, spread(detail, trend, width))
    return lines


def _compact_bounds(
    evaluation: Evaluation, results: list[CriterionResult], width: int
) -> list[Text]:
    bound = "bound" if any(map(wording.one_sided, results)) else ""
    rows: list[list[Part]] = [[(name, QUIET) for name in ("", "", "seen", bound, "needs")]]
    rows += [
        [
            mark(result.passed),
            (result.criterion.metric, _style(result, evaluation)),
            (wording.value_of(result), _style(result, evaluation)),
            wording.one_sided(result),
            wording.target(result.criterion).replace(" ", ""),
        ]
        for result in results
    ]
    return table(rows, "<<>><", 1, (1, width))


def _table(
    state: CampaignState,
    evaluation: Evaluation,
    results: list[CriterionResult],
    width: int,
    fit: Fit,
) -> list[Text]:
    spread_name, spread_of = (
        ("bound", wording.one_sided) if _held_out(state) else ("interval", wording.interval)
    )
    if not any(map(spread_of, results)):  # as after a single run
        spread_name = ""
    rows: list[list[Part]] = [
        [(name, QUIET) for name in ("", "criterion", "observed", spread_name, "needs", "trend")]
    ]
    rows += [
        [
            ("✗ blocks", f"bold {BAD}") if result == evaluation.blocking else mark(result.passed),
            (result.criterion.metric, _style(result, evaluation)),
            (wording.value_of(result), _style(result, evaluation)),
            spread_of(result),
            wording.target(result.criterion),
            "",
        ]
        for result in results
    ]
    header, *lines = table(rows, "<<><<<", fit=fit and (1, width - _LEAST_TREND))
    start = header.cell_len - len("trend")
    for text, result in zip(lines, results, strict=True):
        text.pad_right(start - text.cell_len)
        text.append(_trend(state, result.criterion, width - start))
    return [header, *lines]


def _style(result: CriterionResult, evaluation: Evaluation) -> str:
    return STRONG if result == evaluation.blocking else ""


def _verification(view: View, width: int) -> Text:
    verification = view.state.verifications[-1]
    which = attempt_of(verification.attempt, view.state.profile)
    if verifying(view.state):
        done, total = view.live.episodes_done, verification.episodes
        label = f"▶ {which}: {verification.experiment_id} {done}/{total} "
        return line((label, ACCENT), *bar(done / total, min(width - len(label), 30)))
    outcome = wording.verification_outcome(verification)
    passed = verification.passed
    brief = line(mark(passed), (f" {which} {outcome}", GOOD if passed else BAD))
    if verification.interrupted:
        brief = line((f"■ {which} {outcome}", WARN))
    endings = (wording.attempt(verification, view.state.profile), verification.experiment_id)
    longer = (brief + line(f": {ending}") for ending in endings)
    return next((text for text in longer if text.cell_len <= width), brief)
