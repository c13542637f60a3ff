"""The input map that training begins from, and how it takes in new data.

`columns` is always a matrix with a row of sorted values for each feature, from a sample.
"""

from dataclasses import replace

import numpy as np
from sklearn.utils.extmath import randomized_svd

from ..._arrays import FLOAT64, Array, DType
from ..._models.input_map import InputMap
from ..config import RBFConfig, WarpStyle
from ..data import Data, Dataset
from ..recipe import sample_size
from ..summary import ColumnSummary, outlying_distance, resolution
from .relevance import feature_weights
from .splines import fit_splines

_EVENNESS = 0.15  # draws the knots from the quantiles towards even spacing, so that none coincide
_FIXED_CROWDING = 30  # see `WarpStyle`; unlike a learned map, it cannot undo a needless spline
_MARGIN_ROWS = 4  # a margin is the mean gap between this many outermost rows
LEAST_MARGIN = 0.005  # deviations
_LARGEST = 1e15  # as the core clips a scaled feature


def sorted_columns(X: Array) -> Array:
    columns = np.array(X.T, np.float64, order="C")
    columns.sort()
    return columns


def fixed_map(name: str | None, data: Dataset, dtype: DType) -> InputMap:
    """The map "standard", or None; or "auto", which is the standard one with splines."""
    if name == "auto":
        sample = data.sample(sample_size(0, data.columns.n_encoded), np.random.default_rng(0))
        return standard_map(data.summary, sorted_columns(sample.X))
    if name == "standard":
        return standard_map(data.summary, None)
    # A shift changes no distance, and keeps the digits that `dtype` would otherwise lose.
    mean, deviation = data.summary.mean, data.summary.deviation
    loses_digits = np.abs(mean) * np.finfo(dtype).eps > 1e-4 * deviation
    return InputMap(None, np.where(loses_digits & (deviation > 0), mean, 0.0), np.ones_like(mean))


def standard_map(summary: ColumnSummary, columns: Array | None) -> InputMap:
    scale = _reciprocal(summary.deviation * summary.varies)
    splines = None if columns is None else fit_splines(columns, scale, _FIXED_CROWDING)
    return InputMap("standard", summary.mean, scale, splines=splines)


