"""Sits at a campaign from its start to its end: in the console, with a log, or unattended."""

from __future__ import annotations

import os
from contextlib import closing, nullcontext
from functools import partial
from queue import SimpleQueue
from threading import Event
from typing import TYPE_CHECKING

from console import summary
from console.control.attendance import Attendance
from console.control.finding import user_name
from console.control.grants import Grants
from console.control.own import OwnDesk
from console.control.server import Server
from console.control.terminal import NOWHERE
from console.control.waiting import tell_with_gates
from console.headless import attend
from console.interrupts import Interrupts
from console.output import STDOUT, log_output
from console.promptness import be_prompt, loaded, take_turns
from console.story import tell
from console.work import Work
from engine.core import events as ev
from engine.core.agent import MCP
from engine.core.orders import Estop
from engine.core.result import Result
from engine.core.state import CampaignState
from engine.core.verdicts import EXIT_CODES, ExitCode
from engine.core.wording import command
from engine.loop.campaign import Campaign
from panels.view import View

if TYPE_CHECKING:
    from console.ci.reports import Reports
    from console.control.opening import Opening
    from console.rigs.using import Paired

LOG = "console.log"
UNREAD_S = 10
UNREAD_UNGUARDED_S = 2  # a graph that drives its own hardware holds no lease that would run out


class Host:
    def __init__(
        self,
        campaign: Campaign,
        paired: Paired | None,
        interrupts: Interrupts,
        *,
        on_screen: bool,
        as_json: bool,
        grants: Grants,
        reports: Reports | None,
        opening: Opening | None = None,
    ) -> None:
        self._campaign, self._paired, self._interrupts = campaign, paired, interrupts
        self._on_screen, self._as_json, self._reports = on_screen, as_json, reports
        self._opening = opening
        self._operator, self._output = user_name(os.geteuid()), log_output(as_json)
        self._work = Work(self._run, campaign.stop)
        self._lines: SimpleQueue[list[str]] = SimpleQueue()
        self._dropped, self._log_file = Event(), campaign.out / LOG
        self._attendance = Attendance(campaign, self._operator, on_screen)
        rig = paired.runner.folder.name if paired else ""
        self._server = Server(campaign, self._attendance, grants, rig)
        if campaign.state.planner == MCP:
            from console.agents.channel import Channel

            self._server.hold(Channel(campaign, self._server.folder).close)

    def operate(self) -> ExitCode:
        """Run the campaign to its end, and say how it ended."""
        campaign, work, output = self._campaign, self._work, self._output
        if not self._on_screen:
            self._listen()
        unread_s = UNREAD_UNGUARDED_S if campaign.state.profile.runner.moves_hardware else UNREAD_S
        self._interrupts.watch(work, output.descriptor, _exit_code, self._drop, unread_s)
        with closing(self._server):
            try:
                if self._on_screen:
                    with self._opening or nullcontext():
                        self._show()
                if self._dropped.is_set() or not self._on_screen:
                    self._log()
            finally:
                # However the operator's side ended, nothing may run on without it.
                work.interrupt("the operator's side ended unexpectedly")
                result = work.result()
                left = self._paired.leave() if self._paired else []
        output.say(
            *summary.closing(campaign.state, result.status, campaign.out, result.head), *left
        )
        if self._as_json:
            STDOUT.document(result)
        return _exit_code(result)

    def _run(self) -> Result:
        """All of it here, as the main thread may be stuck on its terminal."""
        loaded()
        try:
            result = self._campaign.run()
        finally:
            self._server.withdraw()
        if self._reports:
            self._reports.write(self._campaign.state, result, self._campaign.out)
        return result

    def _show(self) -> None:
        from console.control.fullscreen import show
        from console.tui.app import ConsoleApp

        desk = partial(
            OwnDesk,
            self._campaign,
            self._work,
            self._operator,
            others=self._attendance.others,
            is_dropped=self._dropped.is_set,
        )
        if self._dropped.is_set():
            pass
        elif self._paired is None:
            take_turns()
            show(ConsoleApp(desk()), self._take_over)
        else:
            from console.rigs.seat import look_at_terminal
            from console.terminal.session import key_reader

            be_prompt()
            rig = self._paired.runner
            with key_reader(rig.folder) as reader:
                terminal = partial(look_at_terminal, reader, rig)
                show(ConsoleApp(desk(terminal=terminal), reader.set_typing))
        if self._dropped.is_set():
            self._interrupts.terminal.leave(self._log_file)
            self._part()

    def _take_over(self) -> bool:
        """A stop that was pressed at the opening is latched before any work begins."""
        opening, self._opening = self._opening, None
        if opening is None:
            return False
        opening.hand_over()
        if opening.is_halted:
            self._campaign.act(Estop(), self._operator)
        return True

    def _log(self) -> None:
        campaign = self._campaign
        if not self._on_screen:
            self._output.say(*summary.opening(campaign.state, campaign.out))
        if campaign.rig:
            be_prompt()
        attend(self._work, campaign, self._output, self._lines)
        self._output.say("")

    def _listen(self) -> None:
        def hear(event: ev.Event, state: CampaignState) -> None:
            if self._attendance.is_attended:
                self._lines.put(tell_with_gates(event, state, self._campaign.out))
            else:
                self._lines.put(tell(event, state))

        self._campaign.subscribe(hear)

    def _drop(self, reason: str) -> bool:
        """On the thread that watches the terminal. Returns whether the campaign goes on."""
        campaign, terminal = self._campaign, self._interrupts.terminal
        view = View(campaign.state, campaign.live())
        goes_on = not (view.is_at_rig or view.state.profile.runner.moves_hardware)
        if self._work.done:  # its folder may belong to another process by now
            self._log_file = NOWHERE
        elif self._on_screen:
            self._listen()
        campaign.record_console("dropped", self._operator)
        if goes_on:
            self._attendance.drop()
        else:
            self._work.interrupt(reason)
        # What the screen draws as it closes is no part of the log.
        terminal.leave(NOWHERE if self._on_screen else self._log_file)
        self._dropped.set()
        if not self._on_screen:
            self._part()
        return goes_on and not self._work.done

    def _part(self) -> None:
        run = self._campaign.out
        self._interrupts.terminal.give_back(
            f"The campaign has let go of this terminal. Its log goes on in {run / LOG}.",
            f"To join it, from another shell: {command('attach', run)}",
            "Ctrl+C here stops it.",
            was_full_screen=self._on_screen,
        )


def _exit_code(result: Result) -> ExitCode:
    return EXIT_CODES[result.status]
