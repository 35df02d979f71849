import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.pick import processes_under, until


class Shell:
    """Starts the real command in a folder of its own, and knows what it left behind."""

    def __init__(self, folder):
        self.folder, self.temporary = folder, folder / "tmp"
        self.temporary.mkdir()
        self.command = Path(sys.executable).with_name("benchside")
        self.env = os.environ | {"TMPDIR": str(self.temporary), "TERM": "xterm-256color"}

    def start(self, *args, **options):
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, **options}
        command = [self.command, *map(str, args)]
        return subprocess.Popen(command, cwd=self.folder, env=self.env, text=True, **options)

    def assert_nothing_is_left(self):
        until(lambda: not processes_under(self.temporary), 10)
        assert [*self.temporary.iterdir()] == []


@pytest.fixture
def shell(tmp_path):
    shell = Shell(tmp_path)
    yield shell
    for process in processes_under(shell.temporary):
        process.kill()
