"""Show a plan, or start the campaign that carries it out."""

from __future__ import annotations

import math
import os
import shutil
import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from console.output import STDOUT
from engine.core.contract import PLAN_GATE
from engine.core.errors import BadInputError
from engine.core.model import Record
from engine.core.verdicts import ExitCode
from engine.reproduce import sheet
from engine.reproduce.choosing import Wishes, make_plan
from engine.reproduce.inserts import without_inserts
from engine.reproduce.plan import PLAN, Plan, profile_for
from engine.runners.sandbox import why_no_sandbox

if TYPE_CHECKING:
    from console.rigs.using import Paired
    from engine.core.events import Event
    from engine.core.state import CampaignState
    from engine.loop.campaign import Campaign


class Shown(Record):
    hash: str
    missing: tuple[str, ...]
    no_sandbox: str
    plan: Plan


def find_python(given: str | None) -> str:
    if not (found := shutil.which(given or sys.executable)):
        raise BadInputError(f"--python {given}: not found; give the path of a Python 3")
    return os.path.realpath(found)  # not its environment, whose packages must not be seen


def planned(repo: Path, wishes: Wishes, only: str | None) -> Plan:
    if math.isnan(wishes.tolerance + wishes.minutes):
        raise BadInputError("--tolerance and --minutes must be numbers")
    if not all(name.strip() for name in wishes.install):
        raise BadInputError("--install is empty; give a package's name")
    plan = make_plan(repo, wishes)
    if only is not None and only.strip().lower() != plan.digest:
        raise BadInputError(f"--only {only}: the plan is now {plan.digest}; read it with --plan")
    return plan


def show(plan: Plan, as_json: bool) -> ExitCode:
    missing, why_bare = tuple(sheet.missing(plan, plan.files)), why_no_sandbox()
    if as_json:
        STDOUT.document(Shown(hash=plan.digest, missing=missing, no_sandbox=why_bare, plan=plan))
    else:
        STDOUT.say(
            *sheet.listing(plan), "", *sheet.contract(plan, why_bare), *sheet.preflight(plan)
        )
        how = f"To run exactly this, replace --plan with: --yes --only {plan.digest}"
        STDOUT.say("", f"Nothing was run. {how}")
    return ExitCode.BLOCKED if missing else ExitCode.OK


def create(
    plan: Plan, out: Path | None, yes: bool, attended: bool
) -> tuple[Campaign, Paired | None]:
    import tomli_w

    from console import campaigns, inputs
    from console.control.finding import user_name

    profile = profile_for(plan)
    out = (
        inputs.writable_folder(out)
        if out
        else inputs.new_run_folder(profile["name"], datetime.now())
    )
    if any(out.iterdir()):
        raise BadInputError(f"{out}: is not empty; choose another --out, or `benchside resume` it")
    (out / PLAN).write_text(plan.model_dump_json(indent=2) + "\n", "utf-8")
    (path := out / inputs.PROFILE_FILE).write_text(tomli_w.dumps(profile), "utf-8")
    campaign, paired = campaigns.create(str(path), None, out, 0, "random", [], [], None, attended)

    def approve(event: Event, state: CampaignState) -> None:
        gate = state.open_gate
        if gate and gate is state.gates[0] and gate.subject.startswith(PLAN_GATE):
            campaign.decide(gate.id, True, user_name(os.geteuid()), "--yes")

    if yes:
        campaign.subscribe(approve)
    return campaign, paired


def print_original(annotated: Path) -> None:
    if not annotated.is_file() or not os.access(annotated, os.R_OK):
        raise BadInputError(f"{annotated}: is not a readable file; give an annotated README")
    if (original := without_inserts(annotated.read_bytes())) is None:
        raise BadInputError(f"{annotated}: is not an annotated README, or has been edited since")
    STDOUT.write(original)
