"""Why the files on disk cannot be used, and what to do about it."""

from panels.banner import Banner
from panels.drawing import QUIET, STRONG, WARN, line
from panels.panel import Entry
from panels.view import View


class EditProblemBanner(Banner):
    def applies(self, view: View) -> bool:
        return bool(view.state.edit_problem) and view.state.status is None

    def show(self, view: View, needle: str = "") -> None:
        self.set_class(bool(view.state.awaited), "-awaited")
        super().show(view, needle)

    def source(self, view: View) -> object:
        return view.state.edit_problem, view.state.awaited

    def entries(self, view: View, width: int) -> list[Entry]:
        cause, *rest = view.state.edit_problem.splitlines() or [""]
        if files := ", ".join(view.state.awaited):
            label, effect = (" RESTORE ", "bold reverse magenta"), f"Nothing runs without {files}."
        else:
            label, effect = (" EDIT NOT USED ", f"bold reverse {WARN}"), ""
        heading = line(label, " ", (f"{effect} {cause}".lstrip(), STRONG))
        return [[heading, *(line((said, QUIET)) for said in rest)]]
