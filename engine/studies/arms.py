"""Check that a study's arms differ in the one thing that it names, and in nothing else."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engine.core.agent import is_agent
from engine.core.contract import Profile
from engine.core.masking import masked_profile
from engine.core.overlay import Table
from engine.core.problems import Place
from engine.studies.design import Design

SCORING = ("goal", "scene", "guard", "simulator")

_CODE = "sources"
_SERVING = tuple(f"model.{key}" for key in ("base_url", "key_env", "device", "dtype", "revision"))
_BUDGETS = ("budget", "model.tokens", "model.calls")
_GRAPH = ("runner.dataflow", "runner.compose", "nodes.slots", "nodes.among", "nodes.folders")
# Each thing that is no single key: the keys that make it up, and those that follow from it.
_THINGS = {
    "planner": (("planner",), _SERVING),
    "code": (("code.edits",), ()),
    "graph": ((*_GRAPH, _CODE), ("params",)),
    "runner": (("runner", "simulator.relaunch", _CODE), ("params", "nodes", "verify")),
}
_LABELS = {"name", "description", "changes", "composed", "composed_from", "arm_given"}


@dataclass(frozen=True)
class Treatment:
    """All that a cell is given, but for its seed."""

    path: Path
    profile: Profile
    sources: Mapping[str, str]
    planner: str
    skills: str = "wiped"
    robot: str | None = None  # as `--arm` takes it
    proposals: str = ""  # the hash of the planner's file, if it is one
    faults: tuple[str, ...] = ()

    @property
    def keys(self) -> dict[str, Any]:
        table = masked_profile(self.profile).model_dump(mode="json", exclude=_LABELS)
        planner = self.proposals or self.planner
        own = {"planner": planner, "skills": self.skills, _CODE: sorted(self.sources.values())}
        return dict(_flat(table, "")) | own | ({"faults": self.faults} if self.faults else {})

    @property
    def secrets(self) -> list[str]:
        """The keys in which the study's own changes hold one."""
        keys, filed = self.keys, dict(_flat(self.profile.model_dump(mode="json"), ""))
        changed = (key for key, _ in _flat(self.profile.changes, "") if key in keys)
        return [key for key in changed if keys[key] != filed[key]]

    @property
    def whole_budget(self) -> dict[str, float]:
        """What a campaign that fails costs at least, by measure."""
        budget = self.profile.budget
        return {
            "experiments_to_goal": budget.experiments,
            "episodes_to_goal": budget.experiments * self.profile.episodes,
            "seconds_to_goal": budget.minutes * 60,
        }


def differing(a: Treatment, b: Treatment) -> list[str]:
    ours, theirs = a.keys, b.keys
    return sorted(key for key in ours | theirs if ours.get(key) != theirs.get(key))


def within(key: str, tables: tuple[str, ...]) -> bool:
    return any(f"{key}.".startswith(f"{table}.") for table in tables)


def arm_problems(design: Design, arms: Mapping[str, Treatment]) -> Iterator[tuple[Place, str]]:
    """Of one setting's arms."""
    named, follows = _THINGS.get(design.varies, ((design.varies,), ()))
    control = arms[design.control]
    for name, arm in arms.items():
        if name == design.control:
            continue
        keys, allowed = differing(arm, control), (*named, *follows, *design.entails)
        if arm.profile.kind is control.profile.kind:
            matched: tuple[str, ...] = (*_BUDGETS, "runner.episodes")
        else:  # only the bench has these tables
            matched, allowed = _BUDGETS, (*allowed, "scene", "guard", "simulator")
        if arm.path == control.path:  # then only its keys can have chosen other files
            allowed = (*allowed, _CODE)
        if unmatched := [key for key in keys if within(key, matched)]:
            said = f"its budget is not the control's ({_listed(unmatched)}); make them the same"
        elif stray := [key for key in keys if not within(key, allowed)]:
            said = (
                f"differs from {design.control} in more than {design.varies}: {_listed(stray)}; "
                "make those the same, or list them in `entails` if they must follow from it"
            )
        elif not any(within(key, named) for key in keys):
            said = f"does not differ from {design.control} in {design.varies}; change that in one"
        elif design.varies == "code" and not all(is_agent(a.planner) for a in (arm, control)):
            said = "only a model or a coding agent writes code; give one as the planner"
        else:
            continue
        yield ("arms", name), said


def _listed(keys: list[str]) -> str:
    return ", ".join(keys[:6]) + (f" and {len(keys) - 6} more" if len(keys) > 6 else "")


def _flat(table: Table, prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
