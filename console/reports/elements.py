"""The one way by which text enters a page, so that it stays text."""

from xml.etree.ElementTree import Element, SubElement

from panels.wording import plain

_LONGEST = 2000


def add(parent: Element, tag: str, text: str = "", kind: str = "", **attributes: object) -> Element:
    """`kind` is its class."""
    named = {name.replace("_", "-"): plain(str(value)) for name, value in attributes.items()}
    element = SubElement(parent, tag, named | ({"class": kind} if kind else {}))
    element.text = plain(cut(text, _LONGEST))
    return element


def cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"
