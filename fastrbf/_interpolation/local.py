"""Interpolation from each query's nearest points."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from .._core import build_info, interpolation_loops
from .kernel import Floats
from .problem import Problem

_PIECE_NEIGHBORS = 1 << 19  # found at a time, which bounds memory and the wait for Ctrl-C
_NEIGHBORS_PER_THREAD = 1 << 13


class Neighborhoods:
    """SciPy's own tree finds the neighbours, so points that tie are chosen as in SciPy."""

    def __init__(self, problem: Problem, neighbors: int) -> None:
        self.problem, self.tree = problem, KDTree(problem.points)
        self.neighbors = min(neighbors, len(problem.points))
        self.piece = max(1, _PIECE_NEIGHBORS // self.neighbors)
        self.hash_factors = np.random.default_rng(0).integers(
            2**31, size=self.neighbors, dtype="i4"
        )

    def nearest(self, x: Floats, count: int) -> NDArray[np.int32]:
        workers = min(build_info()["threads"], 1 + len(x) * count // _NEIGHBORS_PER_THREAD)
        members = self.tree.query(x, count, workers=workers)[1].reshape(len(x), count)
        if (members == self.tree.n).any():
            raise ValueError("`x` is so far from `y` that the distances overflow.")
        return members.astype(np.int32)

    def __call__(self, x: Floats, gradient: bool, allowed: Floats) -> tuple[Floats, float]:
        """The result, and the largest residual of any system as a multiple of the `allowed` one."""
        finite = np.isfinite(x)
        if not finite.all():
            rows = finite.all(axis=1)
            known, miss = self(x[rows], gradient, allowed)
            result = np.full((len(x), known.shape[1]), np.nan)
            result[rows] = known
            return result, miss
        members = self.nearest(x, self.neighbors)
        # Queries with the same neighbours share a solve if they follow each other.
        members.sort(axis=1)
        order = np.argsort(np.einsum("ij,j->i", members, self.hash_factors))
        kernel, points, values, smoothing = self.problem
        shuffled, miss = interpolation_loops().interpolate_locally(
            *kernel, points, values, smoothing, allowed, members.take(order, axis=0),
            x.take(order, axis=0), gradient,
        )  # fmt: skip
        result = np.empty_like(shuffled)
        result[order] = shuffled
        return result, miss
