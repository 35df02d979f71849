"""Check an operator's proposal, note or extension. Each gives an event or a `BadInputError`."""

import re

from pydantic import ValidationError

from engine.core import events as ev
from engine.core import orders
from engine.core.contract import Budget
from engine.core.edits import is_closed
from engine.core.errors import BadInputError
from engine.core.evidence import fingerprint
from engine.core.settings import apply_settings, fitted, split
from engine.core.state import CampaignState, Experiment
from engine.core.verdicts import Hypothesis, Prediction, Proposal
from engine.loop.checks import check

OPERATOR = "operator"
"""The trigger of an experiment that an operator proposed."""

_CLAIM = re.compile(
    r"([\w./-]{1,200})\s*([<>])=?\s*(-?(?:\d{1,18}(?:\.\d+)?|\.\d+)(?:e-?\d{1,2})?)(?![\d%])"
)


def own_proposal(
    state: CampaignState, order: orders.Propose, by: str
) -> ev.ProposalQueued | ev.ProposalBlocked:
    """Where the profile limits a proposal's changes, a refusal goes on record like any other."""
    profile, text = state.profile, order.hypothesis.strip()
    if is_closed(state):
        raise BadInputError("Only a search takes proposals, and this campaign is at its rig.")
    parent = _known(state, order.parent_id)
    base = fitted(profile, parent.config if parent else {})
    try:
        config = apply_settings(profile, base, order.settings)
    except BadInputError as error:
        if profile.search.max_changes and all("=" in each for each in order.settings):
            pairs = tuple(map(split, order.settings))
            asked = Proposal(
                config=base | dict(pairs),
                parent_id=order.parent_id,
                hypothesis=Hypothesis(text=text),
                settings=pairs,
            )
            if blocked := check(state, asked):
                return blocked.model_copy(update={"by": by})
        problems = (line.partition(": ")[2] for line in str(error).splitlines())
        raise BadInputError(f"Cannot propose that: {'; '.join(filter(None, problems))}.") from None
    if not text:
        raise BadInputError("Say what you expect of it, as its hypothesis.")
    if state.spent + len(state.in_flight) + len(state.queued) >= profile.budget.experiments:
        raise BadInputError("The budget has no experiment left for it. Extend it first, with b.")
    if fingerprint(config) in [fingerprint(each.config) for each in state.queued]:
        raise BadInputError("That configuration is already queued.")
    proposal = Proposal(
        config=config,
        parent_id=order.parent_id,
        hypothesis=Hypothesis(
            text=text,
            prediction=_prediction(text, parent) if parent else None,
            evidence=(parent.id,) if parent else (),
        ),
        repeat=bool(
            parent and not parent.superseded and fingerprint(parent.config) == fingerprint(config)
        ),
        trigger=OPERATOR,
        author="operator",
        by=by,
    )
    if (blocked := check(state, proposal)) and profile.search.max_changes:
        return blocked.model_copy(update={"by": by})
    if blocked:
        raise BadInputError(f"Not proposed. That configuration: {blocked.detail}.")
    return ev.ProposalQueued(proposal=proposal, by=by)


def note(state: CampaignState, order: orders.Note, by: str) -> ev.NoteAdded:
    _known(state, order.experiment_id)
    if not (text := order.text.strip()):
        raise BadInputError("The note is empty.")
    return ev.NoteAdded(text=text, experiment_id=order.experiment_id, by=by)


def extension(state: CampaignState, order: orders.Extend, by: str) -> ev.BudgetExtended:
    before = state.profile.budget
    added = order.model_dump(exclude={"type"})
    if not any(added.values()):
        raise BadInputError("Nothing was added to the budget.")
    if state.profile.task and (order.experiments or order.no_progress):
        # More episodes after a look at the results would void the comparison's intervals.
        raise BadInputError("A task's episodes are fixed beforehand, so only its time can grow.")
    try:
        budget = Budget(**{name: getattr(before, name) + more for name, more in added.items()})
    except ValidationError as error:
        first = error.errors()[0]
        most = first.get("ctx", {}).get("le", 0)
        raise BadInputError(f"The budget's {first['loc'][0]} can be {most:,.0f} at most.") from None
    return ev.BudgetExtended(before=before, budget=budget, by=by)


def _known(state: CampaignState, name: str | None) -> Experiment | None:
    experiment = state.experiment(name)
    if name is not None and experiment is None:
        raise BadInputError(f"There is no experiment {name}.")
    return experiment


def _prediction(text: str, parent: Experiment) -> Prediction | None:
    """The first claim such as `cycle_time_s <= 5` that does not already hold of the parent."""
    seen = parent.observation
    values = seen.values if seen and seen.whole and not seen.injected else {}
    for metric, sign, number in _CLAIM.findall(text):
        level, start = float(number), values.get(metric)
        if start is not None and (level > start if sign == ">" else level < start):
            return Prediction(metric=metric, baseline=start, value=level, low=level, high=level)
    return None
