"""The functions that a surface is made of: a basis, its width, and the monomials."""

from functools import lru_cache
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core import interpolation_loops
from .._kernels.functions import activations

type Floats = NDArray[np.float64]
type Indices = NDArray[np.intp]


class Traits(NamedTuple):
    least_degree: int = -1  # of a polynomial with which the equations always have one solution
    order: int | None = None  # k, if a change of epsilon only multiplies the basis by epsilon**k
    rough: bool = False  # has so few derivatives that near points hide far ones from each other


TRAITS = {
    "linear": Traits(0, order=1, rough=True),
    "thin_plate_spline": Traits(1, order=2, rough=True),
    "cubic": Traits(1, order=3, rough=True),
    "quintic": Traits(2, order=5),
    "multiquadric": Traits(0),
    "inverse_multiquadric": Traits(),
    "inverse_quadratic": Traits(),
    "gaussian": Traits(),
    "matern12": Traits(rough=True),
    "matern32": Traits(rough=True),
    "matern52": Traits(rough=True),
}


class Kernel(NamedTuple):
    """The leading arguments of the core's loops."""

    basis: str
    beta: float
    powers: Indices

    @property
    def ndim(self) -> int:
        return self.powers.shape[1]

    def at(self, differences: Floats) -> Floats:
        """The basis function of each row of differences."""
        origin = np.zeros((1, self.ndim))
        return self.sums(origin, np.ones((1, 1)), differences)[:, 0]

    def matrix(self, points: Floats) -> Floats:
        return activations(points, points, self.beta, basis=self.basis)

    def sums(self, centers: Floats, weights: Floats, x: Floats) -> Floats:
        """The weighted basis functions alone, added term by term."""
        return interpolation_loops().evaluate(
            self.basis, self.beta, self.powers[:0], centers, weights, weights[:0],
            np.ones((2, self.ndim)), x, False,
        )  # fmt: skip

    def polynomial(
        self, coefficients: Floats, frame: Floats, x: Floats, gradient: bool = False
    ) -> Floats:
        """The polynomial alone, in the variables ``(x - frame[0]) / frame[1]``."""
        return interpolation_loops().evaluate(
            *self, x[:0], coefficients[:0], coefficients, frame, x, gradient
        )

    def monomials(self, frame: Floats, x: Floats) -> Floats:
        return self.polynomial(np.eye(len(self.powers)), frame, x)


@lru_cache(maxsize=32)
def monomial_powers(ndim: int, degree: int) -> Indices:
    """The exponents of each monomial up to a degree, lowest degree first. Read-only."""
    rows = [
        np.bincount(np.array(factors, np.intp), minlength=ndim)
        for total in range(degree + 1)
        for factors in combinations_with_replacement(range(ndim), total)
    ]
    powers = np.array(rows, np.intp).reshape(len(rows), ndim)
    powers.flags.writeable = False
    return powers
