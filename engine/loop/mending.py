"""Decide what is done about a degraded node: a restart, then a swap, and at last nothing more."""

from dataclasses import replace
from itertools import takewhile

from engine.core.contract import effective
from engine.core.model import Config
from engine.core.observation import Fault, Observation
from engine.core.state import CampaignState, Experiment
from engine.core.verdicts import Response
from engine.loop.recovery import Diagnosis, Strategy, is_mending, open_recoveries

MOST_TRIES = 3
"""Degraded runs in a row of one node, after which the campaign is blocked."""

_MOST_IN_ALL = 8  # in a row, whichever nodes they name


def with_swap(state: CampaignState, experiment: Experiment, seen: Observation) -> Observation:
    """Once a restart has failed, its fault retires the node for the first that can stand in."""
    fault = seen.fault
    if not (fault and seen.is_degraded and _tries(state, experiment, fault) > 1):
        return seen
    for swap in fault.alternatives:
        if not state.is_retired(swap) and experiment.config | swap not in state.rejected:
            retired = {slot: experiment.config[slot] for slot in swap}
            fault = fault.model_copy(update={"swap": swap, "refused": retired})
            return seen.model_copy(update={"fault": fault})
    return seen


def mend(state: CampaignState, experiment: Experiment, fault: Fault, found: Diagnosis) -> Diagnosis:
    tries, node = _tries(state, experiment, fault), fault.node
    words = f"restart {node} alone"
    if fault.swap:
        (old,), (new,) = fault.refused.values(), fault.swap.values()
        words = f"it came back, so swap {old} for {new}, and keep the search off {old}"
    elif tries >= MOST_TRIES or len(_streak(state, experiment)) + 1 >= _MOST_IN_ALL:
        why = f"restarts did not cure it, and no other node can stand in; mend {node}, then resume"
        blocked = Strategy("stop until it is mended", Response.BLOCK)
        return replace(found, detail=f"{found.detail}; {why}", instead=blocked)
    again = Strategy("{work}; run the same seeds again", Response.RUN_AGAIN)
    return replace(found, work=words, instead=again)


def mend_attempt(fault: Fault, found: Diagnosis) -> Diagnosis:
    words = f"the attempt is spent; restart {fault.node} alone; confirm it on development seeds"
    return replace(found, instead=Strategy(words, Response.RUN_AGAIN))


def mended_node(state: CampaignState) -> str:
    """The node whose repair the next run is to confirm, if any."""
    return next((r.subject for r in reversed(open_recoveries(state)) if is_mending(r)), "")


def swapped(state: CampaignState, config: Config) -> Config:
    """With each retired node's stand-in."""
    for fault in state.retirements:
        if fault.refused.items() <= config.items():
            config = effective(state.profile.params, config | fault.swap)
    return config


def _streak(state: CampaignState, experiment: Experiment) -> list[Experiment]:
    """The degraded experiments just before it."""
    ended = (
        each
        for each in reversed(state.current)
        if each.id != experiment.id and each.observation and not each.observation.halted
    )
    return list(takewhile(lambda each: each.observation and each.observation.is_degraded, ended))


def _tries(state: CampaignState, experiment: Experiment, fault: Fault) -> int:
    return 1 + sum(
        each.config == experiment.config and earlier.node == fault.node
        for each in _streak(state, experiment)
        if each.observation and (earlier := each.observation.fault)
    )
