"""The map from the units of X to the space in which the network measures distances."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

from .._core import engine_for
from .._kernels.arguments import Array
from .columns import extremes, moments
from .data import Data, row_blocks
from .plan import RBFPlan, WarpStyle
from .relevance import feature_weights

_OUTLYING = 10  # times the upper quartile of a feature's distances from its median
_EVENNESS = 0.15  # draws the knots from the quantiles towards even spacing, so that none coincide


class InputMap(NamedTuple):
    """``mix(warp((X - offset) * scale))``; only a learned map has the last three fields."""

    offset: Array
    scale: Array
    warp_shapes: Array | None = None
    warp_heights: Array | None = None
    mix: Array | None = None

    def layers(self, dtype: np.dtype[Any]) -> tuple[Any, ...]:
        if self.mix is None:
            return ()
        engine = engine_for(dtype)
        heights = np.ascontiguousarray(self.warp_heights, dtype)
        return (
            engine.Warp(heights, np.ascontiguousarray(self.warp_shapes, dtype)),
            engine.Dense(np.ascontiguousarray(self.mix, dtype)),
        )

    def awake_to(self, data: Data) -> "InputMap":
        """A learned map ignores a feature that was constant; give it a scale if it varies here."""
        if self.scale.all():
            return self
        reach = np.abs(extremes(data.X, data.weights) - self.offset).max(axis=0)
        waking = (self.scale == 0) & (reach > 0)
        return self._replace(scale=np.divide(1, reach, out=self.scale.copy(), where=waking))

    def apply(self, X: Array, dtype: np.dtype[Any], depth: int = 2) -> Array:
        """Map rows; `depth` 1 stops after the warp, and 0 before it."""
        layers = self.layers(dtype)[:depth]
        if not layers:
            out = np.empty(X.shape, dtype)
            for rows in row_blocks(*X.shape):
                out[rows] = (X[rows] - self.offset) * self.scale
            return out
        network = engine_for(dtype).Network(layers, self.offset, self.scale)
        out = np.empty((len(X), network.outputs), dtype)
        network.predict(X, out)
        return out


def fixed_map(kind: str | None, data: Data, dtype: np.dtype[Any]) -> InputMap:
    """The standard map, or for None the identity."""
    mean, deviation = moments(data.X, data.weights)
    if kind == "standard":
        return InputMap(mean, 1 / np.where(deviation > 0, deviation, 1.0))
    # A shift changes no distance, and keeps the digits that `dtype` would otherwise lose.
    loses_digits = np.abs(mean) * np.finfo(dtype).eps > 1e-4 * deviation
    return InputMap(np.where(loses_digits & (deviation > 0), mean, 0.0), np.ones_like(mean))


def learned_map(data: Data, sample: Data, plan: RBFPlan, rng: np.random.Generator) -> InputMap:
    """The starting point of a learned map: the identity, or principal axes if it must narrow."""
    width, dtype = plan.mapped_features, plan.dtype
    columns = np.array(sample.X.T, np.float64, order="C")
    columns.sort()
    weights = feature_weights(sample, columns) if plan.weighs_features else np.ones(len(columns))
    offset = columns[:, columns.shape[1] // 2].copy()
    columns -= offset[:, None]
    spread = _robust_spread(columns)
    scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
    columns *= scale[:, None]
    start = InputMap(
        offset,
        scale,
        _warp_shapes(columns, weights, plan.warp).astype(dtype),
        np.zeros((len(offset), plan.warp.ramps), dtype),
        np.eye(len(offset), width, dtype=dtype),
    )
    if len(sample.X) < data.n_rows:  # what is constant in the sample may vary in other rows
        start = start.awake_to(data)
    if width == len(offset):
        return start
    warped = start.apply(sample.X, dtype, depth=1)
    axes = randomized_svd(warped, width, n_iter=2, random_state=rng.integers(2**31))[2]
    return start._replace(mix=np.ascontiguousarray(axes.T))


def _robust_spread(columns: Array) -> Array:
    """The deviation of each sorted, median-centred column, with its outliers pulled in.

    Ties with the median don't count towards the limit, or a sparse column would be all outliers.
    """
    sizes = np.sort(np.abs(columns))
    count = sizes.shape[1]
    typical = sizes[np.arange(len(sizes)), count - 1 - np.count_nonzero(sizes, axis=1) // 4]
    unit = np.where(typical > 0, typical, 1.0)[:, None]
    return typical * np.clip(columns / unit, -_OUTLYING, _OUTLYING).std(axis=1)


def _warp_shapes(columns: Array, weights: Array, style: WarpStyle) -> Array:
    """Rows of (softness, gain, shift, a0, b0, a1, b1, ...) from sorted, scaled columns."""
    softness = np.full(len(columns), 1 / style.tail)
    np.clip(columns, -1e15, 1e15, out=columns)
    columns /= np.sqrt(1 + (softness[:, None] * columns) ** 2)
    # Dividing by the deviation alone would inflate one-hot columns and rarely lit pixels.
    spread = np.maximum(columns.std(axis=1), style.floor * (columns[:, -1] - columns[:, 0]))
    gain = weights / np.where(spread > 0, spread, 1.0)
    shift = -columns.mean(axis=1) * gain

    # Ramp r rises between knots r and r + 2, so neighbours overlap and their slopes blend.
    places = np.linspace(0, columns.shape[1] - 1, style.ramps + 2).round().astype(np.intp)
    knots = columns[:, places] * gain[:, None] + shift[:, None]
    even = np.linspace(knots[:, 0], knots[:, -1], style.ramps + 2, axis=1)
    knots += _EVENNESS * (even - knots)
    half_width = (knots[:, 2:] - knots[:, :-2]) / 2
    a = np.divide(1, half_width, out=np.zeros_like(half_width), where=half_width > 0)
    b = -a * (knots[:, :-2] + half_width)
    return np.column_stack([softness, gain, shift, np.stack([a, b], -1).reshape(len(a), -1)])
