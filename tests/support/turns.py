"""Episodes of any camera profile in MuJoCo, turn by turn, with its cameras but without dora."""

from dataclasses import dataclass

import numpy as np

from dataflows.graph.bench import Bench
from dataflows.graph.settings import CONTROL_DT_S, SceneSettings
from dataflows.graph.task import Params
from dataflows.graph.topics import decode, encode
from dataflows.nodes.grasp import plan_grasp
from dataflows.nodes.trajectory import Trajectory
from dataflows.nodes.vision import colour, named
from dataflows.trusted.command import read_command
from dataflows.trusted.episodes import Round
from dataflows.trusted.games import rules_of
from dataflows.trusted.mujoco_world import MujocoWorld
from dataflows.trusted.senses import Senses
from dataflows.trusted.speech import read_said
from engine.core.profile import load_profile
from engine.guard.guard import Guard
from engine.guard.tally import ClampTally
from tests.support.pick import PICK


def sent(columns):
    """As they would arrive over a topic."""
    return decode(encode(columns))


@dataclass
class Turn:
    """What the nodes are given. `params` is by node id; `current` is the truth, for assertions."""

    task: dict
    frames: dict | None
    masks: dict | None
    params: dict
    current: Round
    senses: Senses

    def look(self, cameras):
        """The `views` for a camera's name in each row."""
        return sent(self.senses.look(self.current, encode({"camera": np.array(cameras)}))["views"])


def by_colour(turn):
    """The policy of `pick-camera`."""
    seen = sent(colour.detect(turn.frames, turn.params["detector"]))
    return named.choose(turn.task, seen, turn.params["pose"])


class Turns:
    """`profile` is a built-in one's name, and `scene` replaces keys of its [scene]."""

    def __init__(self, profile, batch, arm=None, **scene):
        path = PICK.parent / profile / "profile.toml"
        self.bench = bench = Bench.load(load_profile(path, arm), path)
        self.scene = SceneSettings.model_validate(bench.settings.scene.model_dump() | scene)
        self.arm = arm = bench.settings.arm
        self.world = MujocoWorld(arm, batch, rules_of(self.scene).shelf(self.scene, arm))
        self.senses = Senses(arm, self.scene, bench.published(bench.graph))
        self.guard = Guard(arm.chain, bench.settings.limits, CONTROL_DT_S)
        self.tally = ClampTally()

    def begin(self, seeds, **changes):
        """The first turn of a batch, before anything moves."""
        shares = self.bench.node_params(self.bench.profile.defaults | changes)
        params = {node: Params(**share) for node, share in shares.items()}
        return self._turn(Round(1, seeds, self.world, self.guard, self.scene), params)

    def play(self, seeds, policy=by_colour, grasp=plan_grasp, **changes):
        """The verdicts, by seed. `policy` takes each `Turn`, and gives `target` and `say`."""
        seeds, batch, verdicts = list(seeds), self.world.batch, []
        for first in range(0, len(seeds), batch):
            turn = self.begin(seeds[first : first + batch], **changes)
            current = turn.current
            verdicts += self._act(turn, *policy(turn), grasp)
            while current.waiting.any():
                current.again(current.number + 1)
                turn = self._turn(current, turn.params)
                verdicts += self._act(turn, *policy(turn), grasp)
        return {verdict.seed: verdict for verdict in verdicts}

    def _turn(self, current, params):
        topics = {name: sent(columns) for name, columns in self.senses.begin(current).items()}
        task = sent(current.briefing()[0])
        return Turn(task, topics.get("frames"), topics.get("masks"), params, current, self.senses)

    def _act(self, turn, target, say, grasp):
        current, arm, batch = turn.current, self.arm, self.world.batch
        verdicts = current.hear(read_said(encode(say), batch))
        plan = sent(grasp(turn.task, sent(target), turn.params["grasp"], arm))
        trajectory = Trajectory(plan, turn.params["trajectory"], arm)
        while current.active.any():
            tick = current.tick
            command = read_command(encode(trajectory.command(tick)), tick, tick, batch, arm)
            for decision in list(current.screen(command)):
                verdicts += current.step(decision, self.tally)
        return verdicts
