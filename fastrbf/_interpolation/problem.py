"""The equations to solve: distinct points, and a basis scaled to their spread."""

import math
from typing import NamedTuple

import numpy as np

from .._core import interpolation_loops
from .kernel import TRAITS, Floats, Indices, Kernel, monomial_powers


class Problem(NamedTuple):
    """Find w and a with ``(K + diag(smoothing)) w + P a = values`` and ``P.T w = 0``."""

    kernel: Kernel
    points: Floats
    values: Floats  # (points, columns)
    smoothing: Floats

    def take(self, rows: Indices) -> Problem:
        return Problem(self.kernel, self.points[rows], self.values[rows], self.smoothing[rows])


def scaled_kernel(basis: str, epsilon: float, degree: int, points: Floats) -> tuple[Kernel, float]:
    """The kernel to work with, and the factor that the smoothing takes for the same surface.

    A polyharmonic spline is given the width of the data, so that its values neither overflow nor
    carry a large logarithm. That multiplies it by a number, and adds to the thin-plate spline a
    multiple of r**2, which the polynomial absorbs.
    """
    least_degree, order, _ = TRAITS[basis]
    powers = monomial_powers(points.shape[1], degree)
    side = interpolation_loops().longest_side(points)
    if side and not 1e-140 < side < 1e140:
        raise ValueError(f"`y` spans {side:g}, and its squares don't fit in float64. Rescale it.")
    if order is None or degree < least_degree or not side * epsilon:
        return Kernel(basis, epsilon * epsilon, powers), 1.0
    # The limit keeps the factor finite, so that a smoothing of 0 stays 0.
    exponent = min(max(-order * math.log2(side * abs(epsilon)), -1000), 1000)
    return Kernel(basis, side**-2, powers), 2**exponent


def merge_repeats(problem: Problem, exact_only: bool = False) -> Problem:
    """Replace each set of equal points by one that gives the same surface.

    Its value is their mean, weighted by 1 / smoothing. If some have no smoothing, it is the plain
    mean of those. With `exact_only`, smoothed points are left as they are.
    """
    first = interpolation_loops().first_occurrences(problem.points)
    if first is None:
        return problem
    kernel, points, values, smoothing = problem
    rows, exact = np.arange(len(points)), smoothing == 0
    if exact_only:
        first = np.where(exact, first, len(rows) + rows)
    _, kept, group = np.unique(first, return_index=True, return_inverse=True)
    least = np.full(len(kept), np.inf)
    np.minimum.at(least, group, np.abs(smoothing))
    weights = np.divide(least[group], smoothing, out=np.ones(len(rows)), where=~exact)
    totals = np.bincount(group, weights)
    means = np.zeros((len(kept), values.shape[1]))
    np.add.at(means, group, values * (weights / totals[group])[:, None])
    return Problem(kernel, points[kept], means, least / totals)
