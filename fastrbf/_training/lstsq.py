"""The output layer by least squares, with the ridge and the widths by cross-validation."""

import numpy as np
from scipy import linalg, optimize, special

from .._kernels.arguments import FLOAT64, Array
from .data import Data, row_blocks
from .interpolation import interpolate
from .plan import RBFPlan
from .rbf import RBFModel, unit_values
from .resources import require_memory, serial_blas
from .search import downhill

_SEARCH_ROWS = 2000
_RIDGES = 10.0 ** np.arange(-14, 1, 0.5)  # times the largest squared singular value


def require_room(n_centers: int, n_rows: int, copies: int) -> None:
    alternative = "use fewer centres, such as RBFRegressor(n_centers=1000)"
    require_memory(min(n_centers, n_rows), n_centers, copies, alternative)


def fit_output_layer(
    model: RBFModel, data: Data, sample: Data, plan: RBFPlan, rng: np.random.Generator
) -> RBFModel:
    m = len(model.centers)
    search = plan.beta is None and not model.weights.any()  # a warm start keeps its widths
    fitted = None
    exact = isinstance(plan.centers, str) and plan.centers == "all" and plan.ridge == 0
    if exact and m == data.n_rows:
        fitted = interpolate(model, data.counted(), plan, search, rng)
    if fitted is None:
        require_room(m, data.n_rows, 7)
        if search:
            factor = _width_factor(model, sample.sample(_SEARCH_ROWS, rng), plan)
            model = model._replace(beta=model.beta * model.beta.dtype.type(factor))
        fitted = _ridge(model, data, plan)
    if data.loss == "softmax":
        gain = _logit_gain(fitted, sample, plan)
        fitted = fitted._replace(weights=gain * fitted.weights, bias=gain * fitted.bias)
    return fitted._replace(
        beta=fitted.beta.astype(plan.dtype),
        weights=np.ascontiguousarray(fitted.weights, plan.dtype),
        bias=fitted.bias.astype(plan.dtype),
    )


def _design(model: RBFModel, data: Data, normalize: bool) -> Array:
    """Columns for the bias, the units and the targets; rows scaled by their weights' roots."""
    m = len(model.centers)
    design = np.empty((len(data.X), 1 + m + data.n_outputs), order="F")
    design[:, 0] = 1
    design[:, 1 : 1 + m] = unit_values(model, data.X, normalize, FLOAT64)
    design[:, 1 + m :] = data.target_matrix()
    if data.weights is not None:
        design *= np.sqrt(data.weights)[:, None]
    return design


def _triangle_of(stack: Array) -> Array:
    factors = linalg.lapack.dgeqrt(min(32, *stack.shape), stack, overwrite_a=True)[0]
    return np.triu(factors[: stack.shape[1]])


def _design_triangle(parts: list[Data], model: RBFModel, normalize: bool) -> Array:
    """R of the design's QR factorisation, a block of rows at a time."""
    width = 1 + len(model.centers) + parts[0].n_outputs
    triangle = np.empty((0, width))
    for part in parts:
        for rows in row_blocks(len(part.X), width, least=2 * width):
            design = _design(model, part.take(rows).counted(), normalize)
            triangle = _triangle_of(np.concatenate([triangle.T, design.T], axis=1).T)
    return triangle


def _ridge(model: RBFModel, data: Data, plan: RBFPlan) -> RBFModel:
    m = len(model.centers)
    with serial_blas(m < 1000):
        triangle, *others = data.per_place(_design_triangle, model, plan.normalize)
        if others:
            triangle = _triangle_of(np.vstack([triangle, *others]))
        # Below its first row, the triangle is that of the columns with the bias projected out.
        units, targets = triangle[1:, 1 : 1 + m], triangle[1:, 1 + m :]
        left, values, right = np.linalg.svd(units, full_matrices=False)
    along = left.T @ targets
    ridge = plan.ridge
    if ridge is None:
        rest = np.sum((targets - left @ along) ** 2)
        ridge = _cross_validate(values**2, along, rest, data.n_rows, None)[1]
    kept = values > np.finfo(plan.dtype).eps * 10 * np.linalg.norm(triangle[:, : 1 + m])
    weights = right[kept].T @ ((values[kept] / (values[kept] ** 2 + ridge))[:, None] * along[kept])
    bias = (triangle[0, 1 + m :] - triangle[0, 1 : 1 + m] @ weights) / triangle[0, 0]
    return model._replace(weights=weights, bias=bias)


def _cross_validate(
    squares: Array, along: Array, rest: float, n_rows: int, ridge: float | None
) -> tuple[float, float]:
    """The least generalised cross-validation error, and the ridge that gives it.

    `squares` are the squared singular values, `along` the targets in their basis, and `rest` the
    squared error outside it. A degree of freedom counts 1.2, which guards against chance fits.
    """
    least = _RIDGES * (squares.max(initial=0) or 1.0)
    ridges = least if ridge is None else np.array([max(ridge, least[0])])
    left_over = ridges[:, None] / (squares + ridges[:, None])
    spare_rows = np.maximum(n_rows - 1.2 * (1 - left_over).sum(axis=1) - 1, 1e-6)
    errors = (rest + left_over**2 @ (along**2).sum(axis=1)) / spare_rows**2
    return float(errors.min()), float(ridges[errors.argmin()])


def _width_factor(model: RBFModel, sample: Data, plan: RBFPlan) -> float:
    step = -(-len(model.centers) // 512)
    model = model._replace(
        centers=model.centers[::step],
        mapped_centers=model.mapped_centers[::step],
        beta=model.beta[::step],
    )
    m = len(model.centers)

    def error(factor: float) -> float:
        # The normal equations are quicker, and exact enough to compare widths.
        design = _design(model._replace(beta=model.beta * factor), sample, plan.normalize)
        bias = design[:, :1] / np.linalg.norm(design[:, 0])
        design = design[:, 1:] - bias @ (bias.T @ design[:, 1:])
        gram = design.T @ design
        squares, vectors = np.linalg.eigh(gram[:m, :m])
        kept = squares > _RIDGES[0] * squares[-1]
        along = vectors[:, kept].T @ gram[:m, m:] / np.sqrt(squares[kept])[:, None]
        rest = max(np.trace(gram[m:, m:]) - np.sum(along**2), 0.0)
        return _cross_validate(squares[kept], along, rest, sample.n_rows, plan.ridge)[0]

    with serial_blas():
        return downhill(error, 3.0)


def _logit_gain(model: RBFModel, sample: Data, plan: RBFPlan) -> float:
    """The factor that turns outputs fitted to one-hot labels into calibrated logits."""
    outputs = unit_values(model, sample.X, plan.normalize, FLOAT64) @ model.weights + model.bias
    doubt = 1 / (sample.total_weight + 2)  # keeps the factor finite when every row is right
    labels = sample.target_matrix() * (1 - doubt) + doubt / sample.n_outputs

    def slope(gain: float) -> float:
        by_row = ((special.softmax(gain * outputs, axis=1) - labels) * outputs).sum(axis=1)
        return float(np.average(by_row, weights=sample.weights))

    if slope(1.0) >= 0:
        return 1.0
    return float(optimize.brentq(slope, 1.0, 100.0)) if slope(100.0) > 0 else 100.0
