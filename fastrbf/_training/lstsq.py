"""The output layer by least squares, with the widths by cross-validation."""

import numpy as np
from scipy import optimize, special

from .._kernels.arguments import FLOAT64
from .data import Data
from .interpolation import interpolate
from .plan import RBFPlan
from .rbf import RBFModel, unit_values
from .resources import require_memory, serial_blas
from .ridge import fit_ridge, validation_error
from .search import best_factor, spanning_factor

_SEARCH_ROWS = 2000


def require_room(n_centers: int, n_rows: int, copies: int) -> None:
    alternative = "use fewer centres, such as RBFRegressor(n_centers=1000)"
    require_memory(min(n_centers, n_rows), n_centers, copies, alternative)


def fit_output_layer(
    model: RBFModel, data: Data, sample: Data, plan: RBFPlan, rng: np.random.Generator
) -> RBFModel:
    m = len(model.centers)
    search = plan.beta is None  # a warm start gives its own
    fitted = None
    if plan.interpolates and m == data.n_rows:
        fitted = interpolate(model, data.counted(), plan, search, rng)
    if fitted is None:
        require_room(m, data.n_rows, 7)
        if search:
            factor = _width_factor(model, sample.sample(_SEARCH_ROWS, rng), plan)
            model = model._replace(beta=model.beta * model.beta.dtype.type(factor))
        fitted = fit_ridge(model, data, plan)
    if data.loss == "softmax":
        gain = _logit_gain(fitted, sample, plan)
        fitted = fitted._replace(weights=gain * fitted.weights, bias=gain * fitted.bias)
    return fitted._replace(
        beta=fitted.beta.astype(plan.dtype),
        weights=np.ascontiguousarray(fitted.weights, plan.dtype),
        bias=fitted.bias.astype(plan.dtype),
    )


def _width_factor(model: RBFModel, sample: Data, plan: RBFPlan) -> float:
    step = -(-len(model.centers) // 512)
    model = model._replace(
        centers=model.centers[::step],
        mapped_centers=model.mapped_centers[::step],
        beta=model.beta[::step],
    )

    def error(factor: float) -> float:
        return validation_error(model._replace(beta=model.beta * factor), sample, plan)

    points = model.input_map.apply(sample.X, FLOAT64)
    with serial_blas():
        return best_factor(error, 3.0, spanning_factor(model.beta, points))


def _logit_gain(model: RBFModel, sample: Data, plan: RBFPlan) -> float:
    """The factor that turns outputs fitted to one-hot labels into calibrated logits."""
    outputs = unit_values(model, sample.X, plan.normalize, FLOAT64) @ model.weights + model.bias
    # Keeps the factor finite when every row is right.
    doubt = 1 / (max(sample.total_weight, sample.n_rows) + 2)
    labels = sample.target_matrix() * (1 - doubt) + doubt / sample.n_outputs

    def slope(gain: float) -> float:
        by_row = ((special.softmax(gain * outputs, axis=1) - labels) * outputs).sum(axis=1)
        return float(np.average(by_row, weights=sample.weights))

    if slope(1.0) >= 0:
        return 1.0
    return float(optimize.brentq(slope, 1.0, 100.0)) if slope(100.0) > 0 else 100.0
