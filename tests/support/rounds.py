"""Episodes of the built-in policy in MuJoCo, with the guard and the verifier but without dora."""

from console.inputs import read_profile
from dataflows.graph.bench import Bench
from dataflows.graph.settings import CONTROL_DT_S
from dataflows.graph.task import Params
from dataflows.graph.topics import encode
from dataflows.nodes.grasp import plan_grasp
from dataflows.nodes.pose import locate
from dataflows.nodes.trajectory import Trajectory
from dataflows.trusted.command import read_command
from dataflows.trusted.episodes import Round
from dataflows.trusted.mujoco_world import MujocoWorld
from engine.guard.guard import Guard
from engine.guard.tally import ClampTally
from tests.support.pick import PICK


class Rounds:
    def __init__(self, arm, batch):
        path = PICK / "profile.toml"
        self.bench = Bench.load(read_profile(path, arm), path)
        self.world = MujocoWorld(self.bench.settings.arm, batch)
        self.guard = Guard(self.world.arm.chain, self.bench.settings.limits, CONTROL_DT_S)
        self.tally = ClampTally()

    def play(self, seeds, rules=None, **changes):
        """The verdicts, by seed."""
        bench, world, arm = self.bench, self.world, self.world.arm
        params = bench.node_params(bench.profile.defaults | changes)
        self.current = current = Round(1, seeds, world, self.guard, bench.settings.scene, rules)
        task, objects = current.briefing()
        plan = plan_grasp(task, locate(task, objects), Params(**params["grasp"]), arm)
        trajectory = Trajectory(plan, Params(**params["trajectory"]), arm)
        verdicts = []
        while current.active.any():
            tick = current.tick
            command = read_command(encode(trajectory.command(tick)), tick, tick, world.batch, arm)
            for decision in list(current.screen(command)):
                verdicts += current.step(decision, self.tally)
        return {verdict.seed: verdict for verdict in verdicts}
