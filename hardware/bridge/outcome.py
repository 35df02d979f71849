"""Turns what a rig's episode left into an observation."""

from typing import NamedTuple

from dataflows.judge.terms import Finding
from dataflows.runtime.agreement import agreement
from dataflows.runtime.dispatch import Share
from dataflows.runtime.results import count_failures, hash_records, measure, write_episodes
from engine.core.observation import CAMERA, Fault, Observation
from engine.core.runner import Job

EMULATOR = "emulator"
CHECKED = "checked"


class Ruling(NamedTuple):
    outcome: str
    judge: str
    grounds: str = ""
    truth: str = ""
    finding: str = ""  # the camera verifier's, where the operator then gave the outcome


def observe(
    job: Job, share: Share, fault: Fault | None, ruling: Ruling | None, is_task: bool
) -> Observation:
    """With no ruling and no fault, it was halted."""
    outcome, judge, grounds, truth, finding = ruling or Ruling("", "")
    settled = {"outcome": outcome, "reason": grounds, "truth": truth}
    share.verdicts = [each.model_copy(update=settled) for each in share.verdicts if ruling]
    episodes, verdicts = int(share.began), share.verdicts
    unfinished = fault.kind.value if fault else "halted"
    if job.folder:
        write_episodes(job.folder, [share], unfinished)
    metrics = measure(1, verdicts) if verdicts and not job.is_check else {}
    if finding:  # the operator's answer is no credit to the camera
        metrics |= agreement([each.model_copy(update={"outcome": finding}) for each in verdicts])
    if judge not in (EMULATOR, CAMERA) or outcome == Finding.ABSTAINED:
        metrics.pop("wrong_objects", None)  # an operator says only success or failure
    if is_task:
        metrics.pop("cycle_time_s", None)  # its episodes all last as long
    is_checked = job.is_check and verdicts
    return Observation(
        episodes=episodes,
        metrics=metrics,
        failures={} if is_checked else count_failures(episodes, verdicts, unfinished),
        clamps=share.clamps,
        fault=fault,
        halted=not (fault or verdicts),
        traces=hash_records(job.folder) if job.folder else {},
        judged_by=judge if metrics else "",
        grounds=grounds,
        truth=truth,
    )
