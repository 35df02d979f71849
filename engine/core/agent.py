"""What a model or a coding agent asks for, and what is recorded of its work."""

from typing import Literal

from pydantic import Field

from engine.core.code import Edit
from engine.core.model import Record, Stamped, Value

MCP = "mcp"
"""The planner of a campaign that waits for a coding agent's proposals."""

PROVIDERS = ("anthropic", "openai", "local")
"""Each names a planner, as in `openai:MODEL`."""


def is_agent(planner: str) -> bool:
    """Whether it works through tools, and so may take its time, fail, or write code."""
    return planner == MCP or planner.partition(":")[0] in PROVIDERS


class Ask(Record):
    """One experiment, and a claim that its result can refute."""

    set: dict[str, Value] = Field(
        default={}, max_length=1000, description="New values by parameter. The rest stay."
    )
    edits: tuple[Edit, ...] = Field(
        default=(), max_length=50, description="Changes to the files that may be edited."
    )
    because: str = Field(
        max_length=1000, description="Why this change should have that effect. Name what changes."
    )
    metric: str = Field(max_length=200, description="The goal's metric that should move.")
    expect: float = Field(description="The value that you predict for it.")
    low: float | None = Field(default=None, description="The least that fits your claim.")
    high: float | None = Field(default=None, description="The most that fits your claim.")
    parent: str | None = Field(
        default=None, max_length=200, description="The result to start from; by default the leader."
    )
    repeat: bool = Field(default=False, description="Measure the parent again, with no change.")


class AgentAsked(Stamped):
    """The loop needs a proposal, and waits for one."""

    type: Literal["agent_asked"] = "agent_asked"


class ToolUsed(Stamped):
    type: Literal["tool_used"] = "tool_used"
    by: str
    tool: str
    arguments: str  # as they came, cut short where long
    outcome: Literal["done", "repaired", "sent_back"]
    detail: str = ""  # what was repaired, or why it was sent back
