"""A live picture of the bench, drawn only while it is on the screen."""

from dataclasses import replace
from functools import partial

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.strip import Strip

from engine.core.live import Interest, Live, Role, Scene
from panels import wording
from panels.drawing import QUIET, Part, line, spread
from panels.live.camera import VIEWS, Camera
from panels.live.page import LivePage
from panels.live.projector import Projector
from panels.live.raster import MID
from panels.live.scene_paint import INKS, Painter
from panels.page import PageKey

_UNCOLOURED = {Role.TARGET: "▼█", Role.OBJECT: "⣿⣿", Role.ARM: "█▒"}
_COLOURED = {Role.TARGET: "▼█", Role.OBJECT: "█", Role.ARM: "█", Role.GRIPPER: "█"}


class ScenePane(Projector, can_focus=True):
    DEFAULT_CSS = "ScenePane { padding: 0; }"
    BINDINGS = [
        Binding("j", "move(15, 0, 0)"),
        Binding("l", "move(-15, 0, 0)"),
        Binding("up", "move(0, 10, 0)"),
        Binding("down", "move(0, -10, 0)"),
        Binding("plus,equals_sign", "move(0, 0, 1)"),
        Binding("minus", "move(0, 0, -1)"),
        Binding("v", "next_view"),
        Binding("home", "reset"),
    ]

    def __init__(self) -> None:
        super().__init__("Scene")
        self._camera = VIEWS["3D"]
        self._painter = Painter()
        self._scene: Scene | None = None
        self._why_none = ""

    def show(self, live: Live) -> None:
        scene, why_none = live.scene, _why_none(live)
        if (scene, why_none) != (self._scene, self._why_none):
            self._scene, self._why_none = scene, why_none
            self.redraw()

    def action_move(self, heading_deg: int, tilt_deg: int, zoom: int) -> None:
        self._camera = self._camera.moved(heading_deg, tilt_deg, zoom)
        self.redraw()

    def action_next_view(self) -> None:
        names, name = list(VIEWS), _view_name(self._camera)
        self._camera = VIEWS[names[(names.index(name or "3D") + 1) % len(names)]]
        self.redraw()

    def action_reset(self) -> None:
        self._camera = VIEWS["3D"]
        self.redraw()

    def draw(self, width: int, height: int) -> None:
        scene, camera, has_colour = self._scene, self._camera, not self.app.no_color
        if scene is None:
            self.cut()
            self.label("Scene")
            self.say(self._why_none)
            return
        angles = f"heading {camera.heading_deg}°, tilt {camera.tilt_deg}°"
        name = _view_name(camera)
        zoom = f", ×{camera.magnification:.2g}" if camera.zoom else ""
        self.label("Scene", (f"{name} view" if name else angles) + zoom)
        below = [self.strip(text) for text in self._footer(scene, width)][: height // 4]
        paint = partial(self._painter.paint, scene, camera, width, height - len(below), has_colour)

        def frame() -> list[Strip]:
            rows = paint()
            return [*rows, *[Strip.blank(0)] * (height - len(below) - len(rows)), *below]

        self.project((scene, camera, width, height), frame)

    def _footer(self, scene: Scene, width: int) -> list[Text]:
        legend, caption = _legend(not self.app.no_color), line(scene.caption[:1000])
        if width >= 2 * legend.cell_len and caption.cell_len < width - legend.cell_len - 2:
            return [spread(line(" ") + caption, legend, width - 1)]
        wrapped = caption.wrap(self.app.console, max(width - 2, 2))
        return [line(" ") + text for text in (*wrapped[:2], legend)]


class ScenePage(LivePage):
    TITLE = "Scene"
    FILTERS = False
    KEYS = (
        PageKey("j l", "Orbit to the left or the right", "orbit"),
        PageKey("↑ ↓", "Look from higher or lower", "tilt"),
        PageKey("+ -", "Zoom in on the target, or out", "zoom"),
        PageKey("v", "Go to the next of the 3D, front, side and top views", "view"),
        PageKey("Home", "Go back to the first view"),
    )

    def __init__(self) -> None:
        self._pane = ScenePane()
        super().__init__(self._pane)

    def panes(self) -> ComposeResult:
        yield self._pane

    def wanted(self) -> Interest:
        return Interest(scene=True)

    def show_live(self, live: Live, needle: str = "") -> None:
        self._pane.show(live)


def _view_name(camera: Camera) -> str:
    return next((name for name, view in VIEWS.items() if view == replace(camera, zoom=0)), "")


def _legend(has_colour: bool) -> Text:
    parts: list[Part] = []
    for role, swatch in (_COLOURED if has_colour else _UNCOLOURED).items():
        parts += [(swatch, f"color({INKS[role][MID]})"), (f" {role}  ", QUIET)]
    return line(*parts, ("⣏⣹ fixture", QUIET))


def _why_none(live: Live) -> str:
    if live.startup:
        return f"There is no scene while the bench starts: {wording.starting(live.startup)}."
    if live.episodes_done < live.episodes_total:
        return "Waiting for the first picture of this episode."
    return "No episode is running. The scene appears with the next one."
