"""The input map that training begins from."""

from dataclasses import replace

import numpy as np
from sklearn.utils.extmath import randomized_svd

from ..._arrays import Array, DType
from ..._models.input_map import InputMap
from ..config import RBFConfig, WarpStyle
from ..data import Data, Dataset
from ..summary import ColumnSummary
from .relevance import feature_weights

_OUTLYING = 10  # times the upper quartile of a feature's distances from its median
_EVENNESS = 0.15  # draws the knots from the quantiles towards even spacing, so that none coincide


def fixed_map(name: str | None, summary: ColumnSummary, dtype: DType) -> InputMap:
    """The standard map, or for None the identity."""
    mean, deviation = summary.mean, summary.deviation
    if name == "standard":
        return InputMap(name, mean, 1 / np.where(deviation > 0, deviation, 1.0))
    # A shift changes no distance, and keeps the digits that `dtype` would otherwise lose.
    loses_digits = np.abs(mean) * np.finfo(dtype).eps > 1e-4 * deviation
    return InputMap(name, np.where(loses_digits & (deviation > 0), mean, 0.0), np.ones_like(mean))


def rescale_constant_features(input_map: InputMap, data: Dataset) -> InputMap:
    """A map ignores a feature that was constant; give it a scale if it varies in `data`."""
    if input_map.scale.all():
        return input_map
    reach = np.abs([data.summary.low, data.summary.high] - input_map.offset).max(axis=0)
    varies = (input_map.scale == 0) & (reach > 0)
    return replace(input_map, scale=np.divide(1, reach, out=input_map.scale.copy(), where=varies))


def learned_map(
    data: Dataset, sample: Data, config: RBFConfig, rng: np.random.Generator
) -> InputMap:
    """The starting point of a learned map: the identity, or principal axes if it must narrow."""
    width, dtype = config.mapped_features, config.solver.dtype
    columns = np.array(sample.X.T, np.float64, order="C")
    columns.sort()
    weights = feature_weights(sample, columns) if config.weighs_features else np.ones(len(columns))
    offset = columns[:, columns.shape[1] // 2].copy()
    columns -= offset[:, None]
    spread = _robust_spread(columns)
    scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
    columns *= scale[:, None]
    start = InputMap(
        "learned",
        offset,
        scale,
        _warp_shapes(columns, weights, config.warp).astype(dtype),
        np.zeros((len(offset), config.warp.ramps), dtype),
        np.eye(len(offset), width, dtype=dtype),
    )
    if len(sample.X) < data.n_rows:  # what is constant in the sample may vary in other rows
        start = rescale_constant_features(start, data)
    if width == len(offset):
        return start
    warped = start.apply(sample.X, dtype, mixed=False)
    axes = randomized_svd(warped, width, n_iter=2, random_state=rng.integers(2**31))[2]
    return replace(start, mix=np.ascontiguousarray(axes.T))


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
