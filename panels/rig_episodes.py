"""Each episode on the rig, newest first."""

from engine.core.rig import Purpose
from engine.core.rig_state import Ending, RigEpisode
from engine.core.rig_wording import exact
from engine.core.tally import was_altered
from engine.core.wording import fault_text
from panels import wording
from panels.drawing import ACCENT, BAD, GOOD, QUIET, STRONG, WARN, Part, line
from panels.panel import Entry, Panel
from panels.view import View

_ENDINGS = {
    None: ("▶", ACCENT),
    Ending.SUCCESS: ("✓", GOOD),
    Ending.CHECKED: ("✓", GOOD),
    Ending.FAILURE: ("✗", BAD),
    Ending.FAULT: ("✗", BAD),
    Ending.STOPPED: ("■", WARN),
    Ending.LOST: ("■", WARN),
}


class RigEpisodesPanel(Panel):
    EMPTY = "None yet."

    def source(self, view: View) -> object:
        return view.state.rig and view.state.rig.episodes

    def heading(self, view: View) -> str:
        assert view.state.rig
        return f"Episodes on the {view.state.rig.choice.info.venue}"

    def entries(self, view: View, width: int) -> list[Entry]:
        rig = view.state.rig
        assert rig
        entries: list[Entry] = []
        for episode in reversed(rig.episodes):
            symbol, colour = _ENDINGS[episode.ending]
            parts: list[Part] = [(f"{symbol} ", colour), (episode.id, STRONG)]
            parts += [f" {episode.candidate_id}", *_outcome(episode)]
            if not episode.rig.is_same(rig.choice):
                info = episode.rig.info
                parts.append((f" (earlier: {info.venue} {info.name})", WARN))
            lines = [line(*parts)]
            if (seen := episode.observation) and seen.fault and not seen.halted:
                lines.append(line((f"  {fault_text(seen.fault)}", QUIET)))
            if view.state.profile.task and (self.whole or episode.ending is None):
                lines.append(line((f"  {exact(episode.config)}", QUIET)))
            entries.append(lines)
        return entries


def _outcome(episode: RigEpisode) -> list[Part]:
    seen, ending = episode.observation, episode.ending
    parts: list[Part] = []
    if episode.purpose is not Purpose.SCORED and ending is not Ending.CHECKED:
        parts.append((f" {wording.words(episode.purpose)}", QUIET))
    if seen and ending:
        said = (ending is Ending.FAILURE and seen.dominant_failure) or ending
        parts.append((f" {said if episode.began else 'not begun'}", _ENDINGS[ending][1]))
    if seen and seen.grounds and seen.judged_by:
        parts.append((f", by {seen.judged_by}", QUIET))
    if seen and seen.truth and (seen.truth == Ending.SUCCESS) != (ending is Ending.SUCCESS):
        parts.append((f", truly {seen.truth}", WARN))
    return [*parts, (", altered", WARN)] if was_altered(episode) else parts
