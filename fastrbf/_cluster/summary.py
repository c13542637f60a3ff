"""Exact statistics of columns, made chunk by chunk."""

from typing import NamedTuple

import numpy as np

from .._kernels.arguments import Array
from .._training.columns import extremes, moments


class Columns(NamedTuple):
    weight: float
    mean: Array
    deviation: Array
    low: Array
    high: Array

    @classmethod
    def of(cls, values: Array, weights: Array | None) -> "Columns":
        total = len(values) if weights is None else float(weights.sum())
        return cls(total, *moments(values, weights), *extremes(values, weights))

    @classmethod
    def merged(cls, parts: "list[Columns]") -> "Columns":
        weights, means, deviations, lows, highs = (
            np.array(field, np.float64) for field in zip(*parts, strict=True)
        )
        mean, between = moments(means, weights)
        within = np.hypot.reduce(deviations * np.sqrt(weights / weights.sum())[:, None])
        return cls(
            weights.sum(), mean, np.hypot(between, within), lows.min(axis=0), highs.max(axis=0)
        )

    def stand_in(self) -> Array:
        """Two rows with this mean and deviation."""
        return np.array([self.mean - self.deviation, self.mean + self.deviation])
