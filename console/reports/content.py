"""Put a run's report together."""

from collections.abc import Sequence

from console import summary
from console.reports import agent, conduct, outcome, plots, search
from console.reports.document import Banner, Block, Bullets, Document, Facts, Lines, Tone
from console.reports.limits import limits
from console.reports.record import record
from engine.core.state import CampaignState
from engine.core.verdicts import Status
from engine.evidence.audit import Audit, Standing
from engine.journal.chain import Chain
from panels.wording import count

_MOST_REASONS = 8
_WITHOUT_SEARCH = ("Why", "Limits", "Safety events", "Interventions", "Costs", "Record")
_AUDIT = {
    Standing.ADMISSIBLE: (Tone.GOOD, "The evidence is whole, and the verdict follows from it."),
    Standing.UNATTESTED: (Tone.DOUBT, "Nothing is shown wrong, but something is missing."),
    Standing.INADMISSIBLE: (Tone.BAD, "The evidence does not hold. What follows is only claimed."),
}
_TONES: dict[Status | None, Tone] = {
    Status.ACHIEVED: Tone.GOOD,
    Status.NOT_ACHIEVED: Tone.BAD,
    Status.INADMISSIBLE: Tone.BAD,
}


def report_of(chain: Chain, state: CampaignState, audit: Audit) -> Document:
    """It holds no time or path of its own, so a copy of the run gives the same report."""
    sections: dict[str, Sequence[Block]] = {
        "Code that waits for approval": agent.waiting(state),
        "Why": outcome.why(state),
        "On the rig": outcome.on_the_rig(state),
        "Limits": [Bullets(limits(state, audit))],
        "pass@1 and pass@k": outcome.passing(state),
        "Best valid and best observed": outcome.bests(state),
        "Code": agent.code(state),
        "Plots": plots.figures(state),
        "Lineage": search.descent(state),
        "Hypotheses": search.hypotheses(state),
        "Recoveries": search.recoveries(state),
        "Edits": agent.edits(state),
        "Blocked attempts": agent.blocked(state),
        "The agent's failed calls": agent.mishaps(chain.events),
        "Safety events": conduct.safety(state, chain.events),
        "Interventions": conduct.interventions(chain.events),
        "Costs": conduct.costs(state),
        "Record": record(state),
        "Experiments": search.experiments(state),
    }
    if state.profile.is_reproduction:
        sections = {title: sections[title] for title in _WITHOUT_SEARCH}
    return Document(
        f"Benchside report: {state.profile.name}",
        [*_banners(state, audit), _facts(chain, state, audit)],
        {title: blocks for title, blocks in sections.items() if blocks},
    )


def _banners(state: CampaignState, audit: Audit) -> list[Block]:
    word, reason = summary.verdict(state, state.status).split(": ", 1)
    tone, meaning = _AUDIT[audit.standing]
    audited: list[Block] = [Banner("Audit", audit.standing.upper(), tone, meaning)]
    if reasons := [*audit.reasons]:
        more = ["and more, which benchside audit lists"] * (len(reasons) > _MOST_REASONS)
        audited.append(Lines(reasons[:_MOST_REASONS] + more))
    if audit.standing is Standing.INADMISSIBLE:
        return [*audited, Banner("Verdict claimed", word, Tone.DOUBT, reason)]
    return [Banner("Verdict", word, _TONES.get(state.status, Tone.DOUBT), reason), *audited]


def _facts(chain: Chain, state: CampaignState, audit: Audit) -> Facts:
    given = {None: "", True: " (as given)", False: " (not as given)"}[audit.head_matches]
    first, last = (conduct.moment(chain.events[end].time) for end in (0, -1))
    facts = {
        "Caveat": state.profile.caveat,
        **dict(line.split(": ", 1) for line in summary.contract(state.profile)),
        "Journal": f"{count(len(chain.events), 'event')}, {first} to {last} UTC",
        "Head hash": chain.head + given,
    }
    return Facts("", facts)
