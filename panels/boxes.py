"""Containers that only arrange. Textual would paint each in full beneath its children."""

from textual.containers import Container, Horizontal, Vertical


class Box(Container):
    BLANK = True


class Across(Horizontal):
    BLANK = True


class Down(Vertical):
    BLANK = True
