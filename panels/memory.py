"""What the campaign remembers: its two bests, how it reached the best, and what it ruled out."""

from collections.abc import Iterator
from itertools import pairwise

from rich.text import Text

from engine.core.evidence import Trial
from engine.core.memory import Memory, memory_of
from engine.core.state import CampaignState, Experiment
from panels import diffs, wording
from panels.drawing import BAD, QUIET, STRONG, WARN, Part, line, table
from panels.feed import Feed
from panels.panel import Entry
from panels.reckoning import Reckoning
from panels.view import View, headline_metric, injected, lineage

_STEPS = 100  # the latest of a lineage


class MemoryPanel(Feed):
    HEADING = "Memory"
    EMPTY = "Going through the experiments…"

    def __init__(self) -> None:
        super().__init__()
        self._memory = Reckoning(self, memory_of, self.redraw)

    def caption(self, view: View) -> str:
        return f"by {headline_metric(view.state.profile.goal)}"

    def entries(self, view: View, width: int) -> Iterator[Entry]:
        if memory := self._memory.of(view.state):
            yield from ([text] for text in self._lines(view.state, memory, width))

    def _lines(self, state: CampaignState, memory: Memory, width: int) -> Iterator[Text]:
        chain = lineage(state, state.best_valid_id or state.leader_id)
        yield from _bests(state, memory, width)
        yield line(wording.remembered(state, memory))
        if chain:
            yield line(("lineage ", QUIET), _chain(chain, width - len("lineage ")))
        if self.whole:
            yield from (_step(state, *pair) for pair in pairwise(chain[-_STEPS:]))
            for end in chain[-1:]:
                yield line(f"{end.id} has {wording.settings(diffs.readable(state, end.config))}")
        for text in () if self.brief else _setbacks(state, memory):
            if not self.whole:
                text.truncate(width, overflow="ellipsis")
            yield text


def _bests(state: CampaignState, memory: Memory, width: int) -> list[Text]:
    metric, best = headline_metric(state.profile.goal), memory.best_observed

    def row(name: str, trial: Trial | None) -> list[Part]:
        if trial is None:
            return [(name, QUIET), "none", ""]
        return [
            (name, QUIET),
            trial.id,
            (wording.number(trial.observation.values.get(metric)), STRONG),
        ]

    rows = [row("best valid", memory.best_valid), row("best observed", best)]
    valid, observed = table(rows, "<<<", gap=1)
    if best and not best.evaluation.legal and (culprit := best.evaluation.culprit):
        marks = (f" ✗ broke {culprit.criterion.metric}", " ✗")
        fits = next((m for m in marks if observed.cell_len + len(m) <= width), marks[-1])
        observed += line((fits, BAD))
    return [valid, observed]


def _chain(chain: list[Experiment], width: int) -> str:
    """Such as "exp_01→…→12→15". The latest steps are kept."""
    first, steps = chain[0].id, [each.id.removeprefix("exp_") for each in chain[1:][-_STEPS:]]
    text = "→".join([first, *steps])
    while len(text) > width and len(steps) > 1:
        del steps[0]
        text = "→".join([first, "…", *steps])
    return text


def _step(state: CampaignState, before: Experiment, after: Experiment) -> Text:
    changed = diffs.changes(state, before.config, after.config) or "repeated"
    return line(f"  {after.id} ", (wording.cause(after), QUIET), f" {changed}")


def _setbacks(state: CampaignState, memory: Memory) -> Iterator[Text]:
    for key, why in reversed(memory.rejected.items()):
        trial = memory.tested.get(key)
        label = "injected: " if trial and injected(state.experiment(trial.id)) else ""
        yield line(("✗ ", BAD), (label, WARN), why)
    blocked = (each for each in reversed(state.blocked) if each.fingerprint not in memory.rejected)
    yield from (line(("⊘ ", WARN), f"blocked: {each.detail}") for each in blocked)
