"""A copy of the rangefinder example, with a scripted agent that edits it."""

import shutil
import sys
import tomllib
from pathlib import Path
from textwrap import dedent

import tomli_w

from console import campaigns, edits
from console.inputs import open_runner
from engine.core.agent import Ask
from engine.core.code import CODE, Edit, version_of
from engine.core.overlay import overlaid
from engine.core.profile import load_profile
from engine.core.runner import Job
from tests.support.campaigns import in_background

EXAMPLE = Path(__file__).parents[2] / "examples" / "rangefinder"
SMOOTH = (EXAMPLE / "smooth.py").read_text()
MEDIAN = SMOOTH.replace(".mean(", ".median(")
PATH = f"{Path(sys.executable).parent}:/usr/bin:/bin"


def before(code):
    """The original filter, after this."""
    return f"{dedent(code)}\n{SMOOTH}"


def ask(text, file="smooth.py", **given):
    usual = {"because": "a median ignores the stray echoes", "metric": "error_mm", "expect": 4}
    return Ask(edits=[Edit(file=file, new=text)], **usual | given)


class Project:
    def __init__(self, folder):
        self.folder = Path(shutil.copytree(EXAMPLE, folder / "lab [1]"))
        self.path, self.out = self.folder / "profile.toml", self.folder / "runs" / "one"
        self._runs = 0

    def change(self, **tables):
        self.path.write_text(tomli_w.dumps(overlaid(tomllib.loads(self.path.read_text()), tables)))
        return self

    def write(self, name, text):
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else dedent(text).encode())
        return path

    def files(self):
        found = (path for path in self.folder.rglob("*") if path.is_file())
        return {p: p.read_bytes() for p in found if not p.is_relative_to(self.out.parent)}

    def runner(self):
        return open_runner(load_profile(self.path), self.path)

    def run(self, text=None, file="smooth.py", **more):
        """One job on the real runner. `self.job` then holds it."""
        written = {} if text is None else {file: text}
        config = load_profile(self.path).defaults | {CODE: version_of(written)}
        self._runs += 1
        self.job = Job(config, (1,), self.out / f"job_{self._runs}", written=written, **more)
        runner = self.runner()
        try:
            runner.start()
            return runner.run(self.job)
        finally:
            runner.close()

    def create(self, planner="mcp", earlier=None, faults=()):
        given = (str(self.path), None, self.out, 1, planner, (), faults, earlier)
        return campaigns.create(*given, attended=False)[0]

    def resume(self):
        return campaigns.reopen(self.out, None, attended=False)[0]

    def drive(self, campaign, *asks):
        """Until it ends, or asks for more than there is."""
        with edits.watching(campaign, self.path, None), in_background(campaign) as until:
            for each in asks:
                until(lambda state: state.is_asking)
                each(campaign) if callable(each) else campaign.submit(each, "agent")
            until(lambda state: state.is_asking or state.status)
        return campaign.state
