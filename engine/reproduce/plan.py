"""A plan: exactly what will run and be checked, and the profile that carries it to the loop."""

from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from engine.core.contract import REPRODUCE, Profile
from engine.core.errors import BadInputError
from engine.core.model import Record
from engine.reproduce.claims import Claim
from engine.reproduce.shell import Kind
from engine.reproduce.tree import digest

PLAN = "plan.json"
LARGE_MB = 200
"""Without a gate of its own, nothing with a network may write a larger file."""

SETUP_S = 3600.0
"""For each step that comes before the target's."""

FAILED, CHANGED, ALTERED = "commands_failed", "sources_changed", "evidence_changed"
PASSED_TESTS, FAILED_TESTS = "tests_passed", "tests_failed"
STALE, WRONG_HASHES = "artifacts_missing", "hashes_wrong"


class Listed(Record):
    number: int
    line: int  # 0 where the README does not have it
    kind: Kind
    written: str
    why_not: str = ""  # empty for those that the plan runs


class Step(Record):
    number: int
    kind: Kind
    text: str  # for a shell; an example's is Python
    cwd: str = "."
    exports: tuple[str, ...] = ()
    note: str = ""  # how it differs from the README
    is_large: bool = False

    @property
    def has_network(self) -> bool:
        return self.kind in (Kind.INSTALL, Kind.DOWNLOAD)


class Checked(Record):
    name: str  # of its metric in the goal
    claim: Claim
    low: float | None
    high: float | None


class Plan(Record):
    format: Literal[1] = 1
    repo: str
    readme: str
    files: dict[str, str]
    python: str
    minutes: float
    memory_mb: int
    beside: bool = False
    commands: tuple[Listed, ...]
    setup: tuple[Step, ...]  # once
    runs: tuple[Step, ...]  # for the experiment, and again to verify it; the last is the target
    why: str
    claims: tuple[Checked, ...]
    unchecked: tuple[Claim, ...]
    artifacts: tuple[str, ...]
    hashes: dict[str, str]
    inputs: tuple[str, ...]  # that the commands name, and no step is known to make
    imports: dict[str, str]  # package -> a file that imports it
    warnings: tuple[str, ...]

    @property
    def target(self) -> Step:
        return self.runs[-1]

    @property
    def large(self) -> list[Step]:
        return [step for step in self.setup if step.is_large]

    @property
    def has_checks(self) -> bool:
        return bool(self.claims or self.artifacts) or self.target.kind is Kind.TEST

    @property
    def digest(self) -> str:
        """The same for a clone in any folder."""
        return digest(self.model_dump(mode="json", exclude={"repo", "beside"}))[:16]


def profile_for(plan: Plan) -> dict[str, Any]:
    targets = [f"{STALE} <= 0"] * bool(plan.artifacts) + [f"{WRONG_HASHES} <= 0"] * bool(
        plan.hashes
    )
    if plan.target.kind is Kind.TEST:
        targets += [f"{PASSED_TESTS} >= 1", f"{FAILED_TESTS} <= 0"]
    for each in plan.claims:
        bounds = ((">=", each.low), ("<=", each.high))
        targets += [f"{each.name} {op} {limit!r}" for op, limit in bounds if limit is not None]
    return {
        "name": f"reproduce-{Path(plan.repo).name}",
        "description": f"check what {plan.readme} says of command {plan.target.number}",
        "caveat": "This covers one target of the README. Code that only prints the right figure "
        "passes too.",
        "runner": {"command": [REPRODUCE, PLAN]},
        "params": {"plan": {"default": plan.digest, "choices": [plan.digest]}},
        "goal": {
            "constraints": [f"{CHANGED} <= 0", f"{ALTERED} <= 0"],
            "targets": [*targets, f"{FAILED} <= 0"],
        },
        "budget": {"experiments": 2, "minutes": 525_600},  # each step has its own limit
        **({"verify": {"repeats": 1, "deterministic": True}} if plan.has_checks else {}),
    }


def load_plan(folder: Path, profile: Profile) -> Plan:
    """The one that `profile`, which is in `folder`, was made for. Raises `BadInputError`."""
    anew = "make a new one with `benchside reproduce`"
    try:
        plan = Plan.model_validate_json((folder / PLAN).read_bytes())
    except (OSError, ValidationError) as error:
        raise BadInputError(f"{folder / PLAN}: is not a readable plan; {anew}") from error
    made = Profile.model_validate(profile_for(plan))
    if (made.params, made.goal, made.verify) != (profile.params, profile.goal, profile.verify):
        raise BadInputError(f"{folder / PLAN}: it or its profile has been edited; {anew}")
    return plan
