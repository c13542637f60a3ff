"""The points whose likelihood chooses the widths: all of them, or if they are many, subsets.

A scattered subset shows the shape at large. Neighbourhoods show the noise and the roughness, which
it is too sparse for. Adding their log-likelihoods gives a composite likelihood.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import lapack

from ..._arrays import Array
from ..._kernels.functions import sqdist
from ..._models.gaussian_process import basis_matrix
from .likelihood import Block, Likelihood

_MOST_POINTS = 1000
_NEIGHBOURHOODS = 4
_CROWDED = 0.1  # times the spacing of the points that are needed
_LEAST_CROWD = 1 / 3  # of the points; fewer do little harm


def first_subsets(points: Array, rng: np.random.Generator) -> list[Array]:
    n = len(points)
    if n <= _MOST_POINTS:
        return [np.arange(n)]
    half = _subset_size(n) // 2
    drawn = rng.choice(n, half, replace=False)
    spread = _with_farthest(points, drawn, half)
    return [spread, *(neighbourhood(points, seed) for seed in drawn[:_NEIGHBOURHOODS].tolist())]


def _with_farthest(points: Array, chosen: Array, count: int) -> Array:
    """Adds points one by one, each the farthest from those before, or a crowd would be all."""
    gaps, added = np.full(len(points), np.inf), []
    for place in range(len(chosen) + count):
        added.append(chosen[place] if place < len(chosen) else gaps.argmax())
        np.minimum(gaps, sqdist(points[added[-1], None], points)[0], out=gaps)
    return np.unique(added)


def neighbourhood(points: Array, seed: int) -> Array:
    size = _subset_size(len(points)) // _NEIGHBOURHOODS
    return np.argpartition(sqdist(points, points[seed, None])[:, 0], size)[:size]


def _subset_size(n: int) -> int:
    """At a fifth of the points, the search takes about as long as the one solve for all of them."""
    return min(max(n // 5, 500), 2000)


def without_crowds(likelihood: Likelihood, basis: str, parameters: Array) -> Likelihood | None:
    """The likelihood of fewer points, if there is a crowd without noise, as an optimiser leaves.

    Points that their close neighbours determine to within rounding tell nothing new. Yet the
    likelihood takes each as a sign that the variance is small, and so chooses units that are far
    too narrow. They are those that a pivoted Cholesky factorisation leaves over.
    """
    d, values, rounding = likelihood.n_widths, np.exp(parameters), 10 * likelihood.jitter
    scales, g, first = np.sqrt(values[:d]), values[d:].min(), likelihood.blocks[0]
    if g * first.noise.min() > rounding:
        return None

    def needed_points(block: Block) -> tuple[Array, Array]:
        """Also each point's squared distances to them."""
        points = block.features.T * scales
        matrix = basis_matrix(points, points, basis) + np.diag(g * block.noise)
        pivots, rank = lapack.dpstrf(matrix.T, rounding, lower=True, overwrite_a=True)[1:3]
        needed = pivots[: max(rank, 2)] - 1
        return needed, sqdist(points, points[needed])

    found = list(map(needed_points, likelihood.blocks))
    needed, distances = found[0]
    reach = _CROWDED**2 * np.sort(np.partition(distances[needed], 1)[:, 1])[3 * len(needed) // 4]
    blocks = []
    for block, (needed, distances) in zip(likelihood.blocks, found, strict=True):
        kept = distances.min(axis=1) > reach
        kept[needed] = True
        blocks.append(block.take(np.flatnonzero(kept)))
    crowded = len(blocks[0].noise) < (1 - _LEAST_CROWD) * len(first.noise)
    return replace(likelihood, blocks=blocks) if crowded else None
