"""A campaign's summary in Markdown, short enough for a CI job's page."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from console import summary
from console.captions import deed, who
from console.ci.checks import Finding, Group, groups_of
from console.ci.markup import block, bullets, patch, table, text
from console.rig_story import rig_closing
from engine.core.errors import BadInputError
from engine.core.events import RigNoted
from engine.core.memory import memory_of
from engine.core.result import Result
from engine.core.rig import Venue
from engine.core.rig_wording import on_rig
from engine.core.state import CampaignState, Experiment, Recovery
from engine.core.verdicts import EXIT_CODES, Candidate
from engine.core.wording import against_limit, fault_text
from engine.journal.store import read_journal
from panels import agent_wording, diffs, wording
from panels.view import headline_metric, injected, observed

RECOVERY = ("Experiment", "Failure", "Recovery", "Result")

_MOST_ROWS = 30
_MOST_OF_DIFF, _MOST_AT_GATE = 200, 2000  # rows
_MARKS = {Finding.VERIFIED: "✓ ", Finding.MISSED: "✗ "}


def markdown(state: CampaignState, result: Result, folder: Path) -> str:
    """It opens with a blank line, as it is appended to whatever is there."""
    status = result.status
    sections = (
        {"Findings": [block(summary.findings(state, folder))]}
        if state.profile.is_reproduction
        else {
            "Code that waits for approval": _waiting(state),
            "Criteria": _criteria(state),
            "Best valid and best observed": _bests(state, result),
            "Configuration": _configuration(state, result),
            "Code": _code(state),
            "On the rig": [block(rig_closing(state, state.rig))] if state.rig else [],
            "Experiments": _experiments(state),
            "Recoveries": _recoveries(state),
        }
    )
    sections |= {
        "Operator actions and notes": _actions(folder),
        "To go on" if status.resumable else "Evidence": [
            block(summary.going_on(state, status, folder, result.head, with_code=False))
        ],
    }
    blocks = [
        f"## Benchside {text(state.profile.name)}: {wording.verdict(status)}",
        f"**Why:** {text(result.reason)} (exit code {EXIT_CODES[status]})",
        bullets(_facts(state)),
    ]
    for title, content in sections.items():
        blocks += [f"### {title}", *content] if content else []
    return "\n" + "\n\n".join(blocks) + "\n"


def _facts(state: CampaignState) -> list[str]:
    if state.profile.is_reproduction:
        return summary.contract(state.profile)
    facts = [*summary.contract(state.profile), *summary.spent(state, memory_of(state))]
    if state.rig and (info := state.rig.choice.info).venue is Venue.EMULATOR:
        facts.append(f"EMULATED: the rig's results are {on_rig(info)}, and not on hardware")
    facts.append(f"Planner {state.planner}, seed {state.seed}")
    facts += [f"{what}: {said}" for what, said in agent_wording.identity(state).items()]
    return [*facts, *filter(None, [state.profile.caveat])]


def _criteria(state: CampaignState) -> list[str]:
    blocks = []
    for group in groups_of(state):
        blocks += [f"Figures: {text(group.source)}", table(*criteria_rows(group))]
    return blocks


def criteria_rows(group: Group) -> tuple[Sequence[str], Sequence[Sequence[str]]]:
    """The header, and the rows."""
    return ("Criterion", "Finding", "Figures"), [
        (str(check.criterion), _MARKS.get(check.finding, "") + check.finding, check.figures)
        for check in group.checks
    ]


def remarks(state: CampaignState, best: Candidate) -> str:
    experiment = state.experiment(best.id)
    said = [f"venue: {best.venue}"] if best.venue else []
    if experiment and (found := experiment.evaluation) and not found.legal and found.culprit:
        said.append(f"rejected for {against_limit(found.culprit)}")
    return "; ".join(said)


def _bests(state: CampaignState, result: Result) -> list[str]:
    if not (result.best_valid or result.best_observed):
        return []
    metrics = state.profile.goal.metrics

    def row(title: str, best: Candidate | None) -> list[str]:
        if best is None:
            return [title, "none", *[""] * len(metrics), ""]
        figures = [wording.number(best.metrics.get(name)) for name in metrics]
        return [title, labelled(state, best.id), *figures, remarks(state, best)]

    rows = [row("Best valid", result.best_valid), row("Best observed", result.best_observed)]
    return [
        table(("Result", "Experiment", *metrics, "Remarks"), rows),
        "These are the search's figures, and not held-out ones. "
        "The best observed result may break a constraint.",
    ]


def _configuration(state: CampaignState, result: Result) -> list[str]:
    if (best := result.best_valid) is None:
        return []
    defaults = state.profile.defaults
    shown = diffs.readable(state, best.config, with_version=True)
    changed_last = sorted(shown.items(), key=lambda item: item[1] != defaults.get(item[0]))
    rows = [
        (name, wording.setting(value), wording.setting(defaults.get(name, "")))
        for name, value in changed_last
    ]
    return _bounded(("Parameter", best.id, "Default"), rows, "best.toml")


def _waiting(state: CampaignState) -> list[str]:
    if (gate := state.open_gate) is None or not gate.has_code:
        return []
    return [text(agent_wording.awaiting(gate)), patch(gate.changes, _MOST_AT_GATE)]


def _code(state: CampaignState) -> list[str]:
    if not (changed := diffs.of_best(state)):
        return []
    said = f"Of {state.best_valid_id}, against the original. {diffs.unusual(changed)}"
    return [text(said), patch(changed, _MOST_OF_DIFF)]


def _experiments(state: CampaignState) -> list[str]:
    metric = headline_metric(state.profile.goal)
    rows = [
        (
            labelled(state, each.id),
            each.parent_id or "",
            change(state, each),
            "" if (value := observed(each, metric)) is None else wording.number(value),
            outcome(each),
        )
        for each in state.experiments[-_MOST_ROWS:]
    ]
    header = ("Experiment", "From", "Change", metric, "Outcome")
    return _bounded(header, rows, total=len(state.experiments))


def change(state: CampaignState, experiment: Experiment) -> str:
    parent = state.experiment(experiment.parent_id)
    origin = parent.config if parent else state.profile.defaults
    said = diffs.changes(state, origin, experiment.config) or (
        "repeat" if parent else "the defaults"
    )
    return f"{said} (proposed by {experiment.by})" if experiment.by else said


def outcome(experiment: Experiment) -> str:
    seen, evaluation = experiment.observation, experiment.evaluation
    if seen is None or seen.halted:
        return "lost" if experiment.lost else "cut short by a stop"
    if seen.fault:
        return fault_text(seen.fault)
    if evaluation and evaluation.culprit:
        return against_limit(evaluation.culprit)
    return "met every criterion"


def _recoveries(state: CampaignState) -> list[str]:
    return _bounded(RECOVERY, [recovery_row(state, each) for each in state.recoveries])


def recovery_row(state: CampaignState, r: Recovery) -> Sequence[str]:
    return labelled(state, r.experiment_id), f"{r.failure}: {r.detail}", r.strategy, r.result or ""


def _actions(folder: Path) -> list[str]:
    """The state keeps no pause or stop that is over, so these come from the journal."""
    try:
        events = read_journal(folder).events
    except BadInputError as error:
        return [f"Not known: {text(str(error))}"]
    rows = [
        (f"{datetime.fromtimestamp(event.time, UTC):%Y-%m-%d %H:%M:%S}", who(event), said)
        for event in events
        if (said := deed(event)) and not isinstance(event, RigNoted)
    ]
    return _bounded(("When (UTC)", "Who", "What"), rows)


def labelled(state: CampaignState, name: str) -> str:
    return f"{name} (injected)" if injected(state.experiment(name)) else name


def _bounded(
    header: Sequence[str], rows: Sequence[Sequence[str]], rest: str = "events.jsonl", total: int = 0
) -> list[str]:
    blocks = [table(header, rows[-_MOST_ROWS:])] if rows else []
    if (left_out := (total or len(rows)) - _MOST_ROWS) > 0:
        blocks.append(f"{left_out:,} more are in `{rest}`.")
    return blocks
