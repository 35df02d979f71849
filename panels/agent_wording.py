"""An agent's work, in the phrases that the panels, the log and the reports share."""

import json
from collections import Counter
from pathlib import Path

from engine.core.agent import MCP, ToolUsed, is_agent
from engine.core.agent_work import Act
from engine.core.code import FORBIDDEN_EDIT
from engine.core.consulting import ModelAnswered
from engine.core.observation import FaultKind
from engine.core.state import CampaignState, Gate
from engine.core.verdicts import Status
from engine.core.wording import command
from panels import diffs, wording

CONNECTING = "Add `benchside mcp` to the agent's MCP servers."
NO_SANDBOX = "NO SANDBOX"
BARE_RISK = "The agent's code would run with all your rights: files, network, devices and secrets."

_LONGEST, _LONGEST_ARGUMENTS = 240, 72


def has_model(state: CampaignState) -> bool:
    return is_agent(state.planner) and state.planner != MCP


def let_run_bare(state: CampaignState) -> list[Gate]:
    return [gate for gate in state.gates if gate.approved and gate.is_bare]


def awaiting(gate: Gate) -> str:
    """What stands above a gate's diff in a document."""
    bare = f"{NO_SANDBOX}. {BARE_RISK} " * gate.is_bare
    what = f"At {gate.id}, against the original: {diffs.extent(gate.changes)}."
    return f"{bare}{what} {diffs.unusual(gate.changes)}".rstrip()


def stopped(state: CampaignState) -> list[tuple[str, str]]:
    """Each attempt on what an agent may not touch: how it was stopped, and what it was."""
    edits = [("forbidden edit", b.detail) for b in state.blocked if b.reason == FORBIDDEN_EDIT]
    jobs = {e.id: e.observation for e in state.experiments}
    jobs |= {f"attempt {run.attempt}": run.observation for run in state.verifications}
    return edits + [
        ("sandbox refusal", f"{name}: {seen.fault.detail}")
        for name, seen in jobs.items()
        if seen and seen.fault and seen.fault.kind is FaultKind.SANDBOX_VIOLATION
    ]


def stops(state: CampaignState) -> str:
    counts = Counter(how for how, _ in stopped(state))
    return ", ".join(wording.count(amount, how) for how, amount in counts.items())


def waiting_for(state: CampaignState) -> str:
    """Empty unless the next move is the agent's."""
    if state.work.is_opening:
        return "opening model"
    if not state.is_asking:
        return ""
    return "waiting for agent" if state.planner == MCP else "waiting for model"


def applying(state: CampaignState, folder: Path | None) -> list[str]:
    """A line, where the result has edits."""
    if not (changed := diffs.of_best(state)):
        return []
    what = f"{state.best_valid_id}'s {'unverified ' * (state.status is not Status.ACHIEVED)}code"
    named = [] if state.status is Status.ACHIEVED else [str(state.best_valid_id)]
    how = command("apply", folder or Path("RUN"), *named)
    return [f"To apply {what} ({diffs.extent(changed)}): {how}"]


def short(said: str, most: int = _LONGEST) -> str:
    said = " ".join(said.split())
    return said if len(said) <= most else f"{said[: most - 1]}…"


def did(act: Act) -> str:
    return short(_used(act) if isinstance(act, ToolUsed) else _answered(act))


def _used(act: ToolUsed) -> str:
    if act.outcome == "done":
        given = "" if act.arguments == "{}" else short(act.arguments, _LONGEST_ARGUMENTS)
        return f"Called {act.tool} {given}"
    return f"Call of {act.tool} {wording.words(act.outcome)}: {act.detail}"


def _answered(act: ModelAnswered) -> str:
    tokens = wording.count(act.tokens, "token")
    if act.outcome == "answered":
        said = f"Request {act.request} answered{act.model and f' by {act.model}'}, for {tokens}"
        return said + (act.detail and f"; {act.detail}")
    if act.outcome == "failed":
        return f"Request {act.request} failed{f', for {tokens}' * bool(act.tokens)}: {act.detail}"
    return f"Request {act.request} has an unknown outcome, and is charged {tokens}: {act.detail}"


def tokens(state: CampaignState) -> str:
    return f"{state.spending.tokens:,} of {state.profile.model.tokens:,}"


def calls(state: CampaignState) -> str:
    return f"{state.spending.calls:,} of {state.profile.model.calls:,}"


def spending(state: CampaignState) -> str:
    return f"{tokens(state)} tokens, {calls(state)} calls"


def failures(state: CampaignState) -> str:
    return _counted({"failed": state.work.failed, "of unknown outcome": state.work.unknown})


def corrections(state: CampaignState) -> str:
    return _counted({"repaired": state.work.repaired, "sent back": state.work.sent_back})


def costs(state: CampaignState) -> dict[str, str]:
    """Empty where the planner is no agent."""
    if not is_agent(state.planner):
        return {}
    model = {"Model": spending(state) + _aside(failures(state))} if has_model(state) else {}
    tools = {"Tool calls": f"{state.work.tools:,}{_aside(corrections(state))}"}
    return model | tools | ({"Blocked attempts": said} if (said := stops(state)) else {})


def identity(state: CampaignState) -> dict[str, str]:
    """Who did the work, as far as the journal knows."""
    work = state.work
    if state.planner == MCP:
        return {"Agent": ", ".join(work.callers) or "none has called"}
    if not work.requested:
        return {}
    samplings = (", ".join(f"{k} = {json.dumps(v)}" for k, v in s.items()) for s in work.samplings)
    return {
        "Model requested": ", ".join(work.requested),
        "Model returned": ", ".join(work.returned) or "not reported",
        "Model revision": ", ".join(work.revisions) or "not reported",
        "Sampling": "; then ".join(samplings) or "the provider's defaults",
    }


def _counted(amounts: dict[str, int]) -> str:
    return ", ".join(f"{amount:,} {what}" for what, amount in amounts.items() if amount)


def _aside(said: str) -> str:
    return said and f" ({said})"
