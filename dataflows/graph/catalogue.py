"""The built-in nodes that a graph can name, with their ports and parameters.

Only the environments' paths stay. Ports and parameters are in dataflows/manifests: in a node use
`task.Params(**task.params)`, and elsewhere `registry.built_in(NAME).with_defaults({...})`.
"""

from dataclasses import dataclass

from pydantic import Field

from engine.core.model import Record


class NoParams(Record):
    pass


class GraspParams(Record):
    depth_m: float = Field(default=0.02, ge=0, le=0.2)  # of the finger pads, below the top
    opening_margin_m: float = Field(default=0.02, ge=0, le=0.2)  # beyond the carton's width
    squeeze_m: float = Field(default=0.01, ge=0, le=0.2)  # short of the carton's width
    release_height_m: float = Field(default=0.02, ge=-0.05, le=0.5)  # above the tray's floor


class TrajectoryParams(Record):
    transit_speed_m_s: float = Field(default=0.5, ge=0.01, le=10)
    approach_speed_m_s: float = Field(default=0.2, ge=0.01, le=10)
    joint_accel_rad_s2: float = Field(default=5.0, ge=0.1, le=1000)
    clearance_m: float = Field(default=0.1, ge=0, le=0.5)  # of the hover points
    blend: float = Field(default=0.0, ge=0, le=1)  # how far neighbouring moves overlap
    grip_wait_s: float = Field(default=0.3, ge=0, le=60)


@dataclass(frozen=True)
class BuiltIn:
    module: str
    inputs: tuple[str, ...]  # each takes the kind of message that a built-in output of its name has
    outputs: tuple[str, ...]
    params: type[Record] = NoParams


GENESIS, MUJOCO = SIMULATORS = "benchside:genesis", "benchside:mujoco"
RIG = "benchside:rig"
ENVIRONMENTS = (*SIMULATORS, RIG)
_SIMULATOR = BuiltIn("dataflows.trusted.simulator", ("command",), ("task", "objects", "state"))
CATALOGUE = {
    GENESIS: _SIMULATOR,
    MUJOCO: _SIMULATOR,
    RIG: BuiltIn("hardware.bridge.node", ("command",), ("task", "state")),
    "benchside:true-pose": BuiltIn("dataflows.nodes.pose", ("task", "objects"), ("target",)),
    "benchside:top-grasp": BuiltIn(
        "dataflows.nodes.grasp", ("task", "target"), ("plan",), GraspParams
    ),
    "benchside:blended-trajectory": BuiltIn(
        "dataflows.nodes.trajectory", ("task", "plan", "state"), ("command",), TrajectoryParams
    ),
}
