"""Serves a campaign's socket. Each caller has a thread, so one that freezes holds up no other."""

import json
import select
import socket
import time
from array import array
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import BoundedSemaphore, Thread
from typing import BinaryIO

from console.control.attendance import Attendance
from console.control.calling import LONGEST_REQUEST, VERSION, credentials
from console.control.entry import listening
from console.control.feed import Feed
from console.control.finding import running, user_name
from console.control.grants import Grants, Right
from console.control.permission import refusal_of
from console.control.wire import Answer, Ask, Request, line_of
from engine.core.live import Interest
from engine.core.orders import Estop, Order
from engine.loop.campaign import Campaign
from panels.view import View

MOST_CONSOLES = 16
SILENT_S = 30.0  # then a console counts as gone

_MOST_CALLS = 2 * MOST_CONSOLES  # of one user, so that nobody can crowd out another's stop
_GREETING_S, _PARTING_S = 2.0, 1.0
_BETWEEN_UPDATES_S = 0.02
_SO_PEERGROUPS, _MOST_GROUPS = 59, 256


class Server:
    def __init__(
        self, campaign: Campaign, attendance: Attendance, grants: Grants, rig: str = ""
    ) -> None:
        """Raises `BlockedError`. `rig` is the name of its supervisor's folder."""
        self._campaign, self._attendance, self._grants = campaign, attendance, grants
        self._rig = rig
        self._calls: dict[socket.socket, tuple[int, Thread]] = {}
        self._seats = BoundedSemaphore(MOST_CONSOLES)
        self._entry = ExitStack()
        name = campaign.state.profile.name
        self._listener = self._entry.enter_context(listening(campaign.out, name, grants))
        self.folder = Path(self._listener.getsockname()).parent
        self._acceptor = Thread(target=self._accept, name="control", daemon=True)
        self._acceptor.start()

    def hold(self, close: Callable[[], None]) -> None:
        """Something else that is served from its folder, until it withdraws."""
        self._entry.callback(close)

    def withdraw(self) -> None:
        """No longer count as running. Consoles that have joined stay."""
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._acceptor.join()
        self._entry.close()

    def close(self) -> None:
        """Send each console the ending, whether or not it has asked."""
        self.withdraw()
        calls, until_s = self._calls.copy(), time.monotonic() + _PARTING_S
        for connection in calls:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RD)
        for _, thread in calls.values():
            thread.join(until_s - time.monotonic())

    def _accept(self) -> None:
        running()  # which clears away what killed campaigns have left
        while True:
            try:
                connection, _ = self._listener.accept()
            except OSError:
                if _has_hung_up(self._listener):
                    return
                time.sleep(_GREETING_S)  # out of descriptors, perhaps only for now
                continue
            uid = credentials(connection).uid
            if sum(user == uid for user, _ in self._calls.copy().values()) >= _MOST_CALLS:
                with connection, suppress(OSError):
                    _refuse(connection, "You have too many connections to this campaign.")
                continue
            thread = Thread(target=self._serve, args=(connection,), name="caller", daemon=True)
            self._calls[connection] = uid, thread
            thread.start()

    def _serve(self, connection: socket.socket) -> None:
        try:
            with connection, connection.makefile("rb") as lines, suppress(OSError):
                connection.settimeout(_GREETING_S)
                self._greet(connection, lines)
        finally:
            del self._calls[connection]

    def _greet(self, connection: socket.socket, lines: BinaryIO) -> None:
        _, uid, gid = credentials(connection)
        right, name = self._grants.right_of(uid, [gid, *_groups(connection)]), user_name(uid)
        if not right:
            return _refuse(connection, f"This campaign was started with no --grant for {name}.")
        try:
            said = json.loads(lines.readline(LONGEST_REQUEST))
            if said["version"] != VERSION:
                other = f"This campaign speaks version {VERSION}. Use the Benchside that runs it."
                return _refuse(connection, other)
            request = Request.model_validate_json(json.dumps(said))
        except (ValueError, KeyError, TypeError, RecursionError):
            return _refuse(connection, "The campaign did not understand that.")
        if request.read_only:
            right = Right.WATCH
        if request.order:
            self._obey(connection, request.order, name, right)
        elif self._seats.acquire(blocking=False):
            try:
                self._inform(connection, lines, name, right is Right.OPERATE)
            finally:
                self._seats.release()
        else:
            _refuse(
                connection, f"{MOST_CONSOLES} consoles are attached already, which is the most."
            )
        return None

    def _obey(self, connection: socket.socket, order: Order, name: str, right: Right) -> None:
        campaign = self._campaign
        if isinstance(order, Estop):
            campaign.act(order, name)
            refusal = None  # one that is just ending has stopped too
        elif _has_hung_up(connection):  # its sender has been told that it was not taken
            return
        else:
            view = View(campaign.state, campaign.live())
            refusal = refusal_of(order, right, view) or campaign.act(order, name)
        connection.sendall(line_of(Answer(refusal=refusal)))

    def _inform(
        self, connection: socket.socket, lines: BinaryIO, name: str, may_operate: bool
    ) -> None:
        feed = Feed(self._campaign)
        connection.settimeout(SILENT_S)
        self._attendance.join(feed, name, may_operate)
        try:
            connection.sendall(line_of(Answer(may_operate=may_operate, rig=self._rig)))
            while True:
                if asked := lines.readline(LONGEST_REQUEST):
                    try:
                        feed.look(Ask.model_validate_json(asked).interest)
                    except ValueError:
                        return
                for part in feed.update(self._attendance.others(feed)):
                    connection.sendall(part)
                if not asked:
                    return
                time.sleep(_BETWEEN_UPDATES_S)
        finally:
            feed.look(Interest())
            self._attendance.leave(feed)


def _refuse(connection: socket.socket, why: str) -> None:
    connection.sendall(line_of(Answer(refusal=why)))


def _has_hung_up(end: socket.socket) -> bool:
    poller = select.poll()
    poller.register(end, 0)  # a hang-up is reported unasked
    return bool(poller.poll(0))


def _groups(connection: socket.socket) -> list[int]:
    """Python's buffer holds only so many. Of a user with more, the primary group alone counts."""
    with suppress(OSError):
        packed = connection.getsockopt(socket.SOL_SOCKET, _SO_PEERGROUPS, 4 * _MOST_GROUPS)
        return list(array("I", packed))
    return []
