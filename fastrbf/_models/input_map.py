"""The map from the units of X to the space in which a network works."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from .._arrays import FLOAT64, Array, DType, dense_blocks, row_blocks
from .._core import engine_for
from .record import Model, require, require_choice, require_kind, require_numbers

if TYPE_CHECKING:
    from .._core.engine import Engine


@dataclass(frozen=True, eq=False)
class Splines(Model):
    """Monotone cubic Hermite splines of some columns; `splines.pxi` has the layout."""

    columns: Array
    knots: Array

    def check(self, n_inputs: int) -> None:
        columns = require_numbers("the splines' columns", self.columns, (None,))
        knots = require_numbers("the splines' knots", self.knots, (len(columns), 3, None))
        require(
            (columns.dtype, knots.dtype) == (np.int64, FLOAT64)
            and 0 <= columns.min() <= columns.max() < n_inputs
            and (np.diff(knots[:, :2]) >= 0).all(),
            "the splines must rise, and belong to columns of X",
        )

    def in_core(self, dtype: DType = FLOAT64) -> Engine.Splines:
        return engine_for(dtype).Splines(self.columns, np.ascontiguousarray(self.knots))


@dataclass(frozen=True, eq=False)
class InputMap(Model):
    """``mix(warp(clamp(standardize(X))))``; only a learned map has the last three steps.

    A column is standardised by its spline if it has one, and otherwise as ``(x - offset) * scale``.
    """

    name: str | None  # the value of the `input_map` parameter that stands for this map
    offset: Array
    scale: Array  # 0 for a feature that is ignored
    warp_shapes: Array | None = None
    warp_heights: Array | None = None
    mix: Array | None = None
    splines: Splines | None = None
    limits: Array | None = None  # of the clamp

    @property
    def n_mapped(self) -> int:
        return len(self.offset) if self.mix is None else self.mix.shape[1]

    def check(self, n_inputs: int) -> None:
        for name, values in ("offset", self.offset), ("scale", self.scale):
            require_numbers(f"the input map's {name}", values, (n_inputs,))
            require(values.dtype == FLOAT64, f"the input map's {name} must be float64")
        if self.splines is not None:
            require_kind("splines", self.splines, Splines)
            self.splines.check(n_inputs)
        if self.limits is not None:
            margins = require_numbers("limits", self.limits, (n_inputs, 4))[:, 2:]
            require(margins.min() > 0, "the limits' margins must be positive")
        if self.mix is None and self.warp_shapes is None and self.warp_heights is None:
            require_choice("a fixed map's name", self.name, "standard", None)
            return
        require_choice("a learned map's name", self.name, "learned")
        shapes = (n_inputs, None), (n_inputs, 0)
        ramps = require_numbers("warp_heights", self.warp_heights, *shapes).shape[1]
        require_numbers("warp_shapes", self.warp_shapes, (n_inputs, 3 + 2 * ramps))
        require_numbers("mix", self.mix, (n_inputs, None))

    def layers(self, dtype: DType) -> tuple[Engine.Layer, ...]:
        """The last one is the mix."""
        if self.mix is None:
            return ()
        engine = engine_for(dtype)
        heights = np.ascontiguousarray(self.warp_heights, dtype)
        limits = self.limits
        return (
            *([] if limits is None else [engine.Clamp(np.ascontiguousarray(limits, dtype))]),
            engine.Warp(heights, np.ascontiguousarray(self.warp_shapes, dtype)),
            engine.Dense(np.ascontiguousarray(self.mix, dtype)),
        )

    def network(
        self,
        layers: tuple[Engine.Layer, ...],
        dtype: DType,
        reparametrizations: tuple[Engine.Reparametrization, ...] = (),
        least_size: int = 0,
    ) -> Engine.Network:
        """The core's network of `layers`, which reads rows in the units of X."""
        splines = None if self.splines is None else self.splines.in_core(dtype)
        return engine_for(dtype).Network(
            layers, self.offset, self.scale, reparametrizations, least_size, splines
        )

    def standardize(self, X: Array, dtype: DType) -> Array:
        """The rows as the first layer gets them."""
        out = np.empty(X.shape, dtype)
        for rows in row_blocks(*X.shape):
            out[rows] = (X[rows] - self.offset) * self.scale
            if self.splines is not None:
                out[rows, self.splines.columns] = self.splines.in_core().evaluate(X[rows])
        return out

    def slopes(self, X: Array) -> Array:
        """Those of `standardize`, shaped like X."""
        slopes = np.broadcast_to(self.scale, X.shape)
        if self.splines is not None:
            slopes = slopes.copy()
            slopes[:, self.splines.columns] = self.splines.in_core().evaluate(X, slopes=True)
        return slopes

    def apply(self, X: Array, dtype: DType, *, mixed: bool = True) -> Array:
        layers = self.layers(dtype)[: None if mixed else -1]
        if not layers:
            return self.standardize(X, dtype)
        network = self.network(layers, dtype)
        out = np.empty((len(X), network.outputs), dtype)
        for block, dense in dense_blocks(X):
            network.predict(dense, out[block])
        return out

    def invert(self, mapped: Array) -> Array:
        """The inverse of `standardize`. An ignored feature gets its offset.

        A spline is inverted only roughly, by straight lines between its knots.
        """
        steps = np.divide(mapped, self.scale, out=np.zeros(mapped.shape), where=self.scale != 0)
        rows = np.asarray(steps + self.offset)
        if self.splines is not None:
            for column, (x, y, _) in zip(self.splines.columns, self.splines.knots, strict=True):
                rows[:, column] = np.interp(mapped[:, column], y, x)
        return rows
