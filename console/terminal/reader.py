"""The key reader's process. One loop serves both directions, and nothing in it blocks."""

import os
import select
import signal
import socket
import sys
import termios
import time
from contextlib import suppress
from pathlib import Path

from console.terminal import link
from console.terminal.incoming import SPACE, Incoming
from console.terminal.modes import LEAVE_SCREEN, Modes
from console.terminal.outgoing import Outgoing
from console.terminal.proof import PROMPT_S, Proof
from console.terminal.route import Route, stat_of
from console.terminal.surveyor import Surveyor
from hardware.supervisor.stop import Stop, renew_terminal

_TICK_S = 0.04
_CHUNK = 4096
_MOST_KEYS = 1 << 20  # beyond this, keys that the console leaves unread are dropped
_UNREAD_S = 2.0  # how long the last output waits for a terminal that takes none of it
_SUSPENDED = "the console is suspended or in the background"
_CLOSED = "the terminal closed"


class Reader:
    def __init__(self, console_pid: int, tty: str, terminal: int, inner: int, control: int) -> None:
        self._console_pid = console_pid
        self._rig: Path | None = None
        self._typing_until_s = 0.0
        self._terminal, self._inner = terminal, inner
        self._link = socket.socket(fileno=control)
        self._modes = Modes(terminal)
        self._incoming, self._outgoing, self._proof = Incoming(), Outgoing(), Proof()
        self._keys = bytearray()
        self._away = ""  # why the terminal is not ours to read
        self._surveyed = self._finishing = False
        self._surveyor = Surveyor(console_pid, tty)

    def run(self) -> None:
        try:
            self._serve()
            self._finish()
        finally:
            self._modes.give_back()
            self._surveyor.close()

    def _serve(self) -> None:
        tick_s = 0.0
        self._hear_console()
        while not self._finishing and self._console_lives():
            if time.monotonic() >= tick_s:
                self._tick()
                tick_s = time.monotonic() + _TICK_S
            ready = self._wait(tick_s - time.monotonic())
            if self._terminal in ready:
                self._read_terminal()
            self._hear_console()
            if self._surveyor.news in ready:
                self._ask(self._surveyor.take())
            self._pass_keys()
            self._pass_output()

    def _finish(self) -> None:
        self._renew(None)
        # The pid outlives the socket by a moment, but only an orderly end shuts just one half.
        hung_up = select.poll()
        hung_up.register(self._link, 0)
        if hung_up.poll(0) or not self._console_lives():
            self._stop("the console died")
            self._modes.give_back()
            self._away = self._away or "the shell has the terminal again"
        self._flush()
        if self._outgoing.on_alternate_screen:
            self._outgoing.queued += LEAVE_SCREEN
            self._flush()
        # An open query's reply would be typed into the shell.
        while not self._away and (asked_s := self._proof.asked_s) is not None:
            left_s = asked_s + PROMPT_S - time.monotonic()
            if left_s <= 0 or not select.select([self._terminal], [], [], left_s)[0]:
                break
            self._read_terminal()

    def _flush(self) -> None:
        until_s = time.monotonic() + _UNREAD_S
        while time.monotonic() < until_s:
            self._report()
            if self._pass_output():
                until_s = time.monotonic() + _UNREAD_S
            elif self._outgoing.queued:
                select.select([], [self._terminal], [], _TICK_S)
            else:
                return

    def _wait(self, timeout_s: float) -> list[int]:
        readers = [self._link.fileno(), self._surveyor.news]
        readers += [] if self._away else [self._terminal]
        readers += [self._inner] if len(self._outgoing.queued) < _CHUNK else []
        writers = [self._terminal] if self._outgoing.queued else []
        writers += [self._inner] if self._keys else []
        return select.select(readers, writers, [], max(timeout_s, 0))[0]

    def _read_terminal(self) -> None:
        try:
            data = os.read(self._terminal, _CHUNK)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if not data:
            self._hang_up()
            return
        now_s = time.monotonic()
        keys, stops, replies = self._incoming.sort(data, now_s, self._proof.asked_s is not None)
        self._hear_console()  # it may have named its rig since the loop last looked
        if time.monotonic() < self._typing_until_s:
            stops.discard(SPACE)
        if stops:
            self._stop(min(stops))
        for reply in replies:
            if self._proof.hear(reply, now_s) and not self._finishing:
                self._renew(now_s)
        if len(self._keys) < _MOST_KEYS:
            self._keys += keys

    def _hear_console(self) -> None:
        with suppress(BlockingIOError):
            while (fields := link.receive(self._link)) is not None:
                wish = link.Wish(*fields)
                self._rig, self._typing_until_s = Path(wish.rig), wish.typing_until_s
            self._finishing = True

    def _ask(self, route: Route) -> None:
        self._surveyed = True
        if self._away:
            route = route._replace(obstacle=self._away)
        if query := self._proof.ask(route, time.monotonic()):
            self._outgoing.insert(query)
        if self._proof.obstacle:
            self._renew(None)

    def _pass_keys(self) -> None:
        if self._keys:
            with suppress(OSError):
                del self._keys[: os.write(self._inner, self._keys[:_CHUNK])]

    def _pass_output(self) -> bool:
        """Returns whether any went out. A terminal that does not read holds the console up."""
        queued = self._outgoing.queued
        if len(queued) < _CHUNK:
            with suppress(OSError):
                self._outgoing.add(os.read(self._inner, _CHUNK))
        if not queued:
            return False
        try:
            del queued[: os.write(self._terminal, queued)]
        except BlockingIOError:
            return False
        except OSError:
            self._hang_up()
            queued.clear()
        return True

    def _tick(self) -> None:
        self._keys += self._incoming.overdue(time.monotonic(), self._proof.asked_s is not None)
        if self._away != _CLOSED:
            self._keep_terminal()
            self._follow_size()
        self._report()

    def _keep_terminal(self) -> None:
        """Job control does not reach our session, so we step aside when the console must."""
        are_ours = self._modes.are_ours()
        try:
            _, _, group, _, _, foreground, *_ = stat_of(self._console_pid)[1]
        except OSError:
            return
        if foreground != group and int(foreground) > 0:
            if not self._away:
                self._stop(_SUSPENDED)
                self._modes.give_back()
            self._away = _SUSPENDED
        else:
            self._away = ""
            if not are_ours:
                self._modes.take()

    def _follow_size(self) -> None:
        with suppress(termios.error):
            size = termios.tcgetwinsize(self._terminal)
            if size != termios.tcgetwinsize(self._inner):
                termios.tcsetwinsize(self._inner, size)
                self._signal(signal.SIGWINCH)

    def _report(self) -> None:
        if not self._surveyed:  # the console waits for the first, and may act on it
            return
        now_s, proof = time.monotonic(), self._proof
        problem = self._away or proof.problem(now_s)
        link.send(self._link, link.Report(now_s, problem, proof.remote, proof.answered_s))

    def _hang_up(self) -> None:
        if self._away != _CLOSED:
            self._away = _CLOSED
            self._stop(_CLOSED)
            self._signal(signal.SIGHUP)  # the console's own descriptors cannot tell it

    def _stop(self, why: str) -> None:
        if self._rig:
            Stop(self._rig, why).close()

    def _renew(self, answered_s: float | None) -> None:
        if self._rig:
            renew_terminal(self._rig, self._console_pid, answered_s)

    def _signal(self, number: int) -> None:
        if self._console_lives():
            with suppress(ProcessLookupError):
                os.kill(self._console_pid, number)

    def _console_lives(self) -> bool:
        return os.getppid() == self._console_pid


def main() -> None:
    console_pid, tty, *descriptors = sys.argv[1:]
    sys.setswitchinterval(0.0002)  # the longest that the surveyor's thread can keep a key waiting
    terminal, inner, control = map(int, descriptors)
    Reader(int(console_pid), tty, terminal, inner, control).run()


if __name__ == "__main__":
    main()
