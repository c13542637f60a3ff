"""The matrices that carry Chebyshev expansions from box to box.

Between two boxes that don't touch, a basis function is nearly a polynomial in the coordinates u
and v within each: the sum of ``M[a, b] T_a(u) T_b(v)``. This is the black-box method of Fong and
Darve, with coefficients in place of values on a grid. Most of the coefficients are negligible, so
the matrices need no compression.
"""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander
from scipy.sparse import csr_array, vstack

from ..._core import interpolation_loops
from ..kernel import Floats, Indices, Kernel
from .symmetry import images, term_places

HIGHEST_DEGREE = {1: 28, 2: 28, 3: 22}
_ROUNDING = 2 * np.finfo(float).eps  # of a coefficient, as a share of the largest


class Interaction(NamedTuple):
    """A matrix as the core's `interact` takes it."""

    bands: Floats
    tails: Floats
    places: Indices
    signs: Floats


class Shift(NamedTuple):
    """A matrix as the core's `shift` takes it."""

    starts: Indices
    columns: Indices
    entries: Floats
    places: Indices
    signs: Floats


class Terms(NamedTuple):
    """The terms of an expansion. Those of a lower degree come first, whatever the highest is."""

    exponents: Indices
    lexicographic: Indices
    places: Indices  # under each symmetry
    signs: Floats


@lru_cache(maxsize=64)
def terms_up_to(ndim: int, degree: int) -> Terms:
    grid = np.indices((degree + 1,) * ndim).reshape(ndim, -1).T
    grid = grid[grid.sum(axis=1) <= degree]
    order = np.argsort(grid.sum(axis=1), kind="stable")
    places, signs = images(grid[order])
    return Terms(grid[order], np.argsort(order), places.copy(), signs.copy())


@cache
def _transform(count: int) -> Floats:
    """From the values at `count` Chebyshev points to the coefficients."""
    angles = np.outer(np.arange(count), 2 * np.arange(count)[::-1] + 1) % (4 * count)
    matrix = 2 / count * np.cos(np.pi / (2 * count) * angles)
    matrix[0] /= 2
    return matrix


def _expand(kernel: Kernel, middle: Floats, half_side: float, count: int) -> Floats:
    """The Chebyshev coefficients of the basis function on a cube of differences."""
    axes = [center + half_side * chebpts1(count) for center in middle]
    grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    values = kernel.at(grid.reshape(-1, kernel.ndim))
    for _ in axes:
        values = values.reshape(count, -1).T @ _transform(count).T
    return values.reshape(grid.shape[:-1])


def truncation_errors(kernel: Kernel, shape: Indices, half_side: float) -> Floats:
    """For each degree, the largest coefficient left out; 0 where that is mere rounding.

    They are those of a centre at the worst place: as near to the other box as it can be.
    """
    count = HIGHEST_DEGREE[kernel.ndim] + 2
    sizes = np.abs(_expand(kernel, half_side * np.maximum(2 * shape - 1, 0), half_side, count))
    by_degree = np.zeros(kernel.ndim * count)
    np.maximum.at(by_degree, np.indices(sizes.shape).sum(axis=0).ravel(), sizes.ravel())
    errors = np.maximum.accumulate(by_degree[count - 1 : 0 : -1])[::-1]
    return np.where(errors > _ROUNDING * sizes.max(), errors, 0)


@lru_cache(maxsize=32)
def _addition(count: int) -> Floats:
    """``B[a, b, n]`` such that T_n((u - v) / 2) is the sum of ``B[a, b, n] T_a(u) T_b(v)``."""
    nodes, transform = chebpts1(count), _transform(count)
    values = np.moveaxis(chebvander((nodes[:, None] - nodes) / 2, count - 1), -1, 0)
    n, a, b = np.indices(values.shape)
    present = (a + b <= n) & ((n - a - b) % 2 == 0)
    return np.moveaxis(np.where(present, transform @ values @ transform.T, 0), 0, -1).copy()


@lru_cache(maxsize=64)
def _extension(ndim: int, degree: int) -> tuple[Indices, Indices]:
    """Each term in one more dimension, as its first exponent and the term that the others make."""
    exponents = terms_up_to(ndim + 1, degree).exponents
    first, others = exponents[:, 0].copy(), tuple(exponents[:, 1:].T)
    if not ndim:
        return first, np.zeros_like(first)
    return first, term_places(terms_up_to(ndim, degree).exponents)[others]


def _pack(matrix: Floats, terms: Terms, order: Indices) -> Interaction:
    """`order` says which term each row and each column of the matrix stands for."""
    size, band = len(matrix), interpolation_loops().BAND_ROWS
    bands = np.pad(matrix, ((0, -size % band), (0, 0))).reshape(-1, band, size)
    tails = np.abs(bands).max(axis=1)
    np.maximum.accumulate(tails[::-1], axis=0, out=tails[::-1])
    np.maximum.accumulate(tails[:, ::-1], axis=1, out=tails[:, ::-1])
    places, signs = terms.places.take(order, axis=1), terms.signs.take(order, axis=1)
    return Interaction(bands.swapaxes(1, 2).copy(), tails, places, signs)


def interaction(
    kernel: Kernel, shape: Indices, half_side: float, degree: int, negligible: float
) -> Interaction:
    """From the moments of a box to the expansion of their sum in the box at an offset.

    Terms go from the largest to the smallest, and those with only negligible entries are dropped.
    """
    # The basis depends on u - v alone. That spans two sides, and so needs more terms.
    count = 3 * degree // 2 + 4
    partial = _expand(kernel, 2 * half_side * shape.astype(float), 2 * half_side, count)[None, None]
    addition = _addition(count)[: degree + 1, : degree + 1].copy()
    # Each step replaces the last axis, n, by its exponents a and b in the rows and the columns.
    for done in range(kernel.ndim):
        partial = interpolation_loops().extend_operator(
            partial, addition, *_extension(done, degree)
        )
    partial = partial[:, :, 0]
    sizes = np.maximum(partial.max(axis=1), -partial.min(axis=1))
    order = np.argsort(-sizes, kind="stable")[: 1 + (sizes > negligible).sum()]
    return _pack(
        partial.take(order, axis=0).take(order, axis=1), terms_up_to(kernel.ndim, degree), order
    )


@lru_cache(maxsize=16)
def shifts(ndim: int, degree: int) -> tuple[Shift, Shift]:
    """From a child's moments to its parent's, and from a parent's expansion to its child's.

    Both are exact, since a polynomial keeps its degree when its variables are shifted and scaled.
    """
    terms, nodes = terms_up_to(ndim, degree), chebpts1(degree + 1)
    # T_n((u + 1) / 2) is the sum of halving[n, j] T_j(u), for j up to n.
    halving = (_transform(degree + 1) @ chebvander((nodes + 1) / 2, degree)).T
    place = term_places(terms.exponents)
    factors = []
    for axis, exponents in enumerate(terms.exponents.T):
        rows, lower = np.nonzero(exponents[:, None] >= np.arange(degree + 1))
        reduced = terms.exponents[rows]
        reduced[:, axis] = lower
        factors.append(
            csr_array((halving[exponents[rows], lower], (rows, place[tuple(reduced.T)])))
        )

    def stacked(parts: list[csr_array]) -> Shift:
        matrix = vstack(parts, format="csr")
        starts, columns = matrix.indptr.astype(np.intp), matrix.indices.astype(np.intp)
        return Shift(starts, columns, matrix.data, terms.places, terms.signs)

    return stacked(factors), stacked([factor.T for factor in factors])
