"""The training rows as the likelihood sees them: one for each distinct point."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..._arrays import Array, distinct_rows
from ..copies import observations


@dataclass(frozen=True)
class Observations:
    points: Array  # (n, features), in the order of their first rows
    firsts: Array  # each point's first row
    places: Array  # each row's point
    targets: Array  # (outputs, n): the weighted means of the rows at each point
    noise: Array  # (n,): each mean's noise variance, up to a factor for each output
    scatter: Array  # (outputs,): the rows' weighted squared differences from their means
    spare_rows: int = 0  # the degrees of freedom in that scatter
    known_factors: Array | None = None  # None: the factors on `noise` are to be estimated

    @property
    def is_exact(self) -> bool:
        return not self.noise.any()

    def variance_at(self, output: int, g: float) -> float | None:
        """The variance of the surface at which the known noise is g times as large, if any."""
        return None if self.known_factors is None else float(self.known_factors[output] / g)

    @classmethod
    def of(cls, rows: Array, y: Array, weights: Array, noise: Array | None, scale: Array) -> Self:
        """`y` has a column for each output, and is the user's targets divided by `scale`.

        `noise` is each row's variance in the user's units. If it is None, the variances are unknown
        and inversely proportional to the positive `weights`.
        """
        firsts, places, _ = distinct_rows(rows)
        order = np.argsort(firsts)
        firsts, places, spare_rows = firsts[order], np.argsort(order)[places], 0
        shares, least = np.maximum(weights / weights.mean(), 1e-30), np.full(len(firsts), np.inf)
        if noise is not None:
            # Rows count in proportion to their precision, so a row without noise outweighs all.
            np.minimum.at(least, places, noise)
            shares *= np.divide(least[places], noise, out=np.ones(len(y)), where=noise > 0)
        elif len(firsts) < len(rows):
            # Copies of a row, as in a bootstrap sample, count once. They neither show that there is
            # no noise, nor average it away.
            originals = observations(rows, y)
            copies = np.bincount(originals)
            shares, spare_rows = shares / copies[originals], len(copies) - len(firsts)
        totals, gaps = np.bincount(places, shares), (y - y[firsts][places]).T
        shifts = np.array([np.bincount(places, shares * gap) for gap in gaps]) / totals
        merged = rows[firsts], firsts, places, y[firsts].T + shifts
        no_scatter = np.zeros(y.shape[1])
        if noise is None:
            scatter = (gaps - shifts[:, places]) ** 2 @ shares
            return cls(*merged, 1 / totals, scatter, spare_rows)
        if not least.any():
            return cls(*merged, least, no_scatter)
        typical = np.median(least[least > 0])
        factors = np.clip(typical / scale / scale, 1e-200, 1e200)
        return cls(*merged, least / typical / totals, no_scatter, 0, factors)
