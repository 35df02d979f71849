"""Made-up campaigns of a model and of a coding agent. The loop's own code makes their proposals."""

from functools import cache
from types import SimpleNamespace

from engine.core import events as ev
from engine.core.agent import AgentAsked, Ask, ToolUsed
from engine.core.code import CODE, ORIGINAL, CodeWritten, Edit
from engine.core.consulting import ModelAnswered, ModelRequested
from engine.core.verdicts import Status
from engine.loop.asking import considered
from engine.loop.dispatch import gate_for
from engine.loop.steps import Run
from tests.support.journals import PROGRAM
from tests.support.script import Script, faulted, trained

MODEL = '''\
"""A small classifier."""

import numpy as np


def features(images):
    return images.reshape(len(images), -1)


def predict(weights, images):
    return np.argmax(features(images) @ weights, axis=1)
'''
FLAT = "    return images.reshape(len(images), -1)"
SCALED = """\
    flat = images.reshape(len(images), -1) / 255
    return (flat - flat.mean(axis=1, keepdims=True)) / (flat.std(axis=1, keepdims=True) + 1e-6)"""
_MARKUP = "[bold red]x[/] <script>x()</script> ``` ![a](//a.example)"
HOSTILE = f"{_MARKUP} \x1b[2J\u202e"
_WHY = "pixels on one scale keep bright digits from swamping the gradient"


class AgentScript(Script):
    def __init__(self, planner, name="lab-model"):
        version = {"choices": [ORIGINAL], "default": ORIGINAL, "is_code": True}
        tables = {
            "params": PROGRAM["params"] | {CODE: version},
            "code": {"files": ["model.py"], "review": "experiment", "scorer": ["python", "s.py"]},
            "model": {"tokens": 50_000, "calls": 20},
        }
        super().__init__(PROGRAM | tables, planner=planner)
        self.name = name
        self.add(CodeWritten(version=ORIGINAL, files={"model.py": MODEL}))
        self.start()
        self.propose()
        self.run(trained(0.9125, 76.1))

    def action(self, config):
        return super().action({name: value for name, value in config.items() if name != CODE})

    def turn(self):
        self.add(AgentAsked())

    def request(self, outcome="answered", tokens=1_840, detail=""):
        number, sampling = self.state.spending.calls + 1, {"temperature": 0.2, "seed": 7}
        asked = {"reserved_tokens": 4_000, "model": self.name, "sampling": sampling}
        self.add(ModelRequested(request=number, **asked))
        said = {"outcome": outcome, "tokens": tokens, "detail": detail}
        if outcome == "answered":
            said |= {"model": f"{self.name}-0412", "revision": "fp_3c9a"}
        self.add(ModelAnswered(request=number, **said), after_s=2)

    def call(self, tool, arguments="{}", outcome="done", detail=""):
        said = {"tool": tool, "arguments": arguments, "outcome": outcome, "detail": detail}
        self.add(ToolUsed(by=self.name, **said))

    def edit(self, old, new, because=_WHY, file="model.py", **more):
        edits = [Edit(file=file, old=old, new=new)]
        ask = Ask(edits=edits, because=because, metric="accuracy", expect=0.975, **more)
        self.add(*considered(self.state, ask, self.name))

    def open_gate(self, lack=""):
        runner = SimpleNamespace(why_no_sandbox=lambda: lack)
        self.add(gate_for(self.state, Run(self.state.proposal), runner))

    def approve(self):
        self.add(ev.GateDecided(gate_id=self.state.open_gate.id, approved=True, by="ada"))


@cache
def consulted():
    """A model's: a failed request, a forbidden edit, a sandbox's refusal, then one run bare."""
    script = AgentScript("openai:lab-model")
    script.turn()
    script.request("failed", 0, "429: the rate limit is reached")
    script.request()
    script.call("evidence")
    script.request()
    script.call("propose", '{"edits": 1}', "sent_back", "edits: give a list")
    script.request()
    script.edit("", "print(1)", file="score.py")
    script.turn()
    script.request("unknown", 4_000, "no answer came in 120 s")
    script.request()
    script.edit("import numpy as np", 'import numpy as np\n\nLABELS = np.load("labels.npy")')
    script.open_gate()
    script.approve()
    script.run(faulted("sandbox_violation", "it tried to read labels.npy"))
    script.turn()
    script.request()
    script.call("read_code", '{"file": "model.py"}', "repaired", "path → file")
    script.edit(FLAT, SCALED, parent="exp_01", set={"hidden_size": 128})
    script.open_gate("bubblewrap is not installed")
    script.approve()
    script.run(trained(0.9781, 81.3))
    script.verify("exp_03", trained(0.9764, 81.9))
    return script.end(Status.ACHIEVED, "exp_03 met every criterion on 1 held-out run")


@cache
def connected():
    """A coding agent's, unfinished. All that it writes is hostile."""
    script = AgentScript("mcp", HOSTILE)
    script.turn()
    script.call(HOSTILE, HOSTILE, "sent_back", HOSTILE)
    script.call("evidence", HOSTILE)
    hidden = f"    # note\u2028import os\n\t# {_MARKUP}\n```\n++ b/score.py\n    x\u200b = 1\n"
    script.edit(FLAT, hidden + SCALED, f"{_WHY} {HOSTILE}")
    script.open_gate()
    script.approve()
    script.run(trained(0.95, 80.0))
    script.turn()
    return tuple(script.events)
