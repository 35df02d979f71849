"""An edit as the next revision: the gate that offers it, and the events that apply it."""

from contextlib import suppress

from engine.core import events as ev
from engine.core.contract import Profile
from engine.core.edits import Change, Found, filed, is_comparable, key_changes
from engine.core.evidence import trials_of
from engine.core.fold import apply
from engine.core.memory import inherited_trials
from engine.core.model import Config, spell
from engine.core.settings import SettingError, canonical, fitted
from engine.core.state import EDIT, CampaignState, Gate
from engine.core.verdicts import Hypothesis, Proposal, Response
from engine.loop.checks import check
from engine.loop.differences import summary
from engine.loop.edits import budget_after
from engine.loop.inheritance import carried
from engine.loop.recovery import completed, open_recoveries
from engine.loop.standing import ranking, standing


def offer(state: CampaignState, found: Found) -> ev.GateOpened:
    assert found.profile
    edit, own = _revision(state, found, state.next_gate_id, "")
    said = [f"Apply the edit of {summary(state, found)} as revision {edit.revision}"]
    said[0] += f", and run {state.next_id}?" if own else "? The search goes on under it."
    after = apply(state, edit)
    if lost := len(trials_of(state)) - len(trials_of(after)) if edit.comparable else 0:
        said.append(f"Results that it no longer allows are set aside ({lost}).")
    if not edit.comparable and trials_of(state):
        said.append("Earlier results will only guide the planner.")
    keys = key_changes(filed(state), found.profile)
    return ev.GateOpened(
        gate_id=edit.gate_id,
        point=EDIT,
        subject=found.digest,
        question=" ".join(said),
        config=own.config if own else {},
        changes=(*map(_line, keys), *found.diff),
    )


def application(state: CampaignState, found: Found, gate: Gate, batch: int) -> list[ev.Event]:
    edit, _ = _revision(state, found, gate.id, gate.by or "")
    after = apply(state, edit)
    superseded = {each.id for each in after.experiments if each.superseded}
    # Those that asked the planner for something else are answered by the next result.
    unanswerable = (
        completed(recovery, f"superseded by revision {edit.revision}")
        for recovery in open_recoveries(state)
        if recovery.experiment_id in superseded and recovery.response is not Response.MOVE_ON
    )
    return [edit, *unanswerable, standing(after, ranking(after, batch), 0)]


def _revision(
    state: CampaignState, found: Found, gate_id: str, by: str
) -> tuple[ev.EditApplied, Proposal | None]:
    """With its own experiment, unless that would repeat one."""
    profile = found.profile
    assert profile
    comparable = is_comparable(state, profile, found.sources)
    guides = (*inherited_trials(state), *(() if comparable else trials_of(state)))
    edit = ev.EditApplied(
        revision=state.revision + 1,
        gate_id=gate_id,
        profile=profile,
        budget=budget_after(state, profile),
        sources=found.sources,
        comparable=comparable,
        inherited=carried(guides, profile),
    )
    waiting = [p for p in (state.proposal, *state.queued) if p and p.author == "operator"]
    own = _experiment(state, profile, summary(state, found), waiting, by)
    is_new = check(apply(state, edit), own) is None
    others = (
        p.model_copy(update={"config": _as_asked(profile, p), "repeat": p.repeat & comparable})
        for p in waiting
        if p.trigger != EDIT
    )
    queued = (own, *others) if is_new else tuple(others)
    return edit.model_copy(update={"queued": queued}), own if is_new else None


def _as_asked(profile: Profile, proposal: Proposal) -> Config:
    """A value that is no longer allowed stays, so that it is blocked and no other runs for it."""
    config = profile.defaults | {k: v for k, v in proposal.config.items() if k in profile.params}
    with suppress(SettingError):
        return canonical(profile, config)
    return config


def _experiment(
    state: CampaignState, profile: Profile, what: str, waiting: list[Proposal], by: str
) -> Proposal:
    """The leader's configuration, with the defaults that have changed."""
    parent = state.experiment(state.leader_id) or next(reversed(state.experiments), None)
    unrun = (proposal.config for proposal in waiting if proposal.trigger == EDIT)
    base = next(unrun, parent.config if parent else {})
    before = state.profile.defaults
    moved = {name: new for name, new in profile.defaults.items() if before.get(name, new) != new}
    start = f"the configuration of {parent.id}" if parent else "the defaults"
    return Proposal(
        config=fitted(profile, base) | moved,
        parent_id=parent and parent.id,
        hypothesis=Hypothesis(
            text=f"Revision {state.revision + 1} edits {what}. Measure that, from {start}.",
            evidence=(parent.id,) if parent else (),
        ),
        trigger=EDIT,
        author="operator",
        by=by,
    )


def _line(change: Change) -> str:
    if isinstance(change.old, dict):
        return f"{change.key} is removed"
    if isinstance(change.new, dict):
        given = (
            f"{key} = {spell(value)}"
            for key, value in change.new.items()
            if key == "default" or value
        )
        return f"{change.key} is added: {', '.join(given)}"
    return "{} {} → {}".format(change.key, *change.values)
