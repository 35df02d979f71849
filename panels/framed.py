"""The border, heading and caption that every pane has."""

from textual.widget import Widget

from panels.drawing import line


class Framed(Widget):
    """It must be the first base, as Textual takes styles from that one alone."""

    DEFAULT_CSS = """
    Framed {
        width: 1fr;
        height: 1fr;
        border: round ansi_bright_black;
        border-title-color: ansi_default;
        border-title-style: bold;
        border-subtitle-color: ansi_default;
        border-subtitle-style: dim;
    }
    Framed:focus {
        border: heavy ansi_cyan;
        border-title-color: ansi_cyan;
    }
    """
    _labels = "", ""

    def label(self, heading: str, caption: str = "") -> None:
        """A change repaints the whole pane, so neither should hold a running figure."""
        if (heading, caption) != self._labels:
            self._labels = heading, caption
            self.border_title, self.border_subtitle = line(heading), line(caption)
