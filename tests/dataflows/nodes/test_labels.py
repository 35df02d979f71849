"""Labels read by Tesseract from rendered frames, and what is made of doubtful readings."""

from dataclasses import replace

import numpy as np
import pytest

from dataflows.graph.bench import Bench
from dataflows.graph.frames import pack, unpack
from dataflows.nodes.vision import named
from dataflows.nodes.vision.boxes import find_cartons
from dataflows.nodes.vision.crops import name_line
from dataflows.nodes.vision.labels import Search
from dataflows.nodes.vision.reader import Line, Reading, read_both_ways
from dataflows.nodes.vision.spelling import certainty, doubtful, weigh
from engine.core.errors import BlockedError
from engine.core.profile import load_profile
from tests.support.labels import by_label, search
from tests.support.pick import PICK, WORKING
from tests.support.turns import Turns, sent

# The first view will do for one. The other wants small print, beside its look-alike.
CLEAR, SMALL = 7, 64
NONSENSE = Reading("wv (yen", 0.1)


@pytest.fixture(scope="module")
def turns():
    return Turns("pick-labels", 2)


def test_it_picks_by_the_label_and_looks_again_only_where_it_is_unsure(turns):
    verdicts = turns.play([CLEAR, SMALL], by_label, **WORKING)
    assert {seed: (v.outcome, v.frames) for seed, v in verdicts.items()} == {
        CLEAR: ("success", 1),
        SMALL: ("success", 2),
    }


def test_without_a_second_look_it_refuses_small_print(turns):
    verdict = turns.play([SMALL], by_label, looks=0)[SMALL]
    assert (verdict.outcome, verdict.frames) == ("refused", 1)


def test_it_reports_what_it_read_and_refuses_a_name_one_letter_from_it(turns):
    turn = turns.begin([CLEAR], looks=2, min_confidence=0.2)
    name = turn.task["target"][0]
    turn.task["target"][0] = name[0] + "y" + name[2:]
    seen = search(turn)
    assert name in seen["name"][0]
    assert turn.current.frames[0] == 3
    assert named.choose(turn.task, seen, turn.params["pose"])[1]["act"][0] == "refuse"


def test_a_camera_that_gives_nothing_uses_up_a_look_and_is_named(turns, capsys):
    turn = turns.begin([SMALL])
    searching = Search(turn.task, turn.frames, turn.params["detector"])
    assert searching.look["camera"].tolist() == ["close", ""]
    searching.hear(sent(pack([None, None])))
    assert searching.look is None
    assert "'close' gave no view" in capsys.readouterr().err


def test_a_label_that_is_cut_off_or_blank_is_not_read(turns):
    frame = unpack(turns.begin([CLEAR]).frames, 0)
    carton = find_cartons(frame)[0]
    cut = replace(frame, rgb=frame.rgb[: int(carton.top[0].mean())])
    blank = replace(frame, rgb=np.full_like(frame.rgb, 255))
    assert name_line(frame, carton)
    assert (name_line(cut, carton), name_line(blank, carton)) == (None, None)


def test_an_empty_line_keeps_its_place_among_the_readings(turns):
    turn = turns.begin([CLEAR])
    frame, empty = unpack(turn.frames, 0), Line(np.full((40, 200), 255, np.uint8), 100)
    line = name_line(frame, find_cartons(frame)[0])
    nothing, ways = read_both_ways([empty, line])
    assert [reading.confidence for reading in nothing] == [0, 0]
    assert max(ways, key=lambda reading: reading.confidence).text in turn.current.layout.names


def shelf(*cartons):
    """Each carton is a (text, confidence) for each view, and Bromo 80 is wanted."""
    return [weigh([(Reading(*view), NONSENSE) for view in views], "Bromo 80") for views in cartons]


@pytest.mark.parametrize(
    "rival",
    [
        [],
        [("Bromo 80", 0.6)],
        [("Bromo 60", 0.15)],
        [("|", 0.95)],
        [("Bromo 80", 0.9), ("Bromo 60", 0.5)],
    ],
)
def test_a_clear_match_is_not_taken_while_another_label_may_say_the_same(rival):
    labels = shelf([("Bromo 80", 0.95)], rival, [("Jisset Rye", 0.5)])
    assert max(certainty(labels, place) for place in range(3)) < 0.2
    assert doubtful(labels, 0.7) == [0, 1]


def test_a_clearer_view_settles_which_of_two_it_is():
    labels = shelf([("Bromo 80", 0.5), ("Brorno 80", 0.95)], [("Bro 8", 0.3), ("'BROMO 80.", 0.9)])
    assert certainty(labels, 0) == 0
    assert certainty(labels, 1) > 0.8
    assert doubtful(labels, 0.7) == []


def test_confident_nonsense_does_not_rule_out_a_label_that_reads_as_the_name_the_other_way_up():
    def ruled_out(other_way):
        return weigh([(Reading("08 OwWo1g", 0.5), other_way)], "Bromo 80").ruled_out

    assert ruled_out(Reading("Bromo 80", 0.4)) < 0.7 < ruled_out(NONSENSE)


def test_a_machine_without_tesseract_is_blocked_and_told_how_to_install_it(monkeypatch, tmp_path):
    path = PICK.with_name("pick-labels") / "profile.toml"
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BlockedError, match="sudo apt-get install tesseract-ocr"):
        Bench.load(load_profile(path), path)
