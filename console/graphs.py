"""Keep a campaign's first graph and its best in the run's folder, as ordinary dora YAML."""

from contextlib import suppress

from engine.core.errors import BadInputError, BlockedError
from engine.core.model import Config
from engine.core.secrets import masked, redacted
from engine.core.state import CampaignState
from engine.loop.campaign import Campaign

FIRST_GRAPH, BEST_GRAPH = "first.yml", "best.yml"


def keep_graphs(campaign: Campaign) -> None:
    """Call it before the campaign runs. It does nothing where there is only one graph."""
    if not campaign.state.profile.has_slots:
        return
    from dataflows.graph.bench import Bench
    from dataflows.graph.writing import as_yaml
    from engine.core.result import result_of

    def write(name: str, state: CampaignState, config: Config, heading: str) -> None:
        # The journal holds the choices, so a full disk or a node that is gone loses nothing.
        with suppress(BadInputError, BlockedError, OSError):
            bench = Bench.load(state.profile, campaign.profile_path)
            text = as_yaml(bench.graph_for(config))
            (campaign.out / name).write_text(f"# {heading}\n{redacted(masked(text))}", "utf-8")

    def keep_best(state: CampaignState) -> None:
        if best := result_of(state).best_valid:
            write(BEST_GRAPH, state, best.config, f"The graph of {best.id}. See best.toml.")

    state = campaign.state
    (campaign.out / BEST_GRAPH).unlink(missing_ok=True)
    if not (campaign.out / FIRST_GRAPH).exists():
        write(FIRST_GRAPH, state, state.profile.defaults, "The graph that the campaign began with.")
    campaign.before_ending = keep_best
