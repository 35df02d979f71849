"""The rules of `pick-labels`: those of `pick`, on a shelf where only print tells cartons apart."""

import random
from dataclasses import replace

import numpy as np

from dataflows.trusted.names import draw_names
from dataflows.trusted.rules import Rules
from dataflows.trusted.shelf import Layout


class LabelRules(Rules):
    def draw(self) -> Layout:
        """The cartons stand as in `pick` with the same seed, and the same one is wanted."""
        layout = super().draw()
        names, colours = [], []
        for seed, target, palette in zip(self.seeds, layout.target, layout.colours, strict=True):
            rng = random.Random(f"names {seed}")
            wanted, *others = draw_names(rng, len(palette))
            rng.shuffle(others)
            names.append([*others[:target], wanted, *others[target:]])
            colours.append(rng.sample(list(palette), len(palette)))
        return replace(layout, names=np.array(names), colours=np.array(colours))
