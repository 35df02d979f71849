"""Keeps a copy of a campaign that runs in another process."""

import socket
import time
from contextlib import closing, suppress
from dataclasses import replace
from threading import Event

from console.control.calling import Call, NoAnswerError
from console.control.finding import Running
from console.control.wire import EVENT_OPENS, LONGEST_LINE, Answer, Ask, Happened, News, line_of
from engine.core.errors import BadInputError, BlockedError
from engine.core.live import Interest, Live
from engine.core.timeline import Timeline
from engine.core.wording import command
from panels.view import Seat, View

SILENT_S = 3.0

_JOINING_S = 10.0
_EVERY_S, _EVERY_LOOKING_S = 0.25, 0.1


class Link:
    """One thread calls `follow`. The rest suit any thread, and never block."""

    def __init__(self, campaign: Running, read_only: bool) -> None:
        """Joins it, and waits for its whole journal. Raises `BadInputError` or `BlockedError`."""
        self.campaign = campaign
        self._call = Call(campaign, read_only=read_only)
        self._timeline: Timeline | None = None
        self._live, self._interest = Live(), Interest()
        self._wanted, self._is_leaving, self.has_ended = Event(), False, False
        try:
            said = self._call.answer(_JOINING_S)
            if said["refusal"]:
                raise BadInputError(f"{campaign.folder}: {said['refusal']}")
            answer = Answer.model_validate(said)
            self.rig, self.seat = answer.rig, Seat.ATTACHED if answer.may_operate else Seat.WATCHING
            self._update()
        except (NoAnswerError, BadInputError, OSError, ValueError) as error:
            self._call.close()
            if isinstance(error, BadInputError):
                raise
            what = error if isinstance(error, NoAnswerError) else "broke off as you joined it"
            raise BlockedError(
                f"{campaign.folder}: the campaign {what} (pid {campaign.pid})"
            ) from error

    def view(self) -> View:
        has_ended, view = self.has_ended, self._view
        if has_ended and view.state.status is None:
            run = self.campaign.folder
            again = f"`{command('attach', run)}`, or else `{command('resume', run)}`"
            return replace(view, lost=f"The campaign's process died, or let you go. Try {again}.")
        if has_ended and view.live.rig and view.live.rig.powered:
            return replace(
                view, lost="The campaign's process has ended. See `benchside rig status`."
            )
        if not has_ended and time.monotonic() - self._heard_s > SILENT_S:
            return replace(view, lost=f"The campaign's process ({self.campaign.pid}) is silent.")
        return view

    def look(self, interest: Interest) -> None:
        if interest != self._interest:
            self._interest = interest
            self.refresh()

    def refresh(self) -> None:
        self._wanted.set()

    def leave(self) -> None:
        self._is_leaving = True
        with suppress(OSError):
            self._call.socket.shutdown(socket.SHUT_RDWR)
        self.refresh()

    def follow(self) -> None:
        """Until the campaign's process ends, or `leave`."""
        try:
            with closing(self._call), suppress(OSError, ValueError):
                self._call.socket.settimeout(None)  # one that is silent may yet come back
                while not self._is_leaving:
                    is_lively = self._live.rig or self._interest != Interest()
                    self._wanted.wait(_EVERY_LOOKING_S if is_lively else _EVERY_S)
                    self._wanted.clear()
                    self._update()
        finally:
            self.has_ended = True

    def _update(self) -> None:
        with suppress(OSError):  # its last words may still be unread
            self._call.socket.sendall(line_of(Ask(interest=self._interest)))
        events = []
        while (line := self._call.lines.readline(LONGEST_LINE)).startswith(EVENT_OPENS):
            events.append(Happened.model_validate_json(line).event)
        news = News.model_validate_json(line)
        if self._timeline is None:
            self._timeline = Timeline(events)
        elif events:
            self._timeline.extend(events)
        self._live = replace(self._live, **{n: getattr(news.live, n) for n in news.changed})
        seq, state = self._timeline.latest
        self._heard_s = time.monotonic()
        self._view = View(
            state,
            self._live,
            news.active_s,
            seat=self.seat,
            folder=self.campaign.folder,
            timeline=self._timeline,
            seq=seq,
            others=news.others,
        )
