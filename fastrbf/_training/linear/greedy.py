"""Forward selection of centres by orthogonal least squares (Chen, Cowan and Grant, 1991)."""

import numpy as np
from scipy.linalg.blas import dgemm, dgemv, dnrm2, dsymv

from ..._arrays import Array, row_blocks
from ..._kernels.functions import activations
from ..resources import require_memory, serial_blas

_DEPENDENT = 1e-20  # a column with less of its squared norm left adds only rounding error
_STALE = 1e-10  # a squared norm that updates have cut by this factor has few digits left


class _Selection:
    """An orthonormal basis of the chosen columns, and what each candidate would add to it.

    Rows are scaled by the roots of their weights. The first basis vector is the bias. The large
    products all go through SciPy's BLAS, because NumPy's has threads of its own.
    """

    def __init__(self, columns: Array, targets: Array, weights: Array, most: int) -> None:
        self.columns, self.roots = columns, np.sqrt(weights / weights.sum())
        self.basis = np.empty((most + 1, len(columns)))
        self.basis[0], self.size = self.roots, 1
        self.residual = self.project_out(targets.T * self.roots)
        self.full_norms = np.einsum("ij,ij,j->i", columns, columns, self.roots**2)
        self.floor = _STALE * self.full_norms
        self.norms = self.full_norms - self.products(self.roots) ** 2
        self.matches = np.array([self.products(row) for row in self.residual])
        self.independent = np.ones(len(columns), bool)

    def products(self, vector: Array) -> Array:
        """With every candidate; the matrix is symmetric, so only half of it is read."""
        product: Array = dsymv(1.0, self.columns.T, vector * self.roots)
        return product

    def project_out(self, vectors: Array) -> Array:
        basis = self.basis[: self.size]
        if vectors.ndim == 1:
            along = dgemv(1.0, basis.T, vectors, trans=True)
            return np.asarray(dgemv(-1.0, basis.T, along, 1.0, vectors))
        along = dgemm(1.0, basis.T, vectors.T, trans_a=True)
        return np.asarray(dgemm(-1.0, basis.T, along, 1.0, vectors.T).T)

    def refresh(self, candidates: Array) -> None:
        """Compute afresh what the updates have worn down."""
        for block in row_blocks(len(candidates), len(self.columns)):
            rows = candidates[block]
            rest = self.project_out(self.columns[rows] * self.roots)
            self.norms[rows] = norms = np.einsum("ij,ij->i", rest, rest)
            self.matches[:, rows] = self.residual @ rest.T
            least = _DEPENDENT * self.full_norms[rows]
            self.floor[rows] = np.maximum(_STALE * norms, least)
            self.independent[rows] = norms > least

    def best(self) -> int | None:
        """The candidate that lowers the squared error most, if any is independent."""
        if (stale := self.independent & (self.norms <= self.floor)).any():
            self.refresh(np.flatnonzero(stale))
        squares, gains = np.square(self.matches).sum(axis=0), np.full(len(stale), -1.0)
        best = int(np.divide(squares, self.norms, out=gains, where=self.independent).argmax())
        return best if self.independent[best] else None

    def add(self, candidate: int) -> None:
        # Twice is enough to keep the basis orthogonal.
        vector = self.project_out(self.project_out(self.columns[candidate] * self.roots))
        vector /= dnrm2(vector)
        self.basis[self.size], self.size = vector, self.size + 1
        along, products = self.residual @ vector, self.products(vector)
        self.residual -= along[:, None] * vector
        self.matches -= along[:, None] * products
        self.norms -= products**2
        self.independent[candidate] = False


def select_greedily(
    X: Array,
    targets: Array,
    beta: float | Array,
    most: int,
    *,
    goal: float = -1.0,
    weights: Array | None = None,
) -> Array:
    """Row numbers of up to `most` centres, in the order chosen.

    Stops once the mean squared error is at most `goal`, or no independent column is left.
    """
    require_memory(len(X), len(X), 1, "select from fewer rows, or use centers='kmeans'")
    X, most = X.astype(np.float64), min(most, len(X))
    weights = np.ones(len(X)) if weights is None else weights
    chosen: list[int] = []
    with serial_blas(len(X) < 1000):
        selection = _Selection(activations(X, X, beta), targets, weights, most)
        while len(chosen) < most and (candidate := selection.best()) is not None:
            selection.add(candidate)
            chosen.append(candidate)
            if goal >= 0 and np.sum(selection.residual**2) / targets.shape[1] <= goal:
                break
    return np.array(chosen or [0])
