"""The output layer by least squares, with the widths by cross-validation."""

from dataclasses import replace

import numpy as np
from scipy import optimize, special

from ..._arrays import FLOAT64
from ..._models.rbf import RBFNetwork
from ..config import RBFConfig
from ..data import Data, Dataset
from ..resources import require_memory, serial_blas
from .interpolation import choose_and_solve, interpolate
from .ridge import fit_ridge, validation_error
from .widths import best_factor, isolating_factor, spanning_factor

_SEARCH_ROWS = 2000
_SEARCH_UNITS = 512


def require_room(n_centers: int, n_rows: int, copies: int) -> None:
    alternative = "use fewer centres, such as RBFRegressor(n_centers=1000)"
    require_memory(min(n_centers, n_rows), n_centers, copies, alternative)


def fit_output_layer(
    model: RBFNetwork, data: Dataset, sample: Data, config: RBFConfig, rng: np.random.Generator
) -> RBFNetwork:
    if config.by_likelihood:
        fitted = choose_and_solve(model, sample, config, rng)
    elif config.keeps_every_row and config.ridge == 0 and _sits_on_rows(model, sample):
        fitted = interpolate(model, sample)
    else:
        require_room(model.n_units, data.n_rows, 7)
        if config.beta is None:  # a warm start gives its own beta
            model = with_best_width(model, sample, config.ridge, rng)
        fitted = fit_ridge(model, data, config.ridge)
    gain = _logit_gain(fitted, sample) if data.targets.loss == "softmax" else 1
    return replace(fitted, weights=gain * fitted.weights, bias=gain * fitted.bias)


def _sits_on_rows(model: RBFNetwork, sample: Data) -> bool:
    """After a warm start, the units may be those of other rows."""
    return np.array_equal(model.input_map.apply(sample.X, model.dtype), model.mapped_centers)


def _width_factor(model: RBFNetwork, sample: Data, ridge: float | None) -> float:
    model = model.take_units(slice(None, None, -(-model.n_units // _SEARCH_UNITS)))

    def error(factor: float) -> float:
        return validation_error(replace(model, beta=model.beta * factor), sample, ridge)

    points = model.input_map.apply(sample.X, FLOAT64)
    narrowest = isolating_factor(model.beta, model.mapped_centers)
    with serial_blas():
        return best_factor(error, 3.0, spanning_factor(model.beta, points), narrowest)


def _logit_gain(model: RBFNetwork, sample: Data) -> float:
    """The factor that turns outputs fitted to one-hot labels into calibrated logits."""
    outputs = replace(model, dtype=FLOAT64).outputs(sample.X)
    # Laplace's rule of succession keeps the factor finite when every row is right.
    smoothing = 1 / (max(sample.total_weight, sample.n_rows) + 2)
    labels = sample.target_matrix() * (1 - smoothing) + smoothing / outputs.shape[1]

    def slope(gain: float) -> float:
        by_row = ((special.softmax(gain * outputs, axis=1) - labels) * outputs).sum(axis=1)
        return float(np.average(by_row, weights=sample.weights))

    if slope(1.0) >= 0:
        return 1.0
    return float(optimize.brentq(slope, 1.0, 100.0)) if slope(100.0) > 0 else 100.0


def with_best_width(
    model: RBFNetwork, sample: Data, ridge: float | None, rng: np.random.Generator
) -> RBFNetwork:
    factor = _width_factor(model, sample.sample(_SEARCH_ROWS, rng), ridge)
    return replace(model, beta=model.beta * model.dtype.type(factor))
