"""The `run`, `resume`, `approve` and `reject` commands."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from console import edits, inputs, summary
from console.control.calling import Call, NoAnswerError
from console.control.finding import Running, user_name
from console.control.grants import Grants
from console.control.hosting import Host
from console.graphs import keep_graphs
from console.interrupts import Interrupts
from console.on_disk import OnDisk
from console.output import STDOUT
from console.start.hangup import has_terminal
from console.traces.cap import Cap
from engine.core.agent import is_agent
from engine.core.contract import GatePoint, Gates, Profile, RunnerKind
from engine.core.errors import BadInputError, BlockedError
from engine.core.masking import learn_secrets
from engine.core.orders import MOST_TEXT, Decide
from engine.core.overlay import Table
from engine.core.secrets import redacted
from engine.core.verdicts import ExitCode
from engine.loop.campaign import Campaign, decide_gate, profile_path_of, read_state
from engine.loop.inheritance import inheritance
from engine.loop.injection import parse_faults
from engine.loop.stages import check_pairing
from engine.planners.registry import choose_planner
from engine.skills.place import has_cards
from panels import wording

if TYPE_CHECKING:
    from console.control.opening import Opening
    from console.rigs.using import Paired
    from engine.core.provenance import Environment
    from engine.core.state import CampaignState

_ANSWER_S = 10.0


def operate(
    open_campaign: Callable[[bool], tuple[Campaign, Paired | None]],
    interrupts: Interrupts,
    *,
    no_tui: bool,
    as_json: bool,
    grant: Sequence[str],
    grant_watch: Sequence[str],
    junit: Path | None,
    summary_file: Path | None,
    opening: Opening | None = None,
) -> ExitCode:
    """Check these options, then run it. `open_campaign` is told whether it will have a console."""
    grants, reports = Grants.named(grant, grant_watch), None
    if junit or summary_file:
        from console.ci.reports import Reports

        reports = Reports(junit, summary_file)
    on_screen = not no_tui and has_terminal()
    campaign, paired = open_campaign(on_screen)
    keep_graphs(campaign)
    host = Host(
        campaign,
        paired,
        interrupts,
        on_screen=on_screen,
        as_json=as_json,
        grants=grants,
        reports=reports,
        opening=opening,
    )
    with edits.watching(campaign, campaign.profile_path, paired.given if paired else None):
        return host.operate()


def create(
    given: str,
    rig: str | None,
    out: Path | None,
    seed: int,
    planner: str | None,
    gates: Collection[str],
    faults: Sequence[str],
    earlier: Path | None,
    attended: bool,
    *,
    use_skills: bool = True,
    arm: str | None = None,
    intent: str = "",
    changes: Table | None = None,
) -> tuple[Campaign, Paired | None]:
    if len(intent := wording.plain(intent)) > MOST_TEXT:
        raise BadInputError(f"--intent: give at most {MOST_TEXT:,} characters")
    path = inputs.find_profile(given)
    if earlier and arm is None and rig is None:
        arm = inputs.arm_kept(read_state(earlier).profile, profile_path_of(earlier))
    profile, runner, paired = inputs.open_profile(
        path, rig, headless=not attended, arm=arm, changes=changes
    )
    if not attended:
        inputs.refuse_talk(profile, path)
    profile = _with_gates(profile, gates)
    choose_planner(profile, planner)  # a wrong option must leave no empty folder behind
    injected = parse_faults(profile, faults, runner)
    inherited = inheritance(earlier, profile) if earlier else ()
    check_pairing(profile, paired is not None, injected, inherited)
    skill, passed_over = None, dict[str, str]()
    if use_skills and profile.kind is RunnerKind.BENCH and has_cards():
        from console.skills import reuse

        skill, passed_over = reuse.find(profile, path)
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
        skill=skill,
        passed_over=passed_over,
        rig=paired.runner if paired else None,
        rig_given=paired.given if paired else "",
        intent=intent,
    )
    if skill:
        reuse.note(skill, out)
    return _equipped(campaign), paired


def reopen(run: Path, rig: str | None, attended: bool) -> tuple[Campaign, Paired | None]:
    """With its own rig, unless `rig` names another."""
    before = read_state(run)
    if rig is None and before.rig:
        rig = before.rig.choice.given
    path = profile_path_of(run)
    profile, runner, paired = inputs.open_profile(
        path, rig, headless=not attended, earlier=before.profile
    )
    if not attended:
        inputs.refuse_talk(profile, path)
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
        disk=OnDisk(path, rig, run),
    )
    return _equipped(campaign), paired


def _equipped(campaign: Campaign) -> Campaign:
    def survey(state: CampaignState) -> Environment:
        from console.survey import survey

        return survey(state, campaign.profile_path)

    campaign.pruner, campaign.surveying.survey = Cap(campaign.out), survey
    if campaign.state.profile.is_reproduction:
        from console.reproduce.annotated import annotate_at_end

        annotate_at_end(campaign)
    if is_agent(campaign.state.planner):
        from console.agents.equipping import equip

        equip(campaign)
    return campaign


def decide(run: Path, gate_id: str, approved: bool, reason: str) -> None:
    from console.control.joining import campaign_in

    reason = wording.plain(reason)
    if len(reason) > MOST_TEXT:
        raise BadInputError(f"--reason: give at most {MOST_TEXT:,} characters")
    head = ""
    if live := campaign_in(run):
        _send(live, Decide(gate_id=gate_id, approved=approved, reason=reason))
    else:
        reason = reason and _without_secrets(reason, run)
        head = decide_gate(run, gate_id, approved, user_name(os.geteuid()), reason)
    if approved:
        with suppress(BadInputError):  # a user with a grant may be unable to read the folder
            for gate in read_state(run).gates:
                STDOUT.say(*summary.asked(gate) if gate.id == gate_id else ())
    then = "The campaign is running, and has taken it." if live else summary.to_continue(run)
    STDOUT.say(wording.decided(gate_id, approved), *summary.head_line(head), then)


def _without_secrets(text: str, run: Path) -> str:
    """The journal has the profile's secrets masked, so they are learned from its file."""
    profile = read_state(run).profile
    with suppress(BadInputError, BlockedError):
        profile = inputs.read_profile(profile_path_of(run), earlier=profile)
    learn_secrets(profile, os.environ)
    return redacted(text)


def _send(live: Running, order: Decide) -> None:
    try:
        refusal = Call(live, order=order.model_dump(mode="json")).refusal(_ANSWER_S)
    except NoAnswerError as error:
        raise BlockedError(f"{live.folder}: the campaign {error} (pid {live.pid})") from None
    if refusal:
        raise BadInputError(f"{live.folder}: {refusal}")


def _with_gates(profile: Profile, extra: Collection[str]) -> Profile:
    before = profile.gates.before
    added = (point for point in GatePoint if point in extra and point not in before)
    return profile.model_copy(update={"gates": Gates(before=(*before, *added))})
