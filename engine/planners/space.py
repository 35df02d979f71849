"""Configurations as points in the unit cube. Position matters, and names do not."""

import math
import random
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, product

import numpy as np
from numpy.typing import NDArray

from engine.core.contract import Param, effective
from engine.core.model import Config, Value
from engine.core.planner import PlannerView

Array = NDArray[np.float64]

_APART = 0.35  # either way, in the column of an unordered choice


class Space:
    def __init__(self, params: dict[str, Param]) -> None:
        self.params = params
        self.size = len(params)
        self._axes = [_Span(p) if p.range else _Menu(p) for p in params.values()]
        # The parameter behind each column of `features`.
        self.owner = np.repeat(np.arange(self.size), [axis.columns for axis in self._axes])
        self.ordered = np.array([axis.ordered for axis in self._axes])
        self.whole = np.array([axis.whole for axis in self._axes])
        # The distance between neighbouring values; 0 where there is a continuum.
        self.grain = np.array([axis.grain for axis in self._axes])

    def features(self, points: Array) -> Array:
        """Centred inputs for a model."""
        pairs = zip(self._axes, points.T, strict=True)
        return np.column_stack([axis.features(u) for axis, u in pairs])

    def slopes(self, by_parameter: Array | float) -> Array:
        """For each column of `features`. Only a parameter's position can have one."""
        first = np.diff(self.owner, prepend=-1) > 0
        sloped = self.ordered | (np.bincount(self.owner) == 1)
        slopes: Array = (by_parameter * sloped)[self.owner] * first
        return slopes

    def encode(self, config: Config) -> Array:
        return self.encode_all([config]).ravel()

    def encode_all(self, configs: Iterable[Config]) -> Array:
        rows, pairs = list(configs), zip(self.params, self._axes, strict=True)
        return np.column_stack([axis.encode([row[name] for row in rows]) for name, axis in pairs])

    def decode(self, point: Array, parent: Config | None = None) -> Config:
        """Rounded to three significant digits, except for values unchanged from `parent`."""
        return {
            name: parent[name] if parent and u == axis.encode([parent[name]])[0] else axis.decode(u)
            for name, axis, u in zip(self.params, self._axes, point.tolist(), strict=True)
        }

    def snap(self, points: Array) -> Array:
        """Move choices and whole numbers to the values that they would be run with."""
        pairs = zip(self._axes, points.clip(0, 1).T, strict=True)
        return np.column_stack([axis.snap(u) for axis, u in pairs])


class _Span:
    """A parameter with a range."""

    columns, ordered = 1, True

    def __init__(self, param: Param) -> None:
        assert param.range
        self._least, self._most = param.range
        self._log, self.whole = param.log, param.whole
        self.grain = self.whole / (self._most - self._least + 1)
        # Half a step at each end gives the outermost whole numbers their full share.
        ends = np.array(param.range) + self.whole * np.array([-0.5, 0.5])
        self._low, self._high = np.log(ends) if param.log else ends

    def features(self, u: Array) -> Array:
        return u - 0.5

    def encode(self, values: Sequence[Value]) -> Array:
        return self._position(np.array(values, float))

    def decode(self, u: float) -> Value:
        value = float(self._value(np.array(u)))
        # A range such as [1000, 1001] needs more digits than three to hold a hundred values.
        share = abs(value) / (self._most - self._least)
        digits = max(3, math.ceil(math.log10(max(share, 1))) + 2)
        value = min(max(float(f"{value:.{digits}g}"), self._least), self._most)
        return round(value) if self.whole else float(value)

    def snap(self, u: Array) -> Array:
        if not self.whole:
            return u
        return self._position(self._value(u).round().clip(self._least, self._most))

    def _position(self, value: Array) -> Array:
        u: Array = ((np.log(value) if self._log else value) - self._low) / (self._high - self._low)
        return u

    def _value(self, u: Array) -> Array:
        value: Array = self._low + u * (self._high - self._low)
        return np.exp(value) if self._log else value


class _Menu:
    """A parameter with choices. Numbers lie in order, evenly spaced; others have no order."""

    def __init__(self, param: Param) -> None:
        self.ordered = all(type(option) in (int, float) for option in param.options)
        self.whole = all(type(option) is int for option in param.options)
        self._options = sorted(param.options, key=float) if self.ordered else list(param.options)
        self._index = {(o, isinstance(o, bool)): k for k, o in enumerate(self._options)}
        count = len(self._options)
        self.grain = 1 / count
        marks = _APART * (2 * np.eye(count) - 1)
        self._table = np.linspace(-0.5, 0.5, count)[:, None]
        if count > 2 and not self.ordered:
            self._table = marks
        elif count > 2 and _starts_with_a_switch([float(option) for option in self._options]):
            self._table = np.hstack([self._table, marks[:, :1]])
        self.columns = self._table.shape[1]

    def features(self, u: Array) -> Array:
        return self._table[self._place(u)]

    def encode(self, values: Sequence[Value]) -> Array:
        places = (self._index[value, isinstance(value, bool)] for value in values)
        return np.array([(place + 0.5) / len(self._options) for place in places])

    def decode(self, u: float) -> Value:
        return self._options[int(self._place(np.array(u)))]

    def snap(self, u: Array) -> Array:
        return (self._place(u) + 0.5) / len(self._options)

    def _place(self, u: Array) -> NDArray[np.int_]:
        return (u * len(self._options)).clip(0, len(self._options) - 1).astype(int)


def _starts_with_a_switch(numbers: Sequence[float]) -> bool:
    """Before numbers that span decades, 0 or -1 often means "off" or "all", and not "least"."""
    return numbers[0] <= 0 < numbers[1] <= numbers[-1] / 10


def generator(view: PlannerView) -> np.random.Generator:
    """Seeded by the evidence and not by a count of calls, so a resumed search draws the same."""
    key = f"{view.seed}:{len(view.trials)}:{len(view.refused)}:{len(view.pending)}"
    return np.random.default_rng(random.Random(key).getrandbits(128))


def first_new(view: PlannerView, configs: Iterable[Config]) -> Config:
    """Or else any that is left. With none left, one that the loop blocks as a duplicate."""
    defaults = {name: param.default for name, param in view.params.items()}
    return effective(
        view.params, next(filter(view.is_open, chain(configs, _every(view))), defaults)
    )


def _every(view: PlannerView) -> Iterator[Config]:
    """Of a range, only as many values as it takes to hold a new one."""
    enough = 2 * (len(view.trials) + len(view.refused) + len(view.pending)) + 2
    values: list[list[Value]] = []
    for name, param in view.params.items():
        options: Iterable[Value] = param.options
        if param.range:
            low, high = param.range
            whole = islice(range(int(low), int(high) + 1), enough)
            options = whole if param.whole else np.linspace(low, high, enough).tolist()
        values.append([value for value in options if view.admits({name: value})])
    for row in product(*values):
        yield dict(zip(view.params, row, strict=True))
