"""Chooses between the direct solve and iteration, and reports a solve that missed."""

import math
import warnings

from scipy.linalg import LinAlgWarning
from scipy.spatial import KDTree

from .dense import solve_directly
from .iterative import solve_iteratively
from .kernel import TRAITS, Floats
from .problem import Problem, merge_repeats
from .progress import Report
from .surface import Surface

SMALL = 2000  # so many points are always solved directly
# Iteration takes more steps in more dimensions, and its cost grows with the columns.
_DIRECT_POINTS_PER_DIMENSION = 1000
# It may never converge for a smooth basis, so there the solve stays direct up to a 3.2 GB matrix.
_MOST_DIRECT_POINTS = 20_000


def arranged(problem: Problem) -> Problem:
    """Without repeats, and if large, in the order of a k-d tree.

    Iteration needs that order. It also makes sums more accurate, since the large weights of close
    points then cancel at once.
    """
    problem = merge_repeats(problem)
    return problem.take(KDTree(problem.points).indices) if len(problem.points) > SMALL else problem


def solves_directly(problem: Problem) -> bool:
    kernel, points, values, smoothing = problem
    if len(points) <= SMALL:
        return True
    traits = TRAITS[kernel.basis]
    if kernel.powers.sum(axis=1).max(initial=-1) < traits.least_degree or smoothing.min() < 0:
        return True  # conjugate gradients need a positive definite system
    limit: float = _MOST_DIRECT_POINTS
    if traits.rough:
        limit = min(limit, _DIRECT_POINTS_PER_DIMENSION * kernel.ndim * math.sqrt(values.shape[1]))
    return len(points) <= limit


def solve(problem: Problem, allowed: Floats, report: Report) -> tuple[Surface, float]:
    """The surface of an `arranged` problem, and its largest residual over the `allowed` one."""
    if solves_directly(problem):
        return solve_directly(problem, allowed)
    return solve_iteratively(problem, allowed, report)


def warn_of_miss(miss: float, tol: float, basis: str, stacklevel: int) -> None:
    advice = "Add `smoothing` (it can be 'auto'), merge points that nearly coincide"
    if TRAITS[basis].order is None:
        advice += ", raise `epsilon`"
    if basis != "linear":
        rougher = "linear" if basis == "thin_plate_spline" else "thin_plate_spline"
        advice += f", use kernel='{rougher}'"
    warnings.warn(
        f"The surface misses its data by up to {miss * tol:.2g} standard deviations of `d`, and "
        f"`tol` is {tol:g}: the equations are too ill-conditioned. {advice}, or raise `tol`.",
        LinAlgWarning,
        stacklevel=stacklevel + 1,
    )
