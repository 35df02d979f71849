"""The console: turns keys into the operator's orders."""

import os
from collections.abc import Callable, Mapping, Sequence

from console.control.finding import user_name
from console.desk import Desk
from console.tui import questions, sheets
from console.tui.desk_app import DeskApp
from console.tui.fields import TextDialog
from console.tui.form import Form, Sheet, Values
from console.tui.keys import BINDINGS, KEYS, Group, Key, keys_for
from console.tui.palette import Palette
from console.tui.refusals import why_not
from console.tui.seeking import destination
from engine.core import orders
from engine.core.errors import BadInputError
from engine.core.rig import Answer
from engine.core.talk import Reply, Stance
from panels import wording
from panels.page import PageKey
from panels.view import Seat

_RESET = "The latch is reset and the campaign is paused. Press p to continue."
_NOT_IN_PALETTE = ("palette", "back", "interrupt")


class ConsoleApp(DeskApp, inherit_bindings=False):
    BINDINGS = BINDINGS

    def __init__(
        self, desk: Desk, typing: Callable[[bool], None] | None = None, operator: str = ""
    ) -> None:
        """With a key reader, `typing` is its `set_typing`, or else a Space in a form is a stop.

        `operator` is the name that a rig is given, by default this user's.
        """
        super().__init__(desk, typing, operator or user_name(os.geteuid()))
        self._drafts: dict[str, Values] = {}  # by the form's title

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """A key that is not ours just now goes on to the dialog or the page."""
        if action != "press":
            return True
        group, key = KEYS[str(parameters[0])]
        if isinstance(self.screen, TextDialog):
            return key.verb == "interrupt"
        if group is Group.REPLAY and (self.view.seat is not Seat.REPLAY or self.main.is_filtering):
            return False
        if group is Group.TALK and not self.view.state.profile.talks_to_operator:
            return False
        return key.in_dialogs or self.screen is self.main

    async def action_press(self, keys: str) -> None:
        key = KEYS[keys][1]
        opens_field = key.takes_text or key.verb == "filter"
        if why := why_not(key, self.view) or (opens_field and why_not(key, self.desk.view())):
            # Where hardware may move, `h` must stay heard, and every key that starts it asks first.
            has_hardware = self.view.is_at_rig or self.view.state.profile.runner.moves_hardware
            if key.takes_text and self.view.may_order and not has_hardware:
                self.ignore_typing()
            self.answer(why)
        else:
            await self.run_action(key.action)

    def _give(self, order: orders.Order, taken: str = "") -> str:
        return self.desk.act(order) or taken

    def _start(self, key: str, verb: str, what: str, order: orders.Order, taken: str = "") -> None:
        if orders.may_start_work(order):
            self.before_motion(key, verb, what, lambda: self._give(order, taken))
        else:
            self.answer(self._give(order, taken))

    def action_estop(self) -> None:
        refusal = self.desk.act(orders.Estop())
        if refusal and self.desk.rig and self.view.live.rig:  # it outlasts the campaign
            self.desk.rig.halt()
            refusal = None
        self.answer(refusal or "")

    def action_reset(self) -> None:
        if self.view.state.status is not None and self.desk.rig:
            self.desk.rig.reset()
            is_latched = self.desk.view().is_latched
            self.answer("The rig refused the reset." if is_latched else "The latch is reset.")
        else:
            self.answer(self._give(orders.Reset(), _RESET))

    def action_pause(self) -> None:
        order = orders.Unpause() if self.view.state.paused else orders.Pause()
        self._start("p", "continue", "the campaign", order)

    def action_step(self) -> None:
        self._start("full_stop", "step", "the campaign", orders.Step())

    def action_stop(self) -> None:
        self.ask(questions.STOP, self._stop)

    def _stop(self) -> None:
        self.answer(self._give(orders.Stop(), "Stopping the campaign."))

    def action_decide(self, approved: bool) -> None:
        gate = self.view.state.open_gate
        if gate and not (approved and self._has_more_to_read("a")):
            order = orders.Decide(gate_id=gate.id, approved=approved)
            self._start("a", "approve", gate.id, order, wording.decided(gate.id, approved))

    async def action_explain(self, approved: bool) -> None:
        gate = self.view.state.open_gate
        if gate and not (approved and self._has_more_to_read("A")):
            await self._fill_in(sheets.reason(gate, approved))

    def _has_more_to_read(self, key: str) -> bool:
        if has_more := self.main.show_more_of_gate():
            self.answer(f"There was more to read. Press {key} again to approve.")
        return has_more

    async def action_propose(self) -> None:
        await self._fill_in(sheets.proposal(self.view, self.main.selected))

    async def action_note(self) -> None:
        await self._fill_in(sheets.note(self.view, self.main.selected))

    async def action_extend(self) -> None:
        await self._fill_in(sheets.extension(self.view))

    async def action_talk(self, stance: str) -> None:
        if talk := self.view.live.talk:
            await self._fill_in(sheets.reply(talk, Stance(stance)))

    def action_walk_away(self) -> None:
        if cue := self.view.live.talk and self.view.live.talk.cue:
            order = Reply(cue=cue.id, stance=Stance.LEAVE)
            self.ask(questions.GIVE_UP, lambda: self.answer(self._give(order)))

    async def _fill_in(self, sheet: Sheet) -> None:
        def send(values: list[str]) -> str | None:
            try:
                order = sheet.order(values)
            except BadInputError as error:
                return str(error)
            if isinstance(order, orders.Decide) and order.approved and self.would_ask():
                self.close_text()
                # From the app, as an answer goes to whoever asked, and the form is gone by then.
                self.call_next(self._start, "A", "approve", order.gate_id, order, sheet.taken)
            elif refusal := self.desk.act(order):
                return refusal
            else:
                self.close_text()
                del self._drafts[sheet.title]
                self.answer(sheet.taken)
            return None

        await self.push_screen(Form(sheet, self._drafts.setdefault(sheet.title, {}), send))

    def action_rig(self, verb: str, *arguments: str) -> None:
        view = self.view
        self.reply(getattr(self._rig, verb)(view, view.live.rig, *map(Answer, arguments)))

    def action_seek(self, unit: str, way: int) -> None:
        if timeline := self.view.timeline:
            self.desk.seek(destination(timeline.events, self.view.seq, unit, way))
            self.answer()

    def action_page(self, title: str) -> None:
        self.main.choose(title)

    def action_zoom(self) -> None:
        self.main.zoom()

    def action_filter(self) -> None:
        self.main.open_filter()

    async def action_back(self) -> None:
        self.main.back()

    def help_keys(self) -> Mapping[str, Sequence[PageKey]]:
        page = self.main.page
        sections: list[tuple[str, Sequence[PageKey]]] = [
            (group, [PageKey(key.label, key.help) for key in keys])
            for group, keys in keys_for(self.view).items()
        ]
        sections.insert(1, (f"This page: {page.TITLE}", page.keys(self.view)))
        return dict(sections)

    async def action_palette(self) -> None:
        gate = self.view.state.open_gate

        async def chosen(key: Key | None) -> None:
            if key and key.verb == "decide" and self.view.state.open_gate not in (gate, None):
                self.answer("A gate opened behind the commands. Read it, then press a or x.")
            elif key:
                await self.action_press(key.keys)

        # The first is what Enter alone runs, so it is a page and never an order.
        groups = sorted(keys_for(self.view).items(), key=lambda item: item[0] is not Group.PAGE)
        keys = [key for _, keys in groups for key in keys if key.verb not in _NOT_IN_PALETTE]
        await self.push_screen(Palette(keys, lambda key: why_not(key, self.view)), chosen)

    async def action_interrupt(self) -> None:
        if self.view.seat is not Seat.REPLAY:
            self.action_estop()
        if self.view.seat in (Seat.ATTACHED, Seat.WATCHING) and self.view.state.status is None:
            self.ask(questions.DETACH, self.exit)
        else:
            await self.action_quit()

    async def action_quit(self) -> None:
        status = self.view.live.rig
        if self.view.seat is not Seat.OWN:
            self.exit()
        elif self.view.state.status is None:
            self.ask(questions.QUIT, self._stop_and_leave)
        elif status and status.powered:
            self.ask(questions.LEAVE_POWERED, self.exit)
        else:
            self.exit()

    def _stop_and_leave(self) -> None:
        self._is_leaving = True
        self._stop()
