"""The base of the panels that appear only while they have something to say."""

from panels.panel import Panel
from panels.view import View


class Banner(Panel):
    FILTERS = False

    def applies(self, view: View) -> bool:
        raise NotImplementedError

    def show(self, view: View, needle: str = "") -> None:
        applies = self.applies(view)
        if self.is_maximized and not applies:
            self.screen.minimize()
        self.display = applies
        if applies:
            super().show(view, needle)
