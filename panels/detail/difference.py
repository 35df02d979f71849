"""How one configuration and its figures differ from another's."""

from rich.text import Text

from engine.core.code import CODE
from engine.core.contract import Goal
from engine.core.model import Config
from engine.core.state import CampaignState, Experiment
from panels import diffs, wording
from panels.detail.marks import figures
from panels.drawing import BAD, GOOD, QUIET, STRONG, WARN, Part, line, mark, table
from panels.view import injected


def direction(goal: Goal, metric: str) -> int:
    """1 where more is better, -1 where less is, and 0 where the goal does not say."""
    if goal.objective and goal.objective[0] == metric:
        return goal.objective[1]
    signs = {each.sign for each in goal.criteria if each.metric == metric}
    return signs.pop() if len(signs) == 1 else 0


def settings_changed(
    state: CampaignState, before: Config | None, after: Config, width: int
) -> list[Text]:
    """With nothing before it, every setting."""
    if before is None:
        shown = diffs.readable(state, after)
        rows: list[list[Part]] = [[k, (wording.setting(v), STRONG)] for k, v in shown.items()]
        return table(rows, "<<", fit=(0, width))
    rows = [
        [name, wording.setting(before.get(name)), "→", (wording.setting(after.get(name)), STRONG)]
        for name in wording.differing(diffs.without_code(before), diffs.without_code(after))
    ]
    lines = table(rows, "<><<", 1, (0, width))
    if edit := diffs.between(state, before, after):
        lines.append(line(f"{CODE} ", (diffs.extent(edit), STRONG)))
    return lines or [line(("The same configuration.", QUIET))]


def settings_kept(state: CampaignState, before: Config | None, after: Config) -> list[Text]:
    changed = wording.differing(before or {}, after)
    kept = {
        name: value for name, value in diffs.readable(state, after).items() if name not in changed
    }
    return [line(), line((f"Unchanged: {wording.settings(kept)}", QUIET))] if kept else []


def figures_changed(
    goal: Goal, before: Experiment | None, after: Experiment, width: int
) -> list[Text]:
    """The goal's metrics come first."""
    old, new = figures(before) if before else {}, figures(after)
    results = after.evaluation.results if after.evaluation else ()
    rows: list[list[Part]] = []
    for name in (name for name in dict.fromkeys((*goal.metrics, *new)) if name in new):
        judged = [each for each in results if each.criterion.metric == name]
        rows.append(
            [
                mark(all(each.passed for each in judged)) if judged else "",
                name,
                f"{wording.number(old[name])} →" if name in old else "",
                (wording.number(new[name]), STRONG),
                _move(new[name] - old.get(name, new[name]), direction(goal, name)),
                (", ".join(wording.target(each.criterion) for each in judged), QUIET),
            ]
        )
    doubted = [each.id for each in (before, after) if each and injected(each) and figures(each)]
    warning = [line((f"The figures of {name} are injected.", WARN)) for name in doubted]
    return [*table(rows, "<<><<<", 1, (1, width)), *warning]


def _move(amount: float, sign: int) -> Part:
    said = f"{'+' * (amount > 0)}{wording.number(amount)}" if amount else ""
    if not (amount and sign):
        return said
    return (f"{said} better", GOOD) if amount * sign > 0 else (f"{said} worse", BAD)
