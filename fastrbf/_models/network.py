"""What all fitted networks share: from rows to outputs, and to their gradients."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from .._arrays import FLOAT32, FLOAT64, Array, DType, dense_blocks, row_blocks
from .._core import engine_for
from . import sparse_mix
from .input_map import InputMap
from .record import Model, require_choice, require_kind

if TYPE_CHECKING:
    from .._core.engine import Engine


class NotFinite(ValueError):
    """The rows have NaN or infinity."""


@dataclass(frozen=True, eq=False)
class Network(Model):
    input_map: InputMap
    dtype: DType

    def check(self, n_inputs: int, n_outputs: int) -> None:
        require_choice("dtype", self.dtype, FLOAT32, FLOAT64)
        require_kind("input_map", self.input_map, InputMap)
        self.input_map.check(n_inputs)

    def layers(self) -> tuple[Engine.Layer, ...]:
        """Those after the input map. They are made at each call, so they follow edits in place."""
        raise NotImplementedError

    def with_outputs(self, matrix: Array, shift: Array | float = 0.0) -> Self:
        """The network whose outputs are ``outputs @ matrix + shift``."""
        raise NotImplementedError

    def core_network(self, *head: Engine.Layer) -> Engine.Network:
        layers = self.input_map.layers(self.dtype) + self.layers() + head
        return self.input_map.network(layers, self.dtype)

    def outputs(self, rows: Array, *head: Engine.Layer) -> Array:
        """A row of outputs for each row, put through any further layers in `head`."""
        network = self.core_network(*head)
        out = np.empty((len(rows), network.outputs), self.dtype)
        if not isinstance(rows, np.ndarray) and sparse_mix.suits(self.input_map, rows.matrix):
            for block in row_blocks(len(rows), self.input_map.n_mapped):
                mapped = sparse_mix.mapped(self.input_map, rows.matrix[block], self.dtype)
                out[block] = through(self.layers() + head, mapped, self.dtype)
            return out
        for block, dense in dense_blocks(rows):
            if not network.predict(dense, out[block]):
                if not np.isfinite(dense).all():
                    raise NotFinite("Input X contains NaN or infinity.")
                if not np.isfinite(self.outputs(dense) if head else out[block]).all():
                    raise ValueError(f"X has values too large for a network of dtype={self.dtype}")
        return out

    def neutral_row(self) -> Array:
        """What stands in for a gap."""
        return self.input_map.offset

    def jacobian(self, rows: Array, n_outputs: int) -> Array:
        """The outputs' gradients by the rows, shaped (rows, outputs, features)."""
        out = np.empty((len(rows), n_outputs, rows.shape[1]))
        engine = engine_for(self.dtype)
        for output in range(n_outputs):
            # A network of this output alone, or each pass would compute all of them.
            network = self.with_outputs(np.eye(n_outputs, 1, -output)).core_network()
            for block in row_blocks(*rows.shape):
                by_inputs = np.empty(rows[block].shape, self.dtype)
                ones = engine.Targets(np.ones((len(by_inputs), 1), self.dtype), "linear")
                network.evaluate(rows[block], ones, None, by_inputs)
                out[block, output] = by_inputs * self.input_map.slopes(rows[block])
        return out


def through(layers: tuple[Engine.Layer, ...], values: Array, dtype: DType = FLOAT64) -> Array:
    """`values` put through any layers of that precision."""
    if not layers:
        return values
    network = engine_for(dtype).Network(layers)
    out = np.empty((len(values), network.outputs), dtype)
    network.predict(values, out)
    return out
