"""The Gaussian process: an RBF network with a unit on every row, which also knows its errors.

Each output is ``mean + f(x) + noise``, with ``cov(f(x), f(z)) = variance * basis(x, z)`` and a flat
prior on the mean. This is ordinary kriging; see Rasmussen and Williams, "Gaussian Processes for
Machine Learning", sections 2.2, 2.7 and 5.4.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack

from .._arrays import FLOAT64, Array, row_blocks
from .._core import engines
from .rbf import RBFNetwork
from .record import require, require_choice, require_numbers

BASES = ("gaussian", "matern52", "matern32", "matern12")  # from the smoothest to the roughest
_UNIT_BETA = np.ones((1, 1))


def jitter_for(n_rows: int) -> float:
    """What a basis matrix's diagonal needs, for rounding errors to leave it positive definite."""
    return (n_rows + 8) * math.sqrt(1 + n_rows / 250) * 2.0**-52


def basis_matrix(rows: Array, centers: Array, basis: str) -> Array:
    """For points that are already multiplied by ``sqrt(beta)``."""
    return engines[64].pairwise(rows, centers, _UNIT_BETA, basis=basis)


class KrigingSystem:
    """The Cholesky factor L of ``K = basis_matrix + diag(diagonal)``.

    With the unknown mean integrated out, K's inverse gives way to ``P = L^-T (I - u u') L^-1``,
    where u is ``L^-1 @ ones`` at unit length. Vectors are the rows of their arrays.
    """

    def __init__(self, points: Array, basis: str, diagonal: Array | float) -> None:
        matrix = basis_matrix(points, points, basis)
        matrix.ravel()[:: len(points) + 1] += diagonal
        self.factor, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError("the basis matrix is not positive definite")
        ones = blas.dtrsv(self.factor, np.ones(len(points)), lower=True)
        self.mean_precision = float(ones @ ones)
        self.u = ones / math.sqrt(self.mean_precision)

    def log_determinant(self) -> float:
        """Of K, and of the mean's precision."""
        return 2 * float(np.log(self.factor.diagonal()).sum()) + math.log(self.mean_precision)

    def whiten(self, vectors: Array) -> Array:
        """``L^-1 @ vector``"""
        if len(vectors) == 1:  # the routine for matrices would first repack all of L
            return np.asarray(blas.dtrsv(self.factor, vectors[0], lower=True)[None])
        return np.asarray(blas.dtrsm(1.0, self.factor, vectors.T, lower=True).T)

    def residuals(self, vectors: Array) -> Array:
        """Whitened, and without their mean, so that a squared length is ``vector @ P @ vector``."""
        white = self.whiten(vectors)
        return np.asarray(white - (white @ self.u)[:, None] * self.u)

    def weights(self, residuals: Array) -> Array:
        """``P @ vector``, from the vector's `residuals`."""
        return np.asarray(blas.dtrsm(1.0, self.factor, residuals.T, lower=True, trans_a=True).T)

    def solve(self, vectors: Array) -> Array:
        """``K^-1 @ vector``"""
        return self.weights(self.whiten(vectors))

    def means(self, vectors: Array) -> Array:
        """By generalised least squares."""
        return np.asarray(self.whiten(vectors) @ self.u / math.sqrt(self.mean_precision))

    def precision(self) -> Array:
        """The upper triangle of P, with zeros below."""
        along = self.weights(self.u[None])[0]
        inverse = lapack.dpotri(self.factor, lower=True)[0]
        return np.asarray(blas.dsyr(-1.0, along, lower=True, a=inverse, overwrite_a=True).T)

    def pop_precision_diagonal(self) -> Array:
        """The diagonal of P. To need no second matrix, this uses the factor up."""
        along = self.weights(self.u[None])[0]
        inverse = lapack.dtrtri(self.factor, lower=True, overwrite_c=True)[0]
        del self.factor
        return np.asarray(np.einsum("ij,ij->j", inverse, inverse) - along**2)


