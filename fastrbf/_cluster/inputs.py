"""From Dask collections to checked chunks of training data."""

import copy
from functools import partial
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np

from .._arrays import Array
from .._estimators import inputs
from .._estimators.trained import Trained
from .._models.columns import Columns
from .._models.fitted import FittedModel
from .._models.network import Network
from .._models.targets import Targets
from .._training.data import Data
from .chunks import Chunks
from .data import ClusterData


class _Chunk(NamedTuple):
    rows: Array
    y: Array
    weights: Array | None
    columns: Columns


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


def example_rows(X: Any, count: int) -> Any:
    """Rows of zeros, with the columns of `X` and their names."""
    zeros = np.zeros((count, X.shape[1]))
    return zeros if isinstance(X, da.Array) else type(X._meta)(zeros, columns=X.columns)


def cluster_data(
    estimator: Trained[Any], earlier: FittedModel[Network] | None, X: Any, y: Any, weights: Any
) -> ClusterData:
    """The steps of `inputs.training_data`, with those that read rows done on the workers."""
    task, reader = estimator._task(), copy.copy(estimator)
    reader.callback = None  # it need not be picklable
    raw = Chunks.hold(_aligned(X, y, weights))
    chunks = raw.map(partial(_read, reader=reader, earlier=earlier))
    reports = [report for report in chunks.map(partial(_survey, task=task)).gather() if report]
    if not reports:
        raise ValueError("X has no rows, or sample_weight is zero throughout")
    (columns, *_), (row_shape, *_), surveys = map(list, zip(*reports, strict=True))
    targets = inputs.settled_targets(task, surveys, row_shape, earlier.targets if earlier else None)
    factors = inputs.class_factors(task, targets, surveys)
    encoded = chunks.map(partial(_encoded, targets=targets, factors=factors))
    return ClusterData(encoded, columns, targets, "every row has a weight of zero")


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


def _read(
    raw: tuple[Any, ...], reader: Trained[Any], earlier: FittedModel[Network] | None
) -> _Chunk | None:
    """None if no row counts."""
    X, y, weights = raw[0], raw[1], raw[2] if len(raw) == 3 else None
    for name, values in (("y", y), ("sample_weight", weights)):
        if values is not None and len(values) != len(X):
            raise ValueError(
                f"a chunk of {name} has {len(values)} rows, but that of X has {len(X)}; "
                "partition them alike"
            )
    if len(X) == 0 or inputs.has_no_weight(weights):
        return None
    rows, columns = inputs.read_rows(reader, earlier, X)
    y = inputs.read_targets(y, reader._task(), len(X))
    return _Chunk(rows, y, inputs.checked_weights(weights, len(X)), columns)


def _survey(
    chunk: _Chunk | None, task: inputs.Task
) -> tuple[Columns, tuple[int, ...], inputs.Survey] | None:
    return chunk and (chunk.columns, chunk.y.shape[1:], inputs.survey(chunk.y, chunk.weights, task))


def _encoded(chunk: _Chunk | None, targets: Targets, factors: Array | None) -> Data | None:
    return chunk and inputs.encoded(*chunk, targets, factors)
