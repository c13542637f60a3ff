"""One interpolant of all the points, and its evaluation."""

from dataclasses import dataclass

import numpy as np

from .._core import interpolation_loops
from .._models.record import Model, Shape, require, require_numbers
from .._training.resources import serial_blas
from .kernel import Floats, Indices, Kernel
from .multipole.fast_sum import FastSum

# By the number of dimensions: a fast sum costs about as much as this many terms of a direct one,
# once, and then for each point and centre.
_FAST_SUM_COST = {1: (1e7, 300), 2: (3e7, 600), 3: (1.5e8, 3000)}
_OUTLYING = 1e6  # in sides of the centres' box; such points would make the tree needlessly deep
_SLOPE_MARGIN = 30.0  # differentiating an expansion magnifies its error


def require_floats(name: str, value: object, shape: Shape) -> None:
    """A finite array that the core can read as it is."""
    array = require_numbers(name, value, shape)
    plain = isinstance(value, np.ndarray) and array.dtype == np.float64 and array.flags.c_contiguous
    require(plain, f"{name} must be an array of float64 in C order")


@dataclass(frozen=True, eq=False)
class Surface(Model):
    """``sum(weights[j] * basis(beta * |x - centers[j]|**2)) + polynomial((x - shift) / scale)``."""

    beta: float
    centers: Floats
    weights: Floats  # (centers, columns)
    polynomial: Floats  # (monomials, columns)
    frame: Floats  # shift and scale, (2, ndim)

    def check(self, ndim: int, columns: int, monomials: int) -> None:
        require(require_numbers("beta", self.beta, ()) >= 0, "beta must not be negative")
        require_floats("centers", self.centers, (None, ndim))
        require_floats("weights", self.weights, (len(self.centers), columns))
        require_floats("polynomial", self.polynomial, (monomials, columns))
        require_floats("frame", self.frame, (2, ndim))
        require((self.frame[1] > 0).all(), "the polynomial's scale must be positive")

    def exactly(self, basis: str, powers: Indices, x: Floats, gradient: bool = False) -> Floats:
        return interpolation_loops().evaluate(
            basis, self.beta, powers, self.centers, self.weights, self.polynomial, self.frame,
            x, gradient,
        )  # fmt: skip

    def within(
        self, basis: str, powers: Indices, x: Floats, gradient: bool, allowed: Floats
    ) -> Floats:
        """By a fast sum with at most the `allowed` errors, where that is quicker."""
        if not self._fast_sum_pays(len(x)):
            return self.exactly(basis, powers, x, gradient)
        reach = _OUTLYING * interpolation_loops().longest_side(self.centers)
        within_reach = np.abs(x - self.centers[0]) < reach  # False for NaN
        if not within_reach.all():
            usual = within_reach.all(axis=1)
            rest = self.exactly(basis, powers, x[~usual], gradient)
            result = np.empty((len(x), rest.shape[1]))
            result[usual] = self.within(basis, powers, x[usual], gradient, allowed)
            result[~usual] = rest
            return result
        kernel = Kernel(basis, self.beta, powers)
        allowed = allowed / _SLOPE_MARGIN if gradient else allowed
        with serial_blas():
            result = FastSum(kernel, self.centers, x, allowed.size)(self.weights, allowed, gradient)
        result += kernel.polynomial(self.polynomial, self.frame, x, gradient)
        return result

    def _fast_sum_pays(self, points: int) -> bool:
        centers, ndim = self.centers.shape
        if ndim not in _FAST_SUM_COST:
            return False
        once, each = _FAST_SUM_COST[ndim]
        # A direct sum computes a basis function once for all columns; expansions are per column.
        columns = self.weights.shape[1]
        direct = points * centers * (7 + columns) / 8
        return direct > once + each * (points + centers) * (1 + columns) / 2
