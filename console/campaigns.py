"""The `run`, `resume`, `approve` and `reject` commands."""

from __future__ import annotations

import getpass
import os
from collections.abc import Collection, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING

from console import inputs, summary
from console.control.own import OwnDesk
from console.headless import attend
from console.interrupts import Interrupts
from console.output import STDOUT, Output, log_output
from console.promptness import be_prompt
from console.story import tell
from console.work import Work
from engine.core.contract import GatePoint, Gates, Profile
from engine.core.events import Event
from engine.core.result import Result
from engine.core.state import CampaignState
from engine.core.verdicts import EXIT_CODES, ExitCode
from engine.loop.campaign import Campaign, decide_gate, profile_path_of, read_state
from engine.loop.inheritance import inheritance
from engine.loop.injection import parse_faults
from engine.loop.stages import check_pairing
from engine.planners.registry import planner_named
from panels import wording

if TYPE_CHECKING:
    from console.rigs.using import Paired


def has_terminal() -> bool:
    return all(map(os.isatty, (0, 1, 2))) and os.environ.get("TERM") != "dumb"


def create(
    given: str,
    rig: str | None,
    out: Path | None,
    seed: int,
    planner: str,
    gates: Collection[str],
    faults: Sequence[str],
    earlier: Path | None,
    attended: bool,
) -> tuple[Campaign, Paired | None]:
    path = inputs.find_profile(given)
    profile, runner, paired = inputs.open_profile(path, rig, headless=not attended)
    profile = _with_gates(profile, gates)
    planner_named(planner)  # a wrong option must leave no empty folder behind
    injected = parse_faults(profile, faults)
    inherited = inheritance(earlier, profile) if earlier else ()
    check_pairing(profile, paired is not None, injected, inherited)
    if paired:
        paired.refuse_if_taken()
    out = (
        inputs.writable_folder(out) if out else inputs.new_run_folder(profile.name, datetime.now())
    )
    campaign = Campaign.create(
        profile,
        path,
        runner,
        out,
        seed=seed,
        planner=planner,
        sources=runner.sources if runner else {},
        attended=attended,
        faults=injected,
        inherited=inherited,
        rig=paired.runner if paired else None,
        rig_given=paired.given if paired else "",
    )
    return campaign, paired


def reopen(run: Path, rig: str | None, attended: bool) -> tuple[Campaign, Paired | None]:
    """With its own rig, unless `rig` names another."""
    before = read_state(run)
    if rig is None and before.rig:
        rig = before.rig.choice.given
    profile, runner, paired = inputs.open_profile(profile_path_of(run), rig, headless=not attended)
    if paired:
        paired.refuse_if_taken()
    campaign = Campaign.resume(
        run,
        runner,
        # Gates that `--gate` added are in the journal and not in the file.
        profile=_with_gates(profile, before.profile.gates.before),
        sources=runner.sources if runner else {},
        attended=attended,
        rig=paired.runner if paired else None,
        rig_given=paired.given if paired else "",
    )
    return campaign, paired


def operate(
    campaign: Campaign, paired: Paired | None, interrupts: Interrupts, attended: bool, as_json: bool
) -> ExitCode:
    """Run the campaign to its end, in the console or with a log, and say how it ended."""
    output = log_output(as_json)
    work = Work(campaign.run, campaign.stop)
    interrupts.watch(work, output.descriptor, _exit_code)
    try:
        if attended:
            _show(campaign, paired, work)
        else:
            _log(campaign, work, output)
    finally:
        # However the operator's side ended, nothing may run on without it.
        work.interrupt("the operator's side ended unexpectedly")
        result = work.result()
        left = paired.leave() if paired else []
    output.say(*summary.closing(campaign.state, result.status, campaign.out), *left)
    if as_json:
        STDOUT.document(result)
    return _exit_code(result)


def decide(run: Path, gate_id: str, approved: bool, reason: str) -> None:
    decide_gate(run, gate_id, approved, _operator(), wording.plain(reason))
    gate = next(gate for gate in read_state(run).gates if gate.id == gate_id)
    shown = summary.asked(gate) if approved else []
    STDOUT.say(*shown, wording.decided(gate_id, approved), summary.to_continue(run))


def _show(campaign: Campaign, paired: Paired | None, work: Work[Result]) -> None:
    from console.tui.app import ConsoleApp

    if paired is None:
        ConsoleApp(OwnDesk(campaign, work, _operator())).run()
        return
    from console.rigs.seat import look_at_terminal
    from console.terminal.session import key_reader

    be_prompt()
    with key_reader(paired.runner.folder) as reader:
        terminal = partial(look_at_terminal, reader, paired.runner)
        ConsoleApp(OwnDesk(campaign, work, _operator(), terminal=terminal)).run()


def _log(campaign: Campaign, work: Work[Result], output: Output) -> None:
    lines: SimpleQueue[list[str]] = SimpleQueue()

    def hear(event: Event, state: CampaignState) -> None:
        lines.put(tell(event, state))

    campaign.subscribe(hear)
    output.say(*summary.opening(campaign.state, campaign.out))
    if campaign.rig:
        be_prompt()
    attend(work, campaign, output, lines)
    output.say("")


def _with_gates(profile: Profile, extra: Collection[str]) -> Profile:
    before = profile.gates.before
    added = (point for point in GatePoint if point in extra and point not in before)
    return profile.model_copy(update={"gates": Gates(before=(*before, *added))})


def _exit_code(result: Result) -> ExitCode:
    return EXIT_CODES[result.status]


def _operator() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"uid {os.getuid()}"
