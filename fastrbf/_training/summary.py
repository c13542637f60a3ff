"""Statistics of columns, in float64. Rows of weight 0 may hold anything, and are left out."""

from typing import NamedTuple

import numpy as np

from .._arrays import Array
from .._core import engines


class ColumnSummary(NamedTuple):
    weight: float  # of all the rows
    mean: Array
    deviation: Array
    low: Array
    high: Array

    @classmethod
    def of(cls, values: Array, weights: Array | None) -> "ColumnSummary":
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
    def merged(cls, parts: "list[ColumnSummary]") -> "ColumnSummary":
        """The variance is that between the parts' means plus the mean of their variances."""
        if len(parts) == 1:
            return parts[0]
        weights, means, deviations, lows, highs = map(np.array, zip(*parts, strict=True))
        between = cls.of(means, weights)
        within = np.hypot.reduce(deviations * np.sqrt(weights / between.weight)[:, None])
        deviation = np.hypot(between.deviation, within)
        return cls(between.weight, between.mean, deviation, lows.min(axis=0), highs.max(axis=0))
