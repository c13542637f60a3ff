"""A unit at every row, and a surface through them all."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from ..._arrays import FLOAT32, FLOAT64, Array, distinct_rows, row_blocks
from ..._kernels.functions import activations, forward, sqdist
from ..._models.rbf import RBFNetwork
from ..config import RBFConfig
from ..data import Data
from ..resources import serial_blas
from .widths import best_factor, spanning_factor

# The largest residual that counts as passing through, in deviations of the targets.
_MISS = {FLOAT64: 2e-7, FLOAT32: 1e-4}
_SEARCH_ROWS = 600
_NARROWING = 1.5
_REFINEMENTS = 10
_CLEARLY_WORSE = 3  # times the mean squared error
_LEAST_RIDGE, _NOISE_RIDGE = 1e-14, 1e-8  # on the diagonal, times the root of its length


class _Width(NamedTuple):
    factor: float  # on the starting beta
    ridge: float
    error: float  # the mean squared miss of a row that is left out


class _Solution(NamedTuple):
    factor: Array  # Cholesky's
    weights: Array
    passes: bool


def interpolate(
    model: RBFNetwork, data: Data, config: RBFConfig, search: bool, rng: np.random.Generator
) -> RBFNetwork | None:
    """Solve with the targets' mean as the bias; None if the matrix is too near to singular.

    With `search`, the widths are chosen by leave-one-out; without, the units must have one beta
    already. Repeated rows count as one, with their mean target.
    """
    rows = model.input_map.apply(data.X, model.dtype)
    if not np.array_equal(rows, model.mapped_centers) or not (
        search or np.all(model.beta == model.beta[0])
    ):
        return None
    firsts, group, counts = distinct_rows(rows)
    points = rows[firsts]
    weights = data.row_weights
    totals = np.column_stack([np.bincount(group, weights * y) for y in data.target_matrix().T])
    targets = totals / np.bincount(group, weights)[:, None]
    bias = targets.mean(axis=0)
    targets -= bias
    beta = np.median(model.beta, axis=0, keepdims=True).astype(np.float64)
    sums = counts[:, None] if config.normalize else None
    with serial_blas(len(points) < 1500):
        if search:
            may_differ = config.widths != "shared" and not config.normalize
            units = _searched_units(points, targets, sums, beta, may_differ, rng)
        else:
            solution = _solve(points, _aim(points, targets, sums, beta), beta, margin=10)
            units = (beta, solution.weights) if solution and solution.passes else None
    if units is None:
        return None
    beta = np.broadcast_to(units[0], (len(points), model.beta.shape[1]))
    return replace(model, beta=beta[group], weights=(units[1] / counts[:, None])[group], bias=bias)


def _aim(points: Array, targets: Array, counts: Array | None, beta: Array) -> Array:
    """A normalised network, which has `counts`, divides by the sum of its units."""
    return targets if counts is None else targets * forward(points, points, beta, counts)


def _searched_units(
    points: Array,
    targets: Array,
    counts: Array | None,
    beta: Array,
    may_differ: bool,
    rng: np.random.Generator,
) -> tuple[Array, Array] | None:
    """The beta and the weights."""
    some = np.sort(rng.permutation(len(points))[:_SEARCH_ROWS])
    with serial_blas():
        ideal, passing = _best_widths(points[some], targets[some], beta)

    def rescue(error: float) -> tuple[Array, Array] | None:
        needed = may_differ and error > _CLEARLY_WORSE * ideal.error
        return (
            _two_scales(points, targets, float(beta.mean()) * ideal.factor, ideal.ridge, error)
            if needed
            else None
        )

    if units := rescue(passing.error):
        return units
    for narrowings in range(30):  # more points than the search saw may need narrower units
        tried = beta * passing.factor * _NARROWING**narrowings
        solution = _solve(points, _aim(points, targets, counts, tried), tried, margin=10)
        if solution and solution.passes:
            units = rescue(_left_out_error(solution.factor, targets)) if narrowings > 1 else None
            return units or (tried, solution.weights)
    return rescue(np.inf)


def _best_widths(points: Array, targets: Array, beta: Array) -> tuple[_Width, _Width]:
    """The best of all, and the best that passes through the points."""

    @cache
    def trial(factor: float, ridge: float) -> tuple[float, bool]:
        solution = _solve(points, targets, beta * factor, ridge)
        if solution is None:
            return np.inf, False
        return _left_out_error(solution.factor, targets), solution.passes

    def passing_error(factor: float) -> float:
        error, passes = trial(factor, _LEAST_RIDGE)
        return error if passes else np.inf

    def best_with(ridge: float) -> _Width:
        factor = best_factor(lambda f: trial(f, ridge)[0], 4.0, spanning_factor(beta, points))
        return _Width(factor, ridge, trial(factor, ridge)[0])

    ideal = best_with(_LEAST_RIDGE)
    best = ideal.factor * best_factor(lambda f: passing_error(ideal.factor * f), 2.0)
    # The best is often the widest that passes, and the error rises steeply from there.
    for ratio in (2**0.5, 2**0.25):
        wider = passing_error(best / ratio) < passing_error(best)
        best = best / ratio if wider else min(best, best * ratio, key=passing_error)
    if ideal.error > 1e-4 * targets.var():  # the targets may be noisy
        ideal = min(ideal, best_with(_NOISE_RIDGE), key=lambda width: width.error)
    return ideal, _Width(best, _LEAST_RIDGE, passing_error(best))


def _limit(points: Array, targets: Array) -> float:
    return _MISS[points.dtype] * float(targets.std())


def _residual(points: Array, targets: Array, beta: Array, weights: Array) -> Array:
    """In the precision of `points`, as `predict` will see it."""
    with np.errstate(over="ignore"):  # weights beyond float32 just fail to pass through
        return np.asarray(targets - forward(points, points, beta, weights))


def _solve(
    points: Array, targets: Array, beta: Array, ridge: float = _LEAST_RIDGE, margin: float = 1
) -> _Solution | None:
    """Refinement stops once the weights pass through by `margin`."""
    matrix = activations(points.astype(FLOAT64), points, beta)
    matrix.flat[:: len(points) + 1] += ridge * np.sqrt(len(points))
    factor, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
    if failed:
        return None
    # Refinement takes back what the larger diagonal costs.
    weights, residual = np.zeros_like(targets), targets
    limit, miss = _limit(points, targets), np.inf
    for left in reversed(range(_REFINEMENTS)):
        weights += lapack.dpotrs(factor, residual, lower=True)[0]
        residual = _residual(points, targets, beta, weights)
        miss, before = float(np.abs(residual).max()), miss
        if miss <= limit / margin or miss * min(miss / before, 1) ** left > limit:
            break  # close enough, or too slow to get there
    return _Solution(factor, weights, miss <= limit)


def _left_out_error(factor: Array, targets: Array) -> float:
    """Left out, row i would be missed by weights[i] / inverse[i, i]. Overwrites `factor`."""
    weights = lapack.dpotrs(factor, targets, lower=True)[0]
    inverse_factor = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
    diagonal = np.einsum("ij,ij->j", inverse_factor, inverse_factor)
    return float(np.mean((weights / diagonal[:, None]) ** 2))


def _two_scales(
    points: Array, targets: Array, beta: float, ridge: float, to_beat: float
) -> tuple[Array, Array] | None:
    """Wide units for the shape, and narrow ones for the little that those miss.

    Rounded or noisy targets at crowded points would force a single width to be so narrow that the
    surface sags between them. Pivoting finds as many wide units as are independent.
    """
    exact = points.astype(FLOAT64)
    gaps = np.concatenate([
        np.partition(sqdist(exact[block], exact), 1)[:, 1]
        for block in row_blocks(len(exact), len(exact))
    ])  # fmt: skip
    for tolerance in ridge * np.geomspace(10, 1e7, 5):
        matrix = activations(exact, exact, beta).T
        pivots, rank = lapack.dpstrf(matrix, tolerance, lower=True, overwrite_a=True)[1:3]
        betas = 4 / np.maximum(gaps[:, None], 1e-30)
        betas[pivots[:rank] - 1] = beta
        matrix = activations(exact, exact, betas, out=matrix.T).T
        factors, swaps, singular = lapack.dgetrf(matrix, overwrite_a=True)
        if not singular:
            weights = lapack.dgetrs(factors, swaps, targets, trans=1)[0]
            if np.abs(_residual(points, targets, betas, weights)).max() <= _limit(points, targets):
                # A narrow unit's weight is what the others would miss its row by.
                misses = weights[pivots[rank:] - 1]
                return (betas, weights) if misses.size and np.mean(misses**2) < to_beat else None
    return None
