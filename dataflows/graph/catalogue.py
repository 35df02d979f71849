"""The paths of the built-in environments. Their manifests say the rest."""

GENESIS, MUJOCO, RIG = ENVIRONMENTS = "benchside:genesis", "benchside:mujoco", "benchside:rig"
