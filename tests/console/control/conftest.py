from contextlib import ExitStack, closing

import pytest

from console.control.attached import AttachedDesk
from console.control.attendance import Attendance
from console.control.finding import running_in
from console.control.grants import Grants
from console.control.link import Link
from console.control.server import Server
from console.work import Work


@pytest.fixture(autouse=True)
def own_bench(tmp_path, monkeypatch):
    """So that `estop` and `attach` find this test's campaigns alone."""
    monkeypatch.setenv("BENCHSIDE_RIG_DIR", str(tmp_path / "rigs"))


class Served:
    """A campaign in this process, behind its real socket."""

    def __init__(self, held, campaign, has_console=False, grants=None, rig=""):
        self._held, self.campaign = held, campaign
        self.attendance = Attendance(campaign, "ada", has_console)
        server = Server(campaign, self.attendance, grants or Grants(), rig)
        self.server = held.enter_context(closing(server))
        (self.found,) = running_in(campaign.out)
        self.work = Work(campaign.run, campaign.stop)
        held.callback(self.work.wait)
        held.callback(self.work.interrupt, "the test is over")

    def attach(self, read_only=False):
        link = Link(self.found, read_only)
        desk = AttachedDesk(link, Work(link.follow, lambda _: link.leave()))
        desk.begin()
        desk.leave = link.leave
        self._held.callback(link.leave)
        return desk

    def status(self):
        assert self.work.wait(30)
        return self.work.result().status


@pytest.fixture
def serve():
    with ExitStack() as held:
        yield lambda campaign, **options: Served(held, campaign, **options)
