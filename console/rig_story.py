"""Work on a rig, as lines of the log and of the closing summary."""

from console.captions import caption
from console.results import criteria, indent, most_clamped
from engine.core import events as ev
from engine.core.contract import SUCCESS_RATE, Profile
from engine.core.rig import Purpose, RigChange, RigNote
from engine.core.rig_result import Tally
from engine.core.rig_state import Ending, RigEpisode, RigState
from engine.core.rig_wording import (
    HASH_SHOWN,
    exact,
    on_rig,
    score,
    task_verification,
    with_interval,
)
from engine.core.state import CampaignState, Gate
from engine.core.tally import scored, tallies, was_altered
from engine.core.task import held_out_attempt, standings, task_plan
from engine.core.wording import fault_text, held_out
from panels import wording


def tell_rig(event: ev.Event, state: CampaignState, rig: RigState) -> list[str]:
    match event:
        case ev.GoalAchieved() if not state.profile.task:
            return [f"  verified in simulation; next is the gate to {rig.choice.info.name}"]
        case ev.RunnerStarting(is_rig=True):
            return ["", f"Taking control of {rig.choice.info.name}, which moves nothing"]
        case ev.CandidatesChosen():
            chosen = [f"{name}: {exact(config)}" for name, config in event.candidates.items()]
            return ["", "Candidates:", *indent(chosen)]
        case ev.CandidateDropped() | ev.RigEpisodeLost():
            return [caption(event)]
        case ev.RigNoted():
            return [f"  {_noted(event.note)}"]
        case ev.StopLatched():
            return [f"STOP latched by {state.latch_cause}"]
        case ev.RigEpisodeStarted():
            return [_started(rig.episodes[-1], state, rig)]
        case ev.RigEpisodeCompleted():
            return indent(wording.swapped(event.observation) + _ended(rig.episodes[-1]))
    return []


def task_contract(profile: Profile) -> list[str]:
    assert profile.task
    plan = task_plan(profile)
    return [
        f"Task: {profile.task.instruction}",
        f"Budget: {wording.count(plan.candidates, 'candidate')}, each with a slow check and up to "
        f"{wording.count(plan.blocks, 'episode')} of {profile.task.episode_s:g} s; "
        f"{profile.budget.minutes:g} min",
        f"Verification: {task_verification(profile)}",
    ]


def rig_opening(rig: RigState) -> list[str]:
    info = rig.choice.info
    ssh = "; it may be armed over SSH with no enabling device" if info.arm_over_ssh else ""
    return [f"Rig: {info.name} ({info.arm}, {info.venue}){ssh}"]


def rig_closing(state: CampaignState, rig: RigState) -> list[str]:
    lines = [_approved(gate) for gate in state.gates if gate.hardware and gate.approved]
    if not any(episode.began for episode in rig.episodes):
        return [*lines, f"Nothing ran {on_rig(rig.choice.info)}."]
    checks = [e.ending for e in rig.episodes if e.purpose is Purpose.CHECK and e.began]
    done = checks.count(Ending.CHECKED)
    cut_short = f", {len(checks) - done} stopped or faulted" if done < len(checks) else ""
    lines.append(f"Unscored checks: {done} done{cut_short}")
    if state.profile.task:
        return lines + _ranking(state, rig) + _verification(state, rig)
    for each in tallies(state):
        lines.append(f"Trial of {each.id} {on_rig(each.rig)}, with 95% intervals:")
        lines += indent([_figures(each), *_criteria(each)])
    return lines


def _noted(note: RigNote) -> str:
    what = "ALARM from" if note.change is RigChange.ALARM else f"rig {note.change} by"
    return f"{what} {note.by}" + (note.detail and f": {note.detail}")


def _approved(gate: Gate) -> str:
    assert gate.hardware
    rig = gate.hardware.rig.name
    return f"Approved for {rig} by {gate.by} at {gate.id}, bound to {gate.subject[:HASH_SHOWN]}"


