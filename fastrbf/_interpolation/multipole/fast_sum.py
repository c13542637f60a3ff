"""Sums of weighted basis functions at many points, in time that grows with their number."""

import math

import numpy as np
from numpy.typing import NDArray

from ..._core import interpolation_loops
from ..kernel import Floats, Kernel
from .operators import (
    HIGHEST_DEGREE,
    Interaction,
    interaction,
    shifts,
    terms_up_to,
    truncation_errors,
)
from .tree import FarPairs, NearField, near_field, plan_interactions

# A product of a coefficient and a moment is left out if it is this many times smaller than the
# error allowed, since a point's error is the sum of many of them.
_MARGIN = {1: 30.0, 2: 60.0, 3: 200.0}
_LOWEST_DEGREE = 6  # enough to show how large the moments are
_SPARE = 4.0  # an operator is built this much more accurate than needed, so that it lasts


class _Group:
    """Pairs of boxes that share an operator, which is built if and when it pays."""

    def __init__(self, kernel: Kernel, far: FarPairs, half_side: float, uses: int) -> None:
        self.kernel, self.half_side, self.uses = kernel, half_side, uses
        self.depth, self.shape, self.pairs, self.terms = far
        self.errors = truncation_errors(kernel, far.shape, half_side)
        self.operator: Interaction | None = None
        self.negligible = math.inf  # what the operator was built for

    def degree_for(self, negligible: float) -> int:
        return min(int((self.errors > negligible).sum()), HIGHEST_DEGREE[self.kernel.ndim])

    def choose(self, negligible: float) -> tuple[NDArray[np.bool_], int]:
        """Which pairs are quicker to translate than to sum, and the degree that it takes.

        Costs are counted in terms of a direct sum.
        """
        ndim, degree = self.kernel.ndim, self.degree_for(negligible)
        size = math.comb(degree + ndim, ndim)
        savings = self.terms - (size + size**2 / 150)
        chosen = savings > 0
        if self.operator is None or negligible < self.negligible:
            size = math.comb(self.degree_for(negligible / _SPARE) + ndim, ndim)
            chosen &= self.uses * savings.sum(where=chosen) > 1.5e5 + 12 * size**2
        return chosen, degree if chosen.any() else 0

    def build(self, negligible: float) -> Interaction:
        if self.operator is None or negligible < self.negligible:
            self.negligible = negligible / _SPARE
            degree = self.degree_for(self.negligible)
            self.operator = interaction(
                self.kernel, self.shape, self.half_side, degree, self.negligible
            )
        return self.operator


class FastSum:
    """The sum over fixed centres at fixed points, for about `uses` columns of weights.

    The weights decide how many terms the expansions need. Those of an interpolant can be huge and
    nearly cancel, so no fixed number would do.
    """

    def __init__(self, kernel: Kernel, centers: Floats, points: Floats, uses: int) -> None:
        self.kernel, self.loops = kernel, interpolation_loops()
        self.sources, self.targets, self.near, far = plan_interactions(centers, points)
        levels = self.sources.levels
        self.groups = [_Group(kernel, pairs, levels[pairs.depth].half_side, uses) for pairs in far]
        self.depths = range(far[0].depth, far[-1].depth + 1) if far else range(0)
        self.degree = _LOWEST_DEGREE

    def __call__(self, weights: Floats, allowed: Floats, gradient: bool = False) -> Floats:
        """The sums, or their gradients, with an error of at most `allowed` in each column."""
        weights = weights.take(self.sources.order, axis=0)
        count, outputs = len(self.targets.points), self.kernel.ndim if gradient else 1
        sums = np.zeros((count, weights.shape[1], outputs))
        if self.groups:
            for column, error in enumerate(allowed.ravel()):
                sums[:, column] = self._far_field(weights[:, [column]], error, gradient)
        for near in self.near:
            self._add_directly(near, weights, gradient, sums)
        result = np.empty_like(sums)
        result[self.targets.order] = sums
        return result.reshape(count, -1)

    def _add_directly(self, near: NearField, weights: Floats, gradient: bool, sums: Floats) -> None:
        centers, points = self.sources.points, self.targets.points
        basis, beta, _ = self.kernel
        self.loops.add_near_field(basis, beta, centers, weights, points, *near, gradient, sums)

    def _moments(self, weights: Floats) -> dict[int, Floats]:
        """The upward pass."""
        places = terms_up_to(self.kernel.ndim, self.degree).lexicographic
        to_parent = shifts(self.kernel.ndim, self.degree)[0]
        moments: dict[int, Floats] = {}
        for depth in reversed(self.depths):
            level = self.sources.levels[depth]
            here = moments[depth] = np.zeros((len(level.spans), len(places)))
            self.loops.set_moments(self.sources.points, level, self.degree, places, weights, here)
            if depth + 1 in moments:
                below, source = self.sources.levels[depth + 1], moments[depth + 1]
                pairs = np.column_stack([below.parents, np.arange(len(source)), below.orthants])
                self.loops.shift(*to_parent, pairs, source, here)
        return moments

    def _far_field(self, weights: Floats, allowed: float, gradient: bool) -> Floats:
        ndim = self.kernel.ndim
        while True:
            moments = self._moments(weights)
            with np.errstate(divide="ignore", over="ignore"):
                negligible = {
                    depth: allowed / _MARGIN[ndim] / np.abs(moment).max(axis=1)
                    for depth, moment in moments.items()
                }
            least = {depth: sizes.min() for depth, sizes in negligible.items()}
            choices = [group.choose(least[group.depth]) for group in self.groups]
            needed = max(degree for _, degree in choices)
            if needed <= self.degree:
                break
            del moments
            self.degree = needed

        places = terms_up_to(ndim, self.degree).lexicographic
        to_child = shifts(ndim, self.degree)[1]
        sums = np.zeros((len(self.targets.points), ndim if gradient else 1))
        above = None
        for depth in self.depths:
            level, source = self.targets.levels[depth], moments.pop(depth)
            here = np.zeros((len(level.spans), len(places)))
            if above is not None:
                pairs = np.column_stack([np.arange(len(here)), level.parents, level.orthants])
                self.loops.shift(*to_child, pairs, above, here)
            declined = []
            for group, (chosen, _) in zip(self.groups, choices, strict=True):
                if group.depth != depth:
                    continue
                if chosen.any():
                    operator = group.build(least[depth])
                    pairs = group.pairs.compress(chosen, axis=0)
                    self.loops.interact(*operator, pairs, source, negligible[depth], here)
                if not chosen.all():
                    declined.append(group.pairs.compress(~chosen, axis=0))
            if declined:
                t, s, _ = np.concatenate(declined).T
                t, s = np.divmod(np.sort(t * len(source) + s), len(source))
                near = near_field(level, self.sources.levels[depth], t, s)
                self._add_directly(near, weights, gradient, sums)
            self.loops.add_far_field(
                self.targets.points, level, self.degree, places, here, gradient, sums
            )
            above = here
        # The next weights are usually smaller. Even degrees need fewer cached shifts.
        self.degree = min(self.degree, max(_LOWEST_DEGREE, needed + needed % 2))
        return sums
