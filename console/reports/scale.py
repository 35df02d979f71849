"""Where a value falls along an axis, and which values to label."""

import math
from collections.abc import Sequence

from console.reports.document import Axis

_LARGEST = 1e300  # so that a span is finite
_DECADES = 3  # of spread, from which an axis is logarithmic
_MARGIN = 0.07


class Scale:
    """It holds every value and limit, and as much of `ends` as does not flatten them."""

    def __init__(
        self, axis: Axis, values: Sequence[float], ends: Sequence[float], span: tuple[int, int]
    ) -> None:
        values = [*values, *axis.limits]
        low, high = min(values), max(values)
        self.is_log = not axis.is_count and 0 < low * 10**_DECADES < high
        self._is_whole, self._span = axis.is_count or self.is_log, span
        low, high = self._flat(low), self._flat(high)
        room = high - low if high - low > 1e-9 * abs(high) + 1 / _LARGEST else abs(high) + 1
        reach = [min(max(self._flat(end), low - room), high + room) for end in ends]
        low, high = min([low, *reach]), max([high, *reach])
        high += room * (low == high == 0)  # a count has nothing below it
        margin = _MARGIN * max(high - low, room)
        self._low, self._high = low - margin, high + margin

    def __call__(self, value: float) -> float:
        share = (self._flat(value) - self._low) / (self._high - self._low)
        start, end = self._span
        return round(start + min(max(share, 0), 1) * (end - start), 1)

    def ticks(self) -> list[tuple[float, str]]:
        """Where each falls, and its label, with enough digits to tell them apart."""
        values = self._round_values()
        digits = next(n for n in range(6, 18) if len({f"{v:.{n}g}" for v in values}) == len(values))
        return [(self(value), f"{value:.{digits}g}") for value in values]

    def _round_values(self) -> list[float]:
        least = (self._high - self._low) / 6
        unit = 10.0 ** math.floor(math.log10(least))
        step = next(unit * n for n in (1, 2, 5, 10, 20) if unit * n >= least)
        step = max(step, 1) if self._is_whole else step
        steps = range(math.ceil(self._low / step), math.floor(self._high / step) + 1)
        if self.is_log:
            return [10.0 ** (n * step) for n in steps if abs(n * step) <= math.log10(_LARGEST)]
        return [n * step for n in steps if abs(n * step) <= _LARGEST]

    def _flat(self, value: float) -> float:
        value = min(max(value, -_LARGEST), _LARGEST)
        return math.log10(max(value, 1 / _LARGEST)) if self.is_log else value
