"""The weights of a network that has a unit at every point, for given widths."""

from dataclasses import replace

import numpy as np

from ..._arrays import FLOAT32, FLOAT64, Array
from ..._models.gaussian_process import KrigingSystem
from ..._models.rbf import RBFNetwork
from .observations import Observations

# The largest residual that counts as passing through, in deviations of the targets.
TOLERANCE = {FLOAT64: 2e-7, FLOAT32: 1e-4}
_MOST_REFINEMENTS = 10


def solve_weights(
    network: RBFNetwork,
    data: Observations,
    system: KrigingSystem,
    outputs: Array,
    noise: Array | float,
) -> tuple[Array, Array]:
    """For those outputs, the weights that solve ``network(points) + noise * weights = targets``.

    Also returns each point's largest residual. The network has a unit for each of `data`'s rows,
    or for each of its points, and its bias is kept. Refinement takes back what the system's jitter
    costs, by the generalised conjugate residual method of Eisenstat, Elman and Schultz. It measures
    the residuals just as `predict` will see them.
    """
    by_row = network.n_units == len(data.places)
    places = data.places if by_row else np.arange(len(data.points))
    copies = np.bincount(places)[places, None]
    rows = network.centers[data.firsts] if by_row else network.centers
    targets, bias = data.targets[outputs], network.bias[outputs]
    divisors = np.ones(len(rows))
    if network.normalize:
        sums = replace(network, weights=np.ones(len(places)), bias=np.zeros(1), normalize=False)
        divisors = sums.outputs(rows)[:, 0]

    def by_unit(weights: Array) -> Array:
        return np.asarray(weights.T[places] / copies)

    def left_side(weights: Array, bias: Array) -> Array:
        fitted = replace(network, weights=by_unit(weights), bias=bias).outputs(rows)
        return np.asarray(fitted.T + noise * weights)

    best, misses = np.zeros_like(targets), np.full(len(rows), np.inf)
    weights = system.solve((targets - bias[:, None]) * divisors)
    earlier: list[tuple[Array, Array]] = []  # steps, and their orthonormal effects
    for _ in range(_MOST_REFINEMENTS):
        residuals = targets - left_side(weights, bias)
        if np.abs(residuals).max() >= misses.max():
            break
        best, misses = weights, np.abs(residuals).max(axis=0)
        if misses.max() < TOLERANCE[network.dtype] / 100:
            break
        step = system.solve(residuals * divisors)
        effect = left_side(step, np.zeros_like(bias))
        for old_step, old_effect in earlier:
            overlap = np.sum(effect * old_effect, axis=1, keepdims=True)
            step, effect = step - overlap * old_step, effect - overlap * old_effect
        length = np.linalg.norm(effect, axis=1, keepdims=True) + 1e-300
        step, effect = step / length, effect / length
        earlier.append((step, effect))
        weights = weights + np.sum(residuals * effect, axis=1, keepdims=True) * step
    return by_unit(best), misses
