"""The tools that any campaign has."""

import ast
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from pydantic import Field

from engine.agents.access import Access
from engine.agents.evidence import Looking, evidence, experiment_named, news
from engine.agents.replies import LONGEST_REPLY, brief, present, text_of
from engine.agents.standing import ASKING, standing
from engine.agents.toolbox import Reply, Tool
from engine.core.agent import MCP, Ask
from engine.core.code import CODE, ORIGINAL, plain_text
from engine.core.errors import BadInputError
from engine.core.events import ProposalBlocked
from engine.core.fold import fold_on
from engine.core.model import Config, Record, spell
from engine.core.planner import NothingLeftError, view_of
from engine.core.state import CampaignState
from engine.loop.asking import blocked_after, considered, parent_of
from engine.planners.surrogate import SurrogatePlanner

_LOOK_S = 0.02
_NEXT_ASK_S = 2.0  # the loop asks again a moment after it has blocked a proposal


LONGEST_WAIT_S = 40.0
"""Many MCP clients give up on a call after a minute."""


class Nothing(Record):
    pass


class Reading(Record):
    file: str | None = Field(default=None, max_length=1000, description="By default, the first.")
    experiment: str | None = Field(
        default=None, max_length=200, description="Whose version; by default the leader's."
    )
    start: int = Field(default=0, ge=0, le=1_000_000, description="Characters to skip.")


class Waiting(Record):
    seconds: float = Field(
        default=LONGEST_WAIT_S, ge=0, description="The longest to wait, up to the default."
    )
    experiment: str | None = Field(
        default=None, max_length=200, description="Wait for this result, even while it asks."
    )


def propose(campaign: Access, ask: Ask, by: str) -> Reply:
    if campaign.state.planner == MCP:
        _until(campaign, lambda state: not state.just_blocked or state.is_asking, _NEXT_ASK_S)
    if not (state := campaign.state).is_asking:
        raise BadInputError(f"the campaign is not asking now, but {standing(state)['status']}")
    if blocked := campaign.submit(ask, by):
        return _refusal(blocked)
    return {"accepted": True, "experiment": state.next_id}


def validator(doubts: Callable[[Access, Config], list[str]] = lambda *_: []) -> Tool[Ask]:
    """`doubts` says what else would make a configuration fail as it ran."""

    def validate(campaign: Access, ask: Ask, by: str) -> Reply:
        events = considered(state := campaign.state, ask, by)
        if blocked := blocked_after(state, events):
            return _refusal(blocked)
        after = fold_on(state, events)
        assert after.proposal
        config = after.proposal.config
        if found := [*_syntax_errors(after, config), *doubts(campaign, config)]:
            return {"accepted": True, "would_fail": found[:10], "next": "Put that right first."}
        return {"accepted": True, "next": "Nothing was run. To run it, call propose."}

    return Tool("validate", "Check a proposal, at no cost and without running it.", Ask, validate)


def _syntax_errors(state: CampaignState, config: Config) -> Iterator[str]:
    """Not of a file whose original fails too: it may be for a newer Python than ours."""
    for name, text in state.written(config).items():
        is_judged = name.endswith(".py") and not _why_unparsed(state.code[ORIGINAL][name])
        if is_judged and (why := _why_unparsed(text)):
            yield f"{name}: {why}"


def _why_unparsed(source: str) -> str:
    try:
        ast.parse(plain_text(source), "it")
    except SyntaxError as error:
        return f"line {error.lineno}: {error.msg}"
    except (ValueError, RecursionError, MemoryError):
        return "Python cannot parse it"
    return ""


def _refusal(blocked: ProposalBlocked) -> Reply:
    return {"accepted": False, "reason": blocked.reason, "detail": blocked.detail}


