"""Training on a stream, one batch at a time.

A network works in standardised units, and a stream's running statistics say what those are. While
the stream *settles*, which is for its first rows, the scales are taken afresh from the statistics
each time the rows double. After that they stay, until the recent rows have clearly moved away
from them; then the stream settles again. No rows are kept.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from .._arrays import FLOAT64, Array
from .._models.fitted import FittedModel
from .._models.history import StreamState
from .._models.mlp import MLPNetwork
from .._models.network import Network
from .._models.rbf import RBFNetwork
from .._models.targets import Values
from .config import MLPConfig, RBFConfig, SolverConfig
from .data import Data
from .mlp import train_mlp
from .options import RBFOptions, configure
from .rbf import train_rbf
from .recipe import stream_factor, stream_passes
from .start.maps import standard_map, warped_map
from .start.rbf import with_renewed_units
from .summary import ColumnSummary
from .tables.mean_targets import forgetful

_QUANTILES = np.array([0.05, 0.25, 0.75, 0.95])
_SKETCH_VALUES = 256  # for each column
_MEMORY = 1024  # rows; older ones fade from the sketch
_SETTLING_ROWS = 2048
_ROWS_FOR_SCALES = 32


class _Step(NamedTuple):
    stream: StreamState
    scales: Array | None = None  # the sketch to take new scales from
    moved: bool = False


def stream_rbf(
    model: FittedModel[RBFNetwork] | None,
    batch: Data,
    options: RBFOptions,
    rng: np.random.Generator,
) -> FittedModel[RBFNetwork]:
    batch, step = batch.counted(), _advance(model, batch, rng)
    config = configure(options, batch, model.network if model else None, stream=True)
    if model is not None:
        if step.scales is not None:
            model, batch = _with_new_targets(model, batch, step.scales, step.moved)
            model = replace(model, network=_remapped(model.network, step.scales, config))
        model = with_renewed_units(model, batch, config, step.stream.settling, rng)
    solver = _for_batch(config.solver, batch, step)
    if options.learning_rate_init is None:
        steps = model.history.adam.steps if model and model.history.adam else 0
        factor = stream_factor(batch.n_rows, steps)
        solver = replace(solver, learning_rate=solver.learning_rate * factor)
    return _recorded(train_rbf(model, batch, replace(config, solver=solver), rng), solver, step)


def stream_mlp(
    model: FittedModel[MLPNetwork] | None, batch: Data, config: MLPConfig, rng: np.random.Generator
) -> FittedModel[MLPNetwork]:
    step = None
    if config.input_map is not None:  # else nothing is scaled
        batch, step = batch.counted(), _advance(model, batch, rng)
    if model and step and step.scales is not None:
        model, batch = _with_new_targets(model, batch, step.scales, step.moved)
        columns = step.scales[: batch.columns.n_encoded]
        spread = columns if config.input_map == "auto" else None
        input_map = standard_map(ColumnSummary.of(columns.T, None), spread)
        model = replace(model, network=replace(model.network, input_map=input_map))
    solver = _for_batch(config.solver, batch, step)
    return _recorded(train_mlp(model, batch, replace(config, solver=solver), rng), solver, step)


def _for_batch(config: SolverConfig, batch: Data, step: _Step | None) -> SolverConfig:
    passes = stream_passes(batch.n_rows) if step and step.stream.settling else 1
    return replace(
        config, max_iter=passes, scheduled=False, resumes=True, validation_fraction=None, tol=None,
        verbose=False,
    )  # fmt: skip


def _recorded[N: Network](
    model: FittedModel[N], config: SolverConfig, step: _Step | None
) -> FittedModel[N]:
    """With the stream's statistics, and one loss for all the passes over the batch."""
    losses = [*model.history.losses[: -config.max_iter], model.history.losses[-1]]
    history = replace(model.history, losses=losses, stream=step.stream if step else None)
    return replace(model, history=history)


