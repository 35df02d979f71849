"""What the robot makes of a conversation, with names that no scene has."""

import numpy as np
import pytest

from dataflows.graph.schemas import Act
from dataflows.nodes.talk.chooser import free_place
from dataflows.nodes.talk.reasoning import decide
from dataflows.trusted import phrases

NAMES = ["barley", "green tea", "mints"]
OFFER = "person: mints\nrobot: Shall I bring the mints?\nperson: "


@pytest.mark.parametrize(
    ("conversation", "in_tray", "act", "words"),
    [
        ("", [], Act.ASK, "Which would you like: barley, green tea, mints?"),
        ("person: Have you any GREEN-TEA?", [], Act.CONFIRM, "bring the green tea?"),
        ("person: barly pls", [], Act.CONFIRM, "bring the barley?"),
        ("person: I'd like the quinoa", [], Act.ASK, "I see no quinoa."),
        ("person: barley or mints", [], Act.ASK, "one at a time"),
        ("person: anything but not barley", [], Act.ASK, "Which would you like"),
        ("person: ¿qué?", [], Act.ASK, "did not understand"),
        (OFFER + "barley rather than mints", [], Act.CONFIRM, "bring the barley?"),
        (OFFER + "yes, barley", [], Act.CONFIRM, "bring the barley?"),
        (OFFER + "nope", [], Act.ASK, "Which would you like"),
        (OFFER + "yes, or rather quinoa", [], Act.CONFIRM, "a yes or a no"),
        (OFFER + "yes\nperson: trade the mints for barley", ["mints"], Act.CONFIRM, "mints back"),
        (OFFER + "yes\nperson: wrong one", ["mints"], Act.ASK, "Which would you like"),
        (OFFER + "yes", ["mints"], Act.ASK, "I have brought the mints"),
    ],
)
def test_it_speaks_and_stays_still_until_the_person_agrees(conversation, in_tray, act, words):
    decision = decide(conversation, NAMES, in_tray)
    assert (decision.act, decision.fetch) == (act, "")
    assert words in decision.text


def test_it_goes_only_for_a_carton_that_it_still_sees():
    assert decide(OFFER + "Yeah, that's it!", NAMES, ["barley"]).fetch == "mints"
    assert "cannot see the mints" in decide(OFFER + "yes", NAMES[:2], []).text
    assert decide("person: mints", [], []).act is Act.REFUSE


def test_no_correction_of_the_script_is_taken_for_a_yes_with_or_without_its_stops():
    for phrase in phrases.CORRECTIONS:
        text = phrase.format(new="barley", old="mints")
        for spelt in (text, text.replace(",", "").replace("'", "").upper()):
            assert decide(OFFER + spelt, NAMES, []).text == "Shall I bring the barley?", spelt


def test_a_carton_goes_back_into_the_widest_gap_or_nowhere():
    levels_m = np.array([[(0.4, -0.3, 0.1), (0.6, 0.3, 0.1)]])
    others_m = np.array([(0.45, y, 0.15) for y in (-0.2, -0.1, 0.2)])
    assert free_place(levels_m, others_m, 0.07) == pytest.approx((0.46, 0.05, 0.1), abs=0.005)
    assert free_place(levels_m, np.vstack([others_m, (0.45, 0.05, 0.15)]), 0.07) is None
