"""The paths of the built-in environments and camera. Their manifests say the rest."""

GENESIS, MUJOCO, RIG = ENVIRONMENTS = "benchside:genesis", "benchside:mujoco", "benchside:rig"
CAMERA = "benchside:camera"  # the one built-in node that takes args
