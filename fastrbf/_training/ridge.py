"""Ridge regression on the units' values, with an unpenalised bias.

Both routes reduce the rows a block at a time to a square, so memory doesn't grow with them. Its
columns stand for the units, the bias and the targets.
"""

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy import linalg

from .._kernels.arguments import FLOAT64, Array
from .data import Data, row_blocks
from .plan import RBFPlan
from .rbf import RBFModel, unit_values
from .resources import serial_blas

_RIDGES = 10.0 ** np.arange(-14, 1, 0.5)  # times the largest squared singular value
_SAFE_RIDGE = 1e-9  # times the Gram matrix's trace: above it, normal equations lose nothing useful


class Spectrum(NamedTuple):
    """Of the units' columns, with the bias projected out."""

    squares: Array  # the squared singular values
    along: Array  # the targets in the basis of the left singular vectors
    rest: float  # the squared error outside that basis

    def cross_validate(self, n_rows: int, ridge: float | None) -> tuple[float, float]:
        """The least generalised cross-validation error, and the ridge that gives it.

        A degree of freedom counts 1.2, which guards against chance fits.
        """
        least = _RIDGES * (self.squares.max(initial=0) or 1.0)
        ridges = least if ridge is None else np.array([max(ridge, least[0])])
        left_over = ridges[:, None] / (self.squares + ridges[:, None])
        spare_rows = np.maximum(n_rows - 1.2 * (1 - left_over).sum(axis=1) - 1, 1e-6)
        errors = (self.rest + left_over**2 @ (self.along**2).sum(axis=1)) / spare_rows**2
        return float(errors.min()), float(ridges[errors.argmin()])


def fit_ridge(model: RBFModel, data: Data, plan: RBFPlan) -> RBFModel:
    """By the normal equations if the ridge makes them safe, and otherwise by QR and SVD."""
    with serial_blas(len(model.centers) < 1000):
        solution = None if plan.ridge == 0 else _by_gram(model, data, plan)
        weights, bias = solution or _by_qr(model, data, plan)
    return model._replace(weights=weights, bias=bias)


def validation_error(model: RBFModel, sample: Data, plan: RBFPlan) -> float:
    """From the normal equations, which are exact enough to compare widths."""
    m = len(model.centers)
    gram = _without_bias(_gram([sample], model, plan.normalize), m)
    return _gram_spectrum(gram, m).cross_validate(sample.n_rows, plan.ridge)[0]


def _blocks(parts: list[Data], model: RBFModel, normalize: bool) -> Iterator[tuple[Array, Array]]:
    """The units' columns, and those of the bias and the targets, times the weights' roots."""
    width = len(model.centers) + 1 + parts[0].n_outputs
    for part in parts:
        for rows in row_blocks(len(part.X), width, least=2 * width):
            block = part.take(rows).counted()
            if len(block.X):
                units = unit_values(model, block.X, normalize, FLOAT64)
                others = np.column_stack([np.ones(len(units)), block.target_matrix()])
                if block.weights is not None:
                    units *= np.sqrt(block.weights)[:, None]
                    others *= np.sqrt(block.weights)[:, None]
                yield units, others


def _gram(parts: list[Data], model: RBFModel, normalize: bool) -> Array:
    m = len(model.centers)
    gram = np.zeros((m + 1 + parts[0].n_outputs,) * 2)
    for units, others in _blocks(parts, model, normalize):
        gram[:m, :m] += units.T @ units
        gram[m:, :m] += others.T @ units
        gram[m:, m:] += others.T @ others
    gram[:m, m:] = gram[m:, :m].T
    return gram


def _without_bias(gram: Array, m: int) -> Array:
    projected: Array = gram - np.outer(gram[m], gram[m] / gram[m, m])
    return projected


def _gram_spectrum(gram: Array, m: int) -> Spectrum:
    squares, vectors = np.linalg.eigh(gram[:m, :m])
    kept = squares > _RIDGES[0] * max(squares[-1], 0)
    along = vectors[:, kept].T @ gram[:m, m + 1 :] / np.sqrt(squares[kept])[:, None]
    rest = max(np.trace(gram[m + 1 :, m + 1 :]) - np.sum(along**2), 0.0)
    return Spectrum(squares[kept], along, rest)


def _by_gram(model: RBFModel, data: Data, plan: RBFPlan) -> tuple[Array, Array] | None:
    m = len(model.centers)
    whole = reduce(np.add, data.per_place(_gram, model, plan.normalize))
    gram, ridge = _without_bias(whole, m), plan.ridge
    if ridge is None:
        ridge = _gram_spectrum(gram, m).cross_validate(data.n_rows, None)[1]
    if ridge <= _SAFE_RIDGE * np.trace(whole[:m, :m]):
        return None
    gram[range(m), range(m)] += ridge
    weights = linalg.cho_solve(linalg.cho_factor(gram[:m, :m].T), gram[:m, m + 1 :])
    return weights, (whole[m, m + 1 :] - whole[m, :m] @ weights) / whole[m, m]


def _triangle_of(stack: Array) -> Array:
    factors = linalg.lapack.dgeqrt(min(32, *stack.shape), stack, overwrite_a=True)[0]
    return np.triu(factors[: stack.shape[1]])


def _triangle(parts: list[Data], model: RBFModel, normalize: bool) -> Array:
    """R of the QR factorisation; here the bias comes first, so that it is projected out first."""
    triangle = np.empty((0, len(model.centers) + 1 + parts[0].n_outputs))
    for units, others in _blocks(parts, model, normalize):
        triangle = _triangle_of(np.block([[triangle], [others[:, :1], units, others[:, 1:]]]))
    return triangle


def _by_qr(model: RBFModel, data: Data, plan: RBFPlan) -> tuple[Array, Array]:
    m = len(model.centers)
    triangle, *others = data.per_place(_triangle, model, plan.normalize)
    if others:
        triangle = _triangle_of(np.vstack([triangle, *others]))
    units, targets = triangle[1:, 1 : 1 + m], triangle[1:, 1 + m :]
    left, values, right = np.linalg.svd(units, full_matrices=False)
    along, ridge = left.T @ targets, plan.ridge
    if ridge is None:
        spectrum = Spectrum(values**2, along, np.sum((targets - left @ along) ** 2))
        ridge = spectrum.cross_validate(data.n_rows, None)[1]
    kept = values > np.finfo(plan.dtype).eps * 10 * np.linalg.norm(triangle[:, : 1 + m])
    weights = right[kept].T @ ((values[kept] / (values[kept] ** 2 + ridge))[:, None] * along[kept])
    return weights, (triangle[0, 1 + m :] - triangle[0, 1 : 1 + m] @ weights) / triangle[0, 0]
