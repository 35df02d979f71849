"""The Graph page. Its wires are checked by following the characters that are drawn."""

from collections import Counter
from dataclasses import replace
from itertools import combinations

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from engine.core.live import Health, Interest, Live, Node
from panels.live.diagram import lay_out, outside_label, short
from panels.live.diagram_paint import health, paint
from panels.live.layers import Wiring, wiring_of
from panels.pages.graph import GraphPage
from tests.panels.live import lives
from tests.panels.live.hosting import HOSTILE, SHOWN_AS, OnePage, resize_through
from tests.panels.terminal import drive, text

ARMS = {"─": "we", "◄": "we", "│": "ns", "╯": "wn", "╰": "en", "╮": "ws", "╭": "es", "►": "w"}
ARMS |= {"┴": "wen", "┬": "wes", "┤": "wns", "├": "ens", "┼": "wens"}
STEPS = {"w": (-1, 0, "e"), "e": (1, 0, "w"), "n": (0, -1, "s"), "s": (0, 1, "n")}


def random_graph(rng, size):
    names = [f"{n}{rng.choice(['', 'node', '相机', 'long' * 20])}" for n in range(size)]
    outputs = {name: tuple(f"出{n}" for n in range(rng.randrange(4))) for name in names}
    sources = [f"{name}/{output}" for name in names for output in outputs[name]]
    sources += ["dora/timer/millis/20", "gone/out"]
    return tuple(
        Wiring(name, tuple(rng.choices(sources, k=rng.randrange(4))), outputs[name], at == 1)
        for at, name in enumerate(names)
    )


def arrowheads_reached(cells, x, y):
    """From the port at this cell. A wire that ends in nothing is an error."""
    seen, front = set(), [(x, y, "e")]
    while front:
        at_x, at_y, arm = front.pop()
        right, down, back = STEPS[arm]
        at_x, at_y = at_x + right, at_y + down
        while right and cells[at_y][at_x] == "│":  # another topic passes over
            at_x += right
        if (at_x, at_y) not in seen:
            seen.add((at_x, at_y))
            arms = ARMS[cells[at_y][at_x]]
            assert back in arms
            front += [(at_x, at_y, arm) for arm in arms if arm != back]
    return [(x, y) for x, y in seen if cells[y][x] == "►"]


SWAPPED = (
    Wiring("a", ("a/y", "a/x", "b/x"), ("x", "y")),
    Wiring("b", ("a/y", "a/x", "b/x"), ("x",)),
)


@settings(max_examples=30, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(st.builds(random_graph, st.randoms(use_true_random=True), st.integers(1, 64)), st.booleans())
@example(SWAPPED, False)
def test_every_node_and_edge_is_drawn_and_no_other(nodes, is_roomy):
    diagram = lay_out(nodes, is_roomy)
    assert Counter(box.node for box in diagram.boxes) == Counter(nodes)
    assert not any(a.region.overlaps(b.region) for a, b in combinations(diagram.boxes, 2))
    healths = dict.fromkeys((node.id for node in nodes), Health.STARTING)
    rows = [strip.text for strip in paint(diagram, diagram.region, healths, {})]
    assert {cell_len(row) for row in rows} == {diagram.region.width}
    wide = str.maketrans({char: char + "\0" for char in "相机出"})
    cells = dict(enumerate((row.translate(wide) for row in rows), diagram.region.y))
    owner = {(b.region.x - 1, y): b.node.id for b in diagram.boxes for y in b.region.line_range}
    for node, (x, y, width, _), inputs in diagram.boxes:
        assert short(node.id) in cells[y][x : x + width].replace("\0", "")
        assert "◌ starting" in cells[y + 1][x : x + width]
        assert Counter(inputs) == Counter(node.sources)
        for row, source in enumerate(inputs, y + node.first_input):
            if source in diagram.outside:
                assert cells[row][:x].endswith(f"{outside_label(source)} ─►")
        for topic, row in node.topics.items():
            readers = [n.id for n in nodes for source in n.sources if source == topic]
            assert (cells[y + row][x + width - 1] in "├╟") == bool(readers)
            if readers:
                reached = arrowheads_reached(cells, x + width - 1, y + row)
                assert Counter(owner[cell] for cell in reached) == Counter(readers)


def test_a_cycle_is_cut_where_it_returns_to_the_trusted_node():
    nodes = (
        Wiring("log", ("sim/state",), ()),
        Wiring("policy", ("sim/state",), ("command",)),
        Wiring("sim", ("policy/command",), ("state",), is_trusted=True),
    )
    diagram = lay_out(nodes)
    assert diagram.boxes[0].node.id == "sim"
    assert {topic for topic, _ in diagram.turns} == {"policy/command"}


def test_only_a_node_that_reads_every_topic_goes_without_wires():
    *others, recorder = lives.NODES
    *_, wired = wiring_of([*others, replace(recorder, inputs=recorder.inputs[1:])])
    assert (len(wired.sources), wired.reads_all) == (5, False)
    timed = replace(recorder, inputs=(*recorder.inputs, ("tick", "dora/timer/secs/1")))
    *boxes, last = lay_out(wiring_of([timed, *others])).boxes
    assert (last.node.reads_all, last.inputs) == (True, ("dora/timer/secs/1",))
    assert not any(last.region.overlaps(box.region) for box in boxes)


def test_each_health_has_a_symbol_of_its_own():
    assert len({health(state)[0][0] for state in Health}) == len(Health)


@pytest.mark.parametrize("size", [(80, 24), (160, 48)], ids=["80x24", "160x48"])
def test_graph(snap_compare, size):
    assert snap_compare(OnePage(GraphPage, lives.PICK), terminal_size=size)


def test_enter_follows_a_port_and_a_change_of_health_lays_nothing_out():
    app = OnePage(GraphPage, lives.PICK)

    async def script(pilot):
        assert app.page.interest == Interest(nodes=True)
        await pilot.press("down", "enter", "tab", "end", "enter")
        assert app.followed == [("Topics", "pose/target"), ("Topics", "sim/objects")]
        laid_out = lay_out.cache_info().misses
        failed = replace(lives.NODES[1], health=Health.FAILED, detail="ended with status 3")
        app.page.show_live(replace(lives.PICK, nodes=(lives.NODES[0], failed, *lives.NODES[2:])))
        await pilot.pause()
        assert "✗ failed  ended with status 3" in text(app)
        assert lay_out.cache_info().misses == laid_out
        app.page.show_live(replace(lives.PICK, topics_note="Not measured."), "GRA")
        await pilot.pause()
        assert "▸grasp" in text(app)
        assert "Hz" not in text(app)

    drive(app, script)


def test_the_cursor_stays_in_sight_and_hostile_text_stays_text_at_every_size():
    chain = [Node(f"n{n}", "x.py", (("in", f"n{n - 1}/out"),), ("out",)) for n in range(63)]
    last = Node(
        HOSTILE, HOSTILE, ((HOSTILE, "n62/out"), ("a", HOSTILE)), (HOSTILE,), detail=HOSTILE
    )
    app = OnePage(GraphPage, Live(nodes=(*chain, last)))

    async def script(pilot):
        assert "more →" in text(app)
        app.page.select("n40")
        await pilot.pause()
        assert "▸n40" in text(app)
        await pilot.press("end")
        assert text(app).count(SHOWN_AS) >= 3
        assert "\x1b" not in text(app)
        await resize_through(pilot)
        assert "▸[bold red]x" in text(app)

    drive(app, script)
