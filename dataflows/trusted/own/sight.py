"""A user's scene as the cameras draw it."""

from dataclasses import replace
from functools import cache

import mujoco
import numpy as np

from dataflows.optics.shapes import Shapes
from dataflows.trusted.own.physics import owners_of, put
from dataflows.trusted.own.stage import Stage
from engine.guard.kinematics import Floats


def shapes_of(stage: Stage, poses: Floats) -> Shapes:
    """In the colours of its file. An object's label is its place among the names, from 1."""
    model, data = _model(stage)
    put(model, data, stage.names, poses)
    mujoco.mj_kinematics(model, data)
    label = (np.array(owners_of(model, stage.names)) + 1).astype(np.uint8)
    shapes = Shapes.of_model(model, data)
    return replace(shapes, label=label, grain=shapes.grain * (label == 0))


@cache
def _model(stage: Stage) -> tuple[mujoco.MjModel, mujoco.MjData]:
    model = mujoco.MjModel.from_xml_string(stage.mjcf)
    return model, mujoco.MjData(model)
