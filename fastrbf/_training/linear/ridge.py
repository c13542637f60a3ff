"""Ridge regression on the units' values, with an unpenalised bias.

Both routes reduce the rows a block at a time to a square, so memory doesn't grow with them. Its
columns stand for the bias, the units and the targets. The large products and factorisations are all
SciPy's, because NumPy's BLAS has threads of its own, which would spin against them.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
from scipy import linalg

from ..._arrays import FLOAT64, Array, DType, row_blocks
from ..._models.rbf import RBFNetwork
from ..data import Data, Dataset
from ..resources import serial_blas

_RIDGES = 10.0 ** np.arange(-14, 1, 0.5)  # times the largest squared singular value
_WORST_MISS = 4  # times the targets' variance
_SAFE_RIDGE = 1e-9  # times the Gram matrix's trace: above it, normal equations lose nothing useful


class Spectrum(NamedTuple):
    """Of the units' columns, with the bias projected out."""

    squares: Array  # the squared singular values
    along: Array  # the targets in the basis of the left singular vectors
    rest: float  # the squared error outside that basis

    def ridge(self, n_rows: int, dtype: DType, given: float | None = None) -> float:
        """The one of least generalised cross-validation error, unless one is given.

        A degree of freedom counts 1.2, which guards against chance fits.
        """
        ridges = _RIDGES * (self.squares.max(initial=0) or 1.0)
        if given is not None:
            return float(max(given, ridges[0]))
        # A smaller ridge would give weights whose sum cancels beyond the network's precision.
        ridges = ridges[(30 * np.finfo(dtype).eps) ** 2 <= _RIDGES]
        left_over = ridges[:, None] / (self.squares + ridges[:, None])
        spare_rows = n_rows - 1.2 * (1 - left_over).sum(axis=1) - 1
        squares = self.rest + left_over**2 @ (self.along**2).sum(axis=1)
        errors = np.where(spare_rows > 0, squares / np.maximum(spare_rows, 1e-6) ** 2, np.inf)
        return float(ridges[errors.argmin()])


def fit_ridge(model: RBFNetwork, data: Dataset, ridge: float | None) -> RBFNetwork:
    """By the normal equations if the ridge makes them safe, and otherwise by QR and SVD."""
    with serial_blas(model.n_units < 1000):
        solution = None if ridge == 0 else _by_gram(model, data, ridge)
        weights, bias = solution or _by_qr(model, data, ridge)
    return replace(model, weights=weights, bias=bias)


def validation_error(model: RBFNetwork, sample: Data, ridge: float | None) -> float:
    """By leave-one-out, from the normal equations, which are exact enough to compare widths.

    Generalised cross-validation would overlook an isolated row that its own unit fits.
    """
    m, rows = model.n_units, np.vstack(list(_blocks([sample], model)))
    gram = linalg.blas.dsyrk(1.0, rows.T, lower=True)
    spectrum, basis = _gram_spectrum(*_without_bias(gram, m))
    kept = spectrum.squares / (spectrum.squares + spectrum.ridge(sample.n_rows, model.dtype, ridge))
    means: Array = gram[1:, 0] / gram[0, 0]
    centred = rows[:, 1:] - rows[:, :1] * means
    left = centred[:, :m] @ basis
    misses = centred[:, m:] - left @ (kept[:, None] * spectrum.along)
    leverages = rows[:, 0] ** 2 / gram[0, 0] + left**2 @ kept
    slack = 1 - leverages
    errors = np.where(
        slack > 1e-9, np.sum(misses**2, axis=1) / np.maximum(slack, 1e-9) ** 2, np.inf
    )
    # Capped, or one far-off row would decide.
    variance = np.sum(centred[:, m:] ** 2) / gram[0, 0]
    return float(np.minimum(errors, _WORST_MISS * variance * rows[:, 0] ** 2).sum())


def _width(parts: list[Data], model: RBFNetwork) -> int:
    return 1 + model.n_units + parts[0].targets.n_outputs


def _blocks(parts: list[Data], model: RBFNetwork) -> Iterator[Array]:
    """Rows of those columns, times the roots of their weights."""
    width = _width(parts, model)
    for part in parts:
        for rows in row_blocks(len(part.X), 4 * width, least=4 * width):
            block = part.take(rows).counted()
            if len(block.X):
                units = model.mapped_activations(model.input_map.apply(block.X, FLOAT64))
                matrix = np.column_stack([np.ones(len(units)), units, block.target_matrix()])
                if block.weights is not None:
                    matrix *= np.sqrt(block.weights)[:, None]
                yield matrix


