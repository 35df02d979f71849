"""Keeps the screen, the lease and the dialogs in step with a desk."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from textual import events

from console.desk import Desk
from console.tui import questions
from console.tui.base import BaseApp
from console.tui.challenge import Challenge
from console.tui.dialogs import Ask, YesOrNo
from console.tui.fields import TextDialog
from console.tui.pages import HOME
from console.tui.refusals import why_no_text
from console.tui.rig_desk import Confirm, Reply, RigDesk, before_motion
from console.tui.screen import MainScreen
from engine.core.live import Interest
from engine.core.wording import NO_GATE
from hardware.supervisor.timing import RENEW_EVERY_S
from panels.needs import need
from panels.stopping import stop_of
from panels.view import View

_POLL_S, _POLL_WITH_RIG_S = 0.25, 0.1
_METERS_S = 2.0
QUIET_S = 1.0  # after a form is taken away, before letters are commands again
_KEEP_TITLE, _RESTORE_TITLE = "\x1b[22;2t", "\x1b[23;2t"


class DeskApp(BaseApp[None]):
    def __init__(self, desk: Desk, typing: Callable[[bool], None] | None, operator: str) -> None:
        super().__init__()
        self.desk = desk
        self._rig = desk.rig and RigDesk(desk.rig, operator)
        self._tell_typing = typing or (lambda _: None)
        self._interest = Interest()
        self._need = ""
        self._shown_s = self._deaf_until_s = 0.0
        self._is_leaving = False  # once the campaign has ended
        desk.renew()
        self.main = MainScreen(desk.view())

    @property
    def view(self) -> View:
        """The one on the screen, and not the newest: nobody decides what they have not seen."""
        return self.main.view

    def get_default_screen(self) -> MainScreen:
        return self.main

    def on_ready(self) -> None:
        """The work starts after the first frame, which its imports would otherwise delay."""
        self.desk.begin()
        self._renew()
        self.main.prepare_pages()
        self._write(_KEEP_TITLE)
        self.set_interval(_POLL_WITH_RIG_S if self._rig else _POLL_S, self._poll)

    def on_unmount(self) -> None:
        self._write(_RESTORE_TITLE)

    def ignore_typing(self) -> None:
        """Until the keyboard has been quiet."""
        self._deaf_until_s = time.monotonic() + QUIET_S

    async def on_event(self, event: events.Event) -> None:
        """The rest of a sentence, typed at a form that is not open, must give no orders."""
        if isinstance(event, events.Key) and time.monotonic() < self._deaf_until_s:
            self.ignore_typing()
            if event.key not in ("space", "ctrl+c"):
                return
        await super().on_event(event)

    def notify(self, message: str, **_: Any) -> None:
        """On the bottom row, since a toast could cover the safety bar of a small screen."""
        self.main.hints.say(message)

    def _renew(self) -> None:
        """From the event loop, and not a thread, so that a frozen console holds the arm.

        Textual's timers would wait out a whole redraw, and then skip to their next turn.
        """
        self.desk.renew()
        if self.main.safety.is_typing:
            self._tell_typing(True)
        asyncio.get_running_loop().call_later(RENEW_EVERY_S if self._rig else _POLL_S, self._renew)

    def post_display_hook(self) -> None:
        self.desk.renew()  # between the redraws of a resize, which come back to back

    def _poll(self) -> None:
        if not self.screen_stack:  # a timer can fire once more while the app closes
            return
        if self._rig and (news := self._rig.news()):
            self.notify(news)
        view = self.desk.view()
        self.show(self.view if self._can_wait(view) else view)
        if self.desk.is_closed or (self._is_leaving and view.state.status is not None):
            self.exit()

    def _can_wait(self, view: View) -> bool:
        """Figures that always change are drawn less often. None of them is on the safety bar."""
        if time.monotonic() > self._shown_s + _METERS_S:
            return False
        if self.screen is not self.main:  # Textual repaints the whole screen behind a dialog
            return _without_progress(view) == _without_progress(self.view)
        return self.main.page.TITLE == HOME and _without_meters(view) == _without_meters(self.view)

    def show(self, view: View) -> None:
        if _situation(view) != _situation(self.view):
            self.withdraw_challenge()
        if view != self.view:
            self._shown_s = time.monotonic()
            self.main.show(view)
        if isinstance(self.screen, TextDialog) and (why := why_no_text(view)):
            self.close_text()
            self.ignore_typing()
            self.notify(f"{why} What you typed is kept.")
        if (needed := need(view)) != self._need:
            self._need = needed
            self._write(f"\x1b]2;{'NEEDS YOU: ' * bool(needed)}{self.TITLE}\x1b\\")
            if needed:
                self.bell()
            if view.state.open_gate and self.main.hints.notice == NO_GATE:
                self.notify("")
        if (interest := self.main.interest) != self._interest:
            self._interest = interest
            self.desk.look(interest)

    def _write(self, sequence: str) -> None:
        if self._driver and not self.is_headless:
            self._driver.write(sequence)

    def answer(self, notice: str = "") -> None:
        self.withdraw_challenge()
        self.notify(notice)
        self.show(self.desk.view())

    def reply(self, reply: Reply) -> None:
        if not isinstance(reply, Confirm):
            self.answer(reply)
        elif not isinstance(self.screen, Challenge):  # or this key was on its way as that opened
            self.close_text()
            self.notify("")
            self.push_screen(
                Challenge(reply.action), self._if_unchanged(reply.action.verb, reply.act)
            )

    def before_motion(self, key: str, verb: str, what: str, act: Callable[[], str]) -> None:
        """No single key may start real hardware moving, or code that has no sandbox."""
        self.show(self.desk.view())
        if self.view.is_armed:
            self.reply(before_motion(key, verb, self.view, act))
        elif self.view.state.profile.runner.moves_hardware:
            ask = questions.before_unguarded(f"{verb.capitalize()} {what}?")
            self._ask(ask, self._if_unchanged(verb, act))
        elif verb == "approve" and (gate := self.view.state.open_gate) and gate.is_bare:
            self._ask(questions.before_bare(gate.id), self._if_unchanged(verb, act))
        else:
            self.answer(act())

    def would_ask(self) -> bool:
        """Whether `before_motion` would."""
        view = self.desk.view()
        is_bare = view.state.open_gate and view.state.open_gate.is_bare
        return bool(view.is_armed or view.state.profile.runner.moves_hardware or is_bare)

    def _if_unchanged(self, verb: str, act: Callable[[], str]) -> Callable[[bool | None], None]:
        asked_in = _situation(self.view)

        def answered(confirmed: bool | None) -> None:
            if confirmed and _situation(self.desk.view()) == asked_in:
                self.answer(act())
            elif not self.main.hints.notice:
                self.notify(f"Did not {verb}.")

        return answered

    def ask(self, ask: Ask, then: Callable[[], None]) -> None:
        self._ask(ask, lambda yes: then() if yes else None)

    def _ask(self, ask: Ask, answered: Callable[[bool | None], None]) -> None:
        self.withdraw_challenge()
        self.close_text()
        if not any(isinstance(s, YesOrNo) and s.ask.title == ask.title for s in self.screen_stack):
            caption = f"Space still {stop_of(self.view.state.profile).does}"
            self.push_screen(YesOrNo(ask, caption), answered)

    def withdraw_challenge(self) -> None:
        if isinstance(self.screen, Challenge):
            self.screen.cancel()

    def close_text(self) -> None:
        if isinstance(self.screen, TextDialog):
            self.screen.close()

    def on_mount(self) -> None:
        self.screen_change_signal.subscribe(self, lambda _: self._follow_typing(), immediate=True)

    def _follow_typing(self) -> None:
        if (is_typing := isinstance(self.screen, TextDialog)) != self.main.safety.is_typing:
            self._tell_typing(is_typing)
            self.main.set_typing(is_typing)


def _situation(view: View) -> object:
    """What a confirmation is given for. If it changes meanwhile, the answer counts for nothing."""
    status, state = view.live.rig, view.state
    mode = status and status.mode
    return mode, view.live.prompt, state.latched, state.paused, state.open_gate, view.lost


def _without_meters(view: View) -> View:
    return replace(view, live=replace(view.live, topics=(), nodes=()))


def _without_progress(view: View) -> View:
    live = replace(view.live, episodes_done=0, clamps=(), output=(), samples=(), scene=None)
    live = replace(live, episodes_moving=0, moving_s=0.0)
    return _without_meters(replace(view, live=live, active_s=0))
