"""The scene of `pick-labels`: only the print says which carton is which."""

from dataclasses import replace
from difflib import SequenceMatcher

import numpy as np
import pytest
from scipy.stats import chi2_contingency

from dataflows.graph.settings import SceneSettings
from dataflows.robots.registry import arm_named
from dataflows.trusted.games import rules_of
from dataflows.trusted.printing import print_labels
from dataflows.trusted.scene import cartons_of
from dataflows.trusted.shelf import CARTON_COLOURS, draw_layout

PANDA, SCENE, SEEDS = arm_named("panda"), SceneSettings(task="labels"), range(1000)


def layout_of(seeds):
    return rules_of(SCENE)(seeds, SCENE, PANDA).layout


def wanted(layout):
    return layout.names[np.arange(len(layout.target)), layout.target]


@pytest.fixture(scope="module")
def layout():
    return layout_of(SEEDS)


def test_the_cartons_stand_as_in_pick_and_each_shelf_depends_on_its_seed_alone(layout):
    plain, alone = draw_layout(SEEDS, SCENE, PANDA), layout_of([7])
    for name in ("poses", "mass_kg", "friction", "target"):
        assert (getattr(layout, name) == getattr(plain, name)).all()
    assert (alone.names[0] == layout.names[7]).all()
    assert (alone.colours[0] == layout.colours[7]).all()
    assert all(len(set(names)) == 5 for names in layout.names)


def test_nearly_every_wanted_name_of_other_seeds_is_new(layout):
    assert np.isin(wanted(layout_of(range(5000, 5300))), layout.names).mean() < 0.01


def test_most_shelves_hold_a_look_alike_which_is_as_often_shorter_as_longer(layout):
    longer = [
        np.sign(len(other) - len(name))
        for name, names in zip(wanted(layout), layout.names, strict=True)
        for other in names
        if other != name and SequenceMatcher(None, name, other).ratio() > 0.75
    ]
    assert 0.6 < len(longer) / len(SEEDS) < 0.8
    assert abs(np.mean(longer)) < 0.1


def test_neither_colour_nor_size_tells_the_wanted_carton(layout):
    colours = layout.colours[np.arange(len(SEEDS)), layout.target]
    counts = np.zeros((5, 5))
    np.add.at(counts, (layout.target, (colours[:, None] == CARTON_COLOURS).all(2).argmax(1)), 1)
    assert counts.min() > 20
    assert chi2_contingency(counts).pvalue > 0.01


def test_a_label_shows_the_name_and_not_whether_it_is_wanted():
    layout = layout_of([3])
    other_wanted = replace(layout, target=(layout.target + 1) % 5)
    renamed = replace(layout, names=np.roll(layout.names, 1))
    tops = (print_labels(each, 0, 3) for each in (layout, other_wanted, renamed))
    for top, same, different in zip(*tops, strict=True):
        assert (top["+z"] == same["+z"]).all()
        assert (top["+z"] != different["+z"]).any()


def test_the_scene_view_gives_the_printed_names(layout):
    assert [box.name for box in cartons_of(layout, 4, layout.poses[4])] == list(layout.names[4])
