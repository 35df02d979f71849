"""What the campaign is doing, and what is left of its budget."""

from rich.text import Text

from engine.core.live import Live
from engine.core.rig import Purpose
from engine.core.tally import scored
from engine.core.wording import attempt_of
from panels import agent_wording, wording
from panels.bar import Bar
from panels.drawing import ACCENT, QUIET, Part, bar, line, spread
from panels.view import View, experimenting, verifying

_WIDE = 130
_LEAST_NAME = 10
_BESIDE_NAME = 110  # cells that the activity and the budget keep, before a long name gets more


class StatusBar(Bar):
    def draw(self, view: View, width: int) -> Text:
        name = line((view.state.profile.name, f"bold {ACCENT}"))
        name.truncate(max(_LEAST_NAME, width - _BESIDE_NAME), overflow="ellipsis")

        def left_with(motion: str = "", has_bar: bool = True) -> Text:
            activity = _activity(view, width, motion, has_bar)
            return line(" ") + name + line("  ", *activity, *_pending(view))

        left = left_with()
        spent = [line((f"{what} ", QUIET), amount) for what, amount in _spent(view).items()]
        # The room is set by the longest activity, so that items do not come and go with it.
        room = width - max(left.cell_len, name.cell_len + (50 if width >= _WIDE else 22))
        while spent and sum(text.cell_len + 2 for text in spent) > room:
            spent.pop()
        right = Text("  ").join(spent) + " "
        fuller = (left_with(*form) for form in _motions(view.live))
        left = next((each for each in fuller if each.cell_len + right.cell_len + 2 <= width), left)
        text = spread(left, right, width)
        text.truncate(width, overflow="ellipsis")
        return text


def _spent(view: View) -> dict[str, str]:
    state, profile, budget = view.state, view.state.profile, view.state.profile.budget
    if profile.is_reproduction:  # each step has a limit, and the whole has none
        return {"elapsed": wording.duration(view.active_s)}
    time = f"{wording.duration(max(budget.minutes * 60 - view.active_s, 0))} left"
    if view.is_at_rig and (rig := state.rig):
        run = (rig.of(name, Purpose.SCORED) for name in {e.candidate_id for e in rig.episodes})
        done = sum(len(scored(episodes)) for episodes in run)
        spent = {"scored": f"{done}/{profile.rig_episodes}", "seed": str(state.seed)}
        return {"time": time} | spent if profile.task else spent
    model = {
        "tokens": f"{state.spending.tokens:,}/{profile.model.tokens:,}",
        "calls": f"{state.spending.calls:,}/{profile.model.calls:,}",
    }
    return {
        "experiments": f"{state.spent}/{budget.experiments}",
        "time": time,
        "no progress": f"{state.no_progress}/{budget.no_progress}",
        **(model if agent_wording.has_model(state) else {}),
        "planner": state.planner,
        "seed": str(state.seed),
    }


def _pending(view: View) -> list[Part]:
    state = view.state
    waiting = ["stepping"] * state.stepping + [f"{len(state.queued)} queued"] * bool(state.queued)
    return [] if state.status else [(f"  {words}", f"bold {ACCENT}") for words in waiting]


def _motions(live: Live) -> list[tuple[str, bool]]:
    """Ways to say what is in motion, longest first, and whether each leaves room for the bar."""
    if not live.episodes_moving:
        return []
    whole, at = f"  {wording.in_motion(live)}", f" at {live.moving_s:.0f} s"
    return [(whole, True), (whole, False), (f", {live.episodes_moving}{at}", False), (at, False)]


def _activity(view: View, width: int, motion: str, has_bar: bool) -> list[Part]:
    state, live = view.state, view.live
    if state.status:
        return [wording.words(state.status)]
    if state.latched:
        return ["stop latched"]
    if live.startup or (view.is_at_rig and state.starting):
        return ["starting"]
    if state.rig and (episode := state.rig.running):
        pausing = ", then pause" if state.paused else ""
        return [f"{episode.id}, {wording.words(episode.purpose)}{pausing}"]
    if state.profile.is_reproduction and (verifying(state) or experimenting(state)):
        return ["second run" if verifying(state) else "first run"]
    if verifying(state):
        name = attempt_of(state.verifications[-1].attempt, state.profile)
        if width < _WIDE:
            return [name]  # the criterion panel shows its progress
    elif experimenting(state):
        oldest, *others = state.in_flight
        name = f"{oldest.id} +{len(others)}" if others else oldest.id
    elif state.open_gate:
        return [f"at {state.open_gate.id}"]
    elif state.awaited:
        return ["waiting for files"]
    else:
        return ["paused" if state.paused else agent_wording.waiting_for(state) or "planning"]
    if not live.episodes_total or (state.profile.episodes == 1 and not verifying(state)):
        return [name]
    progress = f"{live.episodes_done}/{live.episodes_total}"
    done = live.episodes_done / live.episodes_total
    cells, unit = (5, "") if width < _WIDE else (16, f" {state.profile.unit}s")
    drawn = [*bar(done, cells), " "] if has_bar else []
    return [f"{name} ", *drawn, progress, (motion or unit, QUIET)]
