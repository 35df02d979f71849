"""Progress while the runner gets ready."""

from panels import wording
from panels.banner import Banner
from panels.drawing import ACCENT, bar, line
from panels.panel import Entry
from panels.view import View


class StartupBanner(Banner):
    def applies(self, view: View) -> bool:
        return view.live.startup is not None and view.state.status is None

    def source(self, view: View) -> object:
        return view.live.startup and wording.starting(view.live.startup)

    def entries(self, view: View, width: int) -> list[Entry]:
        startup = view.live.startup
        if startup is None:
            return []
        return [
            [
                line((" STARTING ", f"bold reverse {ACCENT}"), " ", wording.starting(startup)),
                line(*bar(startup.fraction, width)),
            ]
        ]
