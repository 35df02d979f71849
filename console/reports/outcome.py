"""The sections on what came out: the criteria, pass@k, and the best results."""

import shlex
from dataclasses import replace

from console import summary
from console.ci.checks import groups_of
from console.ci.markdown import criteria_rows, remarks
from console.reports.document import Block, Lines, Table, listing
from console.results import against_truth, outcome
from console.rig_story import rig_closing, rig_opening
from engine.core.result import result_of
from engine.core.state import CampaignState, Verification
from engine.core.verdicts import Status
from engine.evidence.report_passing import KS, Passing, of_episodes, of_search
from panels import diffs, wording

_ESTIMATOR = Lines(
    ["With c passes in n tries:", "pass@1 = c / n", "pass@k = 1 − C(n−c, k) / C(n, k)"]
)
_OF_EPISODES = (
    "For one configuration, pass@k is the chance that at least one of k episodes succeeds, each "
    "on a scene drawn afresh. The estimate is unbiased for a set number of independent episodes. "
    "It is not the chance that retrying one scene succeeds, and it ignores the goal's other "
    "criteria. A result that was chosen for being best is optimistic, so cite the held-out ones."
)
_OF_SEARCH = (
    "For the search, pass@k is the chance that k of the configurations tested here, drawn at "
    "random, include one that met every criterion on development seeds and did not then fail "
    "verification. A fault is a miss. Where proposals depend on earlier results, this describes "
    "this run only. It is not the chance that a new campaign succeeds within k experiments, "
    "which takes a study of many campaigns."
)


def why(state: CampaignState) -> list[Block]:
    blocks: list[Block] = []
    for group in groups_of(state):
        blocks += [f"Figures: {group.source}.", Table(*criteria_rows(group))]
    for last in state.verifications[-1:]:
        if last.observation and (lines := against_truth(last.observation)):
            blocks.append(Lines(lines))
    if state.verifications:
        blocks += listing(
            ("Verification", "Result"), state.verifications, lambda run: _attempt(state, run)
        )
    return blocks


def on_the_rig(state: CampaignState) -> list[Block]:
    if state.rig is None:
        return []
    return [Lines([*rig_opening(state.rig), *rig_closing(state, state.rig)])]


def passing(state: CampaignState) -> list[Block]:
    blocks: list[Block] = []
    columns = [f"pass@{k}" for k in KS]
    if episodes := of_episodes(state):
        header = ("Episodes of", "Succeeded", "pass@1 [95%]", *columns[1:])
        blocks += [*listing(header, episodes, _passing), _OF_EPISODES]
    if search := of_search(state):
        blocks += [Table(("Search", "Passed", *columns), [_passing(search)]), _OF_SEARCH]
    return [_ESTIMATOR, *blocks] if blocks else ["Nothing has been measured."]


def bests(state: CampaignState) -> list[Block]:
    # An unfinished run's are what a stop would leave.
    result = result_of(replace(state, status=state.status or Status.STOPPED))
    pair, profile = (result.best_valid, result.best_observed), state.profile
    if not any(pair):
        return ["There is no result."]
    rows = [["Result", *(best.id if best else "none" for best in pair), ""]]
    for name in profile.goal.metrics:
        values = (wording.number(best.metrics.get(name)) if best else "" for best in pair)
        limits = (wording.target(c) for c in profile.goal.criteria if c.metric == name)
        rows.append([name, *values, ", ".join(limits) or wording.objective(profile.goal)])
    if any(said := [remarks(state, best) if best else "" for best in pair]):
        rows.append(["Remarks", *said, ""])

    configs = [best and diffs.readable(state, best.config, with_version=True) for best in pair]

    def setting(name: str) -> list[str]:
        values = (wording.setting(config.get(name)) if config else "" for config in configs)
        return [name, *values, wording.setting(profile.defaults[name])]

    titles = ("Best valid", "Best observed")
    blocks: list[Block] = [
        "The best valid result is the one that was verified, or else the best that broke no "
        "constraint. The best observed may break one. These are the search's figures, and not "
        "held-out ones.",
        Table(("Figure", *titles, "Goal"), rows),
        *listing(("Parameter", *titles, "Default"), [*profile.params], setting, "result.json"),
    ]
    best = state.experiment(state.best_valid_id)
    if best and profile.runner.command:
        blocks.append(Lines([f"{best.id} ran: {shlex.join(best.action)}"]))
    return blocks


def _attempt(state: CampaignState, run: Verification) -> list[str]:
    heading = summary.attempt_heading(run, state.profile).removeprefix("Verification ")
    if run.observation is None:
        return [heading, ""]
    said = outcome(run.observation, None, unit=state.profile.unit)[:2]
    if run.evaluation and run.evaluation.blocking and run.observation.whole:
        is_by_bound = summary.risk_of(run, state.profile) is not None
        said[1:] = [wording.measured(run.evaluation.blocking, is_by_bound)]
    return [heading, "; ".join(said if run.observation.fault or not run.passed else said[:1])]


def _passing(found: Passing) -> list[str]:
    values = [_chance(found.pass_at[k]) if k in found.pass_at else "n < k" for k in KS]
    if found.interval:
        values[0] += f" [{', '.join(map(_chance, found.interval))}]"
    return [found.what, f"{found.passes:,} of {found.tries:,}", *values]


def _chance(value: float) -> str:
    return "<0.001" if 0 < value < 0.001 else ">0.999" if 0.999 < value < 1 else f"{value:.3f}"
