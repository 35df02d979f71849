"""A scene in cells: furniture as fine lines of dots, and whatever moves as shaded solids."""

from dataclasses import replace
from functools import cache, lru_cache

import numpy as np
from rich.cells import cell_len
from rich.color import Color
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from engine.core.live import Box, Role, Scene
from panels.drawing import elide
from panels.live.camera import Camera, Framing, Lens, corners, is_ground
from panels.live.cells import BLANK, Ints, blocks, braille, by_cell, strips
from panels.live.raster import DARK, LIT, MID, ROLES, Raster
from panels.wording import plain

MOST_CELLS = (240, 64)
INKS = {  # the terminal's colours, from dark to lit
    Role.ARM: (4, 6, 14),
    Role.GRIPPER: (5, 5, 13),
    Role.TARGET: (3, 3, 11),
    Role.OBJECT: (2, 2, 10),
}
_CLEAR = 16  # in place of a colour
_FAINT = 0xFFFF  # the furniture's style. Any other is a byte of ink and one of background
_JOINT = 1.25  # times a link's radius
_INK_OF = np.array([INKS.get(role, (_CLEAR,) * 3) for role in ROLES])  # type: ignore[arg-type]
_DETAILED_FROM = 26  # rows, from which there is room to shade the furniture and name every object


class Painter:
    def __init__(self) -> None:
        self._framing = Framing()

    def paint(
        self, scene: Scene, camera: Camera, width: int, height: int, has_colour: bool
    ) -> list[Strip]:
        columns, rows = min(width, MOST_CELLS[0]), min(height, MOST_CELLS[1])
        scene = _finite(scene)
        lens = self._framing.lens(scene, camera, 2 * columns, 4 * rows)
        fixtures = tuple(box for box in scene.boxes if box.role is Role.FIXTURE)
        still, lines = _furniture(fixtures, lens)
        moving = Raster(lens)
        moving.depth[:] = still.depth
        for box in scene.boxes:
            if box.role is not Role.FIXTURE:
                moving.add_box(box)
        for capsule in scene.capsules:
            moving.add_capsule(capsule)
            if capsule.role is Role.ARM:
                radius_m = _JOINT * capsule.radius_m
                moving.add_capsule(replace(capsule, end_m=capsule.start_m, radius_m=radius_m))
        codes, styles = (_coloured if has_colour else _uncoloured)(moving)
        is_clear = codes == BLANK
        codes, styles = np.where(is_clear, lines, codes), np.where(is_clear, _FAINT, styles)
        indent = (width - columns) // 2
        drawn = strips(codes, styles, _style, indent)
        _name(drawn, scene, lens, moving, indent)
        return [Strip.blank(0)] * ((height - rows) // 2) + drawn


def _finite(scene: Scene) -> Scene:
    """Without the shapes that a diverged simulation has lost."""
    boxes = (b for b in scene.boxes if _is_near(*b.centre_m, *b.size_m, *b.quaternion))
    capsules = (c for c in scene.capsules if _is_near(*c.start_m, *c.end_m, c.radius_m))
    return Scene(tuple(boxes), tuple(capsules))


def _is_near(*numbers: float) -> bool:
    return all(abs(number) < 1e3 for number in numbers)


@lru_cache(1)
def _furniture(fixtures: tuple[Box, ...], lens: Lens) -> tuple[Raster, Ints]:
    raster = Raster(lens)
    for box in sorted(fixtures, key=lambda box: not is_ground(box)):
        raster.add_box(box)
    lines = raster.outlines()
    if lens.height >= 4 * _DETAILED_FROM:
        is_raised = raster.face > 3 * sum(map(is_ground, fixtures))
        for start, darkest in ((0, MID), (2, DARK)):
            grain = np.s_[start::4, start::4]
            lines[grain] |= is_raised[grain] & (raster.tone[grain] <= darkest)
    return raster, braille(by_cell(lines))


def _coloured(moving: Raster) -> tuple[Ints, Ints]:
    """A cell has two colours for its eight dots: the nearest one's, and the farthest other's."""
    roles, tones = by_cell(moving.role), by_cell(moving.tone)
    inks, depths = _INK_OF[roles, tones], np.where(roles, by_cell(moving.depth), np.inf)
    front = np.take_along_axis(inks, depths.argmin(axis=0)[None], axis=0)[0]
    behind = np.where(inks == front, -np.inf, depths).argmax(axis=0)
    back = np.take_along_axis(inks, behind[None], axis=0)[0]
    codes = blocks((roles > 0) & ((inks == front) | (back == _CLEAR)))
    # The palette has no third shade of a box's colour, so the other two are mixed.
    is_mixed = ((tones == MID) & (inks == _INK_OF[roles[0], DARK])).all(axis=0) & (roles[0] > 0)
    back = np.where(is_mixed, _INK_OF[roles[0], LIT], np.where(back == front, _CLEAR, back))
    is_hidden = (codes == BLANK) & (back != _CLEAR)  # where too little of the front is left
    codes = np.where(is_mixed, ord("▒"), np.where(is_hidden, ord("█"), codes))
    return codes, np.where(is_hidden, back, front) << 8 | back


def _uncoloured(moving: Raster) -> tuple[Ints, Ints]:
    """The arm and the target are solid, and other objects are dense dots."""
    roles = by_cell(moving.role)
    is_object = roles == ROLES.index(Role.OBJECT)
    codes = blocks((roles > 0) & ~is_object)
    is_shaded = (roles == ROLES.index(Role.ARM)) & (by_cell(moving.tone) == DARK)
    codes = np.where(is_shaded.all(axis=0), ord("▒"), codes)
    codes = np.where(codes == BLANK, braille(is_object), codes)
    return codes, np.full_like(codes, _CLEAR << 8 | _CLEAR)


@cache
def _style(number: int) -> Style:
    front, back = (Color.from_ansi(ink) if ink < _CLEAR else None for ink in number.to_bytes(2))
    return Style(color=front, bgcolor=back, dim=number == _FAINT)


def _name(drawn: list[Strip], scene: Scene, lens: Lens, moving: Raster, indent: int) -> None:
    """The target is always named, even behind something, and the rest where that hides nothing."""
    roles = (Role.TARGET, Role.OBJECT) if len(drawn) >= _DETAILED_FROM else (Role.TARGET,)
    taken = moving.role[1::4, ::2] > 0
    for box in (box for role in roles for box in scene.boxes if box.role is role):
        is_target, dots = box.role is Role.TARGET, lens.dots(corners(box))
        text = "▼" * is_target + elide(plain(box.name), 16)
        x, y = int(dots[:, 0].mean() // 2), int((dots[:, 1].min() + 1) // 4) - 1
        x -= 0 if is_target else cell_len(text) // 2
        end = x + cell_len(text)
        if not (0 <= x < end <= taken.shape[1] and 0 <= y < len(drawn)):
            continue
        if is_target or not taken[y, x:end].any():
            taken[y, max(x - 1, 0) : end + 1] = True
            ink = Color.from_ansi(INKS[box.role][MID])
            label = Strip([Segment(text, Style(color=ink, bold=is_target, reverse=is_target))])
            drawn[y] = Strip.join(
                [drawn[y].crop(0, indent + x), label, drawn[y].crop(indent + end)]
            )
