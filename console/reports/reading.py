"""Read a run that may have come from anywhere."""

from pathlib import Path

from engine.core.errors import BadInputError
from engine.core.fold import fold
from engine.core.state import CampaignState
from engine.core.wording import command
from engine.journal.chain import Chain
from engine.journal.store import EVENTS, read_journal


def read_run(run: Path) -> tuple[Chain, CampaignState]:
    chain = read_journal(run)
    try:
        return chain, fold(chain.events)
    except Exception as error:  # the fold trusts its journal, and a forged one can break it
        raise BadInputError(
            f"{run / EVENTS}: its events cannot follow one another; see `{command('audit', run)}`"
        ) from error
