"""Fitting a network that has a unit at every point, by the marginal likelihood."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._arrays import Array
from ..._models.gaussian_process import KrigingSystem, jitter_for
from ..._models.rbf import RBFNetwork
from ..resources import serial_blas
from ..summary import ColumnSummary
from .blocks import first_subsets, neighbourhood
from .likelihood import Block, Likelihood
from .observations import Observations
from .search import Space, best_choice, exact_space
from .weights import TOLERANCE, solve_weights

_MOST_ROUNDS = 8
_NARROWING = 2  # on the largest beta, in each round
_NOISY_ROUNDING = 10  # times the tolerance: what rounding may add to a fit that allows for noise
_THREADED_POINTS = 1500


class CannotInterpolate(ValueError):
    """No weights take the network through its points, within rounding."""


class Posterior(NamedTuple):
    """Variances are in the units of the network's outputs."""

    network: RBFNetwork
    variance: Array  # (outputs,)
    ratios: Array  # (outputs,): g, the noise over the variance
    loo_residuals: Array  # (outputs, points), if they were asked for


def fit_by_likelihood(
    network: RBFNetwork,
    data: Observations,
    rng: np.random.Generator,
    *,
    bases: tuple[str, ...],
    shared_width: bool = False,
    shared_noise: bool = False,
    leave_one_out: bool = False,
) -> Posterior:
    """Choose the basis, `beta`, weights and bias of `network`, whose centres are `data`'s points.

    The network must pass through the points that have no noise. Wide units make that a matter of
    rounding, so the likelihood is maximised under a limit on the weights. If a point is missed,
    the next round has a lower limit, may narrow the units more, and has that point in a subset.
    """
    n, tolerance = len(data.points), TOLERANCE[network.dtype]
    features, scales = _standardized(data.points, shared_width)
    varying = np.flatnonzero(np.ptp(data.targets, axis=1))
    together = shared_noise or data.is_exact
    groups = [varying] if together else list(varying[:, None])
    n_widths = 1 if shared_width else features.shape[1]

    whole = Block(features.T, data.targets, data.noise)
    blocks = [whole.take(subset) for subset in first_subsets(features, rng)]
    noiseless, precision = data.noise == 0, float(np.finfo(network.dtype).eps)
    limit = tolerance * (1 if noiseless.any() else _NOISY_ROUNDING) / (4 * precision)
    likelihood = Likelihood(data, blocks, groups, n_widths, jitter_for(n), limit)
    space = Space(bases)
    if data.is_exact and varying.size and "matern12" in bases:
        with serial_blas():
            space = exact_space(likelihood, bases)
    for _ in range(_MOST_ROUNDS):
        ratios = np.ones(len(data.targets))  # those of constant outputs stay
        basis, parameters = bases[0], np.zeros(n_widths)
        if varying.size:
            with serial_blas():
                _, basis, parameters = best_choice(likelihood, space)
            ratios[slice(None) if together else varying] = np.exp(parameters[n_widths:])
        beta = np.exp(parameters[:n_widths])
        with serial_blas(n < _THREADED_POINTS):
            posterior, misses = _posterior(
                replace(network, basis=basis, beta=_mapped_beta(beta, scales, network)),
                data, features * np.sqrt(beta), ratios, leave_one_out,
            )  # fmt: skip
        miss = float((misses := misses * noiseless).max())
        if miss <= tolerance:
            return posterior
        length = likelihood.longest_weights(basis, parameters)
        limit = min(limit, length) * max(tolerance / miss / 2, 0.1)
        if len(blocks) > 1:
            blocks = [*blocks, whole.take(neighbourhood(features, int(misses.argmax())))]
        likelihood = replace(likelihood, blocks=blocks, weight_limit=limit)
        space = space._replace(most_log_beta=space.most_log_beta + math.log(_NARROWING))
    raise CannotInterpolate(
        f"no surface passes through these points in {network.dtype}: the best one found misses "
        f"row {data.firsts[misses.argmax()]} by {miss:.2g} deviations of y. Rows that nearly "
        "coincide have different targets; round X to merge them, or allow for noise."
    )


def _standardized(points: Array, shared: bool) -> tuple[Array, Array]:
    """The features that vary, centred and scaled; and each feature's scale, or 0 if it doesn't."""
    summary = ColumnSummary.of(points, None)
    varies = summary.high > summary.low
    if not varies.any():
        return np.zeros((len(points), 1)), np.zeros(1 if shared else points.shape[1])
    deviation = summary.deviation
    if shared:
        deviation = np.hypot.reduce(deviation, keepdims=True) / np.sqrt(varies.sum())
    scales = np.divide(1, deviation, out=np.zeros(len(deviation)), where=shared | (deviation > 0))
    return ((points - summary.mean) * scales)[:, varies], scales


def _mapped_beta(beta: Array, scales: Array, network: RBFNetwork) -> Array:
    """From the standardised features' beta. A constant feature gets next to none."""
    full = np.zeros(len(scales))
    full[scales > 0] = beta
    return np.maximum(full * scales**2, np.finfo(network.dtype).tiny)[None].astype(network.dtype)


def _posterior(
    network: RBFNetwork,
    data: Observations,
    points: Array,
    ratios: Array,
    leave_one_out: bool,
) -> tuple[Posterior, Array]:
    """Also each point's largest residual. `points` are multiplied by ``sqrt(beta)``."""
    (k, n), dof = data.targets.shape, len(points) - 1 + data.spare_rows
    weights, bias, variance = np.empty((network.n_units, k)), np.empty(k), np.empty(k)
    network = replace(network, weights=weights, bias=bias)
    misses, loo_residuals = np.zeros(n), np.zeros((k, n))
    for g in np.unique(ratios):
        outputs, noise = np.flatnonzero(ratios == g), g * data.noise
        system = KrigingSystem(points, network.basis, noise + jitter_for(n))
        targets = data.targets[outputs]
        bias[outputs], residuals = system.means(targets), system.residuals(targets)
        weights[:, outputs], group_misses = solve_weights(network, data, system, outputs, noise)
        misses = np.maximum(misses, group_misses)
        squares = np.sum(residuals**2, axis=1) + data.scatter[outputs] / g
        variance[outputs] = squares / dof if dof else 1.0
        if leave_one_out and n > 1:  # Dubrule's formula
            loo_residuals[outputs] = system.weights(residuals) / system.pop_precision_diagonal()
        del system  # or two matrices would be held at once
    if data.known_factors is not None:
        variance = data.known_factors / ratios
    return Posterior(network, variance, ratios, loo_residuals), misses
