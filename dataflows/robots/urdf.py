"""Reads URDF: as a model for a description, or alone as an arm with no shapes or motors."""

import math
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from dataflows.robots.arm import Arm
from dataflows.robots.frames import chain_to, rotation
from dataflows.robots.mjcf import numbers, text_of, words
from engine.core.errors import BadInputError
from engine.guard.limits import Box

_GRIPPER = re.compile("gripper|finger|jaw|knuckle", re.IGNORECASE)
_TOOL = re.compile("tool|tcp", re.IGNORECASE)
_KINDS = {"revolute": "hinge", "continuous": "hinge", "prismatic": "slide"}
# A URDF states none of these.
_ACCEL_RAD_S2 = 5.0
_TOOL_SPEED_M_S = 1.0
_GRIPPER_M = (0.0, 0.1)


def arm_from_urdf(path: Path) -> Arm:
    """The longest run of joints that are not a gripper's. Raises `BadInputError`.

    The tool point is the link at its end, or one named for a tool or TCP.
    """
    try:
        robot = ElementTree.parse(path).getroot()
        return replace(_arm(robot), name=robot.get("name", path.stem))
    except OSError as error:
        raise BadInputError(f"{path}: {error.strerror}; give the path of a URDF file") from None
    except (ElementTree.ParseError, ValueError) as error:
        raise BadInputError(f"{path}: {error}; give a plain URDF of a serial arm") from None


def model_of(robot: Element, folder: Path | None = None) -> Element:
    """The links, joints and inertias as MJCF; given the file's folder, its collision shapes too."""
    model = Element("mujoco")
    SubElement(model, "compiler", angle="radian")
    bodies = {
        _given(link, ".", "name"): Element("body", name=link.attrib["name"])
        for link in robot.findall("link")
    }
    for link, body in zip(robot.findall("link"), bodies.values(), strict=True):
        if (inertial := link.find("inertial")) is not None:
            _add_inertia(body, inertial)
        if folder:
            for collision in link.findall("collision"):
                SubElement(body, "geom", _pose(collision) | _shape(collision, model, folder))
    SubElement(model, "worldbody").append(bodies[_root(robot)])
    for joint in robot.findall("joint"):
        body = bodies[_given(joint, "child", "link")]
        body.attrib |= _pose(joint)
        bodies[_given(joint, "parent", "link")].append(body)
        if kind := _KINDS.get(joint.get("type", "")):
            axis = joint.find("axis")
            SubElement(
                body,
                "joint",
                name=_given(joint, ".", "name"),
                type=kind,
                axis="1 0 0" if axis is None else _given(axis, ".", "xyz"),
                range="{} {}".format(*_range(joint)),
            )
    return model


def _arm(robot: Element) -> Arm:
    runs = _runs(robot, _root(robot))
    run = max(runs, key=lambda run: (len(_moving(run)), _ends_in_tool(run), len(run)))
    if not (joints := _moving(run)):
        raise ValueError("it has no joint that turns")
    names = tuple(_given(joint, ".", "name") for joint in joints)
    low, high = zip(*map(_range, joints), strict=True)
    speeds = tuple(float(_given(joint, "limit", "velocity")) for joint in joints)
    for name, joint, *span, speed in zip(names, joints, low, high, speeds, strict=True):
        if _KINDS.get(joint.get("type", "")) != "hinge" or joint.find("mimic") is not None:
            raise ValueError(f'joint "{name}" does not turn by itself about one axis')
        if not (-math.inf < span[0] < span[1] < math.inf and 0 < speed < math.inf):
            raise ValueError(f'joint "{name}" needs a range and a velocity above 0 in its <limit>')
    model = model_of(robot)
    chain = chain_to(model, _given(run[-1], "child", "link"))
    reach = (
        float(np.linalg.norm([*chain.origins[:, :3, 3], chain.tool[:3, 3]], axis=1).sum()) + 0.01
    )
    rest = tuple(0.0 if a < 0 < b else (a + b) / 2 for a, b in zip(low, high, strict=True))
    return Arm(
        name="",
        joints=names,
        low_rad=low,
        high_rad=high,
        speed_rad_s=speeds,
        accel_rad_s2=(_ACCEL_RAD_S2,) * len(names),
        tool_speed_m_s=_TOOL_SPEED_M_S,
        home_rad=rest,
        park_rad=rest,
        gripper_m=_GRIPPER_M,
        spheres=(),
        workspace=Box(name="workspace", low_m=(-reach,) * 3, high_m=(reach,) * 3),
        chain=chain,
        mjcf=text_of(model),
    )


