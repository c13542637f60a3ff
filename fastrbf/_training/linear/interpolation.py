"""The output layer of a network with a unit at every row."""

from dataclasses import replace

import numpy as np

from ..._arrays import FLOAT32, FLOAT64, Array
from ..._models.gaussian_process import BASES, KrigingSystem, jitter_for
from ..._models.rbf import RBFNetwork
from ..config import RBFConfig
from ..data import Data
from ..gaussian_process.fit import CannotInterpolate, fit_by_likelihood
from ..gaussian_process.observations import Observations
from ..gaussian_process.weights import TOLERANCE, solve_weights
from ..resources import require_memory, serial_blas
from .ridge import fit_ridge

# Widths that the user chose are refused only beyond this miss, in deviations of the targets.
_GIVEN_WIDTH_TOLERANCE = {FLOAT64: 1e-5, FLOAT32: 1e-3}


def choose_and_solve(
    model: RBFNetwork, data: Data, config: RBFConfig, rng: np.random.Generator
) -> RBFNetwork:
    """With the basis and widths of greatest likelihood; and the noise too, if the ridge isn't 0."""
    fitted = fit_by_likelihood(
        model,
        _observations(model, data, exact=config.ridge == 0),
        rng,
        bases=("gaussian",) if model.normalize else BASES,
        shared_width=config.widths != "feature",
        shared_noise=True,
    ).network
    return replace(fitted, beta=fitted.beta_matrix)


def interpolate(model: RBFNetwork, data: Data) -> RBFNetwork:
    """With the widths that the units have. Repeated rows count as one, with their mean target.

    A new network's bias is the targets' mean, and a fitted one keeps its own. Units that differ in
    width, or are too alike for Cholesky's factor, make a general least-squares problem.
    """
    seen, beta = _observations(model, data, exact=True), model.beta_matrix
    n, outputs = len(seen.points), np.arange(len(seen.targets))
    if np.all(beta == beta[0]):
        bias = model.bias if model.weights.any() else seen.targets.mean(axis=1)
        with serial_blas(n < 1500):
            points = (seen.points - seen.points.mean(axis=0)) * np.sqrt(beta[0], dtype=FLOAT64)
            system = KrigingSystem(points, model.basis, jitter_for(n))
            weights, misses = solve_weights(replace(model, bias=bias), seen, system, outputs, 0.0)
        if misses.max() <= TOLERANCE[model.dtype]:
            return replace(model, weights=weights, bias=bias)
        del system
    require_memory(model.n_units, model.n_units, 7, "raise beta, or leave it 'auto'")
    fitted = fit_ridge(model, data, 0.0)
    miss = float(np.abs(fitted.outputs(data.X[seen.firsts]) - seen.targets.T).max())
    if miss > _GIVEN_WIDTH_TOLERANCE[model.dtype]:
        raise CannotInterpolate(
            f"with this beta the units are too alike to pass through the points, and miss one by "
            f"{miss:.2g} deviations of y. Raise beta or leave it 'auto'; or for a smooth fit, "
            "leave out alpha=0."
        )
    return fitted


def _observations(model: RBFNetwork, data: Data, exact: bool) -> Observations:
    targets: Array = data.target_matrix()
    noise = np.zeros(len(targets)) if exact else None
    points = np.asarray(model.mapped_centers, FLOAT64)
    return Observations.of(points, targets, data.row_weights, noise, np.ones(targets.shape[1]))
