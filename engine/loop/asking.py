"""Turn what an agent asks for into a proposal, which then passes the checks that any does."""

from contextlib import suppress
from pathlib import PurePosixPath

from engine.core import events as ev
from engine.core.agent import Ask
from engine.core.code import CODE, FORBIDDEN_EDIT, ORIGINAL, CodeWritten, edited, version_of
from engine.core.errors import BadInputError
from engine.core.evidence import Trial, fingerprint
from engine.core.filler import baseline, to_keep
from engine.core.fold import fold_on
from engine.core.model import Config, spell
from engine.core.planner import PlannerView, view_of
from engine.core.problems import suggest
from engine.core.secrets import redacted
from engine.core.settings import SettingError, with_settings
from engine.core.state import CampaignState
from engine.core.verdicts import FAULTS, Hypothesis, Prediction, Proposal
from engine.loop.checks import check, receive
from engine.planners.hypotheses import effect, ending, keeping, situation

_MOST_SAID = 3


def considered(state: CampaignState, ask: Ask, by: str) -> list[ev.Event]:
    """What to record of it. Raises `BadInputError` where it is too malformed to be a proposal."""
    view = view_of(state)
    parent = parent_of(state, view, ask.parent)
    base = parent.config if parent else state.profile.defaults
    edits = [e.model_copy(update={"file": str(PurePosixPath(e.file))}) for e in ask.edits]
    files = state.files_of(base) if state.profile.editable else {}
    if other := next((edit.file for edit in edits if edit.file not in files), None):
        detail = f"{spell(other)} may not be edited; {', '.join(files) or 'no file'} may"
        return [ev.ProposalBlocked(config={}, reason=FORBIDDEN_EDIT, detail=detail)]
    written: list[ev.Event] = []
    if edits:
        original = state.code[ORIGINAL]
        changed = {n: text for n, text in edited(files, edits).items() if text != original[n]}
        event = CodeWritten(version=version_of(changed), files=changed, by=by)
        if any(redacted(text) != text for text in changed.values()):
            raise BadInputError("the code holds what looks like a secret; leave that out")
        base = base | {CODE: event.version}
        written = [] if event.version in state.code else [event]
    config, settings = base | ask.set, tuple(ask.set.items())
    with suppress(SettingError):  # the checks block it, and say why
        config = with_settings(state.profile, base, settings)
    proposal = Proposal(
        config=config,
        parent_id=parent and parent.id,
        hypothesis=_hypothesis(view, parent, config, ask),
        repeat=ask.repeat,
        settings=settings,
    )
    return [*written, *receive(state, proposal, view.briefing)]


def blocked_after(state: CampaignState, events: list[ev.Event]) -> ev.ProposalBlocked | None:
    """What the loop's checks will say of the events that `considered` gave."""
    if isinstance(events[0], ev.ProposalBlocked):
        return events[0]
    after = fold_on(state, events)
    assert after.proposal
    return check(after, after.proposal)


def parent_of(state: CampaignState, view: PlannerView, name: str | None) -> Trial | None:
    trials = {trial.id: trial for trial in view.trials}
    if not name:
        return (
            view.incumbent or trials.get(state.leader_id or "") or next(reversed(view.trials), None)
        )
    if repeated := state.experiment(
        name.strip().lower()
    ):  # a trial goes by the id of its latest run
        key = fingerprint(repeated.config)
        name = next((t.id for t in view.trials if fingerprint(t.config) == key), name)
    if name not in trials:
        raise BadInputError(f"parent: there is no result {spell(name)}; {suggest(name, trials)}")
    return trials[name]


def _hypothesis(view: PlannerView, parent: Trial | None, config: Config, ask: Ask) -> Hypothesis:
    """The agent gives the reason and the forecast. What is already measured is filled in."""
    because = " ".join(ask.because.split())
    if parent is None:
        return Hypothesis(text=because, because=because)
    steps = [
        "the code" if name == CODE else f"{name} {parent.config.get(name, '?')}→{value}"
        for name, value in config.items()
        if parent.config.get(name) != value
    ]
    more = f" and {len(steps) - _MOST_SAID} more" * (len(steps) > _MOST_SAID)
    doing = f"Changing {', '.join(steps[:_MOST_SAID])}{more}" if steps else "Running it again"
    if ask.metric not in (*view.goal.metrics, FAULTS):
        hint = suggest(ask.metric, view.goal.metrics)
        raise BadInputError(f"metric: the goal has no {spell(ask.metric)}; {hint}")
    if parent.observation.fault or ask.metric == FAULTS:
        said = Prediction(metric=FAULTS, baseline=1, value=0, low=0, high=0)
        opening = ending(parent) if parent.observation.fault else situation(parent, False)
        text = f"{opening}. {doing} should lower faults 1→0: {because}"
        return Hypothesis(text=text, prediction=said, evidence=(parent.id,), because=because)
    start = (
        parent.observation.values.get(ask.metric) if ask.repeat else baseline(parent, ask.metric)
    )
    low, high = (ask.expect if end is None else end for end in (ask.low, ask.high))
    if not low <= ask.expect <= high:
        raise BadInputError("`expect` must lie from `low` to `high`; correct them, or omit both")
    value = start if ask.repeat and start is not None and low <= start <= high else ask.expect
    said = Prediction(metric=ask.metric, baseline=start, value=value, low=low, high=high)
    keep = to_keep(parent, ask.metric)
    claim = f"{doing} should {effect(said, named=False, spread=True)}{keeping(keep)[0]}"
    return Hypothesis(
        text=f"{situation(parent, False)}. {claim}: {because}",
        prediction=said,
        evidence=(parent.id,),
        keep=keep,
        because=because,
    )
