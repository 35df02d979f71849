"""Makes an arm from its description, or says which key is wrong."""

import math
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from dataflows.robots.arm import FINGERS, Arm
from dataflows.robots.description import Description, Gripper, GuardSphere
from dataflows.robots.frames import angle_unit_rad, chain_to, path_to
from dataflows.robots.mjcf import bodies_of, numbers, text_of, with_defaults, words
from dataflows.robots.model import MisfitError, body_named, build_model
from engine.core.model import spell
from engine.core.problems import Place, refusal, suggest
from engine.core.profile import check_table, read_toml
from engine.guard.limits import Box, Sphere

Joints = dict[Element, dict[str, str]]
_FILE: Place = ("model", "file")


def read_description(path: Path) -> Description:
    """Raises `BadInputError`."""
    return check_table(Description, read_toml(path, "description of an arm"), path, "")


def described(path: Path, source: str) -> Arm:
    """Raises `BadInputError`, or `BlockedError` if its model is not installed."""
    spec = read_description(path)
    try:
        arm = _arm(spec, path, source)
    except MisfitError as error:
        raise refusal(path, {error.place: error.text}) from None
    except (ValueError, IndexError) as error:
        raise refusal(path, {_FILE: f"{spec.model.file}: {error}"}) from None
    if problems := dict(_counts(spec, arm)) or dict(_ranges(arm)):
        raise refusal(path, problems)
    return arm


def _arm(spec: Description, path: Path, source: str) -> Arm:
    model, files = build_model(spec.model, path.parent)
    body_named(model, spec.tool.body, ("tool", "body"))
    joints = with_defaults(model, "joint")
    own = [joint for body in path_to(model, spec.tool.body) for joint in body.findall("joint")]
    _check_joints(joints, own)
    chain = chain_to(model, spec.tool.body, spec.tool.position_m, spec.tool.quaternion)
    spheres = tuple(_sphere(model, name, each, own) for name, each in spec.spheres.items())
    _fit_gripper(model, spec.gripper, {j: a for j, a in joints.items() if j not in own}, own[-1])

    ratings, unit_rad = spec.ratings, angle_unit_rad(model)
    spans = [_span(joints[joint], unit_rad) for joint in own]
    try:
        workspace = Box(name="workspace", **dict(spec.workspace))
    except ValueError:
        raise MisfitError(("workspace",), "make low_m less than high_m on each axis") from None
    return Arm(
        name=spec.name,
        joints=tuple(joint.attrib["name"] for joint in own),
        low_rad=ratings.low_rad or tuple(low for low, _ in spans),
        high_rad=ratings.high_rad or tuple(high for _, high in spans),
        speed_rad_s=ratings.speed_rad_s,
        accel_rad_s2=ratings.accel_rad_s2,
        tool_speed_m_s=ratings.tool_speed_m_s,
        home_rad=spec.home_rad,
        park_rad=spec.park_rad or spec.home_rad,
        gripper_m=spec.gripper.opening_m,
        spheres=spheres,
        workspace=workspace,
        chain=chain,
        mjcf=text_of(model),
        motors=spec.motors,
        settles_within_rad=spec.settles_within_rad,
        has_fixed_jaw=spec.gripper.has_fixed_jaw,
        shelf=spec.shelf,
        source=source,
        files=frozenset({path, *files}),
    )


def _check_joints(joints: Joints, own: list[Element]) -> None:
    if not own:
        raise MisfitError(("tool", "body"), "no joint moves it; name a body of the hand")
    for joint, settings in joints.items():
        if "name" not in settings:
            raise ValueError("a joint has no name; give each one")
        if float(settings.get("ref", 0)):
            raise ValueError(f"joint {spell(settings['name'])} has a ref; turn its body instead")
        if joint in own and settings.get("type", "hinge") != "hinge":
            why = f"joint {spell(settings['name'])} moves it and is no hinge"
            raise MisfitError(("tool", "body"), f"{why}; name a body that only hinges move")


def _span(joint: dict[str, str], unit_rad: float) -> tuple[float, float]:
    if "range" not in joint:
        return -math.tau, math.tau
    low, high = (numbers(joint["range"]) * unit_rad).tolist()
    return low, high


