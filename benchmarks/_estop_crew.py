"""Light stand-ins for the console, the bridge and a policy, which restart in milliseconds.

The key reader, both clients, the supervisor, the guardian and the drivers are the product's.
"""

import os
import sys
import threading
import time
from contextlib import suppress
from itertools import count
from multiprocessing.connection import Connection
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))  # or `console` is the benchmark of that name

from _estop_arm import SWING_RAD, Subject, until

from console.terminal.session import key_reader
from engine.core.rig import RigMode
from hardware.emulators.calls import answer
from hardware.emulators.launch import Emulator
from hardware.supervisor import setup
from hardware.supervisor.console_client import ConsoleClient
from hardware.supervisor.messages import RefusedError, Report
from hardware.supervisor.motion_client import MotionClient
from hardware.supervisor.timing import PERIOD_S, RENEW_EVERY_S

_LEAD = 12  # the most steps that the product's bridge has queued when it asks for more


class Desk:
    def __init__(self, client: ConsoleClient, reader_pid: int) -> None:
        self._client, self._reader_pid = client, reader_pid

    def arm(self) -> tuple[Report, str, int]:
        """Returns the armed rig's report, the bridge's token and the key reader's pid."""
        return until(self._try_arming), self._client.token, self._reader_pid

    def _try_arming(self) -> Report | None:
        client = self._client
        with suppress(RefusedError):
            if client.status.mode is RigMode.LATCHED and not client.status.before_reset:
                client.reset().result()
            if not client.status.before_arming:
                client.reduce_speed(False)
                client.confirm(client.ask_to_arm().result()).result()
        report = client.report
        return report if report.epoch and report.guardian_pid else None


def console(tty: str, backstage: Path, folder: Path, broken: bool, orders: Connection) -> None:
    os.login_tty(os.open(tty, os.O_RDWR))
    if broken:
        command = [sys.executable, str(Path(__file__).with_name("_estop_broken.py"))]
        setup.own_python = lambda _: (command, dict(os.environ))
    emulator = Emulator(backstage)
    with (
        key_reader(folder) as reader,
        ConsoleClient(
            emulator.rig, remote=False, headless=False, emulator=emulator, folder=folder
        ) as client,
    ):

        def obey() -> None:
            while answer(orders, Desk(client, reader.pid)):
                pass

        (obeying := threading.Thread(target=obey, daemon=True)).start()
        while obeying.is_alive():
            client.renew()
            time.sleep(RENEW_EVERY_S)


def bridge(subject: Subject, folder: Path, token: str, epoch: int, policy: Connection) -> None:
    """Unlike the product's, it goes on sending after a stop, and to a guardian that takes over."""
    os.setsid()  # as each node of a dataflow has
    while folder.exists():
        with suppress(ConnectionError, RefusedError), MotionClient(folder, token) as motion:
            if (now := motion.feedback()).epoch and not subject.is_on_swing(now.joints_rad):
                motion.travel(epoch, (subject.arm.home_rad, subject.arm.gripper_m[1]))
                while motion.feedback().queued:
                    pass
            while True:
                with suppress(RefusedError, EOFError, BrokenPipeError):
                    if (now := motion.feedback()).joints_rad and now.queued <= _LEAD:
                        policy.send(now.joints_rad[0])
                        while not policy.poll(PERIOD_S):
                            motion.latest(0)
                        motion.send(epoch, policy.recv())
        time.sleep(PERIOD_S)


def policy(subject: Subject, asker: Connection) -> None:
    os.setsid()
    with suppress(EOFError, ConnectionError):
        offset_rad = asker.recv() - subject.arm.home_rad[0]
        start_rad = offset_rad if offset_rad < 0 else 2 * SWING_RAD - offset_rad  # the long way
        for tick in count(step=len(subject.swing(0))):
            asker.send(subject.swing(tick, start_rad))
            asker.recv()
