"""The section that says what was meant, what ran, where, and how it was judged."""

import hashlib
import json
import shlex
import textwrap
from typing import Any

from console.reports.document import Block, Facts, Lines, listing
from engine.core.account import protocol_of, treatment_of
from engine.core.provenance import Environment, Git
from engine.core.state import CampaignState
from panels import agent_wording, wording


def record(state: CampaignState) -> list[Block]:
    return [*_intent(state), *_treatment(state), _protocol(state), *_environment(state)]


def _intent(state: CampaignState) -> list[Block]:
    facts = {"Stated": state.intent or "none", "Description": state.profile.description}
    return [Facts("Intent", facts)]


def _treatment(state: CampaignState) -> list[Block]:
    profile, treatment = state.profile, treatment_of(state)
    facts = {
        "Planner": treatment.planner,
        **agent_wording.identity(state),
        "Command": shlex.join(profile.runner.command or ()),
        "Graph": "composed" if profile.runner.compose else profile.runner.dataflow or "",
        "Revision": str(treatment.revision),
        "Skill": f"{state.skill.name}, card {state.skill.card_hash}" if state.skill else "",
        "Inherited": wording.count(len(state.inherited), "result") if state.inherited else "",
        "Set by a study": _table(profile.changes),
        "Git": _git(treatment.git) if state.environments else "",
    }
    versions = f"any version of {', '.join(profile.code.files)}" if profile.code else ""
    domains = [(k, versions if v.is_code else v.domain) for k, v in profile.params.items()]
    return [
        Facts("Treatment", facts),
        *listing(("Parameter", "Allowed"), domains, list),
        *listing(("Frozen file", "SHA-256"), [*treatment.sources.items()], list),
    ]


def _protocol(state: CampaignState) -> Facts:
    profile, protocol = state.profile, protocol_of(state)
    facts = {
        "Task": protocol.task,
        "Perception": protocol.perception,
        "Verifier": protocol.verifier,
        "Reset": protocol.reset,
        "Seed": str(protocol.seed),
        "Each experiment": "" if profile.task else wording.count(protocol.episodes, profile.unit),
        "Verification": f"at most {wording.count(protocol.attempts, 'attempt')}",
        "Held-out set": ", ".join(protocol.held_out),
        "Budget at the start": wording.settings(protocol.budget.model_dump()),
        "Scene": _table(profile.scene),
        "Guard": _table(profile.guard),
        "Simulator": _table(profile.simulator),
    }
    return Facts("Protocol" if state.protocol else "Protocol, as its profile implies", facts)


def _environment(state: CampaignState) -> list[Block]:
    distinct = [*{each.model_dump_json(): each for each in state.environments}.values()]
    if not distinct:
        return [Facts("Environment", {"Recorded": "no"})]
    blocks: list[Block] = []
    for number, each in enumerate(distinct, 1):
        title = "Environment" + f" {number} of {len(distinct)}" * (len(distinct) > 1)
        blocks += [Facts(title, _machine(each)), Lines(_packages("Packages", each.packages))]
        if each.program_packages:
            blocks.append(Lines(_packages("The program's packages", each.program_packages)))
    return blocks


def _machine(found: Environment) -> dict[str, str]:
    code = hashlib.sha256(
        "".join(sha for _, sha in sorted(found.code.items())).encode()
    ).hexdigest()
    return {
        "Benchside": found.benchside,
        "Its code": f"{code}, the SHA-256 of its parts' hashes, joined in order of name",
        "Python": found.python,
        "Platform": found.platform,
        "Backend": found.backend,
        "Processor": f"{found.device}, {wording.count(found.cpus, 'CPU')}",
        "GPUs": ", ".join(found.gpus) or "none",
    }


def _packages(title: str, versions: dict[str, str]) -> list[str]:
    said = " ".join(f"{name}=={version}" for name, version in versions.items())
    return textwrap.wrap(f"{title}: {said}", 100, break_on_hyphens=False)


def _git(git: Git | None) -> str:
    if git is None:
        return "no repository"
    said = [
        git.commit or "no commit",
        git.branch,
        git.remote,
        "with uncommitted changes" * git.is_dirty,
    ]
    return ", ".join(filter(None, said))


def _table(values: dict[str, Any]) -> str:
    return ", ".join(f"{k} = {json.dumps(v, ensure_ascii=False)}" for k, v in values.items())
