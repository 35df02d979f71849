"""The built-in nodes that a graph can name, with their ports and parameters.

Only the environments' paths stay. Ports and parameters are in dataflows/manifests: in a node use
`task.Params(**task.params)`, and elsewhere `registry.built_in(NAME).with_defaults({...})`.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class BuiltIn:
    module: str
    inputs: tuple[str, ...]  # each takes the kind of message that a built-in output of its name has
    outputs: tuple[str, ...]


GENESIS, MUJOCO = SIMULATORS = "benchside:genesis", "benchside:mujoco"
RIG = "benchside:rig"
ENVIRONMENTS = (*SIMULATORS, RIG)
_SIMULATOR = BuiltIn("dataflows.trusted.simulator", ("command",), ("task", "objects", "state"))
CATALOGUE = {
    GENESIS: _SIMULATOR,
    MUJOCO: _SIMULATOR,
    RIG: BuiltIn("hardware.bridge.node", ("command",), ("task", "state")),
    "benchside:true-pose": BuiltIn("dataflows.nodes.pose", ("task", "objects"), ("target",)),
    "benchside:top-grasp": BuiltIn("dataflows.nodes.grasp", ("task", "target"), ("plan",)),
    "benchside:blended-trajectory": BuiltIn(
        "dataflows.nodes.trajectory", ("task", "plan", "state"), ("command",)
    ),
}
