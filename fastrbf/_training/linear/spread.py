"""The width of a network that has a unit at every row, by leave-one-out."""

import math

import numpy as np

from ..._arrays import Array, row_blocks
from ..._kernels.functions import gaussian, sqdist
from ..._models.smoother import beta_of
from ..copies import find_repeats
from ..resources import serial_blas

_MOST_PAIRS = 1 << 24  # the rows that are left out, times the rows that predict them
_FEWEST_LEFT_OUT = 500


def best_spread(
    points: Array, targets: Array, weights: Array, counts: Array | None, rng: np.random.Generator
) -> float:
    """The spread at which the other rows' weighted mean target has the least squared error.

    `counts` is how many observations each row stands for, if not one.
    """
    firsts, groups, by_chance = find_repeats(points, targets, counts)
    points, targets, weights = points[firsts], targets[firsts], np.bincount(groups, weights)
    # Copies are left out together. Of rows that are equal by chance, all but one stay.
    staying = np.where(by_chance, 1 - 1 / np.bincount(groups, counts), 0)
    n = len(points)
    points = points - np.median(points, axis=0)
    extent = math.sqrt(np.einsum("ij,ij->", points, points) / n)
    if (n < 3 and not by_chance.any()) or extent == 0:
        return extent or 1.0
    points = (points / extent).astype(np.float32)
    left_out = np.sort(rng.permutation(n)[: max(_MOST_PAIRS // n, _FEWEST_LEFT_OUT)])
    shares = weights / weights.max()
    sums = np.vstack([targets.T * shares, shares]).astype(np.float32).T

    def errors(spreads: Array) -> Array:
        total = np.zeros(len(spreads))
        for block in row_blocks(len(left_out), 4 * n, least=16):
            rows = left_out[block]
            distances = sqdist(points[rows], points)
            own = np.arange(len(rows)), rows
            distances[own] = np.where(staying[rows] > 0, 0, np.inf)
            distances -= distances.min(axis=1, keepdims=True)  # so the nearest row counts 1
            values = np.empty_like(distances)
            for i, spread in enumerate(spreads):
                gaussian(distances, beta_of(spread), out=values)[own] = staying[rows]
                summed = values @ sums
                misses = summed[:, :-1] / np.maximum(summed[:, -1:], 1e-30) - targets[rows]
                total[i] += shares[rows] @ (misses**2).sum(axis=1)
        return total

    # From the whole extent down to the gaps between rows, coarsely; then finely about the best.
    gaps = sqdist(points[left_out[:: -(-len(left_out) // 32)]], points)
    nearest = math.sqrt(np.median(gaps.min(axis=1, where=gaps > 0, initial=1))) / 4
    coarse = 2.0 ** -np.arange(math.ceil(-math.log2(np.clip(nearest, 1e-12, 0.01))) + 1)
    with serial_blas():
        fine = coarse[errors(coarse).argmin()] * 2.0 ** np.linspace(0.6, -0.6, 5)
        return extent * float(fine[errors(fine).argmin()])
