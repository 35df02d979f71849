"""Reads MJCF models without a physics engine."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from engine.guard.kinematics import Floats


def read_model(path: Path, read: set[Path]) -> Element:
    """With its includes in place and its assets' paths absolute, so that it loads from anywhere.

    Each file that is opened is added to `read`. Raises `ValueError`.
    """
    model = _included(path, path.parent, read, ())
    folders = compiler_of(model)
    for element in model.iter():
        if element.tag == "model":
            raise ValueError("it has a <model> asset; use <include> instead")
        kind = "texturedir" if element.tag == "texture" else "meshdir"
        folder = path.parent / folders.get(kind, folders.get("assetdir", ""))
        for key in _file_keys(element):
            element.set(key, os.path.normpath(folder / element.attrib[key]))
    for compiler in model.findall("compiler"):
        for key in ("meshdir", "texturedir", "assetdir", "strippath"):
            compiler.attrib.pop(key, None)
    return model


def assets_of(model: Element) -> set[Path]:
    return {Path(element.attrib[key]) for element in model.iter() for key in _file_keys(element)}


def compiler_of(model: Element) -> dict[str, str]:
    return {key: value for each in model.findall("compiler") for key, value in each.items()}


def bodies_of(model: Element) -> dict[str, Element]:
    return {name: body for body in model.iter("body") if (name := body.get("name"))}


def with_defaults(model: Element, tag: str) -> dict[Element, dict[str, str]]:
    """The attributes of each joint or geom of a body, with those that its class gives it."""
    classes: dict[str, dict[str, str]] = {"main": {}}

    def learn(default: Element, inherited: dict[str, str]) -> None:
        own = inherited | {k: v for each in default.findall(tag) for k, v in each.items()}
        classes[default.get("class", "main")] = own
        for child in default.findall("default"):
            learn(child, own)

    def walk(parent: Element, name: str) -> Iterator[tuple[Element, dict[str, str]]]:
        for body in parent.findall("body"):
            within = body.get("childclass", name)
            for each in body.findall(tag):
                yield each, classes.get(each.get("class", within), {}) | each.attrib
            yield from walk(body, within)

    for default in model.findall("default"):
        learn(default, classes["main"])
    return dict(pair for world in model.findall("worldbody") for pair in walk(world, "main"))


def text_of(model: Element) -> str:
    return ElementTree.tostring(model, encoding="unicode")


def numbers(text: str) -> Floats:
    return np.array(text.split(), dtype=float)


def words(values: Iterable[float]) -> str:
    return " ".join(str(float(value)) for value in values)


def _file_keys(element: Element) -> list[str]:
    return [key for key in element.attrib if key.startswith("file")]


def _included(path: Path, folder: Path, read: set[Path], within: tuple[Path, ...]) -> Element:
    if path in within:
        raise ValueError(f"{path.name} includes itself")
    read.add(path)
    try:
        model = ElementTree.parse(path).getroot()
    except OSError as error:
        raise ValueError(f"{path} cannot be read ({error.strerror})") from None
    except (ElementTree.ParseError, LookupError) as error:
        raise ValueError(f"{path.name} is not valid XML ({error})") from None
    for parent in list(model.iter()):
        for include in parent.findall("include"):
            file = Path(os.path.normpath(folder / include.get("file", "")))
            index = list(parent).index(include)
            parent[index : index + 1] = list(_included(file, folder, read, (*within, path)))
    return model
