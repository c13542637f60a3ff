"""Fitting a kernel smoother: a unit at every row, and no training."""

import numpy as np

from .._arrays import FLOAT64, Array
from .._models.fitted import FittedModel
from .._models.smoother import KernelSmoother, beta_of
from .._models.targets import Classes
from .data import Data
from .linear.spread import best_spread
from .start.maps import fixed_map


def fit_smoother(
    data: Data, shares: Array, map_name: str | None, spread: float | None
) -> FittedModel[KernelSmoother]:
    """`shares` is how much each row's unit counts. Without a `spread`, one is chosen."""
    if map_name == "auto" and spread is not None:
        map_name = "standard"  # a given spread is meant for plainly standardised features
    input_map = fixed_map(map_name, data, FLOAT64)
    data, shares = data.take(np.flatnonzero(shares)), shares[shares > 0]
    centers = np.array(data.X, np.float64)
    mapped, targets = input_map.apply(centers, FLOAT64), data.target_matrix()
    if spread is None:
        weights = data.row_weights
        counts = weights if np.array_equal(weights, np.rint(weights)) else None
        spread = best_spread(mapped, targets, shares, counts, np.random.default_rng(0))
    smoother = KernelSmoother(
        input_map, FLOAT64, centers, mapped, beta_of(spread), targets, np.zeros(targets.shape[1]),
        normalize=True,
        spread=spread,
        shares=None if np.ptp(shares) == 0 else shares / shares.max(),
        logarithmic=isinstance(data.targets, Classes),
    )  # fmt: skip
    return FittedModel(data.columns, smoother, data.targets)