def _sphere(model: Element, name: str, sphere: GuardSphere, own: list[Element]) -> Sphere:
    place = ("spheres", name, "body")
    body_named(model, sphere.body, place)
    moving = [joint for body in path_to(model, sphere.body) for joint in body.findall("joint")]
    if not moving or moving[-1] not in own:
        raise MisfitError(place, "must be a link that the arm's joints move, and no finger")
    x, y, z = (chain_to(model, sphere.body, sphere.center_m).tool[:3, 3].round(9) + 0.0).tolist()
    return Sphere(name=name, link=len(moving) - 1, center_m=(x, y, z), radius_m=sphere.radius_m)


def _fit_gripper(model: Element, gripper: Gripper, joints: Joints, last: Element) -> None:
    """Make each of its joints open toward the top of one range, and name the fingers as ours."""
    wrist = next(body for body in model.iter("body") if last in body)
    names = [settings["name"] for settings in joints.values()]
    if not joints:
        raise ValueError("it has no joint beyond the arm's; add one for the gripper")
    for name in (name for name in gripper.reversed if name not in names):
        unknown = f"the gripper has no joint {spell(name)}; {suggest(name, names)}"
        raise MisfitError(("gripper", "reversed"), unknown)
    spans = set()
    for joint, settings in joints.items():
        name = spell(settings["name"])
        if joint not in wrist.iter("joint"):
            raise ValueError(f"joint {name} moves neither the tool nor a finger; remove it")
        if "range" not in settings:
            raise ValueError(f"the gripper's joint {name} has no range; give it one")
        if settings["name"] in gripper.reversed:
            joint.set("axis", words(-numbers(settings.get("axis", "0 0 1"))))
            joint.set("range", words(-numbers(settings["range"])[::-1]))
        spans.add(tuple(numbers(joint.get("range", settings["range"]))))
    if len(spans) > 1:
        fix = "give them one, or list those that close toward the top of theirs in `reversed`"
        raise MisfitError(("gripper",), f"its joints {', '.join(names)} differ in range; {fix}")

    place = ("gripper", "fingers")
    fingers = [body_named(model, name, place) for name in gripper.fingers]
    if fingers[0] is fingers[1] or any(finger not in wrist.iter("body") for finger in fingers):
        raise MisfitError(place, "must be two bodies on the arm's last link; name those that grip")
    for name, body in bodies_of(model).items():
        if name in FINGERS:
            body.set("name", f"{name} base")
    for finger, name in zip(fingers, FINGERS, strict=True):
        finger.set("name", name)


def _counts(spec: Description, arm: Arm) -> Iterator[tuple[Place, str]]:
    each = f"one for each of {', '.join(arm.joints)}"
    lists: dict[Place, tuple[float, ...]] = {("home_rad",): arm.home_rad}
    lists |= {("park_rad",): spec.park_rad} if spec.park_rad else {}
    for table in ("ratings", "motors"):
        lists |= {(table, key): v for key, v in getattr(spec, table) if isinstance(v, tuple)}
    for place, values in lists.items():
        more = ", then one for the gripper" if place[0] == "motors" else ""
        if len(values) != len(arm.joints) + bool(more):
            yield place, f"has {len(values)} values; give {each}{more}"


def _ranges(arm: Arm) -> Iterator[tuple[Place, str]]:
    rows = zip(arm.joints, arm.low_rad, arm.high_rad, arm.home_rad, arm.park_rad, strict=True)
    for joint, low, high, home, park in rows:
        span = f"{joint} runs from {low:g} to {high:g} rad"
        if not low < high:
            yield ("ratings", "low_rad"), f"{span}; put the smaller value in low_rad"
        elif not low <= home <= high:
            yield ("home_rad",), f"{span}, and is at {home:g}; choose a pose within its range"
        elif not low <= park <= high:
            yield ("park_rad",), f"{span}, and is at {park:g}; choose a pose within its range"
    tool_m = arm.chain.pose_and_jacobian(np.array([arm.home_rad]))[0][0, :3, 3]
    if (tool_m < arm.workspace.low_m).any() or (tool_m > arm.workspace.high_m).any():
        where = ", ".join(f"{value:.3f}" for value in tool_m)
        yield ("workspace",), f"at home the tool is outside it, at ({where}); widen it"
