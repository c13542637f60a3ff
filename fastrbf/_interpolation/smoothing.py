"""Chooses the smoothing by cross-validation.

Each function takes a problem whose `smoothing` says only how the points' noise compares, and
returns the factor to multiply it by.
"""

import math
from functools import cache

import numpy as np
from scipy.spatial import KDTree

from .._arrays import distinct_rows
from .._core import interpolation_loops
from .kernel import Floats
from .local import Neighborhoods
from .problem import Problem
from .progress import progress
from .solve import solve

_MOST_EXACT_POINTS = 1000
_PATCHES, _PATCH_POINTS = 9, 100
_LEFT_OUT = 2000
_SOLVE_TOL = 1e-6
_COPY_NEIGHBORS, _COPY_DISTANCE = 12, 0.01  # a share of the distance to the last of those
_DECADES = 16  # searched in each direction, at most
_LEVEL = 3e-3  # a smaller relative change in the score counts as none


def _deviations(problem: Problem) -> Floats:
    return interpolation_loops().allowed_errors(problem.values, 1.0)


def without_copies(problem: Problem) -> Problem:
    """A point that repeats another's value, at nearly its place, only adds to that one's weight.

    It is the same measurement, as when a survey is merged twice with different rounding. Left in,
    each would predict the other, and the data would seem to have no noise.
    """
    points = problem.points
    if not problem.values.size:
        return problem
    with np.errstate(over="ignore"):
        _, value, repeats = distinct_rows(problem.values.astype(np.float32))
    rows = np.flatnonzero(repeats[value] > 1)
    if not len(rows) or len(points) <= 2 * _COPY_NEIGHBORS:
        return problem
    distances, nearest = KDTree(points).query(points[rows], _COPY_NEIGHBORS)
    same = (distances <= _COPY_DISTANCE * distances[:, -1:]) & (value[nearest] == value[rows, None])
    original = np.arange(len(points))
    original[rows] = np.where(same, nearest, rows[:, None]).min(axis=1)
    kept, counts = np.unique(original, return_counts=True)
    distinct = problem.take(kept)
    return distinct._replace(smoothing=distinct.smoothing / counts)


def _spectrum(problem: Problem) -> tuple[Floats, Floats]:
    """The eigenvalues and vectors of K on the weights that meet the constraint.

    Rows and columns are first scaled so that all points have the same noise.
    """
    kernel, points, _, smoothing = problem
    scale = smoothing[:, None] ** -0.5
    frame = np.array([points.mean(axis=0), np.ptp(points, axis=0)])
    frame[1, frame[1] == 0] = 1
    axes = np.linalg.qr(scale * kernel.monomials(frame, points), mode="complete")[0]
    free, matrix = axes[:, len(kernel.powers) :], scale * kernel.matrix(points) * scale.T
    eigenvalues, vectors = np.linalg.eigh(free.T @ matrix @ free)
    return np.abs(eigenvalues), free @ vectors


def _leave_one_out(problem: Problem) -> float:
    """Exactly, by Rippa's formula: point i is missed by ``w[i] / inverse(A)[i, i]``."""
    if len(problem.points) <= len(problem.kernel.powers) + 1:
        return 0.0  # all but one point determine the polynomial alone, whatever the smoothing
    eigenvalues, vectors = _spectrum(problem)
    parts = vectors.T @ (problem.values / _deviations(problem) / problem.smoothing[:, None] ** 0.5)
    # A point without which the polynomial is undetermined cannot be left out.
    vectors = vectors[(vectors**2).sum(axis=1) > 1e-12]
    factors = eigenvalues.max() * np.logspace(3, -14, 17 * 6 + 1)
    inverses = 1 / (eigenvalues + factors[:, None])
    diagonals = inverses @ (vectors**2).T
    errors = sum((((inverses * part) @ vectors.T / diagonals) ** 2).sum(axis=1) for part in parts.T)
    return float(factors[np.argmin(errors)])


