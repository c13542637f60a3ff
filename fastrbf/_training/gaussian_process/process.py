"""Fitting a Gaussian process: the network, and what its error bars need."""

import numpy as np

from ..._arrays import FLOAT64, Array
from ..._models.fitted import FittedModel
from ..._models.gaussian_process import GaussianProcess, jitter_for
from ..._models.rbf import RBFNetwork
from ..._models.targets import Values
from ..data import Data
from ..resources import require_memory
from ..start.maps import fixed_map
from .fit import fit_by_likelihood
from .observations import Observations


def fit_process(
    data: Data, bases: tuple[str, ...], noise: Array | None, rng: np.random.Generator
) -> FittedModel[GaussianProcess]:
    """`noise` is a variance in the units of y, for all rows or for each; None estimates it."""
    values, input_map = data.targets, fixed_map("standard", data, FLOAT64)
    assert isinstance(values, Values)
    scale, shape = np.reshape(values.scale, -1), np.shape(values.scale)
    by_row = None if noise is None else np.broadcast_to(noise, len(data.X))
    mapped, targets = input_map.apply(data.X, FLOAT64), data.target_matrix()
    seen = Observations.of(mapped, targets, data.row_weights, by_row, scale)
    n, k = len(seen.points), values.n_outputs
    require_memory(n, n, 1, "use RBFRegressor, or RBFInterpolator for points without noise")

    centers = np.asarray(data.X[seen.firsts], FLOAT64)
    blank = RBFNetwork(
        input_map, FLOAT64, centers, seen.points, np.ones(n), np.zeros((n, k)), np.zeros(k)
    )
    network, variance, ratios, loo_residuals = fit_by_likelihood(
        blank, seen, rng, bases=bases, leave_one_out=True
    )
    new_noise = variance * ratios
    left_out = (seen.targets - loo_residuals).T[seen.places]
    process = GaussianProcess(
        input_map, FLOAT64, centers, seen.points, network.beta,
        network.weights.reshape(n, *shape), network.bias.reshape(shape)[()],
        basis=network.basis,
        variance=variance * _optimism(seen),
        diagonals=ratios[: 1 if seen.is_exact else k, None] * seen.noise + jitter_for(n),
        noise=(new_noise * scale**2).reshape(shape)[()] if noise is None else noise,
        new_noise=new_noise if noise is None else noise.mean() / scale / scale,
        loo_predictions=values.predictions(left_out),
    )  # fmt: skip
    return FittedModel(data.columns, process, values)


def _optimism(data: Observations) -> float:
    """A factor on the variance, for the errors in the p parameters that were fitted to n points.

    For linear parameters it would be about 1 + 2 p / n, as in Akaike's final prediction error.
    Widths can also switch features off, and on test functions they cost about twice as much.
    """
    parameters = np.count_nonzero(np.ptp(data.points, axis=0)) + 2  # with the noise and the basis
    return float((1 + min(parameters / len(data.points), 1)) ** 4)
