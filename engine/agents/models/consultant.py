"""Hold a model to its budget, and take turns with it until it has proposed."""

from engine.agents.toolbox import Toolbox
from engine.loop.planning import Consultant


def consultant_for(toolbox: Toolbox) -> Consultant:
    """For the campaign's planner, such as `openai:MODEL`. It starts and sends nothing."""
    raise NotImplementedError
