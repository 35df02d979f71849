"""The lines that open and close a campaign's output."""

import shlex
from collections import Counter
from pathlib import Path

from console.agent_story import agent_opening, code_asked
from console.results import against_truth, criteria, indent, objective
from console.rig_story import rig_closing, rig_opening, task_contract
from engine.core.contract import DOWNLOAD_GATE, PLAN_GATE, Profile
from engine.core.evidence import Trial
from engine.core.memory import Memory, memory_of
from engine.core.rig_wording import gate_lines
from engine.core.state import CampaignState, Gate, Verification
from engine.core.verdicts import Fate, Status
from engine.core.wording import against_limit, attempt_of, by_camera, command, in_venue
from engine.loop.dispatch import experiment_folder
from panels import agent_wording, diffs, wording
from panels.stopping import UNGUARDED_HEADLESS
from panels.view import headline_metric, injected, lineage

_LISTED = 12  # parameters, beyond which those at their defaults are only counted


def contract(profile: Profile) -> list[str]:
    if profile.is_reproduction:  # its goal is long, and its gate says it in words
        return [f"Goal: {profile.description}"]
    budget, aim = profile.budget, wording.objective(profile.goal)
    goal = f"Goal: {', '.join(map(str, profile.goal.criteria))}" + (aim and f"; then {aim}")
    if profile.task:
        return [goal, *task_contract(profile)]
    return [
        goal,
        f"Budget: {wording.count(budget.experiments, 'experiment')}, {budget.minutes:g} min, "
        f"{budget.no_progress} in a row without progress",
    ]


def opening(state: CampaignState, folder: Path) -> list[str]:
    profile = state.profile
    if profile.is_reproduction:
        return [f"Campaign {profile.name}, in {folder}", *contract(profile), *resuming(state)]
    lines = [
        f"Campaign {profile.name}: planner {state.planner}, seed {state.seed}, in {folder}",
        *([f"Intent: {state.intent}"] if state.intent else ()),
        *filter(None, [profile.caveat]),
        *contract(profile),
        *agent_opening(state),
        *(rig_opening(state.rig) if state.rig else ()),
    ]
    if profile.runner.moves_hardware:
        lines.append(f"HARDWARE: {UNGUARDED_HEADLESS}")
    if faults := [f"{kind} in {n}" for n, kind in state.faults.items() if not state.experiment(n)]:
        lines.append(f"To be injected by --fault: {', '.join(faults)}")
    if state.inherited:
        amount = wording.count(len(state.inherited), "result")
        lines.append(f"Inherited: {amount}, which guide the search and count only once rerun")
    lines += [f"Skill {name} is passed over: {why}" for name, why in state.passed_over.items()]
    if skill := state.skill:
        card = skill.card_hash[:12]
        lines.append(f"Skill: starting from {skill.name} (card {card}), which is measured afresh")
    return lines + resuming(state)


def resuming(state: CampaignState) -> list[str]:
    best = wording.best_value(state)
    return [f"Resuming after {e.id}" + (best and f"; {best}") for e in state.experiments[-1:]]


def closing(state: CampaignState, status: Status | None, folder: Path, head: str = "") -> list[str]:
    ending = going_on(state, status, folder, head)
    return [verdict(state, status), *findings(state, folder), *ending]


def head_line(head: str) -> list[str]:
    """To be kept away from the run folder, whose chain a forger could rebuild."""
    return [f"Head hash, for `audit --head`: {head}"] if head else []


def verdict(state: CampaignState, status: Status | None) -> str:
    if status is None:
        return "UNFINISHED: the journal has no verdict here; it was still running, or had died"
    return f"{wording.verdict(status)}: {state.reason}"


def findings(state: CampaignState, folder: Path) -> list[str]:
    if state.profile.is_reproduction:
        from console.reproduce.telling import closing_lines

        return closing_lines(state, folder)
    memory = memory_of(state)
    lines = [*spent(state, memory), *_best(state, memory, folder), *_best_observed(state, memory)]
    if state.verifications:
        last = state.verifications[-1]
        lines.append(attempt_heading(last, state.profile))
        if (seen := last.observation) and seen.metrics and not seen.halted and last.evaluation:
            lines += indent(criteria(last.evaluation, seen, risk_of(last, state.profile)))
            lines += indent(against_truth(seen))
    if state.rig:
        lines += rig_closing(state, state.rig)
    return [*lines, *filter(None, [state.profile.caveat])]


def going_on(
    state: CampaignState,
    status: Status | None,
    folder: Path,
    head: str = "",
    *,
    with_code: bool = True,
) -> list[str]:
    lines = [*head_line(head), f"Run folder: {folder}"]
    if gate := state.open_gate:
        lines += [
            *(asked(gate) if with_code or not gate.has_code else asked(gate)[:1]),
            f"To approve:  {command('approve', folder, gate.id)}",
            f"To reject:   {command('reject', folder, gate.id)}",
        ]
    if status and status.resumable:
        lines.append(to_continue(folder))
    return lines + agent_wording.applying(state, folder)


