"""The symmetries of the cube, by which a few operators serve for all pairs of boxes.

The offset of two boxes, in sides, has a *shape*: the absolute values of its entries, sorted. In
three dimensions the 316 offsets between boxes that interact through expansions have 16 shapes.
"""

from functools import cache
from itertools import permutations, product
from typing import NamedTuple

import numpy as np

from ..kernel import Floats, Indices

REACH = 3  # the largest offset between children of boxes that touch


class OffsetTable(NamedTuple):
    shapes: Indices  # (shapes, ndim)
    shape_of: Indices  # for each offset, in lexicographic order; -1 if the boxes touch
    symmetry_of: Indices  # the one that turns the shape into the offset


@cache
def symmetries(ndim: int) -> tuple[Indices, Indices]:
    """Each takes x to ``signs * x[axes]``. The first ones take all ones to each orthant in turn."""
    pairs = list(product(permutations(range(ndim)), product((-1, 1), repeat=ndim)))
    return np.array([axes for axes, _ in pairs]), np.array([signs for _, signs in pairs])


@cache
def offset_table(ndim: int) -> OffsetTable:
    offsets = np.array(list(product(range(-REACH, REACH + 1), repeat=ndim)))
    sizes = np.sort(np.abs(offsets), axis=1)
    apart = sizes[:, -1] > 1
    shapes, numbers = np.unique(sizes[apart], axis=0, return_inverse=True)
    shape_of = np.full(len(offsets), -1)
    shape_of[apart] = numbers.ravel()
    axes, signs = symmetries(ndim)
    symmetry_of = (signs * sizes[:, axes] == offsets[:, None]).all(axis=2).argmax(axis=1)
    return OffsetTable(shapes, shape_of, symmetry_of)


def term_places(exponents: Indices) -> Indices:
    """A table from a term's exponents to its row."""
    place = np.zeros((exponents.max() + 1,) * exponents.shape[1], np.intp)
    place[tuple(exponents.T)] = np.arange(len(exponents))
    return place


def images(exponents: Indices) -> tuple[Indices, Floats]:
    """Which term each term becomes under each symmetry, and its sign: T_n(-x) = (-1)**n T_n(x)."""
    axes, signs = symmetries(exponents.shape[1])
    moved = exponents[:, axes].T  # (ndim, symmetries, terms)
    odd = (moved * (signs.T < 0)[:, :, None]).sum(axis=0) % 2
    return term_places(exponents)[tuple(moved)], np.where(odd, -1.0, 1.0)
