"""Read a campaign that has ended as a cell: audit it, measure it, and apply the stated rules."""

from dataclasses import dataclass, replace
from pathlib import Path

from engine.core import events as ev
from engine.core.errors import BadInputError
from engine.core.fold import fold
from engine.core.rig import Purpose
from engine.core.state import CampaignState
from engine.core.tally import pooled
from engine.core.verdicts import Status
from engine.evidence.audit import audit
from engine.journal.store import read_journal
from engine.studies.arms import Treatment
from engine.studies.blinding import Key
from engine.studies.design import Design, Rule, Slot
from engine.studies.ledger import Entry
from engine.studies.outcomes import Facts, failed, measured
from engine.studies.record import Cell

_DEPARTURES = (ev.EditApplied, ev.BudgetExtended, ev.ProposalQueued)
_DEPARTED = "an operator edited it, extended its budget or proposed an experiment"


@dataclass(frozen=True)
class Audited:
    head: str
    standing: str
    reasons: tuple[str, ...]
    facts: Facts | None  # None where the journal is not the one that was entered

    @property
    def status(self) -> str:
        return str(self.facts.state.status) if self.facts else "lost"


def audited(run: Path, entry: Entry) -> Audited:
    try:
        found, chain = audit(run, entry.head), read_journal(run)
    except BadInputError as error:
        return Audited(entry.head, Rule.INADMISSIBLE, (str(error),), None)
    is_same = chain.head == entry.head
    events = chain.events
    facts = Facts(fold(events), events, entry.yardstick, entry.motion) if is_same else None
    if any(isinstance(event, _DEPARTURES) for event in chain.events):
        return Audited(entry.head, Rule.INADMISSIBLE, (_DEPARTED, *found.reasons[:2]), facts)
    return Audited(entry.head, found.standing, found.reasons[:3], facts)


def cell_of(design: Design, slot: Slot, given: Treatment, run: Audited, key: Key | None) -> Cell:
    facts, code = run.facts, ""
    if key:
        code = next(code for code, arm in key.arms.items() if arm == slot.arm)
        facts = facts and _of_candidate(facts, key.param, code)
    values, missing = {}, []
    for outcome in design.outcomes:
        is_trusted = facts and run.standing != Rule.INADMISSIBLE
        value = measured(outcome, facts) if facts and is_trusted else None
        if value is None:
            missing.append(outcome.measure)
            value = failed(outcome, facts, given.whole_budget)
        if value is not None:
            values[outcome.measure] = value
    applies = {
        Rule.INADMISSIBLE: run.standing == Rule.INADMISSIBLE,
        Rule.UNATTESTED: run.standing == Rule.UNATTESTED,
        Rule.BLOCKED: run.status == Status.BLOCKED,
        Rule.INTERRUPTED: facts and any(isinstance(e, ev.CampaignResumed) for e in facts.events),
        Rule.OUTAGE: facts and _was_cut_short(facts.state),
    }
    return Cell(
        **slot._asdict(),
        status=run.status,
        head=run.head,
        audit=run.standing,
        reasons=run.reasons,
        excluded=next((rule for rule in (*design.exclude, Rule.OUTAGE) if applies[rule]), None),
        values=values,
        failed=tuple(missing),
        skill=facts.state.skill.card_hash if facts and facts.state.skill else None,
        code=code,
        models=facts.state.work.returned if facts else (),
        revisions=facts.state.work.revisions if facts else (),
    )


def _was_cut_short(state: CampaignState) -> bool:
    """Whether its model's budget ran out, with some of it gone on requests that had no answer."""
    return bool(state.exhausted and state.work.failed + state.work.unknown)


def _of_candidate(facts: Facts, param: str, code: str) -> Facts:
    episodes = facts.state.rig.episodes if facts.state.rig else ()
    own = [e for e in episodes if e.purpose is Purpose.SCORED and e.config[param] == code]
    return replace(facts, scored=pooled([e for e in own if e.ending]))
