"""A unit at every row, and a surface through them all."""

from functools import cache

import numpy as np
from scipy.linalg import lapack

from .._kernels.arguments import FLOAT32, FLOAT64, Array
from .._kernels.functions import activations, forward
from .columns import distinct_rows
from .data import Data
from .plan import RBFPlan
from .rbf import RBFModel
from .resources import serial_blas
from .search import downhill

# The largest residual that counts as passing through, in deviations of the targets.
_MISS = {FLOAT64: 2e-7, FLOAT32: 1e-4}
_SEARCH_ROWS = 600
_NARROWING = 1.5
_REFINEMENTS = 10


def interpolate(
    model: RBFModel, data: Data, plan: RBFPlan, search: bool, rng: np.random.Generator
) -> RBFModel | None:
    """Solve with the targets' mean as the bias; None if the matrix is too near to singular.

    With `search`, all units get the beta of least leave-one-out error that can be solved for;
    without, they must have one beta already. Repeated rows count as one, with their mean target.
    """
    rows = model.input_map.apply(data.X, plan.dtype)
    if not np.array_equal(rows, model.mapped_centers) or not (
        search or np.all(model.beta == model.beta[0])
    ):
        return None
    firsts, group, counts = distinct_rows(rows)
    points = rows[firsts]
    weights = np.ones(len(rows)) if data.weights is None else data.weights
    totals = np.column_stack([np.bincount(group, weights * y) for y in data.target_matrix().T])
    targets = totals / np.bincount(group, weights)[:, None]
    bias = targets.mean(axis=0)
    targets -= bias
    beta = np.median(model.beta, axis=0, keepdims=True).astype(np.float64)
    if search:
        some = np.sort(rng.permutation(len(points))[:_SEARCH_ROWS])
        with serial_blas():
            beta *= _best_factor(points[some], targets[some], beta)
    for _ in range(30 if search else 1):
        # A normalised network divides by the sum of its units, so there it must aim higher.
        sums = forward(points, points, beta, counts[:, None]) if plan.normalize else 1
        with serial_blas(len(points) < 1500):
            solved = _solve(points, targets * sums, beta, margin=10)
        if solved is not None:
            return model._replace(
                beta=np.broadcast_to(beta, model.beta.shape),
                weights=(solved[1] / counts[:, None])[group],
                bias=bias,
            )
        beta *= _NARROWING
    return None


def _solve(
    points: Array, targets: Array, beta: Array, margin: float = 1
) -> tuple[Array, Array] | None:
    """The Cholesky factor and the weights, if they pass through in the precision of `points`.

    Refinement stops once they do so by `margin`.
    """
    matrix = activations(points.astype(FLOAT64), points, beta)
    matrix.flat[:: len(points) + 1] += 1e-14 * np.sqrt(len(points))  # above rounding error
    factor, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
    if failed:
        return None
    # Refinement takes back what the larger diagonal costs.
    weights, residual = np.zeros_like(targets), targets
    limit, miss = _MISS[points.dtype] * targets.std(), np.inf
    for left in reversed(range(_REFINEMENTS)):
        weights += lapack.dpotrs(factor, residual, lower=True)[0]
        with np.errstate(over="ignore"):  # weights beyond float32 just fail to pass through
            residual = targets - forward(points, points, beta, weights)
        miss, before = float(np.abs(residual).max()), miss
        if miss <= limit / margin or miss * min(miss / before, 1) ** left > limit:
            break  # close enough, or too slow to get there
    return (factor, weights) if miss <= limit else None


def _best_factor(points: Array, targets: Array, beta: Array) -> float:
    @cache
    def error(factor: float) -> float:
        solved = _solve(points, targets, beta * factor)
        if solved is None:
            return np.inf
        # Left out, row i would be missed by weights[i] / inverse[i, i].
        weights = lapack.dpotrs(solved[0], targets, lower=True)[0]
        inverse_factor = lapack.dtrtri(solved[0], lower=True, overwrite_c=True)[0]
        diagonal = np.einsum("ij,ij->j", inverse_factor, inverse_factor)
        return float(np.mean((weights / diagonal[:, None]) ** 2))

    solvable = next((2.0**step for step in range(30) if error(2.0**step) < np.inf), 1.0)
    coarse = solvable * downhill(lambda factor: error(solvable * factor), 2.0)
    # The best is often the widest that can be solved for, and the error rises steeply from there.
    return min((coarse * 2 ** (step / 4) for step in (0, -1, -2, -3, 1, 2)), key=error)
