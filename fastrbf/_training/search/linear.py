"""Ridge regression, and the Gaussian network that computes the same linear function."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize

from ..._arrays import FLOAT64, Array, row_blocks
from ..._core import engines
from ..._models.input_map import InputMap
from ..._models.rbf import RBFNetwork
from ..data import Data

_RIDGES = 10.0 ** np.arange(-8, 4.1, 0.5)  # times the mean squared singular value
_FLATNESS = 0.02  # beta * t**2 at the furthest training row
_UNFELT = 1e-7  # a linear unit's beta across its direction, over that along it


class Line(NamedTuple):
    """``features @ slopes + intercepts``, where the features are those before a map's mix."""

    slopes: Array
    intercepts: Array


class Ridge(NamedTuple):
    line: Line
    strength: float  # in units of the rows' weights
    left_out: Array  # each row's outputs from the fit to the other rows


def best_ridge(features: Array, sample: Data) -> Ridge:
    """The strength of least leave-one-out squared error, from one eigendecomposition."""
    weights, y = sample.row_weights, sample.target_matrix()
    roots, shares = np.sqrt(weights)[:, None], weights / weights.sum()
    x_mean, y_mean = shares @ features, shares @ y
    A, b = (features - x_mean) * roots, (y - y_mean) * roots
    wide = A.shape[1] > len(A)
    squares, vectors = linalg.eigh(A @ A.T if wide else A.T @ A, check_finite=False)
    kept = squares > max(squares[-1], 1e-300) * 1e-12
    squares, vectors = squares[kept], vectors[:, kept]
    left = vectors if wide else A @ (vectors / np.sqrt(squares))
    along, left_squared = left.T @ b, left**2
    strengths = _RIDGES * (squares.mean() if len(squares) else 1.0)
    shrinkage = squares / (squares + strengths[:, None])
    slack = np.maximum(1 - shares - shrinkage @ left_squared.T, 1e-12)

    def misses(i: int) -> Array:
        return np.asarray((b - left @ (shrinkage[i, :, None] * along)) / slack[i, :, None])

    best = min(range(len(strengths)), key=lambda i: np.sum(misses(i) ** 2))
    slopes = A.T @ (left @ (along / (squares + strengths[best])[:, None]))
    return Ridge(Line(slopes, y_mean - x_mean @ slopes), strengths[best], y - misses(best) / roots)


def moments(parts: list[Data], input_map: InputMap) -> Array:
    """The weighted products of 1, the features and the targets with each other."""
    total = np.zeros(())
    for part in parts:
        for rows in row_blocks(*part.X.shape, least=1024):
            if (block := part.take(rows).counted()).n_rows:
                features = input_map.apply(block.X, FLOAT64, mixed=False)
                table = np.column_stack([np.ones(len(features)), features, block.target_matrix()])
                table *= np.sqrt(block.row_weights)[:, None]
                total = total + table.T @ table
    return total


def line_of(products: Array, n_features: int, strength: float) -> Line:
    """Ridge regression from the `moments` of any number of rows."""
    normal = products[: 1 + n_features, : 1 + n_features].copy()
    normal[1:, 1:] += strength * np.eye(n_features)
    solution = np.linalg.solve(normal, products[: 1 + n_features, 1 + n_features :])
    return Line(solution[1:], solution[0])


def link(outputs: Array, sample: Data, constant: Array) -> tuple[Array, Array]:
    """A gain and a shift for each output, that suit least-squares outputs to the true loss.

    Under the softmax this is Platt's scaling. A weak prior holds the gains near to 0, so that they
    stay finite where the classes are separate.
    """
    k, engine = outputs.shape[1], engines[64]
    if sample.targets.loss == "squared":
        return np.ones(k), np.zeros(k)
    mean, deviation = outputs.mean(axis=0), outputs.std(axis=0) + 1e-12
    standard = (outputs - mean) / deviation
    matrix, bias, gradient = np.zeros((k, k)), np.zeros(k), np.empty(k * k + k)
    network = engine.Network((engine.Dense(matrix, bias),))
    targets, prior = sample.core_targets(engine, 1 / sample.total_weight), 0.05 / len(outputs)

    def objective(point: Array) -> tuple[float, Array]:
        matrix.flat[:: k + 1], bias[:] = point[:k], point[k:]
        loss = network.evaluate(standard, targets, gradient) + prior * point[:k] @ point[:k]
        return loss, np.append(gradient[: k * k : k + 1] + 2 * prior * point[:k], gradient[-k:])

    point = optimize.minimize(
        objective, np.append(np.full(k, 0.1), constant), jac=True, method="L-BFGS-B",
        bounds=[(0, None)] * k + [(None, None)] * k, options={"maxiter": 30, "ftol": 1e-5},
    ).x  # fmt: skip
    return point[:k] / deviation, point[k:] - point[:k] * mean / deviation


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