@dataclass(frozen=True, eq=False, kw_only=True)
class GaussianProcess(RBFNetwork):
    """The network's outputs are the posterior means. Variances are in those outputs' units."""

    variance: Array  # of f, for each output
    diagonals: Array  # the noise over the variance, with the jitter: (1 or outputs, units)
    noise: Array  # as the estimator shows it: in the units of y, and for each output or each row
    new_noise: Array  # the variance of a new observation's noise, for each output
    loo_predictions: Array  # in the units and the shape of y

    def check(self, n_inputs: int, n_outputs: int) -> None:
        super().check(n_inputs, n_outputs)
        m = self.n_units
        require(self.dtype == FLOAT64 and not self.normalize, "a process is plain, in float64")
        require_choice("basis_", self.basis, *BASES)
        require_numbers("beta_", self.beta, (1, self.n_mapped))
        require_numbers("diagonals", self.diagonals, (1, m), (n_outputs, m), positive=True)
        rows = require_numbers("loo_predictions_", self.loo_predictions, (None,), (None, n_outputs))
        for name, values, shapes in (
            ("variance", self.variance, [(n_outputs,)]),
            ("new_noise", self.new_noise, [(n_outputs,)]),
            ("noise_", self.noise, [(), (n_outputs,), (len(rows),)]),
        ):
            require(require_numbers(name, values, *shapes).min() >= 0, f"{name} is negative")

    @cached_property
    def _points(self) -> Array:
        return np.asarray(self.mapped_centers * np.sqrt(self.beta))

    @cached_property
    def _first_system(self) -> KrigingSystem:
        """Not stored, as it is large, but kept, as an optimiser asks for one row at a time."""
        return KrigingSystem(self._points, self.basis, self.diagonals[0])

    def _systems(self) -> Iterator[KrigingSystem]:
        yield self._first_system
        for diagonal in self.diagonals[1:]:
            yield KrigingSystem(self._points, self.basis, diagonal)

    def _explained(self, system: KrigingSystem, points: Array) -> tuple[Array, Array]:
        """W and m of the posterior covariance, which is ``variance * (basis - W W' + m m')``."""
        white = system.whiten(basis_matrix(points, self._points, self.basis))
        # Products go through SciPy's BLAS, as the solve does: NumPy's has threads of its own.
        along = blas.dgemv(1.0, white.T, system.u, trans=True)
        return white, 1 / math.sqrt(system.mean_precision) - along

    def _scaled(self, rows: Array) -> Array:
        return np.asarray(self.input_map.apply(rows, FLOAT64) * np.sqrt(self.beta))

    def variances(self, rows: Array) -> Array:
        """Of a new observation at each row: (rows, outputs)."""
        shares = np.empty((len(rows), len(self.diagonals)))
        for column, system in enumerate(self._systems()):
            for block in row_blocks(len(rows), self.n_units):
                white, mean = self._explained(system, self._scaled(rows[block]))
                shares[block, column] = 1 - np.einsum("ij,ij->i", white, white) + mean**2
        shares = np.maximum(shares, 0) + jitter_for(self.n_units)
        return np.asarray(shares * self.variance + self.new_noise)

    def covariances(self, rows: Array) -> Array:
        """Of new observations at the rows: (rows, rows, outputs)."""
        points, each = self._scaled(rows), np.arange(len(rows))
        shares = np.empty((len(rows), len(rows), len(self.diagonals)))
        for column, system in enumerate(self._systems()):
            white, mean = self._explained(system, points)
            prior = basis_matrix(points, points, self.basis)
            upper = blas.dsyrk(1.0, white.T, trans=True)
            shares[..., column] = prior - (upper + np.triu(upper, 1).T) + np.outer(mean, mean)
        shares[each, each] = np.maximum(shares[each, each], 0) + jitter_for(self.n_units)
        out: Array = shares * self.variance
        out[each, each] += self.new_noise
        return out
