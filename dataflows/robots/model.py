"""The MJCF of an arm alone: its description's model, with the description's edits made."""

import os
from importlib import metadata
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from dataflows.robots.description import BodyEdit, Model
from dataflows.robots.frames import ORIENTATIONS
from dataflows.robots.mjcf import assets_of, bodies_of, read_model, with_defaults, words
from dataflows.robots.urdf import model_of
from engine.core.errors import BlockedError
from engine.core.model import spell
from engine.core.problems import Place, suggest

# The simulator adds its own servos, and couples the fingers itself.
_KEPT = ("compiler", "default", "asset", "worldbody")
_UNSUPPORTED = ("frame", "replicate", "attach", "composite", "flexcomp", "freejoint")


class MisfitError(Exception):
    """A key of a description that its model does not bear out."""

    def __init__(self, place: Place, text: str) -> None:
        self.place, self.text = place, text


def locate(spec: Model, folder: Path) -> Path:
    """Raises `BlockedError` if its package is not installed."""
    if spec.package is None:
        return Path(os.path.normpath(folder / spec.file))
    try:
        return Path(str(metadata.distribution(spec.package).locate_file(spec.file)))
    except metadata.PackageNotFoundError:
        fix = f"run: pip install {spec.package}"
        raise BlockedError(f"the model {Path(spec.file).name} is not installed; {fix}") from None


def build_model(spec: Model, folder: Path) -> tuple[Element, set[Path]]:
    """With the files that it was read from. Raises `MisfitError`, or `ValueError` for the file."""
    path, files = locate(spec, folder), set[Path]()
    model = read_model(path, files)
    if model.tag == "robot":
        model = model_of(ElementTree.parse(path).getroot(), path.parent)
    elif model.tag != "mujoco":
        raise ValueError(f"it begins with <{model.tag}>, so it is neither MJCF nor URDF")
    model[:] = [section for section in model if section.tag in _KEPT]
    for world in model.findall("worldbody"):  # a floor or a light is the scene's to give
        world[:] = [child for child in world if child.tag in ("body", *_UNSUPPORTED)]
    _confine_defaults(model)
    _drop_shapes(model, spec.shapes)
    for joint in model.findall(".//body/joint"):
        joint.attrib |= {key: str(value) for key, value in spec.joints.items()}
    for name, edit in spec.bodies.items():
        _edit(body_named(model, name, ("model", "bodies", name)), edit, name)
    for tag in (tag for tag in _UNSUPPORTED if model.find(f".//{tag}") is not None):
        raise ValueError(f"it has a <{tag}>; write the arm as plain bodies on a fixed base")
    for asset in (file for file in assets_of(model) if not os.path.isfile(file)):  # noqa: PTH113  a name may be too long
        raise ValueError(f'there is no file {asset}; add it, or set shapes = "primitives"')
    return model, files | assets_of(model)


def body_named(model: Element, name: str, place: Place) -> Element:
    if name not in (bodies := bodies_of(model)):
        raise MisfitError(place, f"the model has no body {spell(name)}; {suggest(name, bodies)}")
    return bodies[name]


def _confine_defaults(model: Element) -> None:
    """Put them in a class, so that they do not reach what a scene adds to the model."""
    if not (defaults := model.findall("default")):
        return
    own = Element("default", {"class": "the arm"})
    own.extend(child for default in defaults for child in default)
    for default in defaults[1:]:
        model.remove(default)
    defaults[0][:] = [own]
    for base in model.findall("worldbody/body"):
        base.attrib.setdefault("childclass", "the arm")
    for mesh in model.findall("asset/mesh"):
        mesh.attrib.setdefault("class", "the arm")


def _drop_shapes(model: Element, kept: str) -> None:
    if kept == "all":
        return
    geoms = with_defaults(model, "geom")
    for body in model.iter("body"):
        for geom in body.findall("geom"):
            if kept == "none" or "mesh" in geoms.get(geom, {}):
                body.remove(geom)
    for assets in model.findall("asset"):
        assets[:] = [asset for asset in assets if kept != "none" and asset.tag != "mesh"]


def _edit(body: Element, edit: BodyEdit, name: str) -> None:
    if edit.position_m:
        body.set("pos", words(edit.position_m))
    if edit.quaternion:
        body.attrib = {key: value for key, value in body.items() if key not in ORIENTATIONS}
        body.set("quat", words(edit.quaternion))
    if edit.mjcf is not None:
        try:
            added = ElementTree.fromstring(f"<body>{edit.mjcf}</body>")
        except ElementTree.ParseError as error:
            place = ("model", "bodies", name, "mjcf")
            raise MisfitError(place, f"is not valid XML ({error}); correct it") from None
        body[:] = [*(child for child in body if child.tag != "geom"), *added]
