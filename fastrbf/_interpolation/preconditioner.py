"""A sparse approximate inverse of the interpolation matrix.

Order the points from coarse to fine. For each, take the weights z of the interpolant that is 1
there and 0 at all earlier points, scaled so that ``z A z = 1``. The sum of ``z z.T`` is then the
inverse of A on the weights that meet the polynomial's constraint. Here each z uses only the nearest
earlier points. This is the preconditioner of Faul, Goodsell and Powell, which statisticians know as
Vecchia's approximation.

The polynomial's constraint is not imposed on each z, because the nearest points may lie on a line
or in a thin sheet. Each z also has weights on a few *anchors*, made-up points around the data, and
meets the constraint with their help. Leaving the anchors out afterwards gives the inverse of a
positive definite matrix that equals A under the constraint, which is then imposed once for all.
"""

import numpy as np
from scipy.sparse import csr_array

from .._core import interpolation_loops
from .kernel import TRAITS, Floats, monomial_powers
from .problem import Problem

# The steps stay few if a stencil gains so many neighbours whenever the points double. More
# dimensions need more, and so does a smooth basis.
_NEIGHBORS_PER_DOUBLING = {1: 1.5, 2: 2.1, 3: 5.5}
_MOST_NEIGHBORS_PER_DOUBLING = 9.0
_LEAST_DOUBLINGS = 14


class Preconditioner:
    """For points in the order of a k-d tree; `polynomials` has a basis of them in its columns."""

    def __init__(self, problem: Problem, polynomials: Floats) -> None:
        kernel, points, _, smoothing = problem
        loops, degree = interpolation_loops(), TRAITS[kernel.basis].least_degree
        powers = monomial_powers(kernel.ndim, degree)
        # The corners of a simplex, and for degree 2 the middles of its edges, all outside the data.
        anchors = points.min(axis=0) + loops.longest_side(points) * (3 * powers - 1)
        count, total = len(points), len(points) + len(anchors)
        rate = _NEIGHBORS_PER_DOUBLING.get(kernel.ndim, _MOST_NEIGHBORS_PER_DOUBLING)
        rate *= 1 if TRAITS[kernel.basis].rough else 2
        wanted = round(rate * max(np.log2(count), _LEAST_DOUBLINGS))
        # A smoothing below about 1 / count is small beside the basis at the spacing of the points.
        precisions = 1 / (1 / count + np.minimum(smoothing, 1e100))
        members = loops.earlier_neighbors(points, precisions, wanted, len(anchors))
        members[:, 1 + wanted :] = np.arange(count, total)
        stencils = loops.stencils(
            kernel.basis, kernel.beta, powers, np.concatenate([points, anchors]),
            np.pad(smoothing, (0, len(anchors))), members,
        )  # fmt: skip
        is_anchor = members >= count
        stencils[is_anchor] = members[is_anchor] = 0
        # SciPy would widen all the indices to match 64-bit row starts.
        kind = np.int32 if members.size < 2**31 else np.int64
        starts = np.arange(0, members.size + 1, members.shape[1], dtype=kind)
        self.stencils = csr_array((stencils.ravel(), members.ravel(), starts), (count, count))
        self.trace = float(np.vdot(stencils, stencils))
        self.constraints = np.linalg.qr(self.stencils @ polynomials)[0]

    def __call__(self, residuals: Floats) -> Floats:
        parts = self.stencils @ residuals
        parts -= self.constraints @ (self.constraints.T @ parts)
        return self.stencils.T @ parts