def _advance(model: FittedModel[Network] | None, batch: Data, rng: np.random.Generator) -> _Step:
    """Take the batch into the running statistics, and decide whether to rescale."""
    before = model.history.stream if model else None
    sample = batch.pick(rng.permutation(batch.n_rows)[:_SKETCH_VALUES])
    values = np.hstack([sample.X, sample.y]) if isinstance(batch.targets, Values) else sample.X
    sketch, rows = values.T.astype(np.float64), batch.n_rows
    if before is not None:
        kept = before.sketch.shape[1]
        size = min(kept + len(values), _SKETCH_VALUES)
        share = rows / (rows + min(before.rows, _MEMORY))
        new = min(max(int(size * share + rng.random()), size - kept), len(values))
        old = before.sketch[:, rng.permutation(kept)[: size - new]]
        sketch, rows = np.hstack([old, sketch[:, :new]]), rows + before.rows
    sketch = np.sort(sketch)
    marks = sketch[:, (_QUANTILES * sketch.shape[1]).astype(int)].T
    if model is None or (before is not None and before.settling):
        doubled = before is not None and rows.bit_length() > before.rows.bit_length()
        stream = StreamState(sketch, rows, rows < _SETTLING_ROWS, marks)
        return _Step(stream, sketch if doubled else None)
    settled = before.settled if before else None
    if rows < _MEMORY:
        return _Step(StreamState(sketch, rows, False, settled))
    expected = _expected_marks(model) if settled is None else settled
    if _has_moved(expected, marks, settled is None) or _has_shrunk(model, sketch, marks):
        # The statistics start again from this batch: a few far rows would rule the deviations.
        fresh = np.sort(values.T.astype(np.float64))
        scales = fresh if len(values) >= _ROWS_FOR_SCALES else sketch
        return _Step(StreamState(fresh, len(values), True), scales, moved=True)
    return _Step(StreamState(sketch, rows, False, marks if settled is None else settled))


def _has_shrunk(model: FittedModel[Network], sketch: Array, marks: Array) -> bool:
    """Whether a target's scale came from a few far rows, which quantiles cannot see."""
    if not isinstance(model.targets, Values):
        return False
    last = slice(-model.targets.n_outputs, None)
    varied = marks[-2, last] > marks[1, last]
    return bool((varied & (20 * sketch[last].std(axis=1) < model.targets.scale)).any())


def _expected_marks(model: FittedModel[Network]) -> Array:
    """After a whole fit: the quantiles that normal columns of the model's scales would have."""
    input_map, normal = model.network.input_map, ndtri(_QUANTILES)[:, None]
    parts = [input_map.invert(np.tile(normal, len(input_map.offset)))]
    if input_map.name is None:
        parts[0][:] = np.nan  # there are no scales
    if isinstance(model.targets, Values):
        parts.append(normal * model.targets.scale + model.targets.offset)
    return np.hstack(parts)


def _has_moved(before: Array, now: Array, roughly: bool) -> bool:
    """Whether some column's recent `_QUANTILES` lie far off, or are far wider or narrower.

    A column of mostly one value has an erratic range, and counts only once it is more varied.
    """
    ratio, shift = (8, 1.0) if roughly else (3, 0.5)
    old_range, new_range = before[-1] - before[0], now[-1] - now[0]
    varied = now[-2] > now[1]
    wider = varied & (new_range > ratio * old_range)
    narrower = varied & (before[-2] > before[1]) & (ratio * new_range < old_range)
    moves = now[[0, -1]] - before[[0, -1]]
    shifted = np.maximum(moves.min(axis=0), -moves.max(axis=0)) > shift * old_range
    return bool((wider | narrower | shifted).any())


def _with_new_targets[N: Network](
    model: FittedModel[N], batch: Data, sketch: Array, moved: bool
) -> tuple[FittedModel[N], Data]:
    """Rescale a regressor's targets. After a move, Adam's averages no longer hold either."""
    if moved:
        model = replace(model, history=replace(model.history, adam=None))
    old = model.targets
    if not isinstance(old, Values):
        return model, batch
    summary = ColumnSummary.of(sketch[-old.n_outputs :].T, None)
    new = old.scaled_to(summary.mean, summary.deviation)
    # What was learned on a smaller scale keeps its size in the units of y.
    shrink = np.diag(np.reshape(np.minimum(old.scale / new.scale, 1), -1))
    model = replace(model, network=model.network.with_outputs(shrink), targets=new)
    columns = forgetful(batch.columns) if moved else batch.columns
    return model, replace(batch, columns=columns, targets=new)


def _remapped(network: RBFNetwork, sketch: Array, config: RBFConfig) -> RBFNetwork:
    """The network on new scales. It keeps what it has learned, in standardised units."""
    old = network.input_map
    if old.name is None:
        return network
    columns = sketch[: len(old.offset)]
    summary = ColumnSummary.of(columns.T, None)
    if old.warp_heights is None:
        new = standard_map(summary, columns if config.input_map == "auto" else None)
    else:
        style = config.warp._replace(ramps=old.warp_heights.shape[1])
        new = warped_map(summary, columns, style, 1, network.dtype)
        new = replace(new, warp_heights=old.warp_heights, mix=old.mix)
    if config.learn_centers and isinstance(config.centers, str):
        centers = new.invert(old.standardize(network.centers, FLOAT64))
        return replace(network, input_map=new, centers=centers)
    # Centres that the user chose or fixed keep their places in the units of X.
    move = new.apply(network.centers, network.dtype) - old.apply(network.centers, network.dtype)
    return replace(network, input_map=new, mapped_centers=network.mapped_centers + move)