def _root(robot: Element) -> str:
    links = {_given(link, ".", "name") for link in robot.findall("link")}
    parents, children = (
        [_given(joint, end, "link") for joint in robot.findall("joint")]
        for end in ("parent", "child")
    )
    roots = links - set(children)
    if len(roots) != 1 or len(set(children)) < len(children) or {*parents, *children} - links:
        raise ValueError("its links and joints do not form one tree")
    return roots.pop()


def _runs(robot: Element, link: str) -> list[list[Element]]:
    """Every path of joints that starts at `link` and enters no gripper."""
    runs: list[list[Element]] = [[]]
    for joint in robot.findall("joint"):
        grips = _moving([joint]) and _GRIPPER.search(joint.get("name", ""))
        if _given(joint, "parent", "link") == link and not grips:
            runs += [[joint, *rest] for rest in _runs(robot, _given(joint, "child", "link"))]
    return runs


def _moving(run: list[Element]) -> list[Element]:
    return [joint for joint in run if joint.get("type") != "fixed"]


def _ends_in_tool(run: list[Element]) -> bool:
    return bool(run and _TOOL.search(_given(run[-1], "child", "link")))


def _range(joint: Element) -> tuple[float, float]:
    if joint.get("type") == "continuous":
        return -math.tau, math.tau
    return float(_given(joint, "limit", "lower")), float(_given(joint, "limit", "upper"))


def _add_inertia(body: Element, inertial: Element) -> None:
    axes = ("ixx", "ixy", "ixz", "ixy", "iyy", "iyz", "ixz", "iyz", "izz")
    moments = np.reshape([float(_given(inertial, "inertia", key)) for key in axes], (3, 3))
    if moments[0, 0] > 0:
        mass, pose = _given(inertial, "mass", "value"), _pose(inertial)
        turn = rotation(numbers(pose["quat"]))[:3, :3]
        full = (turn @ moments @ turn.T)[(0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)]
        SubElement(body, "inertial", pos=pose["pos"], mass=mass, fullinertia=words(full))


def _shape(collision: Element, model: Element, folder: Path) -> dict[str, str]:
    def half(tag: str, key: str) -> str:
        return words(numbers(_given(collision, f"geometry/{tag}", key)) / 2)

    if collision.find("geometry/box") is not None:
        return {"type": "box", "size": half("box", "size")}
    if collision.find("geometry/sphere") is not None:
        return {"type": "sphere", "size": _given(collision, "geometry/sphere", "radius")}
    if (mesh := collision.find("geometry/mesh")) is None:
        radius = _given(collision, "geometry/cylinder", "radius")
        return {"type": "cylinder", "size": f"{radius} {half('cylinder', 'length')}"}
    name = f"mesh {len(model.findall('asset'))}"
    file = _mesh_file(_given(mesh, ".", "filename"), folder)
    scale = mesh.get("scale", "1 1 1")
    SubElement(SubElement(model, "asset"), "mesh", name=name, file=str(file), scale=scale)
    return {"type": "mesh", "mesh": name}


def _mesh_file(name: str, folder: Path) -> Path:
    """A ROS package is looked for among the folders that hold the URDF, and beside them."""
    if not name.startswith("package://"):
        return folder / name.removeprefix("file://")
    places = [parent / name.removeprefix("package://") for parent in (folder, *folder.parents)]
    return next(filter(Path.is_file, places), places[0])


def _pose(element: Element) -> dict[str, str]:
    origin = element.find("origin")
    given = {} if origin is None else origin.attrib
    half = numbers(given.get("rpy", "0 0 0")) / 2
    (cr, cp, cy), (sr, sp, sy) = np.cos(half), np.sin(half)
    quaternion = (
        cr * cp * cy + sr * sp * sy,
        sr * cp * cy - cr * sp * sy,
        cr * sp * cy + sr * cp * sy,
        cr * cp * sy - sr * sp * cy,
    )
    return {"pos": given.get("xyz", "0 0 0"), "quat": " ".join(map(str, quaternion))}


def _given(element: Element, tag: str, key: str) -> str:
    found = element.find(tag)
    if found is None or key not in found.attrib:
        what = key if tag == "." else f"<{tag} {key}>"
        raise ValueError(f'<{element.tag}> "{element.get("name", "")}" has no {what}')
    return found.attrib[key]
