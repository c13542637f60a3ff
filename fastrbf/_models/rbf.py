"""The RBF network."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from .._arrays import Array, row_blocks
from .._core import engine_for
from .._kernels.arguments import beta_matrix, radial_layer
from .._kernels.functions import activations
from .network import Network
from .record import Shape, require_choice, require_numbers

if TYPE_CHECKING:
    from .._core.engine import Engine


@dataclass(frozen=True, eq=False)
class RBFNetwork(Network):
    """``activations(input_map(X), mapped_centers, beta) @ weights + bias``

    The arrays have the shapes of the public attributes, so `beta` may be a scalar or a vector, and
    with one output `weights` may be a vector and `bias` a scalar.
    """

    centers: Array  # in the units of X
    mapped_centers: Array
    beta: Array
    weights: Array
    bias: Array
    normalize: bool = False
    basis: str = "gaussian"

    @property
    def n_units(self) -> int:
        return len(self.centers)

    @property
    def beta_matrix(self) -> Array:
        """A row for each unit, of one column or one for each mapped feature."""
        beta = beta_matrix(self.beta)
        return np.broadcast_to(beta, (self.n_units, beta.shape[1]))

    @property
    def weight_matrix(self) -> Array:
        return self.weights.reshape(len(self.weights), np.size(self.bias))

    def check(self, n_inputs: int, n_outputs: int) -> None:
        super().check(n_inputs, n_outputs)
        m, p = len(require_numbers("centers_", self.centers, (None, n_inputs))), self.n_mapped
        require_numbers("mapped_centers_", self.mapped_centers, (m, p))
        require_numbers("beta_", self.beta, (), (m,), (m, 1), (1, p), (m, p), positive=True)
        rows: list[Shape] = [(n_outputs,), ()] if n_outputs == 1 else [(n_outputs,)]
        require_numbers("weights_", self.weights, *[(m, *row) for row in rows])
        require_numbers("bias_", self.bias, *rows)
        require_choice("normalize", self.normalize, True, False)
        bases = ["gaussian"] if self.normalize else engine_for(self.dtype).BASES
        require_choice("basis_", self.basis, *bases)

    @property
    def n_mapped(self) -> int:
        return self.input_map.n_mapped

    def layers(self) -> tuple[Engine.Layer, ...]:
        parameters = self.mapped_centers, self.beta, self.weights, self.bias
        return (radial_layer(engine_for(self.dtype), *parameters, self.normalize, self.basis),)

    def with_outputs(self, matrix: Array, shift: Array | float = 0.0) -> Self:
        weights, bias = self.weight_matrix @ matrix, np.reshape(self.bias, -1) @ matrix + shift
        return replace(self, weights=weights.astype(self.dtype), bias=bias.astype(self.dtype))

    def neutral_row(self) -> Array:
        return super().neutral_row() if self.input_map.name else np.median(self.centers, axis=0)

    def take_units(self, units: Array | slice) -> Self:
        return replace(
            self,
            centers=self.centers[units],
            mapped_centers=self.mapped_centers[units],
            beta=self.beta_matrix[units],
            weights=self.weights[units],
        )

    def activations(self, rows: Array) -> Array:
        return self.mapped_activations(self.input_map.apply(rows, self.dtype))

    def mapped_activations(self, mapped: Array) -> Array:
        """In the precision of `mapped`."""
        centers = np.asarray(self.mapped_centers, mapped.dtype)
        values = activations(mapped, centers, self.beta, basis=self.basis)
        if self.normalize:
            # Far from every centre the values vanish; there they are taken relative to the largest.
            far = np.flatnonzero(values.sum(axis=1) < 1e-10)
            for block in row_blocks(len(far), centers.size):
                gaps = mapped[far[block], None].astype(np.float64) - centers
                exponents = (self.beta_matrix * gaps**2).sum(axis=2)
                exponents = np.minimum(exponents, np.finfo(np.float64).max)
                values[far[block]] = np.exp(exponents.min(axis=1, keepdims=True) - exponents)
            values /= values.sum(axis=1, keepdims=True)
        return values
