"""The policy of `pick-labels`, for `Turns`."""

from dataflows.nodes.vision import named
from dataflows.nodes.vision.labels import Search
from tests.support.turns import sent


def search(turn):
    """The `seen` topic, after every look that the detector asks for."""
    searching = Search(turn.task, turn.frames, turn.params["detector"])
    while look := searching.look:
        searching.hear(turn.look(look["camera"]))
    return sent(searching.seen)


def by_label(turn):
    return named.choose(turn.task, search(turn), turn.params["pose"])
