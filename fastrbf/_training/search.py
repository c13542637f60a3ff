"""A one-dimensional search for a width."""

from collections.abc import Callable
from functools import cache


def downhill(error: Callable[[float], float], ratio: float, most_steps: int = 8) -> float:
    """Starting from 1, multiply or divide by `ratio` while that lowers `error` by over 1%."""
    at = cache(lambda step: error(ratio**step))
    for direction in (1, -1):
        step = 0
        while abs(step) < most_steps and at(step + direction) < 0.99 * at(step):
            step += direction
        if step:
            return ratio**step
    return 1.0
