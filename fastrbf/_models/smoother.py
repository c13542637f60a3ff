"""The Nadaraya-Watson kernel smoother, behind Specht's PNN and GRNN."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, cast

import numpy as np

from .._arrays import FLOAT64, Array, row_blocks
from .input_map import InputMap
from .network import through
from .rbf import RBFNetwork
from .record import require, require_numbers

if TYPE_CHECKING:
    from .._core.engine import Engine

_FAR = 1e7  # times the data's extent: beyond this, rounding would make all rows equally near


@dataclass(frozen=True, eq=False)
class KernelSmoother(RBFNetwork):
    """A normalised network with one `beta`, in which unit j is multiplied by ``shares[j]``."""

    spread: float = field(kw_only=True)  # at this distance a unit gives 0.5
    shares: Array | None = None  # at most 1; None if they are all equal
    logarithmic: bool = False  # the averages are probabilities, and the outputs their logarithms

    def check(self, n_inputs: int, n_outputs: int) -> None:
        super().check(n_inputs, n_outputs)
        require(self.dtype == FLOAT64 and self.normalize, "a smoother is normalised, in float64")
        require_numbers("spread_", self.spread, (), positive=True)
        if self.shares is not None:
            shares = require_numbers("shares", self.shares, (self.n_units,), positive=True)
            require(shares.max() <= 1, "shares must be at most 1")

    @cached_property
    def _reach(self) -> float:
        return _FAR * (float(np.abs(self.mapped_centers).max()) + self.spread)

    def _plain(self) -> RBFNetwork:
        """The same averages from an ordinary normalised network, for the rows of `_prepared`.

        A factor s on a unit is ``exp(-beta * t**2)`` with ``t**2 = -log(s) / beta``. So it is one
        more coordinate, which is t in the centre and 0 in every row.
        """
        centers = self.mapped_centers
        if self.shares is not None:
            centers = np.column_stack([centers, np.sqrt(-np.log(self.shares) / self.beta)])
        identity = InputMap(None, np.zeros(centers.shape[1]), np.ones(centers.shape[1]))
        return RBFNetwork(
            identity, FLOAT64, centers, centers, self.beta, self.weights, self.bias, True
        )

    def _prepared(self, rows: Array) -> Array:
        """Mapped rows. Those too far to measure from are drawn in, along their direction."""
        mapped = self.input_map.apply(rows, FLOAT64)
        if self._reach < max(mapped.max(), -mapped.min()) < np.inf:
            mapped /= np.maximum(np.abs(mapped).max(axis=1, keepdims=True) / self._reach, 1)
        return mapped if self.shares is None else np.pad(mapped, ((0, 0), (0, 1)))

    def outputs(self, rows: Array, *head: Engine.Layer) -> Array:
        plain = self._plain()
        blocks = [plain.outputs(self._prepared(rows[block])) for block in row_blocks(*rows.shape)]
        out = np.concatenate(blocks)
        if self.logarithmic:
            out = np.log(np.maximum(out, np.finfo(np.float64).tiny))
        return through(head, out)

    def jacobian(self, rows: Array, n_outputs: int) -> Array:
        by_mapped = self._plain().jacobian(self._prepared(rows), n_outputs)
        return np.asarray(by_mapped[..., : rows.shape[1]] * self.input_map.slopes(rows)[:, None])

    def activations(self, rows: Array) -> Array:
        return self._plain().mapped_activations(self._prepared(rows))

    def with_spread(self, spread: float) -> KernelSmoother:
        return replace(self, spread=spread, beta=beta_of(spread))


def beta_of(spread: float) -> Array:
    """The `beta` of a unit that gives 0.5 at the distance `spread`."""
    return cast(Array, np.log(2) / spread**2)
