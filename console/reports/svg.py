"""A plot as inline SVG. Marks differ in shape, so that they need no colour."""

from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element

from console.reports.document import Best, Mark, Plot
from console.reports.elements import add, cut
from console.reports.scale import Scale
from panels.wording import plain

_WIDTH, _HEIGHT = 380, 236
_LEFT, _RIGHT, _TOP, _BOTTOM = 58, 372, 12, 198
_CROWD = 150  # points, beyond which they are drawn small
_LONGEST_NAME = 28
_RINGS = {
    Best.VALID: "m-6 0a6 6 0 1 0 12 0a6 6 0 1 0 -12 0",
    Best.OBSERVED: "m-5.5 -5.5h11v11h-11z",
}


def draw(parent: Element, plot: Plot) -> None:
    points = plot.points
    ends = [end for p in points for end in (p.low, p.high) if end is not None]
    x = Scale(plot.across, [p.x for p in points], (), (_LEFT, _RIGHT))
    y = Scale(plot.up, [p.y for p in points], ends, (_BOTTOM, _TOP))
    svg = add(parent, "svg", viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label=plot.title)
    _axes(svg, plot, x, y)
    _path(svg, "links", (f"M{x(a)} {y(b)}L{x(c)} {y(d)}" for (a, b), (c, d) in plot.links))
    groups = {mark: [p for p in points if p.mark is mark] for mark in Mark}
    crowded = {mark for mark in Mark if len(points) > _CROWD and mark is not Mark.HELD_OUT}
    for mark, group in groups.items():
        kind = f"bars {_kind(mark)}" + " crowded" * (mark in crowded)
        bars = ((p.x, p.low, p.high) for p in group if p.low is not None and p.high is not None)
        _path(svg, kind, (f"M{x(at)} {y(a)}V{y(b)}" for at, a, b in bars))
    if plot.path:
        _path(svg, "path", ["M" + "L".join(f"{x(a)} {y(b)}" for a, b in plot.path)])
    for mark, group in groups.items():
        shape = _shape(mark, 1 if mark in crowded else 3)
        _path(svg, _kind(mark), (f"M{x(p.x)} {y(p.y)}{shape}" for p in group))
    _path(svg, "limit", (f"M{_LEFT} {y(limit)}H{_RIGHT}" for limit in plot.up.limits))
    _path(svg, "limit", (f"M{x(limit)} {_TOP}V{_BOTTOM}" for limit in plot.across.limits))
    _path(svg, "best", (f"M{x(p.x)} {y(p.y)}{_RINGS[p.best]}" for p in points if p.best))


def legend(parent: Element, plots: Sequence[Plot]) -> None:
    used = {point.mark for plot in plots for point in plot.points}
    keys = [(m.value, _kind(m), f"M8 6{_shape(m, 3)}") for m in reversed(Mark) if m in used]
    bests = {point.best for plot in plots for point in plot.points}
    keys += [(best.value, "best", f"M8 6{ring}") for best, ring in _RINGS.items() if best in bests]
    if any(plot.up.limits or plot.across.limits for plot in plots):
        keys.append(("limit", "limit", "M1 6H15"))
    for name, kind, shape in keys:
        key = add(add(parent, "span"), "svg", viewBox="0 -1 16 14", aria_hidden="true")
        _path(key, kind, [shape])
        key.tail = name


def _axes(svg: Element, plot: Plot, x: Scale, y: Scale) -> None:
    _path(svg, "grid", (f"M{_LEFT} {at}H{_RIGHT}" for at, _ in y.ticks()))
    marks = (f"M{at} {_BOTTOM}v4" for at, _ in x.ticks())
    _path(svg, "frame", [f"M{_LEFT} {_TOP}V{_BOTTOM}H{_RIGHT}", *marks])
    for at, label in x.ticks():
        add(svg, "text", label, x=at, y=_BOTTOM + 16, text_anchor="middle")
    for at, label in y.ticks():
        add(svg, "text", label, x=_LEFT - 5, y=at, dy=3.5, text_anchor="end")
    across, up = (_name(a.name) + " (log)" * s.is_log for a, s in ((plot.across, x), (plot.up, y)))
    add(svg, "text", across, x=(_LEFT + _RIGHT) / 2, y=_HEIGHT - 5, text_anchor="middle")
    turned = f"translate(10 {(_TOP + _BOTTOM) / 2}) rotate(-90)"
    add(svg, "text", up, transform=turned, text_anchor="middle")


def _path(svg: Element, kind: str, pieces: Iterable[str]) -> None:
    if outline := "".join(dict.fromkeys(pieces)):
        add(svg, "path", kind=kind, d=outline)


def _shape(mark: Mark, r: int) -> str:
    d = 2 * r
    if mark is Mark.ILLEGAL:
        return f"m-{r} -{r}l{d} {d}m0 -{d}l-{d} {d}"
    if mark is Mark.UNJUDGED:
        return f"m-{r} -{r}h{d}v{d}h-{d}z"
    if mark is Mark.HELD_OUT:
        return f"m0 -{r + 1}l{r + 1} {r + 1} -{r + 1} {r + 1} -{r + 1} -{r + 1}z"
    return f"m-{r} 0a{r} {r} 0 1 0 {d} 0a{r} {r} 0 1 0 -{d} 0"


def _kind(mark: Mark) -> str:
    return mark.name.lower()


def _name(text: str) -> str:
    return cut(plain(text), _LONGEST_NAME)
