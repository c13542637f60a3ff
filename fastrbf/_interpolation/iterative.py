"""Preconditioned conjugate gradients, in memory that grows with the number of points."""

from collections.abc import Callable

import numpy as np

from .._core import interpolation_loops
from .._training.resources import serial_blas
from .kernel import Floats
from .multipole.fast_sum import FastSum
from .preconditioner import Preconditioner
from .problem import Problem
from .progress import Report
from .surface import Surface

# Shares of the allowed error. The rest is left for the sum that evaluates the surface.
_TARGET = 0.25  # for the residual that the iteration updates
_ACCEPTED = 0.6  # for the residual computed afresh
_PRODUCT_ERROR = 0.1
# A fast sum's error jumps at the faces of its boxes, and the preconditioner C magnifies a jump
# between close points. Random errors of size e have the squared norm e**2 trace(C), so a step's
# product must also keep that norm to this share of the residual's.
_RELATIVE_PRODUCT_ERROR = 0.03
_ACCURATE_PRODUCTS = 4  # about so many need the full accuracy

# Points that nearly coincide make the matrix singular up to rounding, and conjugate gradients then
# diverge. So they work with this share of the basis's size added to the diagonal. The residual that
# is computed afresh has no such term.
_RIDGE = 2e-15

_PATIENCE = 40  # steps in which the residual must halve
_SPOT_CHECKS = 128


class _Equations:
    """The matrix and its preconditioner, apart from the polynomial."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        kernel, points, values, smoothing = problem
        self.frame = interpolation_loops().polynomial_frame(*kernel, points, smoothing)
        self.orthonormal, self.triangle = np.linalg.qr(kernel.monomials(self.frame, points))
        extremes = kernel.at(np.outer([0, 1], np.ptp(points, axis=0)))
        self.ridge = _RIDGE * max(np.abs(extremes).max(), 1)
        ridged = problem._replace(smoothing=smoothing + self.ridge)
        self.precondition = Preconditioner(ridged, self.orthonormal)
        self.fast_sum = None
        if kernel.ndim <= 3:
            self.fast_sum = FastSum(kernel, points, points, _ACCURATE_PRODUCTS * values.shape[1])

    def product(self, weights: Floats, errors: Floats) -> Floats:
        kernel, points, _, smoothing = self.problem
        if self.fast_sum is None:
            sums = kernel.sums(points, np.ascontiguousarray(weights), points)
        else:
            sums = self.fast_sum(weights, errors)
        return sums + smoothing[:, None] * weights

    def split(self, values: Floats) -> tuple[Floats, Floats]:
        """The least-squares polynomial, and what it leaves."""
        parts = self.orthonormal.T @ values
        return np.linalg.solve(self.triangle, parts), values - self.orthonormal @ parts


def _dots(a: Floats, b: Floats) -> Floats:
    return np.einsum("ij,ij->j", a, b)


def _conjugate_gradients(
    equations: _Equations, residuals: Floats, report: Callable[[float], None]
) -> Floats:
    """Iterate on each column until its residual is small or stops falling.

    The products are inexact, so each direction is made conjugate to the last explicitly, as in
    Notay's flexible method. They get cheaper as the directions shrink.
    """
    # Taking off a large polynomial leaves one of rounding errors, which no step could reduce.
    residuals = equations.split(residuals)[1]
    solution = np.zeros_like(residuals)
    active = np.arange(residuals.shape[1])
    direction, image, curvature = solution.copy(), solution.copy(), np.ones(len(active))
    record, stalled = np.inf, 0
    while True:
        sizes = np.abs(residuals).max(axis=0)
        going = (sizes > _TARGET) & (curvature > 0)
        record, stalled = (sizes.max(), 0) if sizes.max() < record / 2 else (record, stalled + 1)
        report(sizes.max())
        if not going.any() or stalled > _PATIENCE:
            return solution
        if not going.all():
            active, curvature = active[going], curvature[going]
            residuals, direction, image = residuals[:, going], direction[:, going], image[:, going]
        guess = equations.precondition(residuals)
        direction = guess - _dots(guess, image) / curvature * direction
        tolerable = np.sqrt(np.abs(_dots(guess, residuals)) / equations.precondition.trace)
        errors = np.minimum(_PRODUCT_ERROR, _RELATIVE_PRODUCT_ERROR * tolerable)
        image = equations.product(direction, errors) + equations.ridge * direction
        image = equations.split(image)[1]
        curvature = _dots(direction, image)
        # Rounding errors can leave a direction without curvature; its column then stops.
        step = _dots(direction, residuals) / np.where(curvature > 0, curvature, np.inf)
        solution[:, active] += step * direction
        residuals = residuals - step * image


def solve_iteratively(problem: Problem, allowed: Floats, report: Report) -> tuple[Surface, float]:
    """The surface, and its largest residual as a multiple of the `allowed` one.

    The points should be in the order of a k-d tree.
    """
    kernel, points, values, smoothing = problem
    values = values / allowed
    with serial_blas():
        equations = _Equations(problem)
        weights = np.zeros_like(values)
        polynomial, residuals = equations.split(values)
        miss = np.abs(residuals).max()
        digits = np.log10(max(miss, 1) / _TARGET)
        while miss > _ACCEPTED:
            weights += _conjugate_gradients(
                equations,
                residuals,
                lambda size: report(1 - np.log10(max(size / _TARGET, 1)) / digits),
            )
            # The updated residual drifts from the true one, so the iteration may have to go on.
            fitted = equations.product(weights, np.full(weights.shape[1], _PRODUCT_ERROR))
            fitted += kernel.polynomial(polynomial, equations.frame, points)
            correction, residuals = equations.split(values - fitted)
            polynomial += correction
            before, miss = miss, np.abs(residuals).max()
            if not miss < before / 4:
                break
    surface = Surface(kernel.beta, points, weights * allowed, polynomial * allowed, equations.frame)
    # A few queries get direct sums, which have other errors than the fast sum. The largest
    # difference at all the points is taken as twice the largest in a sample.
    rows = np.linspace(0, len(points) - 1, _SPOT_CHECKS).astype(np.intp)
    fitted = surface.exactly(kernel.basis, kernel.powers, points[rows])
    fitted += smoothing[rows, None] * surface.weights[rows]
    difference = np.abs(values[rows] - fitted / allowed - residuals[rows]).max()
    return surface, float(miss + 2 * difference)
