"""Statistics of columns, in float64. Rows of weight 0 may hold anything, and are left out."""

from typing import NamedTuple

import numpy as np

from .._arrays import Array
from .._core import engines


def resolution(low: Array, high: Array, float32: bool = True) -> Array:
    """The difference between `low` and `high` that rounding alone could make.

    With `float32`, values that float32 holds exactly are taken to have been computed in it.
    """
    precision: Array | float = 256 * np.finfo(np.float64).eps
    if float32:
        with np.errstate(over="ignore"):
            single = (low.astype(np.float32) == low) & (high.astype(np.float32) == high)
        precision = np.where(single, 8 * np.finfo(np.float32).eps, precision)
    size = np.maximum(np.abs(low), np.abs(high))
    # Whole numbers are counts or codes, as far as float64 can count.
    exact = (low == np.rint(low)) & (high == np.rint(high)) & (size < 2**53)
    return np.where(exact, 0, precision * size)


def outlying_distance(centred: Array) -> Array:
    """For each row of values about their median, ten times the upper quartile of their sizes.

    Ties with the median don't count, or a sparse column would be all outliers.
    """
    sizes = np.sort(np.abs(centred))
    places = sizes.shape[1] - 1 - np.count_nonzero(sizes, axis=1) // 4
    return np.asarray(10 * sizes[np.arange(len(sizes)), places])


class ColumnSummary(NamedTuple):
    weight: float  # of all the rows
    mean: Array
    deviation: Array
    low: Array
    high: Array

    @property
    def varies(self) -> Array:
        return self.high - self.low > resolution(self.low, self.high)

    @classmethod
    def of(cls, values: Array, weights: Array | None) -> ColumnSummary:
        """In three passes, each about the last one's result, so that offsets cost no digits."""
        statistics = engines[64].column_statistics
        low, high = statistics(values, weights)[:2]
        size = np.maximum(high - low, 1e-300)
        total = len(values) if weights is None else float(weights.sum())
        rough = low + size * (statistics(values, weights, low, 1 / size)[2] / total)
        shift, square = statistics(values, weights, rough, 1 / size)[2:] / total
        deviation = size * np.sqrt(np.maximum(square - shift**2, 0))
        return cls(total, rough + size * shift, deviation, low, high)

    @classmethod
    def merged(cls, parts: list[ColumnSummary]) -> ColumnSummary:
        """The variance is that between the parts' means plus the mean of their variances."""
        if len(parts) == 1:
            return parts[0]
        weights, means, deviations, lows, highs = map(np.array, zip(*parts, strict=True))
        between = cls.of(means, weights)
        within = np.hypot.reduce(deviations * np.sqrt(weights / between.weight)[:, None])
        deviation = np.hypot(between.deviation, within)
        return cls(between.weight, between.mean, deviation, lows.min(axis=0), highs.max(axis=0))
