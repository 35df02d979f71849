"""Give a campaign's agent its tools."""

from typing import Any

from console.agents.graphs import GRAPH, NODES, graph_doubts
from console.agents.traces import TRACES
from engine.agents.toolbox import Tool, Toolbox
from engine.agents.tools import TOOLS, validator
from engine.core.agent import MCP
from engine.loop.campaign import Campaign

EVERY_TOOL: tuple[Tool[Any], ...] = tuple(
    {tool.name: tool for tool in (*TOOLS, validator(graph_doubts), NODES, GRAPH, TRACES)}.values()
)
"""A campaign is offered those that apply to it."""


def toolbox_for(campaign: Campaign) -> Toolbox:
    return Toolbox(campaign, EVERY_TOOL)


def equip(campaign: Campaign) -> None:
    if campaign.state.planner != MCP:
        from engine.agents.models.consultant import consultant_for

        campaign.consultant = consultant_for(toolbox_for(campaign))
