"""A one-dimensional search for a factor on beta."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from ..._arrays import Array
from ..._kernels.functions import sqdist

_MOST_STEPS = 40


def spanning_factor(beta: Array, points: Array) -> float:
    """The factor at which a typical unit reaches across all the points."""
    exponent = float(np.median(beta) * points.var(axis=0, dtype=np.float64).sum())
    return 0.5 / exponent if exponent else 1.0


def isolating_factor(beta: Array, centers: Array) -> float:
    """The factor at which a typical unit barely reaches its nearest neighbour."""
    distances = sqdist(centers, centers)
    nearest = np.median(distances.min(axis=1, where=distances > 0, initial=np.inf))
    return float(np.clip(0.25 / (np.median(beta) * nearest), 1, 1e6))


def best_factor(
    error: Callable[[float], float], ratio: float, down_to: float = 1.0, up_to: float = 1.0
) -> float:
    """The power of `ratio` with the least error, where a gain counts if it is over 1%.

    It looks at least `down_to` and `up_to` given factors. The error is flat as long as the units
    see only one cluster of the points, or are too wide to see a rapid variation.
    """
    at = cache(lambda step: error(ratio**step))

    def best_towards(direction: int, limit: float) -> int:
        best = step = 0
        while abs(step) < _MOST_STEPS and (
            step == best
            or (at(best) == math.inf and direction > 0)
            or direction * step < direction * math.log(limit, ratio)
        ):
            step += direction
            if at(step) < 0.99 * at(best):
                best = step
        return best

    return ratio ** min(best_towards(1, up_to), best_towards(-1, down_to), key=at)
