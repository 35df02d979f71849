"""Small repositories, and their reproductions within the test's own process."""

from console import campaigns
from console.reproduce import starting
from engine.loop.stored import decide_gate
from engine.reproduce.choosing import Wishes, make_plan


def readme(*commands, after=""):
    return "# Tool\n\n## Use\n\n```sh\n" + "\n".join(commands) + f"\n```\n\n{after}\n"


class Repo:
    def __init__(self, folder, text, **files):
        """A file's name is given with `_` for its last dot."""
        self.root, self.run = folder / "repo", folder / "run"
        self.add("README.md", text)
        for name, content in files.items():
            self.add(".".join(name.rsplit("_", 1)), content)

    def add(self, name, content):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_bytes(content.encode())

    def plan(self, **wishes):
        return make_plan(self.root, Wishes(**wishes))

    def start(self, yes=True, **wishes):
        self.campaign, _ = starting.create(self.plan(**wishes), self.run, yes, False)
        return self.campaign

    def reproduce(self, yes=True, **wishes):
        return self.start(yes, **wishes).run()

    def resume(self):
        self.campaign, _ = campaigns.reopen(self.run, None, False)
        return self.campaign.run()

    def decide(self, approved=True):
        decide_gate(self.run, self.campaign.state.open_gate.id, approved, "tester")
        return self.resume()

    @property
    def annotated(self):
        return (self.run / "annotated/README.md").read_text()
