"""The tools that any campaign has."""

from typing import Any

from engine.agents.toolbox import Reply, Tool
from engine.core.agent import Ask
from engine.core.events import ProposalBlocked
from engine.core.model import Record
from engine.core.planner import view_of
from engine.loop.asking import blocked_after, considered
from engine.loop.campaign import Campaign


class Nothing(Record):
    pass


def _evidence(campaign: Campaign, _: Nothing, by: str) -> Reply:
    view = view_of(campaign.state)
    return {
        "briefing": view.briefing,
        "goal": view.goal.model_dump(mode="json", exclude_defaults=True),
        "parameters": {name: param.domain for name, param in view.params.items()},
        "results": [
            {"id": trial.id, "config": trial.config, "metrics": trial.observation.values}
            for trial in view.trials
        ],
    }


def _validate(campaign: Campaign, ask: Ask, by: str) -> Reply:
    state = campaign.state
    return _verdict(blocked_after(state, considered(state, ask, by)))


def _propose(campaign: Campaign, ask: Ask, by: str) -> Reply:
    return _verdict(campaign.submit(ask, by))


def _verdict(blocked: ProposalBlocked | None) -> Reply:
    why = {"reason": blocked.reason, "detail": blocked.detail} if blocked else {}
    return {"accepted": blocked is None, **why}


TOOLS: tuple[Tool[Any], ...] = (
    Tool("evidence", "The goal, the parameters, and what has been measured.", Nothing, _evidence),
    Tool("validate", "Check a proposal, at no cost and without running it.", Ask, _validate),
    Tool("propose", "Propose the next experiment, with its hypothesis.", Ask, _propose),
)
