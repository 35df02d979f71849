"""Which work a campaign is at, and which runners a profile may have."""

from collections.abc import Mapping, Sequence

from engine.core.contract import Profile, RunnerKind
from engine.core.errors import BadInputError
from engine.core.events import Inherited
from engine.core.state import CampaignState
from engine.core.verdicts import Status
from engine.loop.rig_steps import RigStep
from engine.loop.steps import End, Step, next_step
from engine.loop.task import task_step
from engine.loop.transfer import transfer_step


def step_for(state: CampaignState, batch: int, now: float, attended: bool) -> Step | RigStep:
    if state.profile.task:
        return task_step(state, now, attended)
    step = next_step(state, batch, now)
    if state.rig and isinstance(step, End) and step.status is Status.ACHIEVED:
        return transfer_step(state, step, attended)
    return step


def check_pairing(
    profile: Profile,
    has_rig: bool,
    faults: Mapping[str, str] = {},
    inherited: Sequence[Inherited] = (),
) -> None:
    """Raises `BadInputError` where the profile cannot run with a rig, or cannot without one."""
    problem = ""
    if profile.task and not has_rig:
        problem = "a [task] runs on a rig alone; name one with --rig"
    elif profile.task and (faults or inherited or profile.gates.before):
        problem = "--fault, --from and --gate do not apply to a [task]; leave them out"
    elif has_rig and profile.runner.moves_hardware:
        problem = "its graph drives hardware by itself, which no rig can guard; leave out --rig"
    elif has_rig and profile.code:
        problem = "an agent's code goes to a rig only once it is yours; apply it, and remove [code]"
    elif has_rig and profile.is_program:
        problem = (
            "only a dataflow around the simulator, or a [task], can use a rig; leave out --rig"
        )
    elif has_rig and profile.kind is RunnerKind.BENCH and profile.verify is None:
        problem = "only what simulation has verified goes to a rig; add a [verify] table"
    if problem:
        raise BadInputError(f"{profile.name}: {problem}")
