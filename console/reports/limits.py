"""What a run does not show, from its own facts."""

from collections.abc import Iterator

from console.reports import agent
from engine.core.account import protocol_of
from engine.core.contract import Perception, RunnerKind
from engine.core.observation import CAMERA
from engine.core.rig import Venue
from engine.core.state import CampaignState
from engine.core.tally import tallies
from engine.core.task import held_out_attempt
from engine.core.verdicts import Status
from engine.evidence.audit import Audit
from panels.view import injected
from panels.wording import count


def limits(state: CampaignState, audit: Audit) -> list[str]:
    return [
        *([f"The profile warns: {state.profile.caveat}"] if state.profile.caveat else ()),
        *_of_verdict(state, audit),
        *agent.limits(state),
        *_of_venue(state),
        *(() if state.profile.is_reproduction else _of_search(state)),
        *_of_record(state),
        *audit.limits,
    ]


def _of_verdict(state: CampaignState, audit: Audit) -> Iterator[str]:
    if not audit.admissible:
        yield f"The audit finds this run {audit.standing}, so it is not fit to cite."
    if state.status is None or state.status.resumable:
        yield "The campaign has not finished, and any of this may change."
    if state.profile.is_reproduction:  # nothing was searched for
        return
    attempts = [held_out_attempt(state)] if state.profile.task else state.verifications
    passed = next((each for each in attempts if each and each.passed), None)
    if passed is None:
        yield "No result is verified. The search's figures are optimistic, as it chose by them."
    elif state.profile.is_exact(passed.episodes):
        yield "Verification was one run that the profile declares exact, so it has no bound."
    if state.status is Status.NOT_ACHIEVED:
        yield "That this search missed the goal does not show that no configuration meets it."
    if passed and state.profile.goal.objective:
        yield "The criteria are verified. That the objective is at its best is not."


def _of_venue(state: CampaignState) -> Iterator[str]:
    profile, protocol, results = state.profile, protocol_of(state), tallies(state)
    venues, judges = {t.venue for t in results}, {name for t in results for name in t.judged_by}
    if profile.venue is Venue.SIMULATION and not venues:
        yield "Simulation only: nothing here was measured on a robot."
    if Venue.EMULATOR in venues:
        yield "Emulated: results on an emulator are not results on hardware."
    if results and not profile.task:
        yield "The trial on the rig is short. It can disprove a criterion, and cannot verify one."
    if protocol.perception == Perception.TRUE_POSES:
        yield "The policy was allowed the simulator's true poses, which a robot does not have."
    if protocol.reset == "teleport":
        yield "The simulator put each scene back, so no reset by a robot was tested."
    if CAMERA in (protocol.verifier, *judges):
        yield "A camera judged the episodes. The bounds do not allow for its mistakes."
    if profile.task and not profile.task.blind and judges - {CAMERA, Venue.EMULATOR}:
        yield "Not blind: an operator who gave a verdict could know which candidate ran."
    if profile.kind in (RunnerKind.COMMAND, RunnerKind.GRAPH):
        yield "The metrics are those that the program reported. Nothing else measured them."
    if profile.runner.moves_hardware:
        yield "The program moved hardware with no guard of Benchside's."


def _of_search(state: CampaignState) -> Iterator[str]:
    if amount := sum(map(injected, state.experiments)):
        yield f"Injected faults: {count(amount, 'experiment')}, whose figures are no measurements."
    if amount := sum(bool(e.observation and e.observation.saved) for e in state.experiments):
        yield f"Dropped early: {count(amount, 'experiment')}, whose figures rest on fewer seeds."
    if state.revision > 1:
        superseded = count(len(state.experiments) - len(state.current), "experiment")
        yield f"An edit during the campaign superseded {superseded}."
    if state.skill or state.inherited:
        yield "The search began from earlier work, whose cost is not counted here."
    if state.filed_budget or any(each.by for each in state.experiments):
        yield "An operator proposed experiments or added to the budget."
    yield "This is one campaign on one seed. To compare methods, run a study."


def _of_record(state: CampaignState) -> Iterator[str]:
    if any(each.git and each.git.is_dirty for each in state.environments):
        yield "The profile's repository had uncommitted changes, so go by the files' hashes."
    if any(each != state.environments[0] for each in state.environments):
        yield "The environment changed at a resume."
