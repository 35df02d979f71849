"""One experiment, attempt or episode on a rig: its account, its episodes and its logs."""

import asyncio
from pathlib import Path

from rich.text import Text
from textual import events, work
from textual.app import ComposeResult
from textual.binding import Binding

from engine.core.state import Experiment
from panels import wording
from panels.boxes import Down
from panels.detail import records
from panels.detail.account import account
from panels.detail.cursor_list import CursorList
from panels.detail.jobs import Job, Jobs, folder_of, jobs_of
from panels.detail.marks import marks
from panels.detail.pane import Pane, Sheet
from panels.drawing import BAD, GOOD, NO_MATCH, QUIET, STRONG, WARN, line
from panels.page import Page, PageKey
from panels.view import Seat, View

_WIDE = 110
_ALIGNED = 70  # cells, from which an episode without clamps keeps their column
_FOLLOW_EVERY_S = 0.5
_READ_AFTER_S = 0.06  # so that the account is painted first, and a held key reads no files
_NOTHING = "Nothing has run yet."


class ExperimentPage(Page):
    TITLE = "Experiment"
    KEYS = (
        PageKey("- +", "The previous or next experiment, attempt or episode", "previous, next"),
        PageKey("Tab", "The next pane: account, episodes, log", "pane"),
        PageKey("l", "Its log, and then the next one", "log"),
        PageKey("Enter", "Zoom the pane, where all three are shown"),
    )
    BINDINGS = [
        Binding("minus", "turn(-1)"),
        Binding("plus", "turn(1)"),
        Binding("l", "next_log"),
        Binding("enter", "zoom"),
    ]
    # Where there is no room for all three panes, those without the focus fold to their titles.
    DEFAULT_CSS = """
    ExperimentPage Pane.-folded {
        height: 1;
        border: none;
        border-top: round ansi_bright_black;
    }
    ExperimentPage.-on-account #files { height: 2; }
    ExperimentPage.-spread { layout: horizontal; }
    ExperimentPage.-spread CursorList { height: auto; max-height: 50%; }
    ExperimentPage.-spread #files { width: 1fr; height: 1fr; }
    """

    def __init__(self) -> None:
        super().__init__()
        self._account, self._printed = Sheet(), Sheet()
        self._episodes = CursorList(self._row, lambda at: self._row(at, 0).plain)
        self._open: Pane = self._account
        self._is_zoomed = False
        self._view: View | None = None
        self._needle = ""
        self._shown: object = None
        self._jobs = Jobs({}, None)
        self._chosen: str | None = None
        self._wanted_log = ""
        self._asked: object = None
        self._records = records.Records()

    def compose(self) -> ComposeResult:
        yield self._account
        with Down(id="files"):
            yield self._episodes
            yield self._printed

    def on_mount(self) -> None:
        self._arrange()
        self.set_interval(_FOLLOW_EVERY_S, self._follow)

    def on_resize(self) -> None:
        self._arrange()

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if isinstance(event.widget, Pane):
            self._open = event.widget
            self._arrange()

    def on_cursor_list_moved(self, moved: CursorList.Moved) -> None:
        at, is_program = self._episodes.current, self._view and self._view.state.profile.is_program
        if moved.by_operator and is_program and at is not None:
            stream = Path(self._records.log).name
            self._wanted_log = Path(self._records.episodes[at].place, stream).as_posix()
            self._draw()
        self._label_files()

    def take_focus(self) -> None:
        self._open.focus()

    def show(self, view: View, needle: str = "") -> None:
        if (shown := (view.state, view.folder, needle)) != self._shown:
            self._view, self._needle, self._shown = view, needle, shown
            self._jobs = jobs_of(view.state)
            self._draw()
            self._draw_files()

    def select(self, subject: str) -> None:
        if subject in self._jobs.by_name:
            self._chosen = None if subject == self._jobs.newest else subject
            self._episodes.choose(None)
            self._draw()

    def back(self) -> bool:
        was_zoomed, self._is_zoomed = self._is_zoomed, False
        self._arrange()
        return was_zoomed

    def action_zoom(self) -> None:
        self._is_zoomed = not self._is_zoomed and self.size.width >= _WIDE
        self._arrange()

    def action_turn(self, by: int) -> None:
        names = list(self._jobs.by_name)
        if self._name_shown and 0 <= (at := names.index(self._name_shown) + by) < len(names):
            self.select(names[at])
            if isinstance(self._job, Experiment):
                self.post_message(self.Selected(self._job.id))

    def action_next_log(self) -> None:
        logs, is_seen = self._records.logs, not self._printed.has_class("-folded")
        self._printed.focus()
        if logs and is_seen:
            shown = self._wanted_log if self._wanted_log in logs else self._records.log
            self._wanted_log = logs[(logs.index(shown) + 1) % len(logs)]
            self._draw()

    @property
    def _name_shown(self) -> str | None:
        return self._chosen if self._chosen in self._jobs.by_name else self._jobs.newest

    @property
    def _job(self) -> Job | None:
        return self._jobs.by_name.get(self._name_shown or "")

    def _arrange(self) -> None:
        is_spread = self.size.width >= _WIDE and not self._is_zoomed
        self.set_class(is_spread, "-spread")
        self.set_class(not is_spread and self._open is self._account, "-on-account")
        for pane in (self._account, self._episodes, self._printed):
            pane.set_class(not is_spread and pane is not self._open, "-folded")

    def _draw(self) -> None:
        assert self._view
        state, name, job = self._view.state, self._name_shown, self._job
        if name is None or job is None:
            self._account.label(self.TITLE)
            self._account.put(None, lambda _: [line((_NOTHING, QUIET))])
        else:
            marked = line(*marks(state, job)).plain if isinstance(job, Experiment) else ""
            place = f"{list(self._jobs.by_name).index(name) + 1:,} of {len(self._jobs.by_name):,}"
            self._account.label(name + (marked and f":{marked}"), place)
            nothing = [line((NO_MATCH, QUIET))]
            self._account.put(name, lambda w: list(account(state, job, w, self._needle)) or nothing)
        asked = name, self._wanted_log, job and job.observation is None, self._view.folder
        if asked != self._asked:
            self._asked = asked
            self._read()

    def _follow(self) -> None:
        view, job = self._view, self._job
        is_live = view and view.seat is not Seat.REPLAY and view.state.status is None
        is_reading = any(worker.node is self for worker in self.workers)
        if is_live and job and job.observation is None and self.is_on_screen and not is_reading:
            self._read()

    @work(exclusive=True)
    async def _read(self) -> None:
        assert self._view
        await asyncio.sleep(_READ_AFTER_S)
        name, job, run = self._name_shown, self._job, self._view.folder
        found = records.Records(no_episodes=_NOTHING, no_lines=_NOTHING)
        if name and job:
            seen = job.observation
            log = self._wanted_log or (f"{seen.fault.node}.log" if seen and seen.fault else "")
            asked = log, self._view.state.profile.is_program, bool(seen and seen.fault)
            why = "The run's folder is not known here."
            found = records.Records(no_episodes=why, no_lines=why)
            if run:
                found = await asyncio.to_thread(records.read, run, folder_of(name, job), *asked)
            if why := _why_nothing(job, found):
                found = found._replace(no_episodes=why, no_lines=why)
        if found != self._records:
            self._records = found
            self._draw_files()

    def _draw_files(self) -> None:
        found, needle = self._records, self._needle.casefold()
        self._episodes.empty = found.no_episodes
        self._episodes.put(range(len(found.episodes)), 0, needle, reworded=True)
        lines = [each for each in found.lines if needle in each.casefold()]
        nothing = line((NO_MATCH if found.lines else found.no_lines, QUIET))
        subject = self._name_shown, found.log
        self._printed.put(subject, lambda _: list(map(line, lines)) or [nothing], from_end=True)
        self._label_files()

    def _label_files(self) -> None:
        assert self._view
        found, profile, job = self._records, self._view.state.profile, self._job
        heading = f"{profile.unit.capitalize()}s"
        if job and (seen := job.observation) and seen.episodes:
            heading += f": {wording.episodes(seen, profile.unit)}"
        self._episodes.label(heading, self._episodes.place)
        place = f"{found.logs.index(found.log) + 1} of {len(found.logs)}" if found.log else ""
        cut = f", its last {len(found.lines)} lines" if found.is_cut else ""
        self._printed.label(f"Log: {found.log}{cut}" if found.log else "Log", place)

    def _row(self, at: int, width: int) -> Text:
        assert self._view
        each = self._records.episodes[at]
        if self._view.state.profile.is_program:
            return line((f"{each.place or 'run_1':7} ", STRONG), each.outcome)
        symbol, style = ("✓", GOOD) if each.outcome == "success" else ("✗", BAD)
        clamped = f"{each.clamped_steps} clamped" if each.clamped_steps.strip("0") else ""
        return line(
            (f"{symbol} {each.outcome:16}", style),
            f" {each.duration_s[:6] and f'{each.duration_s[:6]} s':>8}",
            (f" {clamped:>11}" if clamped or width >= _ALIGNED else "", WARN),
            (f"  seed {each.seed}  {Path(each.place, f'lane_{each.lane}')}", QUIET),
        )


def _why_nothing(job: Job, found: records.Records) -> str:
    """Where files are absent for a good reason."""
    seen = job.observation
    if found.episodes or found.logs:
        return ""
    if seen is None:
        return "Nothing is on disk yet."
    return "The fault was injected, so nothing ran." if seen.injected and seen.fault else ""
