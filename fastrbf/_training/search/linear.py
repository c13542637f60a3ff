"""Linear models, and the Gaussian network that computes the same function."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import linalg

from ..._arrays import FLOAT64, Array
from ..._models.input_map import InputMap
from ..._models.mlp import MLPNetwork
from ..._models.rbf import RBFNetwork
from ..._models.targets import ROBUST_LOSSES
from ..config import SolverConfig
from ..data import Data, Dataset
from ..gradient.mlp import MLPParameters
from ..gradient.monitor import Monitor
from ..gradient.solvers import line_searches

_STEPS = 30
_RIDGES = 10.0 ** np.arange(-8, 4.1, 0.5)  # times the mean squared singular value
_FLATNESS = 0.02  # beta * t**2 at the furthest training row
_UNFELT = 1e-7  # a linear unit's beta across its direction, over that along it


class Line(NamedTuple):
    """``features @ slopes + intercepts``."""

    slopes: Array
    intercepts: Array


class Ridge(NamedTuple):
    line: Line
    strength: float  # in units of the rows' weights
    left_out: Array  # each row's outputs from the fit to the other rows
    penalty: float  # the like of `strength` under another loss


def best_ridge(features: Array, sample: Data) -> Ridge:
    """The strength of greatest marginal likelihood, from one eigendecomposition.

    The leave-one-out error plays no part in that choice, and so remains a fair estimate.
    """
    weights, y = sample.row_weights, sample.target_matrix()
    if sample.targets.loss in ROBUST_LOSSES:
        y = y.clip(-5, 5)
    roots, shares = np.sqrt(weights)[:, None], weights / weights.sum()
    x_mean, y_mean = shares @ features, shares @ y
    A, b = (features - x_mean) * roots, (y - y_mean) * roots
    wide = A.shape[1] > len(A)
    squares, vectors = linalg.eigh(A @ A.T if wide else A.T @ A, check_finite=False)
    kept = squares > max(squares[-1], 1e-300) * 1e-12
    squares, vectors = squares[kept], vectors[:, kept]
    left = vectors if wide else A @ (vectors / np.sqrt(squares))
    along = left.T @ b
    strengths = _RIDGES[:, None] * (squares.mean() if len(squares) else 1.0)
    left_over = strengths / (squares + strengths)
    residuals = np.sum((b - left @ along) ** 2) + left_over @ (along**2).sum(axis=1) + 1e-300
    best = np.argmin((len(A) - 1) * np.log(residuals) - np.log(left_over).sum(axis=1))
    strength, shrinkage = float(strengths[best, 0]), 1 - left_over[best]
    slack = np.maximum(1 - shares - left**2 @ shrinkage, 1e-12)[:, None]
    misses = (b - left @ (shrinkage[:, None] * along)) / slack / roots
    slopes = A.T @ (left @ (along / (squares + strength)[:, None]))
    line = Line(slopes, y_mean - x_mean @ slopes)
    # Near its minimum, the log-loss is a squared error weighted by the targets' variance. Past the
    # singular values a penalty only scales the line down, which a search does for itself.
    variance = shares @ np.mean((y - features @ slopes - line.intercepts) ** 2, axis=1)
    penalty = min(strength, float(strengths[-1, 0] / _RIDGES[-1])) * np.clip(variance, 0.01, 1)
    return Ridge(line, strength, y - misses, float(penalty))


def refined(line: Line, input_map: InputMap, data: Dataset, l2: float) -> Line:
    """By L-BFGS on the true loss."""
    start = MLPNetwork(input_map, FLOAT64, "identity", [line.slopes], [line.intercepts])
    config = SolverConfig(
        name="lbfgs", dtype=FLOAT64, learning_rate=0, max_iter=_STEPS, batch_size=data.n_rows,
        tol=1e-4, patience=np.inf, l2=l2,
    )  # fmt: skip
    parameters = MLPParameters(start)
    line_searches(data, Monitor(parameters, config))
    network = parameters.export()
    return Line(network.coefs[0], network.intercepts[0])


def directions_of(line: Line, input_map: InputMap, features: Array, most: int) -> InputMap:
    """The map whose first mapped features are the line's, up to `most` of them."""
    assert input_map.mix is not None
    mix = input_map.mix.copy()
    directions = _directions(line, min(most, mix.shape[1]))
    if rank := directions.shape[1]:
        if mix.shape[0] == mix.shape[1]:  # the features that lie most along them make way
            pivots = linalg.qr(directions.T, mode="r", pivoting=True)[1]
            mix = mix[:, pivots]
        mix[:, :rank] = directions / np.maximum((features @ directions).std(axis=0), 1e-12)
    return replace(input_map, mix=np.ascontiguousarray(mix))


def _directions(line: Line, most: int) -> Array:
    left, values, _ = np.linalg.svd(line.slopes, full_matrices=False)
    return np.asarray(left[:, values > 1e-9 * values[0]][:, :most])


def with_line(network: RBFNetwork, line: Line, features: Array) -> RBFNetwork:
    """Turn the first units into the line; the map is from `directions_of`. The rest stay idle.

    Two wide units at +c and -c along t, of opposite weights, give
    ``2 * exp(-beta * (t**2 + c**2)) * sinh(2 * beta * c * t)``. With ``beta * c**2 = 3/2`` the
    cubic term vanishes, and that is ``4 * beta * c * exp(-3/2) * t`` up to the fifth order.
    """
    assert network.input_map.mix is not None
    rank = _directions(line, min(network.n_units // 2, network.n_mapped)).shape[1]
    axes, own = network.input_map.mix[:, :rank].astype(np.float64), np.arange(2 * rank)
    slopes = np.linalg.lstsq(axes, line.slopes, rcond=None)[0]
    flat = _FLATNESS / np.abs(features @ axes).max(axis=0, initial=1) ** 2
    signs, along = np.repeat([1.0, -1.0], rank), np.tile(np.arange(rank), 2)
    centers, weights = network.mapped_centers.copy(), np.zeros_like(network.weights)
    beta = network.beta.copy()
    centers[own], beta[own] = 0, _UNFELT * flat[along, None]
    centers[own, along], beta[own, along] = signs * np.sqrt(1.5 / flat[along]), flat[along]
    weights[own] = (signs * np.exp(1.5) / (4 * np.sqrt(1.5 * flat[along])))[:, None] * slopes[along]
    bias = line.intercepts.astype(network.dtype)
    return replace(network, mapped_centers=centers, beta=beta, weights=weights, bias=bias)
