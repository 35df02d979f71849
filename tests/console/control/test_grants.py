"""Other users, by their real ids."""

import fcntl
import grp
import json
import os
import pwd
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import pytest

from console.control import finding
from console.control.calling import Call, NoAnswerError
from console.control.grants import Grants, Right
from engine.core.errors import BadInputError
from tests.support.campaigns import create, lines

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
NOBODY, GROUP, STRANGER = pwd.getpwnam("nobody"), grp.getgrnam("daemon"), 54321

# All is loaded before it becomes that user, who may be unable to read Python itself.
AS_USER = """
import json, os, socket, sys
from console.control.calling import Call
from console.control.finding import running
uid, groups, path = json.loads(sys.argv[1])
os.setgroups(groups); os.setgid(uid); os.setuid(uid)
try:
    socket.socket(socket.AF_UNIX).connect(path)
except PermissionError:
    print("shut out")
for found in running():
    for kind in ("pause", "estop"):
        print(Call(found, order={"type": kind}).refusal(30))
"""


def orders_as(uid, groups, served):
    given = json.dumps([uid, groups, str(served.found.entry / finding.SOCKET)])
    command = [sys.executable, "-c", AS_USER, given]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()


def test_the_greater_grant_counts_and_an_unknown_name_is_bad_input():
    grants = Grants.named(["@daemon"], ["nobody", "@daemon"])
    assert grants.right_of(NOBODY.pw_uid, []) is Right.WATCH
    assert grants.right_of(NOBODY.pw_uid, [GROUP.gr_gid]) is Right.OPERATE
    assert grants.right_of(STRANGER, []) is Right.NONE
    for name in ("no such", "@", "", "a\0b"):
        with pytest.raises(BadInputError, match="no such"):
            Grants.named([], [name])


@as_root
def test_without_a_grant_another_user_can_neither_see_nor_open_it(serve, tmp_path):
    served = serve(create(tmp_path))
    assert orders_as(NOBODY.pw_uid, [], served) == ["shut out"]


@as_root
def test_each_may_do_what_they_were_granted_under_their_own_name(serve, tmp_path):
    tmp_path.chmod(0o700)
    out = tmp_path / "run"
    served = serve(create(out), grants=Grants.named(["@daemon"], ["nobody"]))
    assert orders_as(STRANGER, [], served) == ["shut out"]
    refusal, stopped = orders_as(NOBODY.pw_uid, [], served)
    assert ("only watching" in refusal, stopped) == (True, "None")
    assert [event["by"] for event in lines(out, "paused", "stop_latched")] == ["nobody"]
    served.campaign.reset("ada")
    served.campaign.unpause("ada")
    assert orders_as(STRANGER, [GROUP.gr_gid], served) == ["None", "None"]
    assert lines(out, "paused")[0]["by"] == f"user {STRANGER}"


@as_root
def test_another_users_entry_is_not_taken_for_our_run(tmp_path, monkeypatch):
    with TemporaryDirectory(dir="/tmp") as shared:
        monkeypatch.setattr(finding, "ROOT", Path(shared))
        entry = Path(mkdtemp(prefix=finding.PREFIX, dir=shared))
        finding.describe(entry, tmp_path, "ours")
        shutil.chown(entry, "nobody")
        handle = os.open(entry, os.O_RDONLY)
        fcntl.flock(handle, fcntl.LOCK_EX)
        assert finding.running_in(tmp_path) == []

        shutil.chown(tmp_path, "nobody")
        (found,) = finding.running_in(tmp_path)
        os.close(handle)
        assert finding.running_in(tmp_path) == [] and entry.exists()
        with socket.socket(socket.AF_UNIX) as not_theirs:
            not_theirs.bind(str(entry / finding.SOCKET))
            not_theirs.listen()
            with pytest.raises(NoAnswerError, match="not nobody's"):
                Call(found, order={"type": "pause"}).refusal(1)
            with not_theirs.accept()[0] as connection:
                assert connection.recv(100) == b""
