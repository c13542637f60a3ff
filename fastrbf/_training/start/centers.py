"""Where the units start, and how wide."""

import numpy as np
from scipy.sparse import csr_array

from ..._arrays import Array, row_blocks
from ..._kernels.functions import sqdist
from ..data import Data

_MOST_NEIGHBOURS = 512  # the centres, and the rows, that a width is measured against
_LEAST_REACH = 0.02


def random_rows(sample: Data, mapped: Array, count: int, rng: np.random.Generator) -> Array:
    """Row numbers, drawn by weight: first one of every class, and repeated rows last."""
    arrival = rng.exponential(size=len(mapped))
    order = np.argsort(arrival if sample.weights is None else arrival / sample.weights)
    rank = np.full(len(order), 2, np.int8)
    fingerprints = sqdist(mapped[order], rng.normal(size=(1, mapped.shape[1])))[:, 0]
    rank[np.unique(fingerprints, return_index=True)[1]] = 1
    if sample.labels is not None:
        rank[np.unique(sample.labels[order], return_index=True)[1]] = 0
    return order[np.argsort(rank, kind="stable")[:count]]


def kmeans(sample: Data, mapped: Array, count: int, steps: int, rng: np.random.Generator) -> Array:
    """Lloyd's steps in the mapped space, within each class; the means are in the units of X."""
    rows = random_rows(sample, mapped, count, rng)
    count, n = len(rows), len(mapped)
    points = mapped
    if sample.labels is not None and count >= sample.targets.n_outputs:
        # One more coordinate puts the classes out of each other's reach.
        reach = 2 * np.sqrt(mapped.shape[1]) * float(np.ptp(mapped)) + 1
        points = np.column_stack([mapped, (sample.labels * reach).astype(mapped.dtype)])
    weights = sample.row_weights
    centers = points[rows]
    for _ in range(steps):
        nearest = np.concatenate(
            [sqdist(points[block], centers).argmin(axis=1) for block in row_blocks(n, count)]
        )
        totals = np.bincount(nearest, weights, count)
        shares = csr_array((weights / totals[nearest], nearest, np.arange(n + 1)), (n, count)).T
        centers = np.where(totals[:, None] > 0, shares @ points, centers).astype(points.dtype)
    # Averaging about one row keeps the digits that a large offset would take.
    origin = sample.X[0].astype(np.float64)
    return np.where(totals[:, None] > 0, shares @ (sample.X - origin) + origin, sample.X[rows])


def starting_beta(centers: Array, mapped: Array, weights: Array | None, share: float) -> Array:
    """A beta for each unit, so that it reaches that `share` of the centres.

    Centres may crowd together or coincide. So a unit also reaches as far as rows typically are
    from a centre, and a fair part of the way that it would if they filled the data's extent.
    """
    others = centers[:: -(-len(centers) // _MOST_NEIGHBOURS)]
    rank = min(max(int(len(others) * share), 1), len(others) - 1)
    reach = np.concatenate([
        np.partition(sqdist(centers[block], others), rank)[:, rank]
        for block in row_blocks(len(centers), len(others))
    ])  # fmt: skip
    some = slice(None, None, -(-len(mapped) // _MOST_NEIGHBOURS))
    nearest = sqdist(others, mapped[some]).min(axis=0)
    gap = np.average(nearest, weights=None if weights is None else weights[some])
    reach = np.maximum(reach, max(gap, _least_reach(mapped[some], others))).astype(np.float64)
    return 1 / np.where(reach > 0, reach, reach.max() or 1.0)


def _least_reach(rows: Array, centers: Array) -> float:
    """A share of the squared distance between rows and centres that lie well apart."""
    distances = sqdist(rows[:: -(-len(rows) // 64)], centers[:: -(-len(centers) // 64)])
    apart = distances[distances > 0]
    return _LEAST_REACH * float(np.quantile(apart, 0.75)) if len(apart) else 0.0