def attempt_heading(attempt: Verification, profile: Profile) -> str:
    outcome = "under way" if attempt.partial else wording.verification_outcome(attempt)
    what = wording.attempt(attempt, profile) + in_venue(profile) + by_camera(attempt.observation)
    return f"Verification {attempt_of(attempt.attempt, profile)} {outcome}: {what}"


def risk_of(attempt: Verification, profile: Profile) -> float | None:
    """None where it was judged by observed values, and not by bounds."""
    return None if profile.is_exact(attempt.episodes) else attempt.risk


def foremost(state: CampaignState, memory: Memory) -> tuple[str, Trial] | None:
    """The best valid configuration, or else the closest, under a heading that says which."""
    where = in_venue(state.profile)
    if best := memory.best_valid:
        return f"Best configuration{where}, {best.id}", best
    for trial in memory.tested.values():
        if state.is_incumbent(trial.config):
            return f"The last incumbent{where}, {trial.id}", trial
        if trial.id == state.leader_id and trial.genuine and state.incumbent is None:
            return f"No configuration met the constraints. The closest{where}, {trial.id}", trial
    return None


def asked(gate: Gate) -> list[str]:
    if gate.has_code:
        bare = f", with {agent_wording.NO_SANDBOX}" * gate.is_bare
        heading = f"{gate.id} asks{bare}: {gate.question}"
        settings = wording.settings(diffs.without_code(gate.config))
        return [heading, *indent([settings] if settings else []), *code_asked(gate)]
    details = gate_lines(gate) if gate.hardware else [wording.settings(gate.config)]
    details = [] if gate.subject.startswith((PLAN_GATE, DOWNLOAD_GATE)) else details
    return [f"{gate.id} asks: {gate.question}", *indent([*gate.changes, *details])]


def to_continue(folder: Path) -> str:
    return f"To continue: {command('resume', folder)}"


def spent(state: CampaignState, memory: Memory) -> list[str]:
    work = [] if state.profile.task else [wording.count(state.spent, "experiment")]
    if state.rig:
        work.append(wording.count(sum(e.began for e in state.rig.episodes), "rig episode"))
    said = f"Spent: {' and '.join(work)} in {wording.duration(state.active_s)}"
    if state.saved:
        said += f"; dropping clear losers saved {wording.count(state.saved, state.profile.unit)}"
    lines = [said, *(f"{what}: {cost}" for what, cost in agent_wording.costs(state).items())]
    if memory.tested or state.blocked:
        lines.append(f"Configurations: {wording.remembered(state, memory)}")
    if gates := agent_wording.let_run_bare(state):
        names = [gate.id for gate in gates]
        lines.append(
            f"{agent_wording.NO_SANDBOX}: the agent's code was let run at {', '.join(names)}"
        )
    if state.fates:
        fates = Counter(state.fates.values())
        lines.append(f"Selection: {', '.join(f'{fates[f]} {wording.words(f)}' for f in Fate)}")
    if names := [each.id for each in state.experiments if injected(each)]:
        faults = ", ".join(f"{state.faults.get(name, 'the same')} in {name}" for name in names)
        lines.append(f"Faults injected by --fault: {faults}")
    unreached = [name for name in state.faults if not state.experiment(name)]
    if unreached and not (state.status and state.status.resumable):
        lines.append(f"Not injected, as the campaign ended first: {', '.join(unreached)}")
    return lines


def _best(state: CampaignState, memory: Memory, folder: Path) -> list[str]:
    if (found := foremost(state, memory)) is None:
        return []
    heading, best = found
    defaults = state.profile.defaults
    shown = {
        name: value
        for name, value in diffs.readable(state, best.config, with_version=True).items()
        if len(defaults) <= _LISTED or value != defaults[name]
    }
    lines = [f"{name} = {wording.setting(value)}" for name, value in shown.items()]
    if rest := len(defaults) - len(shown):
        lines.append(f"{wording.count(rest, 'parameter')} left as in the profile")
    if not any(
        attempt.passed for attempt in state.verifications
    ):  # or else its held-out figures follow
        lines += criteria(best.evaluation, best.observation)
    lines += objective(state, best.observation)
    chain = lineage(state, best.id)
    if len(chain) > 1:
        lines.append(f"lineage: {' → '.join(each.id for each in chain)}")
    if state.profile.runner.command and state.profile.runner.args != "env":
        lines.append(f"command: {shlex.join(chain[-1].action)}")
    if state.profile.is_program:
        lines.append(f"logs and artifacts: {experiment_folder(folder, best.id)}")
    return [f"{heading}:", *indent(lines)]


def _best_observed(state: CampaignState, memory: Memory) -> list[str]:
    """Only where a constraint keeps it from being the result."""
    best = memory.best_observed
    if best is None or best.evaluation.legal or not (culprit := best.evaluation.culprit):
        return []
    metric = headline_metric(state.profile.goal)
    value = wording.number(best.observation.values.get(metric))
    heading = f"Best observed{in_venue(state.profile)}, {best.id}"
    return [f"{heading}: {metric} {value}, rejected for {against_limit(culprit)}"]
