"""Where the search for the widths begins.

From units that are too wide, detail looks like noise; from ones that are too narrow, everything
does. Neither has a slope to follow, so the start is the most likely one of a ladder of widths.
"""

import math
from collections.abc import Iterator
from itertools import islice
from operator import itemgetter

import numpy as np

from ..._arrays import Array
from ..._kernels.functions import sqdist
from .likelihood import Likelihood

LOG_BETA_RANGE = -50.0, 70.0
_LOG_G = math.log(1e-3), math.log(0.3)
_RUNG = math.log(8)
_QUARTILES_OF_NORMAL = 1.35  # their distance, in deviations
_OUTLYING = 10  # times the deviation that a feature's quartiles suggest
_BACKGROUND = 0.01  # the beta of the other features, while some are tried alone


def starts(likelihood: Likelihood, basis: str) -> list[Array]:
    """The best with equal widths; and the best with unequal ones, if that is better still."""
    d, groups = likelihood.n_widths, len(likelihood.groups)
    log_gs = [np.full(groups, log_g) for log_g in _LOG_G[: 1 if likelihood.data.is_exact else 2]]
    if (known := likelihood.log_known_noises) is not None:
        log_gs = [known]

    def best_of(log_betas: Iterator[Array]) -> tuple[float, Array]:
        points = [np.concatenate([betas[:d], log_g]) for betas in log_betas for log_g in log_gs]
        scored = [(likelihood.evaluate(basis, point, False).loss, point) for point in points]
        return min(scored, key=itemgetter(0), default=(math.inf, np.zeros(0)))

    loss, equal = best_of(_ladder(likelihood, np.ones(len(likelihood.blocks[0].features))))
    if d == 1:
        return [equal]
    other_loss, unequal = best_of(_unequal_log_betas(likelihood))
    return [unequal, equal] if other_loss < loss else [equal]


def _unequal_log_betas(likelihood: Likelihood) -> Iterator[Array]:
    features, targets, _ = likelihood.blocks[0]
    d, n = features.shape
    # A few far rows make a feature's deviation say nothing of the others' distances.
    order = features.argsort(axis=1)
    lower, upper = np.take_along_axis(features, order[:, [n // 4, 3 * n // 4]], axis=1).T
    spread = (upper - lower) / _QUARTILES_OF_NORMAL
    outlying = (spread > 1e-12) & (spread < 1 / _OUTLYING)
    if outlying.any():
        yield from _ladder(likelihood, 1 / np.where(outlying, spread, 1))
    # Idle features hide fast changes along another. But in that one's order the targets are still
    # like their neighbours, more than the 1 / sqrt(n) by which chance would correlate them.
    y = targets[likelihood.groups[0][0]]
    y = (y - y.mean())[order]
    alone = np.sum(y[:, 1:] * y[:, :-1], axis=1) > 3.5 / math.sqrt(n) * (y[0] @ y[0])
    if alone.any():
        for log_beta in islice(_ladder(likelihood, alone * 1.0), 1, None):
            yield np.where(alone, log_beta, math.log(_BACKGROUND / d))


def _ladder(likelihood: Likelihood, scales: Array) -> Iterator[Array]:
    """For the scaled features, from units that span all points to ones that reach the nearest."""
    spacing = min(_squared_spacing(block.features.T * scales) for block in likelihood.blocks)
    widest = -math.log(np.count_nonzero(scales))
    log_scales = 2 * np.log(np.where(scales > 0, scales, 1))
    for log_beta in np.arange(widest, max(-math.log(spacing) - _RUNG / 2, widest + 1), _RUNG):
        yield log_beta + log_scales


def _squared_spacing(points: Array) -> float:
    """The median squared distance from a point to the nearest one that differs from it."""
    distances = sqdist(points[:: 1 + len(points) // 64], points)
    nearest = np.where(distances > 0, distances, np.inf).min(axis=1)
    return max(float(np.sort(nearest)[len(nearest) // 2]), math.exp(-LOG_BETA_RANGE[1]))
