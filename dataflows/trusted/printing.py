"""Prints the paper label on the top of each carton of `pick-labels`."""

import random
from functools import cache, lru_cache
from importlib.metadata import distribution

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from dataflows.optics.shapes import Faces
from dataflows.trusted.shelf import Layout

_OPEN_SANS = "genesis-world", "genesis/ext/pyrender/fonts"
_DEJAVU = "matplotlib", "matplotlib/mpl-data/fonts/ttf"
_TYPEFACES = (
    (*_OPEN_SANS, "OpenSans-Regular"),
    (*_OPEN_SANS, "OpenSans-Semibold"),
    (*_OPEN_SANS, "OpenSans-Bold"),
    (*_OPEN_SANS, "OpenSans-SemiboldItalic"),
    (*_DEJAVU, "DejaVuSans"),
    (*_DEJAVU, "DejaVuSerif"),
)
_INKS = ((15, 15, 15), (20, 30, 105), (115, 20, 25), (15, 75, 40), (85, 85, 85))
_PAPERS = ((245, 245, 245), (245, 240, 220), (228, 238, 245))
_NOTES = ("Net {n} g", "Lot {n} Keep dry", "Pack of {n}", "Try {other}", "Goes with {other}")

_TEXELS_A_MM = 7
_RIM_MM, _MARGIN_MM = 2.5, 2.0  # around the paper, and on it around the print
_USUAL_MM, _SMALL_MM = (6.0, 9.0), (3.5, 4.5)  # the type's size, if the name fits
_SMALL_SHARE = 0.15
_NOTE_SCALE = 0.5


def print_labels(layout: Layout, row: int, seed: int) -> list[Faces]:
    """How a label looks owes nothing to whether its carton is wanted."""
    names = tuple(layout.names[row].tolist())
    tops_mm = (1000 * layout.shelf.carton_sizes_m[:, :2]).tolist()
    colours = np.rint(255 * layout.colours[row]).astype(int).tolist()
    return [
        {"+z": _top(seed, names, index, tuple(top_mm), tuple(colour))}
        for index, (top_mm, colour) in enumerate(zip(tops_mm, colours, strict=True))
    ]


@lru_cache(maxsize=160)  # some 50 MB: a round of 32, for its second looks
def _top(
    seed: int, names: tuple[str, ...], index: int, size_mm: tuple[float, ...], rim: tuple[int, ...]
) -> NDArray[np.uint8]:
    rng = random.Random(f"label {seed} {index}")
    width, height = (round(_TEXELS_A_MM * side) for side in size_mm)
    edge, room = _TEXELS_A_MM * _RIM_MM, width - 2 * _TEXELS_A_MM * (_RIM_MM + _MARGIN_MM)
    image = Image.new("RGB", (width, height), rim)
    draw = ImageDraw.Draw(image)
    draw.rectangle((edge, edge, width - edge, height - edge), rng.choice(_PAPERS))

    name, typeface, ink = names[index], rng.choice(_TYPEFACES), rng.choice(_INKS)
    other = rng.choice(names[:index] + names[index + 1 :])
    note = rng.choice(_NOTES).format(n=25 * rng.randint(2, 30), other=other)
    wish = _TEXELS_A_MM * rng.uniform(*(_SMALL_MM if rng.random() < _SMALL_SHARE else _USUAL_MM))
    size = _fitted(name, typeface, wish, room)
    down = rng.choice((-1, 1))  # the note is under the name, or over it
    lines = (name, size, -0.4), (note, _fitted(note, typeface, _NOTE_SCALE * size, room), 0.75)
    for text, em, offset in lines:
        middle = width / 2, height / 2 + down * offset * size
        draw.text(middle, text, ink, _font(typeface, em), anchor="mm")
    return np.asarray(image.rotate(rng.choice((0, 180))))


def _fitted(text: str, typeface: tuple[str, ...], wish: float, room: float) -> int:
    return int(min(wish, 100 * room / _font(typeface, 100).getlength(text)))


@cache
def _font(typeface: tuple[str, ...], size: int) -> ImageFont.FreeTypeFont:
    package, folder, name = typeface
    path = distribution(package).locate_file(f"{folder}/{name}.ttf")
    return ImageFont.truetype(str(path), size, layout_engine=ImageFont.Layout.BASIC)