def _suggest(campaign: Access, _: Nothing, by: str) -> Reply:
    state = campaign.state
    view = view_of(state)
    if CODE in view.params:  # it tunes the leader's code, and knows nothing of other versions
        leader = parent_of(state, view, None)
        version = leader.config.get(CODE, ORIGINAL) if leader else ORIGINAL
        fixed = view.params[CODE].model_copy(update={"choices": (version,), "default": version})
        view = replace(
            view,
            params=view.params | {CODE: fixed},
            trials=tuple(t for t in view.trials if t.config.get(CODE) == version),
            pending=tuple(config for config in view.pending if config.get(CODE) == version),
        )
    try:
        proposal = SurrogatePlanner().propose(view)
    except NothingLeftError as error:
        raise BadInputError(f"it has nothing to suggest: {error}") from None
    parents = (trial.config for trial in view.trials if trial.id == proposal.parent_id)
    base, claim = next(parents, state.profile.defaults), proposal.hypothesis.prediction
    figures = {"expect": claim.value, "low": claim.low, "high": claim.high} if claim else {}
    return present(
        parent=proposal.parent_id,
        set={name: value for name, value in proposal.config.items() if value != base.get(name)},
        metric=claim and claim.metric,
        **{name: brief(value) for name, value in figures.items()},
        reasoning=proposal.hypothesis.text,
    )


def _read_code(campaign: Access, reading: Reading, by: str) -> Reply:
    state = campaign.state
    name = reading.experiment
    source = experiment_named(state, name) if name else parent_of(state, view_of(state), None)
    config = source.config if source else state.profile.defaults
    files = state.files_of(config)
    if (file := (reading.file or next(iter(files), "")).removeprefix("./")) not in files:
        raise BadInputError(f"{spell(file)} is not editable; use one of {', '.join(files)}")
    rest = plain_text(files[file])[reading.start :]
    page = rest[: LONGEST_REPLY * 2 // 3]
    while len(text_of(page)) > LONGEST_REPLY * 3 // 4:
        page = page[: len(page) // 2]
    about = present(
        file=file,
        of=source and source.id,
        version=config.get(CODE),
        other_files=[other for other in files if other != file],
        next_start=reading.start + len(page) if page != rest else None,
    )
    return about | {"text": page}


def _wait(campaign: Access, waiting: Waiting, by: str) -> Reply:
    if (name := waiting.experiment) and name != campaign.state.next_id:
        name = experiment_named(campaign.state, name).id

    def is_due(state: CampaignState) -> bool:
        if (awaited := state.experiment(name)) and awaited.observation is None:
            return False
        return standing(state)["status"] == ASKING or bool(awaited and not state.unreviewed)

    if _until(campaign, is_due, min(waiting.seconds, LONGEST_WAIT_S)):
        return news(campaign.state, campaign.out, name)
    return standing(campaign.state) | {"timed_out": True}


def _until(campaign: Access, holds: Callable[[CampaignState], bool], seconds: float) -> bool:
    """Or until the campaign ends. It takes none of the loop's locks."""
    until_s = time.monotonic() + seconds
    while not ((state := campaign.state).status or holds(state)):
        if time.monotonic() >= until_s:
            return False
        time.sleep(_LOOK_S)
    return True


def without_code(state: CampaignState) -> str:
    return "" if state.profile.code else "the profile has no [code] table"


def _without_params(state: CampaignState) -> str:
    return "" if state.profile.params.keys() - {CODE} else "the profile has no parameter to tune"


EVIDENCE = Tool(
    "evidence",
    "The goal, the parameters, the budget left, and what has been measured.",
    Looking,
    lambda campaign, looking, _: evidence(campaign.state, campaign.out, looking),
)

WAIT = Tool(
    "wait",
    "Wait until the campaign asks for a proposal or ends, then give the latest results.",
    Waiting,
    _wait,
    is_recorded=False,
)
"""For an agent outside the loop. A model is consulted only when there is nothing to wait for."""

TOOLS: tuple[Tool[Any], ...] = (
    EVIDENCE,
    Tool(
        "suggest",
        "What the built-in surrogate planner would try next. It runs nothing.",
        Nothing,
        _suggest,
        _without_params,
    ),
    Tool("read_code", "The text of a file that may be edited.", Reading, _read_code, without_code),
    validator(),
    Tool(
        "propose",
        "Propose the next experiment, with its hypothesis. A blocked one counts as no progress.",
        Ask,
        propose,
        only_reads=False,
    ),
)
