"""A unit at every row, and a surface through them all."""

from functools import cache

import numpy as np
from scipy.linalg import lapack

from .._kernels.arguments import FLOAT64, Array
from .._kernels.functions import activations, forward
from .data import Data
from .rbf import RBFModel
from .resources import serial_blas
from .search import downhill

_MISS = 3e-7  # the largest residual that counts as passing through, in deviations of the targets
_SEARCH_ROWS = 600
_NARROWING = 1.5


def interpolate(
    model: RBFModel, data: Data, search: bool, rng: np.random.Generator
) -> RBFModel | None:
    """Solve with the targets' mean as the bias; None if the matrix is too near to singular.

    With `search`, the shared beta is the one of least leave-one-out error that can be solved for.
    Repeated rows count as one, with their mean target.
    """
    rows = model.input_map.apply(data.X, FLOAT64)
    if not np.allclose(rows, model.mapped_centers):
        return None
    points, group, counts = np.unique(rows, axis=0, return_inverse=True, return_counts=True)
    group = group.ravel()
    weights = np.ones(len(rows)) if data.weights is None else data.weights
    targets = np.column_stack([np.bincount(group, weights * y) for y in data.target_matrix().T])
    targets /= np.bincount(group, weights)[:, None]
    bias = targets.mean(axis=0)
    targets -= bias
    beta = model.beta[:1].astype(np.float64)
    if search:
        some = np.sort(rng.permutation(len(points))[:_SEARCH_ROWS])
        with serial_blas():
            beta *= _best_factor(points[some], targets[some], beta)
    for _ in range(30 if search else 1):
        with serial_blas(len(points) < 1500):
            solved = _solve(points, targets, beta)
        if solved is not None:
            return model._replace(
                beta=np.broadcast_to(beta, model.beta.shape),
                weights=(solved[1] / counts[:, None])[group],
                bias=bias,
            )
        beta *= _NARROWING
    return None


def _solve(points: Array, targets: Array, beta: Array) -> tuple[Array, Array] | None:
    """The Cholesky factor and the weights, if those pass through the targets."""
    matrix = activations(points, points, beta)
    matrix.flat[:: len(points) + 1] += 1e-14 * np.sqrt(len(points))  # above rounding error
    factor, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
    if failed:
        return None
    weights = lapack.dpotrs(factor, targets, lower=True)[0]
    miss = np.abs(forward(points, points, beta, weights) - targets).max()
    return (factor, weights) if miss <= _MISS * targets.std() else None


def _best_factor(points: Array, targets: Array, beta: Array) -> float:
    @cache
    def error(factor: float) -> float:
        solved = _solve(points, targets, beta * factor)
        if solved is None:
            return np.inf
        # Left out, row i would be missed by weights[i] / inverse[i, i].
        inverse_factor = lapack.dtrtri(solved[0], lower=True, overwrite_c=True)[0]
        diagonal = np.einsum("ij,ij->j", inverse_factor, inverse_factor)
        return float(np.mean((solved[1] / diagonal[:, None]) ** 2))

    solvable = next((2.0**step for step in range(30) if error(2.0**step) < np.inf), 1.0)
    return solvable * downhill(lambda factor: error(solvable * factor), 2.0)
