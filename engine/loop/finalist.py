"""Choose the candidate to verify, and say whether it must run once more first."""

from collections.abc import Sequence

from engine.core.state import FINAL_CHECK, CampaignState
from engine.loop.standing import REPEAT_CHANCE, Entry, objective_noise

MOST_CHECKS = 3
"""After this many, a result that has run only once is passed over for one that was repeated."""


def finalist(state: CampaignState, ranked: Sequence[Entry]) -> tuple[Entry, bool]:
    """`ranked[0]` is a contender, or the incumbent."""
    field = [entry for entry in ranked if entry.contender] or [ranked[0]]
    checks = sum(
        e.trigger == FINAL_CHECK and e.observation is not None and not e.observation.void
        for e in state.current
    )
    if checks > MOST_CHECKS:  # or two close candidates could take turns for ever
        field = [entry for entry in field if _ran_last(state, entry)] or field
    if checks >= MOST_CHECKS:
        field = [entry for entry in field if not _may_be_luck(state, entry)] or field
    choice = _boldest(state, field)
    if (verify := state.profile.verify) is None:
        return choice, False
    # A separate program may score whatever model the last run left in the working folder.
    is_overwritten = verify.command is not None and not _ran_last(state, choice)
    return choice, is_overwritten or (len(field) > 1 and _may_be_luck(state, choice))


def _boldest(state: CampaignState, field: Sequence[Entry]) -> Entry:
    """Spare attempts go to a better objective with a fair chance. The last goes to the safest."""
    used = state.verifications[-1].attempt if state.verifications else 0
    safest = field[0]
    if state.profile.attempts - used < 2:
        return safest
    best = max((e for e in field if e.chance >= REPEAT_CHANCE), key=_score, default=safest)
    is_better = best.score > safest.score + objective_noise(state.profile.goal, best)
    return best if is_better else safest


def _score(entry: Entry) -> float:
    return entry.score


def _may_be_luck(state: CampaignState, entry: Entry) -> bool:
    """The best of many single runs owes something to its seed."""
    profile = state.profile
    is_single = entry.trial.observation.episodes == 1
    return is_single and profile.goal.objective is not None and not profile.repeats_itself


def _ran_last(state: CampaignState, entry: Entry) -> bool:
    last = state.experiments[-1]
    return last.id == entry.trial.id and not last.beside
