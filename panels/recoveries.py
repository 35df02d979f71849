"""What failed, what was done about it and whether that worked.

Newest first, below the latest fault or failed verification, which would soon scroll away.
"""

import re
import shlex
from collections.abc import Iterator

from rich.text import Text

from engine.core.events import ActionRepaired
from engine.core.observation import FaultKind
from engine.core.state import CampaignState, Experiment, Recovery
from engine.core.verdicts import CriterionResult, Response
from engine.core.wording import beside
from engine.loop.recovery import RESTARTED, RESTARTS, Failure, is_mending
from panels import diffs, wording
from panels.drawing import ACCENT, BAD, GOOD, QUIET, STRONG, WARN, Part, line, mark
from panels.feed import Feed
from panels.panel import Entry
from panels.view import View, injected

_FAULTS = frozenset(map(Failure, FaultKind))
_GRAVE = {*_FAULTS, Failure.VERIFICATION_FAILED, Failure.IDENTICAL_REPEATS}
_MISSES = {Failure.GOAL_DRIFT, Failure.TARGET_MISSED, Failure.REGRESSION}
_ENDINGS = {Response.BLOCK: "blocked", Response.GIVE_UP: "gave up"}
_ANSWER = re.compile(r"(?!.* attempt \d+$).*?\b(exp_\d+)")
_LEAST_WHAT = 24  # cells of a row that say what failed, or its outcome gets a row of its own


class RecoveriesPanel(Feed):
    HEADING = "Recovery"
    EMPTY = "Nothing has needed recovery."

    def source(self, view: View) -> object:
        return view.state.recoveries, view.state.repairs, view.state.status

    def caption(self, view: View) -> str:
        recoveries = view.state.recoveries
        return wording.count(len(recoveries), "event") if recoveries else ""

    def entries(self, view: View, width: int) -> Iterator[Entry]:
        state, draw = view.state, _rows if self.brief else in_full
        pinned = next((each for each in reversed(state.recoveries) if each.failure in _GRAVE), None)
        if pinned:
            yield draw(state, pinned, width)
        yield from (draw(state, r, width) for r in reversed(state.recoveries) if r is not pinned)


def in_full(state: CampaignState, recovery: Recovery, width: int) -> Entry:
    style = BAD if recovery.failure in _GRAVE else WARN
    heading = line((recovery.experiment_id, STRONG), " ", (recovery.failure, style))
    detail = line((f"  {recovery.detail}", QUIET))
    fits = heading.cell_len + detail.cell_len <= width
    lines = [*([heading + detail] if fits else [heading, detail]), line(f"  {recovery.strategy}")]
    source, after = state.experiment(recovery.experiment_id), _answer(state, recovery)
    if repair := _repair(state, recovery):
        lines += before_and_after(repair)
    elif source and after and (changed := diffs.changes(state, source.config, after.config)):
        lines.append(line((f"  {after.id} changed ", QUIET), changed))
    if recovery.result:
        label = " (injected)" if injected(after) else ""
        lines.append(line(("  → ", QUIET), recovery.result, (label, WARN)))
    elif state.status is None:
        lines.append(line(("  → ", QUIET), ("in progress", ACCENT)))
    return lines


def before_and_after(repair: ActionRepaired) -> list[Text]:
    """The words that differ stand out."""
    was, now, lines = repair.original_action, repair.repaired_action, []
    for label, own, other in (("was", was, now), ("now", now, was)) if was != now else ():
        parts = [(f" {shlex.quote(word)}", QUIET if word in other else STRONG) for word in own]
        lines.append(line((f"  {label}", QUIET), *parts))
    return lines


def _repair(state: CampaignState, recovery: Recovery) -> ActionRepaired | None:
    for repair in state.repairs if recovery.failure == Failure.SCHEMA_ERROR else ():
        again = state.experiment(repair.experiment_id)
        if again and again.repeat and again.parent_id == recovery.experiment_id:
            return repair
    return None


