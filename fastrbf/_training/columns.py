"""Statistics of columns, in float64. Rows of weight 0 may hold anything, and are left out."""

import numpy as np

from .._core import engines
from .._kernels.arguments import Array


def extremes(values: Array, weights: Array | None) -> Array:
    """Two rows: the least and the greatest value of each column."""
    return engines[64].column_statistics(values, weights)[:2]


def moments(values: Array, weights: Array | None) -> tuple[Array, Array]:
    """The weighted mean and deviation of each column; offsets cost no digits."""
    statistics = engines[64].column_statistics
    least, greatest = extremes(values, weights)
    size = np.maximum(greatest - least, 1e-300)
    total_weight = len(values) if weights is None else weights.sum()
    rough = least + size * (statistics(values, weights, least, 1 / size)[2] / total_weight)
    shift, square = statistics(values, weights, rough, 1 / size)[2:] / total_weight
    return rough + size * shift, size * np.sqrt(np.maximum(square - shift**2, 0))


def distinct_rows(rows: Array) -> tuple[Array, Array, Array]:
    """The first place of each distinct row, which of them each row is, and how often each comes."""
    plain = np.add(rows, 0.0, order="C")  # no negative zeros
    keys = plain.view(f"V{plain[0].nbytes}").ravel()
    return np.unique(keys, return_index=True, return_inverse=True, return_counts=True)[1:]