def _typical_factor(problem: Problem) -> float:
    """One that damps about half of the finest detail: the median eigenvalue of small patches."""
    neighborhoods = Neighborhoods(problem, _PATCH_POINTS + 2 * len(problem.kernel.powers))
    middles = np.random.default_rng(0).choice(problem.points, _PATCHES)
    patches = neighborhoods.nearest(middles, neighborhoods.neighbors)
    spectra = np.array([_spectrum(problem.take(patch))[0] for patch in patches])
    # Repeated points and flat bases have eigenvalues that are mere rounding errors.
    return float(np.median(spectra[spectra >= 1e-10 * spectra.max(axis=1, keepdims=True)]))


def _generalized_cross_validation(problem: Problem, verbose: bool) -> float:
    """Minimise Craven and Wahba's ``|w|**2 / trace(inverse(A))**2``.

    The trace is estimated from one more column of random signs, as Girard and Hutchinson do.
    """
    kernel, points, values, noise = problem
    probe = np.random.default_rng(0).choice([-1.0, 1.0], len(points)) * noise**0.5
    columns = np.column_stack([values / _deviations(problem), probe])
    allowed = interpolation_loops().allowed_errors(columns, _SOLVE_TOL)
    allowed[0, -1] *= 100  # the probe is all noise, so its weights are never small
    start = _typical_factor(problem)

    @cache
    def score(decade: int) -> float:
        trial = Problem(kernel, points, columns, start * 10.0**decade * noise)
        with progress(verbose, "trying a smoothing") as report:
            surface, miss = solve(trial, allowed, report)
        weights = surface.weights
        size = np.sum(noise[:, None] * weights[:, :-1] ** 2) / np.sum(probe * weights[:, -1]) ** 2
        # Where the equations cannot be solved, more smoothing always counts as better.
        return math.log(size + 1e-300) if miss <= 1 else 1e4 - decade

    # Upwards the score may be level for a while, as between the spacing of near repeats and that of
    # the rest. Downwards it levels off for good, as the surface comes to interpolate.
    best = decade = 0
    while decade < _DECADES and score(decade + 1) < score(best) + _LEVEL:
        decade += 1
        best = min(best, decade, key=score)
    while -_DECADES < best <= 0 and score(best - 1) < score(best) - _LEVEL:
        best -= 1
    if abs(best) == _DECADES or not score(best) < min(score(best - 1), score(best + 1)):
        return start * 10.0**best
    below, above = score(best - 1) - score(best), score(best + 1) - score(best)
    return start * 10.0 ** (best + (below - above) / (2 * (below + above)))  # a parabola's vertex


def choose_smoothing(problem: Problem, verbose: bool) -> float:
    kernel, points, _, smoothing = problem
    interpolation_loops().polynomial_frame(*kernel, points, smoothing)  # raises if degenerate
    if len(points) <= _MOST_EXACT_POINTS:
        return _leave_one_out(problem)
    return _generalized_cross_validation(problem, verbose)


def choose_local_smoothing(problem: Problem, neighbors: int, verbose: bool) -> float:
    """Predict a sample of the points, each from its nearest others."""
    kernel, points, values, noise = problem
    neighbors = min(neighbors, len(points) - 1)
    rows = np.random.default_rng(0).permutation(len(points))[:_LEFT_OUT]
    members = Neighborhoods(problem, neighbors).nearest(points[rows], neighbors + 1)
    # Among equal points a row need not come first, or be found at all; then the farthest goes.
    own_last = np.argsort(members == rows[:, None], axis=1, kind="stable")
    members = np.take_along_axis(members, own_last[:, :-1], axis=1)
    deviations = _deviations(problem)
    factors = _typical_factor(problem) * np.logspace(8, -4, 12 * 3 + 1)
    errors = []
    with progress(verbose, "choosing the smoothing") as report:
        for factor in factors:
            predicted, _ = interpolation_loops().interpolate_locally(
                *kernel, points, values, factor * noise, deviations, members, points[rows], False
            )
            errors.append(np.sum(((predicted - values[rows]) / deviations) ** 2))
            report(len(errors) / len(factors))
    return float(factors[np.argmin(errors)])
