"""What the planner expected of each experiment, against what happened. Newest first."""

from collections import Counter
from collections.abc import Iterator

from rich.text import Text

from engine.core.state import CampaignState, Experiment
from engine.core.verdicts import Judgement, Prediction
from panels import diffs, wording
from panels.drawing import (
    ACCENT,
    BAD,
    GOOD,
    OPERATOR,
    QUIET,
    STRONG,
    WARN,
    elide,
    line,
    spread,
)
from panels.feed import Feed
from panels.panel import Entry
from panels.view import View, basis, headline_metric, injected, observed

_JUDGEMENTS = {
    Judgement.CONFIRMED: ("✓", GOOD),
    Judgement.REFUTED: ("✗", BAD),
    Judgement.WITHIN_NOISE: ("≈", WARN),
    Judgement.UNTESTED: ("?", QUIET),
}
_BRIEF_LINES = 3
_ROOMY_LINES = 6  # of an agent's, which may fill the panel
_WRAP_LOSS = 10  # cells of a line that its indent and word wrapping may leave unused


class HypothesesPanel(Feed):
    HEADING = "Hypotheses"
    EMPTY = "The first guess comes after start-up."

    def source(self, view: View) -> object:
        return view.state.experiments, view.state.status, view.state.leader_id, view.state.queued

    def caption(self, view: View) -> str:
        judgements = Counter(experiment.judgement for experiment in view.state.experiments)
        return ", ".join(
            f"{judgements[judgement]:,} {wording.words(judgement)}"
            for judgement in (Judgement.CONFIRMED, Judgement.REFUTED)
            if judgement in judgements
        )

    def heading(self, view: View) -> str:
        return f"{self.HEADING} in simulation" if view.is_at_rig else self.HEADING

    def entries(self, view: View, width: int) -> Iterator[Entry]:
        state = view.state
        for proposal in reversed(state.queued):
            heading = line(("queued", STRONG), (f" by {proposal.by}", OPERATOR))
            yield [heading, line(f"  {proposal.hypothesis.text}")]
        yield from (self._entry(state, each, width) for each in reversed(state.experiments))

    def _entry(self, state: CampaignState, experiment: Experiment, width: int) -> Entry:
        claim, origin = experiment.hypothesis.prediction, basis(state, experiment)
        heading = line((experiment.id, STRONG), " ", standing(state, experiment))
        if injected(experiment):
            heading += line((" injected", f"bold {WARN}"))
        if experiment.by:
            heading += line((f" by {experiment.by}", OPERATOR))
        lines = [spread(heading, _outcome(state, experiment), width)]
        if claim:
            lines.append(self._claim(experiment, claim, width))
        notes = wording.trade_off(state, experiment) + wording.surprises(experiment)
        if origin and injected(origin) and origin.observation and origin.observation.metrics:
            notes.append("starts from injected figures")
        if experiment.superseded:
            notes.append("superseded by an edit")
        if experiment.observation and experiment.observation.saved:
            notes.append(wording.dropped(experiment.observation.saved, state.profile.unit))
        lines += [line((f"  ! {note}", WARN)) for note in notes]
        if claim and origin and self.brief:
            # Only the newest gets its words, so that the last outcome stays in sight.
            if experiment is not state.experiments[-1]:
                return lines
            text = line("  ", (_gist(state, experiment, claim, origin), QUIET))
            text.truncate(_BRIEF_LINES * (width - _WRAP_LOSS), overflow="ellipsis")
            return [*lines, text]
        text = line("  ", (experiment.hypothesis.text, "" if self.roomy else QUIET))
        if experiment.hypothesis.because and not self.whole:
            text.truncate(_ROOMY_LINES * (width - _WRAP_LOSS), overflow="ellipsis")
        lines.append(text)
        if (
            self.whole
            and origin
            and (changed := diffs.changes(state, origin.config, experiment.config))
        ):
            lines.append(line((f"  against {origin.id}: {changed}", QUIET)))
        return lines

    def _claim(self, experiment: Experiment, claim: Prediction, width: int) -> Text:
        move = line(f" {wording.predicted(claim)}")
        source = f"from {experiment.parent_id}" if experiment.parent_id else ""
        if self.roomy:
            move += line((wording.predicted_range(claim), QUIET))
        if self.whole:
            source = f"{source} {wording.cause(experiment)}".strip()
        room = width - move.cell_len - len(source) - 3
        name = claim.metric if self.whole else elide(claim.metric, room)
        return spread(line(f"  {name}") + move, line((source, QUIET)), width)


def _gist(
    state: CampaignState, experiment: Experiment, claim: Prediction, origin: Experiment
) -> str:
    """The prediction comes first, so that a cut takes only detail."""
    change = diffs.changes(state, origin.config, experiment.config) or "fresh seeds"
    expected = wording.predicted_range(claim).strip() or wording.number(claim.value)
    gist = f"Expects {expected} from {change}."
    if because := experiment.hypothesis.because:
        return f"{gist.removesuffix('.')}: {because}"
    # The first sentence says what blocks the parent, which the criterion panel does for the leader.
    if origin.id == state.leader_id:
        return gist
    return f"{gist} {experiment.hypothesis.text.split('. ', 1)[0]}."


def standing(state: CampaignState, experiment: Experiment) -> tuple[str, str]:
    seen, judgement = experiment.observation, experiment.judgement
    if seen is None:
        return ("? unfinished", QUIET) if state.status else ("▶ testing", ACCENT)
    if seen.halted:
        return "? outcome unknown" if experiment.lost else "■ stopped", QUIET
    if seen.fault:
        return f"✗ {seen.fault.kind}", BAD
    if judgement is None or experiment.hypothesis.prediction is None:
        return "· measured", QUIET
    symbol, style = _JUDGEMENTS[judgement]
    return f"{symbol} {wording.words(judgement)}", style


def _outcome(state: CampaignState, experiment: Experiment) -> Text:
    claim, seen = experiment.hypothesis.prediction, experiment.observation
    metric = claim.metric if claim else headline_metric(state.profile.goal)
    if seen is None or seen.fault or (value := observed(experiment, metric)) is None:
        return line()
    label = "got" if claim else elide(metric, 12)
    return line((f"{label} ", QUIET), (wording.number(value), STRONG))