def _started(episode: RigEpisode, state: CampaignState, rig: RigState) -> str:
    profile, name = state.profile, episode.candidate_id
    number = len(scored(rig.of(name, episode.purpose))) + 1
    if episode.purpose is Purpose.CHECK:
        what = "unscored check at reduced speed"
    elif episode.purpose is Purpose.HELD_OUT:
        what = f"held-out episode {number} of {task_plan(profile).held_out}"
    elif profile.task:
        what = f"block {number} of {task_plan(profile).blocks}"
    else:
        what = f"episode {number} of {profile.rig_episodes}"
    return f"{episode.id} ({episode.rig.info.venue}): {name}, {what}"


def _ended(episode: RigEpisode) -> list[str]:
    seen = episode.observation
    assert seen
    said = str(episode.ending)
    if seen.fault and not seen.halted:
        said = f"fault: {fault_text(seen.fault)}"
    if seen.withdrawn:
        return ["withdrawn by the pause, before it began"]
    if not episode.began:
        return [f"{said}, before it began"]
    if episode.purpose is Purpose.CHECK:
        said += "" if seen.whole else "; the check is not done"
    elif not seen.whole:
        said += "; counted as a failure"
    else:
        why = seen.dominant_failure
        said += f" ({why})" if why and why != said else ""
        said += seen.judged_by and f", judged by {seen.judged_by}"
    if was_altered(episode):
        said += "; the guard altered it"
    truth = seen.truth and f"the emulator's truth: {seen.truth}"
    return [said, *filter(None, (seen.grounds, truth)), *most_clamped(seen)]


def _figures(tally: Tally) -> str:
    judges = f"; judged by {', '.join(tally.judged_by)}" if tally.judged_by else ""
    return f"{score(tally)}; the guard altered {tally.altered}{judges}"


def _criteria(tally: Tally) -> list[str]:
    lines = []
    for result in tally.criteria:
        if result.observed is None:
            lines.append(f"{result.criterion.metric} was not measured here")
        else:
            lines.append(with_interval(result) + ("  DISPROVED" * (result in tally.disproved)))
    return lines


def _ranking(state: CampaignState, rig: RigState) -> list[str]:
    now, lines = standings(state), []
    for place, each in enumerate(now.ranking, 1):
        lines += [f"{place}. {each.id}: {exact(each.config)}", f"   {_figures(each)}"]
        lines += [
            f"   misses the goal: {with_interval(result)}"
            for result in each.criteria
            if not result.passed and result.criterion.metric != SUCCESS_RATE
        ]
        if better := now.beaten_by[each.id]:
            dropped = "; dropped" if each.id in rig.dropped else ""
            lines.append(f"   clearly behind {', '.join(better)}{dropped}")
    unranked = rig.dropped.keys() - {each.id for each in now.ranking}
    lines += [f"{name} was dropped: {rig.dropped[name]}" for name in sorted(unranked)]
    if now.winner:
        lines.append(f"{now.winner} is the clear winner.")
    elif len(now.ranking) > 1:
        lines.append("No clear winner: the order of those that are not behind may be luck.")
    heading = f"Ranking {on_rig(rig.choice.info)}, with 95% intervals:"
    return [heading, *indent(lines)] if lines else []


def _verification(state: CampaignState, rig: RigState) -> list[str]:
    attempt = held_out_attempt(state)
    results = [each for each in tallies(state) if each.purpose is Purpose.HELD_OUT]
    if not (attempt and attempt.observation and results):
        return []
    size = held_out(attempt.episodes, state.profile)
    lines = [_figures(results[0])]
    if attempt.evaluation:
        lines += criteria(attempt.evaluation, attempt.observation, attempt.risk)
    said = "passed" if attempt.passed else "failed" if attempt.evaluation else "not completed"
    where = on_rig(rig.choice.info)
    return [f"Verification {where} {said}: {attempt.experiment_id} on {size}", *indent(lines)]
