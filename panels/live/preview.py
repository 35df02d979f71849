"""An image in cells, in as many colours as the terminal has."""

from functools import cache, lru_cache, partial

import numpy as np
from PIL import Image, ImageOps
from rich.color import Color
from rich.style import Style
from textual.strip import Strip

from engine.core.live import Picture
from panels.live.cells import BLANK, Ints, strips
from panels.live.projector import Projector

_MOST_PIXELS = (128, 96)  # a larger frame would take seconds to send
_RAMP = np.array([ord(shade) for shade in " ░▒▓█"])
_UPPER_HALF = ord("▀")
# A theme may change the first 16 of the 256 colours, and never the rest.
_PALETTES = {"standard": range(16), "256": range(16, 256)}


def preview(picture: Picture, width: int, height: int, depth: str | None) -> list[Strip]:
    """Centred, with its aspect kept. `depth` is Rich's name for it, or None for no colour."""
    image = Image.frombytes("RGB", (picture.width, picture.height), picture.rgb)
    scale = min(
        min(width, _MOST_PIXELS[0]) / image.width, min(2 * height, _MOST_PIXELS[1]) / image.height
    )
    columns, rows = max(round(image.width * scale), 1), max(round(image.height * scale / 2), 1)
    if depth is None:
        grey = ImageOps.autocontrast(image.convert("L")).resize(
            (columns, rows), Image.Resampling.BOX
        )
        codes = _RAMP[np.asarray(grey, np.int64) * len(_RAMP) // 256]
        styles = np.zeros_like(codes)
    else:
        colours = _colours(image.resize((columns, 2 * rows), Image.Resampling.BOX), depth)
        upper, lower = colours[::2], colours[1::2]
        codes, styles = np.where(upper == lower, BLANK, _UPPER_HALF), upper << 24 | lower
    drawn = strips(codes, styles, partial(_style, depth), (width - columns) // 2)
    return [Strip.blank(0)] * ((height - rows) // 2) + drawn


def _colours(image: Image.Image, depth: str) -> Ints:
    if depth in _PALETTES:  # undithered, as dither crawls from frame to frame
        indexed = image.quantize(palette=_palette(depth), dither=Image.Dither.NONE)
        return np.asarray(indexed, np.int64) + _PALETTES[depth].start
    rgb = np.asarray(ImageOps.posterize(image, 6), np.int64)
    return rgb[..., 0] << 16 | rgb[..., 1] << 8 | rgb[..., 2]


@cache
def _palette(depth: str) -> Image.Image:
    image = Image.new("P", (1, 1))
    image.putpalette(
        [part for n in _PALETTES[depth] for part in Color.from_ansi(n).get_truecolor()]
    )
    return image


@lru_cache(4096)
def _style(depth: str | None, pair: int) -> Style:
    if depth is None:
        return Style()
    upper, lower = (
        Color.from_ansi(colour) if depth in _PALETTES else Color.from_rgb(*colour.to_bytes(3))
        for colour in divmod(pair, 1 << 24)
    )
    return Style.from_color(None if upper == lower else upper, lower)


class PicturePane(Projector):
    _topic = ""
    _picture: Picture | None = None

    def show(self, topic: str, picture: Picture | None) -> None:
        if topic != self._topic:
            self.cut()
            self.put([])
        self._topic, self._picture = topic, picture
        self.redraw()

    def draw(self, width: int, height: int) -> None:
        if (picture := self._picture) is None:
            return
        self.label("Image", picture.caption)
        if not 0 < 3 * picture.width * picture.height == len(picture.rgb):
            self.cut()
            self.say(f"{len(picture.rgb):,} bytes are no {picture.width}×{picture.height} image.")
            return
        depth = None if self.app.no_color else self.app.console.color_system
        self.project((picture, width, height), partial(preview, picture, width, height, depth))