def _rows(state: CampaignState, recovery: Recovery, width: int) -> Entry:
    """Mostly one line. Where it is too long the outcome is kept, and what failed is cut."""
    what, outcome = _gist(state, recovery)
    label = "injected " if injected(state.experiment(recovery.experiment_id)) else ""
    row = line((recovery.experiment_id, STRONG), " ", (label, f"bold {WARN}"), *what)
    ending = line(*outcome)
    apart = width - ending.cell_len < min(row.cell_len, _LEAST_WHAT + len(label))
    row.truncate(max(width if apart else width - ending.cell_len, 1), overflow="ellipsis")
    rows = [row, line(" ") + ending] if apart and ending else [row + ending]
    repair = _repair(state, recovery)
    return [*rows, line((f"  {repair.repair}", QUIET))] if repair else rows


def _gist(state: CampaignState, recovery: Recovery) -> tuple[list[Part], list[Part]]:
    failure, subject = recovery.failure, recovery.subject
    source, after = state.experiment(recovery.experiment_id), _answer(state, recovery)
    if failure in _FAULTS:
        name = f"{subject} {failure.removeprefix('experiment_')}".lstrip()
        return [(name, BAD)], _after_fault(state, recovery, after)
    if failure == Failure.VERIFICATION_FAILED:
        return [("failed verification", BAD), f" {subject}".rstrip()], []
    if failure in _MISSES and source and source.evaluation and source.evaluation.culprit:
        culprit = source.evaluation.culprit
        verb = "broke" if failure == Failure.GOAL_DRIFT else "missed"
        return [(verb, WARN), f" {culprit.criterion.metric}"], _change(culprit, after)
    if failure == Failure.NOISY_RESULT:
        return [("noisy", WARN)], [f" → rerun as {after.id}"] if after else []
    if failure == Failure.THIN_MARGIN:
        return [("thin margin", WARN)], []
    return [(failure, BAD if failure in _GRAVE else WARN)], []


def _after_fault(state: CampaignState, recovery: Recovery, after: Experiment | None) -> list[Part]:
    if is_mending(recovery) and recovery.response is Response.RUN_AGAIN:
        source = state.experiment(recovery.experiment_id)
        fault = source.observation.fault if source and source.observation else None
        verb = " swapped" if fault and fault.swap else " restarted"
        if after and after.observation:
            return [f"{verb} → {after.id} ", mark(after.observation.whole)]
        return [(" mending", ACCENT)] if recovery.result is None else []
    if recovery.failure in RESTARTS and not (state.profile.is_program or is_mending(recovery)):
        if recovery.result is None:
            return [(" restarting", ACCENT)]
        return [(" restarted", GOOD) if recovery.result == RESTARTED else (" down", BAD)]
    if after and after.observation:
        verb = "repaired in " if recovery.failure == Failure.SCHEMA_ERROR else ""
        return [f" → {verb}{after.id} ", mark(after.observation.whole)]
    ending = _ENDINGS.get(recovery.response)
    return [(f" {ending}", BAD)] if ending and recovery.result is None else []


def _answer(state: CampaignState, recovery: Recovery) -> Experiment | None:
    """The experiment that its result names. With runs in parallel, it need not be the next."""
    named = _ANSWER.match(recovery.result or "")
    return state.experiment(named[1]) if named else None


def _change(missed: CriterionResult, after: Experiment | None) -> list[Part]:
    """Such as "4.7→4.3 ✓": the value that missed, and what the next experiment made of it."""
    parts: list[Part] = [f" {_value(missed)}"]
    seen = after.observation if after else None
    if after and after.evaluation and seen and seen.whole and not seen.injected:
        now = next(r for r in after.evaluation.results if r.criterion == missed.criterion)
        parts += [f"→{_value(now)} ", mark(now.passed)]
    return parts


def _value(result: CriterionResult) -> str:
    return "none" if result.observed is None else beside(result.observed, result.criterion.limit)
