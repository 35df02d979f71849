import json
import os
from pathlib import Path
from textwrap import dedent

import pytest

from console.drafts.command import init
from engine.core.profile import load_profile
from engine.core.runner import Job
from engine.runners.command import Command
from engine.runners.runner import ProgramRunner

UNSET = {"out": None, "goals": [], "maximize": None, "minimize": None, "moves_hardware": None}


class Bench:
    """Writes a program, drafts its profile, and runs what was drafted."""

    def __init__(self, folder, capfd):
        self.folder, self._capfd = folder, capfd

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text).lstrip("\n"))
        if text.lstrip().startswith("#!"):
            path.chmod(0o755)
        return path

    def draft(self, text, name="train.py", force=False, **options):
        init(self.write(name, text), **UNSET | options, force=force, as_json=True)
        self.said = json.loads(self._capfd.readouterr().out)
        self.notes = "\n".join(self.said["notes"])
        self.path = Path(self.said["path"])

    def profile(self, text, **options):
        self.draft(text, **options)
        return load_profile(self.path)

    def run(self, **changes):
        """The metrics of one run with seed 7."""
        profile = load_profile(self.path)
        program = Command(profile, self.path, environ=os.environ, built_in=False)
        runner = ProgramRunner(profile, program)
        try:
            runner.start()
            seen = runner.run(Job(profile.defaults | changes, (7,), self.folder / "run"))
        finally:
            runner.close()
        assert seen.fault is None
        return {name: metric.value for name, metric in seen.metrics.items()}


@pytest.fixture
def bench(tmp_path, capfd, own_python):
    return Bench(tmp_path, capfd)
