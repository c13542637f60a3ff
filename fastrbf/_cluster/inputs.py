"""From Dask collections to checked chunks of training data."""

import copy
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from scipy.sparse import issparse

from .._arrays import Array, aligned
from .._estimators import inputs
from .._estimators.base import Estimator
from .._estimators.rows import table_of, takes_tables, training_rows
from .._estimators.trained import Trained
from .._models.columns import Columns, Levels
from .._models.fitted import FittedModel
from .._models.network import Network
from .._models.targets import Targets
from .._tables.reading import new_levels, read, with_common_kinds, with_levels
from .._training.data import Data
from .._training.tables import mean_targets
from .._training.tables.design import design
from .chunks import Chunks
from .data import ClusterData

_NO_WEIGHT = "every row has a weight of zero"


class _Chunk(NamedTuple):
    X: Any  # as the user has it
    y: Array
    weights: Array | None


def whole_rows(X: Any) -> Any:
    """`X`, chunked by rows alone."""
    if not dask.is_dask_collection(X) or not hasattr(X, "ndim"):
        raise TypeError(
            f"X is a {type(X).__name__}; it must be a Dask array or DataFrame. "
            "For data in memory, call the estimator's own methods."
        )
    if X.ndim != 2:
        raise ValueError(f"X has {X.ndim} dimensions; it must have rows and columns")
    if not isinstance(X, da.Array):
        return X
    return (X.compute_chunk_sizes() if np.isnan(X.shape[1]) else X).rechunk({1: -1})


def example_row(X: Any, estimator: Estimator[Any]) -> Any:
    """With the columns of `X` and their names, and values that the estimator takes."""
    row = np.full((1, X.shape[1]), np.nan if takes_tables(estimator) else 0.0)
    return row if isinstance(X, da.Array) else type(X._meta)(row, columns=X.columns)


def cluster_data(
    estimator: Trained[Any], earlier: FittedModel[Network] | None, X: Any, y: Any, weights: Any
) -> ClusterData:
    """The steps of `inputs.training_data`, with those that read rows done on the workers."""
    task, reader = estimator._task(), copy.copy(estimator)
    reader.callback = None  # it need not be picklable
    chunks = Chunks.hold(_aligned(X, y, weights)).map(partial(_checked, task=task))
    reports = chunks.map(partial(_survey, reader=reader, earlier=earlier)).gather()
    chunks = replace(chunks, items=list(compress(chunks.items, reports)))
    if not chunks.items:
        raise ValueError("X has no rows, or sample_weight is zero throughout")
    found, (row_shape, *_), surveys = map(list, zip(*filter(None, reports), strict=True))
    targets = inputs.settled_targets(task, surveys, row_shape, earlier.targets if earlier else None)
    factors = inputs.class_factors(task, targets, surveys)
    columns = earlier.columns if earlier else with_common_kinds(found)
    if columns.kinds is not None:
        levels = chunks.map(partial(_new_levels, reader=reader, columns=columns)).gather()
        columns = with_levels(columns, levels)
    reading = partial(
        _read, reader=reader, earlier=earlier, columns=columns, targets=targets, factors=factors
    )
    parts = chunks.map(reading)
    data = ClusterData(parts, columns, targets, _NO_WEIGHT)
    return data if columns.kinds is None else _encoded(parts, data)


def _encoded(parts: Chunks, table: ClusterData) -> ClusterData:
    """The steps of `mean_targets.encoded`, after a design from a sample."""
    columns = table.columns
    if not columns.encodings:
        sample = table.sample(table.most_sampled_rows, np.random.default_rng(0))
        columns = design(sample, table.n_rows, stream=False)
    dealt = parts.map(partial(_dealt, columns=columns))
    columns, totals = mean_targets.fitted(
        columns, dealt.map(mean_targets.Chunk.fold_totals).gather(), adds=False
    )
    encoded = dealt.map(partial(mean_targets.Chunk.encoded, columns=columns, tables=totals))
    return ClusterData(encoded, columns, table.targets, _NO_WEIGHT)


def _aligned(X: Any, y: Any, weights: Any) -> list[Any]:
    if y is None:
        raise ValueError("y is None; fitting needs targets")
    others = {"y": _as_array(y, "y")}
    if weights is not None:
        others["sample_weight"] = _as_array(weights, "sample_weight")
    rows = _as_array(X, "X")
    # Pieces of one table are paired as they are: counting their rows would read them twice.
    paired = all(
        np.isnan(array.shape[0]) and array.numblocks[0] == rows.numblocks[0]
        for array in (rows, *others.values())
    )
    if not paired:
        sizes = _sized(rows).chunks[0]
        for name, array in others.items():
            if len(array := _sized(array)) != sum(sizes):
                raise ValueError(f"{name} has {len(array)} rows, but X has {sum(sizes)}")
            others[name] = array.rechunk({0: sizes})
    pieces = [np.ravel(array.to_delayed()) for array in others.values()]
    features = X.to_delayed().ravel() if isinstance(X, da.Array) else X.to_delayed()
    return [dask.delayed(tuple)(list(parts)) for parts in zip(features, *pieces, strict=True)]


def _as_array(values: Any, name: str) -> Any:
    if hasattr(values, "to_dask_array"):
        meta = values._meta.to_numpy()
        return values.map_partitions(np.asarray, meta=meta)
    array = values if isinstance(values, da.Array) else da.from_array(np.asarray(values), -1)
    if array.ndim not in (1, 2):
        raise ValueError(f"{name} has shape {array.shape}; it must have a row for each of X")
    return array.rechunk({1: -1}) if array.ndim == 2 else array


def _sized(array: Any) -> Any:
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape[0]) else array


def _checked(raw: tuple[Any, ...], task: inputs.Task) -> _Chunk | None:
    """None if no row counts."""
    X, y, weights = raw[0], raw[1], raw[2] if len(raw) == 3 else None
    X = X.toarray() if issparse(X) else X
    for name, values in (("y", y), ("sample_weight", weights)):
        if values is not None and len(values) != len(X):
            raise ValueError(
                f"a chunk of {name} has {len(values)} rows, but that of X has {len(X)}; "
                "partition them alike"
            )
    if len(X) == 0 or inputs.has_no_weight(weights):
        return None
    return _Chunk(X, inputs.read_targets(y, task, len(X)), inputs.checked_weights(weights, len(X)))


def _survey(
    chunk: _Chunk | None, reader: Trained[Any], earlier: FittedModel[Network] | None
) -> tuple[Columns | None, tuple[int, ...], inputs.Survey] | None:
    if chunk is None:
        return None
    columns = None if earlier else replace(training_rows(reader, None, chunk.X)[1], levels=None)
    return columns, chunk.y.shape[1:], inputs.survey(chunk.y, chunk.weights, reader._task())


def _new_levels(chunk: _Chunk, reader: Trained[Any], columns: Columns) -> list[Levels]:
    return new_levels(columns, table_of(reader, chunk.X, columns)[0], chunk.weights)


def _read(
    chunk: _Chunk,
    reader: Trained[Any],
    earlier: FittedModel[Network] | None,
    columns: Columns,
    targets: Targets,
    factors: Array | None,
) -> Data:
    if columns.kinds is None:
        rows = training_rows(reader, earlier, chunk.X)[0]
    else:
        rows = read(columns, *table_of(reader, chunk.X, columns))
    return inputs.labelled(
        rows, aligned(chunk.y), aligned(chunk.weights), columns, targets, factors
    )


def _dealt(data: Data, columns: Columns) -> mean_targets.Chunk:
    return mean_targets.Chunk(replace(data, columns=columns), adds=False)
