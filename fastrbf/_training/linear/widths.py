"""A one-dimensional search for a factor on beta."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from ..._arrays import Array

_MOST_STEPS = 40


def spanning_factor(beta: Array, points: Array) -> float:
    """The factor at which a typical unit reaches across all the points."""
    exponent = float(np.median(beta) * points.var(axis=0, dtype=np.float64).sum())
    return 0.5 / exponent if exponent else 1.0


def best_factor(error: Callable[[float], float], ratio: float, down_to: float = 1.0) -> float:
    """The power of `ratio` with the least error, where a gain counts if it is over 1%.

    It looks at least `down_to` a given factor, because the error is flat as long as the units see
    only one cluster of the points.
    """
    at = cache(lambda step: error(ratio**step))
    wider = narrower = step = 0
    while step > -_MOST_STEPS and (step == wider or ratio**step > down_to):
        step -= 1
        if at(step) < 0.99 * at(wider):
            wider = step
    while narrower < _MOST_STEPS and (
        at(narrower) == math.inf or at(narrower + 1) < 0.99 * at(narrower)
    ):
        narrower += 1
    return ratio ** min(narrower, wider, key=at)
