"""Capitals three rows high, to be read from across a room."""

_GLYPHS = {
    "A": "┏━┓|┣━┫|╹ ╹",
    "B": "┳━┓|┣━┫|┻━┛",
    "C": "┏━╸|┃  |┗━╸",
    "D": "┳━┓|┃ ┃|┻━┛",
    "E": "┏━╸|┣━ |┗━╸",
    "G": "┏━╸|┃╺┓|┗━┛",
    "H": "╻ ╻|┣━┫|╹ ╹",
    "I": "╻|┃|╹",
    "K": "╻ ╻|┣┳┛|╹┗╸",
    "L": "╻  |┃  |┗━╸",
    "M": "┏┳┓|┃┃┃|╹ ╹",
    "N": "┏┓╻|┃┃┃|╹┗┛",
    "O": "┏━┓|┃ ┃|┗━┛",
    "P": "┏━┓|┣━┛|╹  ",
    "R": "┏━┓|┣┳┛|╹┗╸",
    "S": "┏━╸|┗━┓|╺━┛",
    "T": "╺┳╸| ┃ | ╹ ",
    "U": "╻ ╻|┃ ┃|┗━┛",
    "V": "╻ ╻|┃┏┛|┗┛ ",
    "W": "╻ ╻|┃┃┃|┗┻┛",
    "Y": "╻ ╻|┗┳┛| ╹ ",
    " ": " | | ",
}
ROWS = 3


def big(words: str) -> list[str]:
    """It has the letters of the safety bar's words."""
    glyphs = [_GLYPHS[letter].split("|") for letter in words]
    return [" ".join(row) for row in zip(*glyphs, strict=True)]
