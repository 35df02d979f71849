"""Work out each conclusion once for each body of evidence, however often it is asked for."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from engine.core.state import CampaignState

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class _Evidence:
    identities: tuple[int, ...]
    state: CampaignState = field(compare=False)  # keeps them from being reused


def per_evidence(
    conclude: Callable[Concatenate[CampaignState, P], T],
) -> Callable[Concatenate[CampaignState, P], T]:
    """For a function of the profile, finished experiments, attempts, gates and incumbent alone."""

    @lru_cache(maxsize=4)
    def cached(evidence: _Evidence, /, *args: Any, **kwargs: Any) -> T:
        return conclude(evidence.state, *args, **kwargs)

    @wraps(conclude)
    def memoised(state: CampaignState, /, *args: P.args, **kwargs: P.kwargs) -> T:
        results = (e.evaluation for e in state.experiments if e.evaluation)
        parts = (state.profile, *results, *state.retirements, *state.verifications, *state.gates)
        evidence = _Evidence((*map(id, parts), id(state.incumbent)), state)
        return cached(evidence, *args, **kwargs)  # type: ignore[arg-type]

    return memoised
