"""The tool that reads what a development experiment recorded. No other job can be named."""

from __future__ import annotations

import math
import re
from collections import Counter
from typing import TYPE_CHECKING, Any

from pydantic import Field

from console.agents.graphs import without_graph
from engine.agents.access import Access
from engine.agents.evidence import experiment_named
from engine.agents.replies import brief, present
from engine.agents.toolbox import Reply, Tool
from engine.core.errors import BadInputError
from engine.core.model import Record

if TYPE_CHECKING:
    from dataflows.traces.jobs import RecordedJob
    from dataflows.traces.recording import Episode

_MOST_EPISODES, _MOST_COLUMNS, _MOST_GAPS = 8, 16, 5
_LONGEST_LIST, _LONGEST_TEXT = 8, 100
_OPTION = re.compile(r"--(?=[a-z])|, or a seed from `.*`")  # in the wording of `traces slice`


class Querying(Record):
    experiment: str | None = Field(
        default=None, max_length=200, description="By default, the latest."
    )
    topic: str | None = Field(
        default=None, max_length=200, description="Leave out to list topics and episodes."
    )
    episode: int | None = Field(default=None, description="By default, the first that failed.")
    outcome: str | None = Field(
        default=None, max_length=200, description="Only episodes that ended so."
    )
    columns: tuple[str, ...] = Field(default=(), max_length=_MOST_COLUMNS)
    from_s: float = Field(default=0, ge=0, description="Seconds into the episode.")
    to_s: float | None = Field(default=None, ge=0)
    rows: int = Field(default=10, ge=1, le=50, description="Spread evenly over that time.")


def _query(campaign: Access, asked: Querying, by: str) -> Reply:
    from console.traces.choosing import choose_episodes
    from dataflows.traces.jobs import jobs_of
    from dataflows.traces.recording import SUCCESS

    state = campaign.state
    experiment = experiment_named(state, asked.experiment or state.latest_id or "exp_01")
    if experiment.observation is None:
        raise BadInputError(f"{experiment.id} is still running; wait for it")
    job = jobs_of(campaign.out, tuple(campaign.timeline.events))[experiment.id]
    numbers = [] if asked.episode is None else [asked.episode]
    try:
        episodes = choose_episodes(job, numbers, [asked.outcome] if asked.outcome else [])
        episodes.sort(key=lambda episode: episode.outcome == SUCCESS)
        return _rows(job, episodes[:1], asked) if asked.topic else _overview(job, episodes)
    except BadInputError as error:
        raise BadInputError(_OPTION.sub("", str(error))) from None


def _overview(job: RecordedJob, episodes: list[Episode]) -> Reply:
    """Each outcome has an episode shown before any has two."""
    seen, places = Counter[str](), {}
    for episode in episodes:
        seen[episode.outcome] += 1
        places[episode] = seen[episode.outcome]
    return present(
        experiment=job.name,
        outcomes=dict(seen),
        episodes=[_episode(e) for e in sorted(places, key=places.__getitem__)[:_MOST_EPISODES]],
        topics=job.topics or "none were recorded",
        gaps=[str(gap) for gap in job.gaps(thorough=False)[:_MOST_GAPS]],
    )


def _episode(episode: Episode) -> Reply:
    return present(
        episode=episode.number,
        outcome=episode.outcome,
        duration_s=episode.duration_s,
        clamped_steps=episode.clamped_steps or None,
    )


def _rows(job: RecordedJob, episodes: list[Episode], asked: Querying) -> Reply:
    import numpy as np
    import pyarrow as pa

    from console.traces.choosing import choose_cut
    from dataflows.traces.jobs import touching
    from dataflows.traces.slicing import Slice

    span = asked.from_s, math.inf if asked.to_s is None else asked.to_s
    numbers = [episode.number for episode in episodes]
    cut = choose_cut(job, numbers, (), (), [str(asked.topic)], *span, asked.columns)
    if len(cut.topics) > 1:
        raise BadInputError(f"topic: several have that name; use one of {', '.join(cut.topics)}")
    part = Slice(job, cut)
    table = pa.concat_tables([part.schema.empty_table(), *part.tables()]).sort_by("time_s")
    names, count = ["time_s", *part.columns[:_MOST_COLUMNS]], min(asked.rows, len(table))
    chosen = table.select(names).take(np.linspace(0, len(table) - 1, count).round().astype(int))
    gaps = [gap for gap in touching(job, cut.episodes, *span) if gap.topic in (None, *cut.topics)]
    return present(
        experiment=job.name,
        **(_episode(episodes[0]) if episodes else {}),
        topic=next(iter(cut.topics), None),
        messages=len(table),
        columns=names,
        rows=[[_cell(row[name]) for name in names] for row in chosen.to_pylist()],
        other_columns=list(dict.fromkeys(c.split("[")[0] for c in part.columns[_MOST_COLUMNS:])),
        gaps=[str(gap) for gap in gaps[:_MOST_GAPS]],
    )


def _cell(value: Any) -> Any:
    """An image or a long list is given by its length."""
    if isinstance(value, float):
        return brief(round(value, 6))
    if isinstance(value, list | bytes):
        is_short = isinstance(value, list) and len(value) <= _LONGEST_LIST
        return [_cell(each) for each in value] if is_short else f"<{len(value)} values>"
    return value if isinstance(value, int | None) else str(value)[:_LONGEST_TEXT]


TRACES = Tool(
    "traces",
    "What an experiment recorded: its episodes and topics, or one topic through one episode.",
    Querying,
    _query,
    without_graph,
)