def _gram(parts: list[Data], model: RBFNetwork) -> Array:
    """Its lower triangle."""
    gram = np.zeros((_width(parts, model),) * 2, order="F")
    for matrix in _blocks(parts, model):
        gram = linalg.blas.dsyrk(1.0, matrix.T, 1.0, gram, lower=True, overwrite_c=True)
    return gram


def _without_bias(gram: Array, m: int) -> tuple[Array, Array, float]:
    """Projects the bias out: units by units (lower), units by targets, the targets' square."""
    sums = gram[1:, 0] / np.sqrt(gram[0, 0])
    units = linalg.blas.dsyr(-1.0, sums[:m], lower=True, a=gram[1 : 1 + m, 1 : 1 + m])
    products = gram[1 + m :, 1 : 1 + m].T - np.outer(sums[:m], sums[m:])
    return units, products, float(np.sum(gram.diagonal()[1 + m :] - sums[m:] ** 2))


def _gram_spectrum(units: Array, products: Array, total: float) -> tuple[Spectrum, Array]:
    """Also the matrix that takes the units' columns to their left singular vectors."""
    squares, vectors = linalg.eigh(units, driver="evd", check_finite=False)
    kept = squares > _RIDGES[0] * max(squares[-1], 0)
    along = linalg.blas.dgemm(1.0, vectors, products, trans_a=True)[kept]
    roots = np.sqrt(squares[kept])
    along /= roots[:, None]
    rest = max(total - np.sum(along**2), 0.0)
    return Spectrum(squares[kept], along, rest), vectors[:, kept] / roots


def _by_gram(model: RBFNetwork, data: Dataset, ridge: float | None) -> tuple[Array, Array] | None:
    m = model.n_units
    gram = reduce(np.add, data.map_partitions(partial(_gram, model=model)))
    units, products, total = _without_bias(gram, m)
    if ridge is None:
        ridge = _gram_spectrum(units, products, total)[0].ridge(data.n_rows, model.dtype)
    if ridge <= _SAFE_RIDGE * gram.diagonal()[1 : 1 + m].sum():
        return None
    units[np.diag_indices(m)] += ridge
    factor = linalg.cho_factor(units, lower=True, overwrite_a=True, check_finite=False)
    weights = linalg.cho_solve(factor, products, check_finite=False)
    return weights, (gram[1 + m :, 0] - gram[1 : 1 + m, 0] @ weights) / gram[0, 0]


def _triangle_of(stack: Array) -> Array:
    factors = linalg.lapack.dgeqrt(min(32, *stack.shape), stack, overwrite_a=True)[0]
    return np.triu(factors[: stack.shape[1]])


def _triangle(parts: list[Data], model: RBFNetwork) -> Array:
    """R of the QR factorisation."""
    triangle = np.zeros((0, _width(parts, model)))
    for matrix in _blocks(parts, model):
        triangle = _triangle_of(np.vstack([triangle, matrix]))
    return triangle


def _by_qr(model: RBFNetwork, data: Dataset, ridge: float | None) -> tuple[Array, Array]:
    m = model.n_units
    triangle, *others = data.map_partitions(partial(_triangle, model=model))
    if others:
        triangle = _triangle_of(np.vstack([triangle, *others]))
    units, targets = triangle[1:, 1 : 1 + m], triangle[1:, 1 + m :]
    left, values, right = linalg.svd(units, full_matrices=False, check_finite=False)
    along = left.T @ targets
    if ridge is None:
        spectrum = Spectrum(values**2, along, np.sum((targets - left @ along) ** 2))
        ridge = spectrum.ridge(data.n_rows, model.dtype)
    kept = values > np.finfo(model.dtype).eps * 10 * np.linalg.norm(triangle[:, : 1 + m])
    weights = right[kept].T @ ((values[kept] / (values[kept] ** 2 + ridge))[:, None] * along[kept])
    return weights, (triangle[0, 1 + m :] - triangle[0, 1 : 1 + m] @ weights) / triangle[0, 0]
