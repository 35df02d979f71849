"""Give a campaign's agent its tools."""

from engine.agents.toolbox import Toolbox
from engine.agents.tools import TOOLS
from engine.core.agent import MCP
from engine.loop.campaign import Campaign


def toolbox_for(campaign: Campaign) -> Toolbox:
    return Toolbox(campaign, TOOLS)


def equip(campaign: Campaign) -> None:
    if campaign.state.planner != MCP:
        from engine.agents.models.consultant import consultant_for

        campaign.consultant = consultant_for(toolbox_for(campaign))
