"""Read a run that may have come from anywhere."""

from dataclasses import replace
from pathlib import Path

from engine.core.errors import BadInputError
from engine.core.fold import fold
from engine.core.masking import learn_secrets, masked_profile, scrubbed
from engine.core.state import CampaignState
from engine.core.wording import command
from engine.journal.chain import Chain
from engine.journal.store import EVENTS, read_journal


def read_run(run: Path) -> tuple[Chain, CampaignState]:
    chain = _without_secrets(read_journal(run))
    try:
        return chain, fold(chain.events)
    except Exception as error:  # the fold trusts its journal, and a forged one can break it
        raise BadInputError(
            f"{run / EVENTS}: its events cannot follow one another; see `{command('audit', run)}`"
        ) from error


def _without_secrets(chain: Chain) -> Chain:
    """An older journal holds its profile's as they were written."""
    profile = fold(chain.events[:1]).profile
    if masked_profile(profile) == profile:
        return chain
    learn_secrets(profile, {})
    return replace(chain, events=tuple(map(scrubbed, chain.events)))