def warped_map(
    summary: ColumnSummary, columns: Array, style: WarpStyle, width: int, dtype: DType
) -> InputMap:
    """A learned map as it is before it has seen any target; its mix takes the first features."""
    offset = columns[:, columns.shape[1] // 2].copy()
    varies = columns[:, -1] - columns[:, 0] > resolution(columns[:, 0], columns[:, -1])
    scale = _reciprocal(_robust_spread(columns - offset[:, None]) * varies)
    splines = fit_splines(columns, scale, style.crowding) if style.ramps else None
    plain = InputMap("standard", offset, scale, splines=splines)
    columns = np.clip(plain.standardize(columns.T, FLOAT64).T, -_LARGEST, _LARGEST)
    start = replace(
        plain,
        name="learned",
        limits=_limits(columns).astype(dtype),
        warp_shapes=_warp_shapes(columns, style).astype(dtype),
        warp_heights=np.zeros((len(offset), style.ramps), dtype),
        mix=np.eye(len(offset), width, dtype=dtype),
    )
    return extended(start, summary)


def straight_map(
    standard: InputMap, summary: ColumnSummary, columns: Array, config: RBFConfig
) -> InputMap:
    """A learned map whose warp begins as the identity on the `standard` map, for a linear model.

    A line is still good some way past the data, so the limits lie ten margins further out.
    """
    columns, dtype = standard.standardize(columns.T, FLOAT64).T, config.solver.dtype
    limits, ramps = _limits(columns), _ramps(columns, config.warp.ramps)
    limits[:, :2] += [-10, 10] * limits[:, 2:]
    start = replace(
        standard,
        name="learned",
        limits=limits.astype(dtype),
        warp_shapes=np.hstack([np.tile([0, 1, 0], (len(columns), 1)), ramps]).astype(dtype),
        warp_heights=np.zeros((len(columns), config.warp.ramps), dtype),
        mix=np.eye(len(columns), config.mapped_features, dtype=dtype),
    )
    return extended(start, summary)


def _limits(columns: Array) -> Array:
    inner = min(_MARGIN_ROWS, columns.shape[1] - 1)
    margins = (columns[:, [inner, -1]] - columns[:, [0, -1 - inner]]) / _MARGIN_ROWS
    return np.hstack([columns[:, [0, -1]], np.maximum(margins, LEAST_MARGIN)])


def aimed(start: InputMap, sample: Data, weigh: bool, rng: np.random.Generator) -> InputMap:
    """A `warped_map` in which doubtful features are smaller, and which narrows to what tells most.

    If few features tell anything, the mix picks those. Otherwise it takes the principal axes.
    """
    assert start.mix is not None and start.warp_shapes is not None
    (features, width), dtype = start.mix.shape, start.mix.dtype
    weights, evidence = np.ones(features), np.zeros(features)
    if weigh:
        weights, evidence = feature_weights(sample)
        shapes = start.warp_shapes.copy()
        shapes[:, 1:3] *= weights[:, None]  # the gain and the shift
        shapes[:, 3::2] /= weights[:, None]  # so that the ramps stay where they were
        start = replace(start, warp_shapes=shapes)
    if width == features:
        return start
    if weights.min() < 1 and np.count_nonzero(weights == 1) <= width:
        mix = np.zeros((features, width), dtype)
        mix[np.sort(np.argsort(-evidence)[:width]), np.arange(width)] = 1
        return replace(start, mix=mix)
    # Ramps for so many features that all matter would take much time, and gain little.
    shapes = np.ascontiguousarray(start.warp_shapes[:, :3])  # type: ignore[index]
    start = replace(start, warp_shapes=shapes, warp_heights=np.zeros((features, 0), dtype))
    warped = start.apply(sample.X, dtype, mixed=False)
    axes = randomized_svd(warped, width, n_iter=2, random_state=rng.integers(2**31))[2]
    # Few rows have few axes. The rest are random, for later rows to train.
    rest = rng.normal(size=(width - len(axes), features)) / np.sqrt(features)
    return replace(start, mix=np.ascontiguousarray(np.vstack([axes, rest]).T, dtype))


def extended(input_map: InputMap, summary: ColumnSummary) -> InputMap:
    """The map with limits that take in these rows, and a scale for features that begin to vary."""
    ends = np.array([summary.low, summary.high])
    if not input_map.scale.all():
        reach = np.abs(ends - input_map.offset).max(axis=0)
        wakes = (input_map.scale == 0) & (reach > resolution(*ends))
        input_map = replace(input_map, scale=input_map.scale + _reciprocal(reach * wakes))
    if input_map.limits is None:
        return input_map
    low, high = np.clip(input_map.standardize(ends, FLOAT64), -_LARGEST, _LARGEST)
    limits = input_map.limits.copy()
    limits[:, 0] = limits[:, 0].clip(max=low)
    limits[:, 1] = limits[:, 1].clip(min=high)
    return replace(input_map, limits=limits)


def _reciprocal(values: Array) -> Array:
    """0 for 0."""
    return np.asarray(np.divide(1, values, out=np.zeros_like(values), where=values > 0))


def _robust_spread(columns: Array) -> Array:
    """The deviation of each median-centred column, with its outliers pulled in."""
    limit = outlying_distance(columns)
    return np.asarray(limit * np.clip(columns * _reciprocal(limit)[:, None], -1, 1).std(axis=1))


def _warp_shapes(columns: Array, style: WarpStyle) -> Array:
    """Rows of (softness, gain, shift, a0, b0, a1, b1, ...) from scaled columns."""
    softness = np.full(len(columns), 1 / style.tail)
    columns = columns / np.sqrt(1 + (columns / style.tail) ** 2)
    # Dividing by the deviation alone would inflate one-hot columns and rarely lit pixels.
    spread = np.maximum(columns.std(axis=1), style.floor * (columns[:, -1] - columns[:, 0]))
    gain = 1 / np.where(spread > 0, spread, 1.0)
    shift = -columns.mean(axis=1) * gain
    ramps = _ramps(columns * gain[:, None] + shift[:, None], style.ramps)
    return np.column_stack([softness, gain, shift, ramps])


def _ramps(columns: Array, count: int) -> Array:
    """Ramp r rises between knots r and r + 2, so neighbours overlap and their slopes blend."""
    knots = columns[:, np.linspace(0, columns.shape[1] - 1, count + 2).round().astype(np.intp)]
    knots += _EVENNESS * (np.linspace(knots[:, 0], knots[:, -1], count + 2, axis=1) - knots)
    half_width = (knots[:, 2:] - knots[:, :-2]) / 2
    a = _reciprocal(half_width)
    return np.stack([a, -a * (knots[:, :-2] + half_width)], -1).reshape(len(a), -1)
