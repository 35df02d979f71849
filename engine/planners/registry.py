"""The planners that `--planner` can name."""

import os
from pathlib import Path

from engine.core.agent import MCP, PROVIDERS, is_agent
from engine.core.contract import Profile
from engine.core.errors import BadInputError
from engine.core.planner import Planner
from engine.core.problems import suggest
from engine.core.script import Script, load_script
from engine.planners.baseline import RandomPlanner
from engine.planners.mutator import FilePlanner, Mutator
from engine.planners.surrogate import SurrogatePlanner

PLANNERS: dict[str, Planner] = {
    "surrogate": SurrogatePlanner(),
    "random": RandomPlanner(),
    "mutator": Mutator(),
}

FILE = "file"
"""What a campaign calls its planner where a file makes the proposals."""


def choose_planner(profile: Profile, given: str | None) -> tuple[str, Script | None]:
    """From a name, the path of a JSON file, or else the profile."""
    name = profile.search.planner if given is None else given
    is_file = name.lower().endswith(".json") and not is_agent(name)
    provider, _, model = name.partition(":")
    if provider in PROVIDERS and not model.strip():
        raise BadInputError(f"--planner {name}: name the model too, as in {provider}:MODEL")
    if not (is_file or name in PLANNERS or is_agent(name)):
        hint = suggest(name, (*PLANNERS, MCP, "FILE.json", *(f"{p}:MODEL" for p in PROVIDERS)))
        raise BadInputError(f"--planner {name}: unknown planner; {hint}")
    if profile.task and (is_file or name == "mutator" or is_agent(name)):
        raise BadInputError(f"--planner {name}: a [task] has no parent to change; leave it out")
    if provider == "local" and os.path.isdir(folder := os.path.expanduser(model)):  # noqa: PTH111, PTH112
        name = f"local:{Path(folder).resolve()}"  # so that it resumes from anywhere
    return (FILE, load_script(Path(name))) if is_file else (name, None)


def planner_named(name: str) -> Planner:
    if name == FILE:
        return FilePlanner()
    if name not in PLANNERS:
        raise BadInputError(f"--planner {name}: unknown planner; {suggest(name, PLANNERS)}")
    return PLANNERS[name]
