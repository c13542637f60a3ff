"""All that a fitted RBFInterpolator holds."""

import math
from dataclasses import dataclass

from .._models.record import (
    Model,
    require,
    require_choice,
    require_count,
    require_kind,
    require_numbers,
)
from .kernel import TRAITS, Floats
from .surface import Surface, require_floats


@dataclass(frozen=True, eq=False)
class Interpolant(Model):
    """The data and settings as the user gave them, and the surface unless it is made per query."""

    y: Floats
    d: Floats  # (points, columns), with two columns for a complex number
    d_shape: tuple[int, ...]
    is_complex: bool
    neighbors: int | None
    smoothing: Floats
    kernel: str
    epsilon: float
    degree: int
    tol: float
    surface: Surface | None

    def check(self) -> None:
        require_floats("y", self.y, (None, None))
        count, ndim = self.y.shape
        require_kind("d_shape", self.d_shape, tuple)
        for length in self.d_shape:
            require_count("d_shape", length)
        require_choice("is_complex", self.is_complex, False, True)
        columns = math.prod(self.d_shape) * (2 if self.is_complex else 1)
        require_floats("d", self.d, (count, columns))
        require_floats("smoothing", self.smoothing, (count,))
        require_choice("kernel", self.kernel, *TRAITS)
        require_numbers("epsilon", self.epsilon, ())
        require_numbers("tol", self.tol, (), positive=True)
        used = count if self.neighbors is None else self.neighbors
        require_count("neighbors", used, least=1)
        require_count("degree", self.degree, least=-1)
        require(self.degree < used <= count, "degree or neighbors is too large")
        monomials = math.comb(self.degree + ndim, ndim)
        require(monomials <= used, "the polynomial has more terms than there are points")
        require_kind("surface", self.surface, Surface if used == count else type(None))
        if self.surface is not None:
            self.surface.check(ndim, columns, monomials)
