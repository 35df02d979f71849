"""Why nothing more is heard of the campaign."""

from panels.banner import Banner
from panels.drawing import BAD, STRONG, line
from panels.panel import Entry
from panels.view import View


class LostBanner(Banner):
    def applies(self, view: View) -> bool:
        return view.is_lost

    def source(self, view: View) -> object:
        return view.lost

    def entries(self, view: View, width: int) -> list[Entry]:
        heading = line((" STALE ", f"bold reverse {BAD}"), " ", (view.lost, STRONG))
        return [[heading, line("All below is as it was last heard.")]]
