"""Experiments, verification attempts and episodes on a rig, each with its folder."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

from engine.core.rig_state import RigEpisode
from engine.core.state import CampaignState, Experiment, Verification
from panels.output import verified_last

Job = Experiment | Verification | RigEpisode

_FOLDERS = {Experiment: "experiments", Verification: "verification", RigEpisode: "rig"}


class Jobs(NamedTuple):
    by_name: dict[str, Job]  # an attempt comes just after its candidate
    newest: str | None


def jobs_of(state: CampaignState) -> Jobs:
    attempts: dict[str, dict[str, Job]] = {}
    runs: Counter[int] = Counter()
    name = None
    for each in state.verifications:
        runs[each.attempt] += 1
        again = f"_run_{runs[each.attempt]}" if runs[each.attempt] > 1 else ""
        name = f"attempt_{each.attempt}{again}"
        attempts.setdefault(each.experiment_id, {})[name] = each
    found: dict[str, Job] = {}
    for experiment in state.experiments:
        found[experiment.id] = experiment
        if experiment.id in attempts:
            found |= attempts[experiment.id]
    if state.experiments and not verified_last(state):
        name = state.experiments[-1].id
    for episode in state.rig.episodes if state.rig else ():
        found[name := episode.id] = episode
    return Jobs(found, name)


def folder_of(name: str, job: Job) -> Path:
    """Within the run's folder."""
    return Path(_FOLDERS[type(job)], name)
