"""From Dask collections to checked chunks of training data."""

import copy
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import check_array
from sklearn.utils.multiclass import check_classification_targets

from .._estimators.base import checked_weights
from .._estimators.trained import Trained
from .._kernels.arguments import Array, real_array
from .._training.data import Data
from .chunks import Chunks
from .summary import Columns


class _Raw(NamedTuple):
    X: Any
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


def example_rows(X: Any, count: int) -> Any:
    """Rows of zeros, with the columns of `X` and their names."""
    zeros = np.zeros((count, X.shape[1]))
    return zeros if isinstance(X, da.Array) else type(X._meta)(zeros, columns=X.columns)


def checked_chunks(estimator: Trained, X: Any, y: Any, weights: Any, *, reset: bool) -> Chunks:
    """A `Data` for each chunk, or None if no row counts. Sets the classes or the targets' scaling.

    The estimator is shown a few rows that stand for all, and then checks each chunk itself.
    """
    raw = Chunks.hold(_aligned(X, y, weights))
    surveys = raw.map(partial(_survey, classifier=is_classifier(estimator))).gather()
    surveys = [survey for survey in surveys if survey is not None]
    if not surveys:
        raise ValueError("X has no rows, or sample_weight is zero throughout")
    if isinstance(surveys[0], Columns):
        targets, totals = Columns.merged(surveys).stand_in(), np.ones(2)
        targets = targets.ravel() if np.ndim(y) == 1 else targets
    else:
        # Twice over, or scikit-learn would warn that every label is unique.
        targets, totals = (np.concatenate(2 * field) for field in zip(*surveys, strict=True))
    example = estimator._checked_data(example_rows(X, len(targets)), targets, totals, reset=reset)
    checker, factors = copy.copy(estimator), None
    checker.callback = None
    if getattr(estimator, "class_weight", None) is not None:
        checker.set_params(class_weight=None)
        before, after = (
            np.bincount(example.y, part, example.n_outputs) for part in (totals, example.weights)
        )
        factors = after / np.where(before > 0, before, 1)
    return raw.map(partial(_checked, checker=checker, class_factors=factors))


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
    return [dask.delayed(_raw)(*parts) for parts in zip(features, *pieces, strict=True)]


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


def _raw(X: Any, y: Array, weights: Array | None = None) -> _Raw:
    return _Raw(X, y, weights)


def _survey(raw: _Raw, classifier: bool) -> Columns | tuple[Array, Array] | None:
    """The targets' statistics, or else the labels and the total weight of each."""
    X, y, weights = raw
    for name, values in (("y", y), ("sample_weight", weights)):
        if values is not None and len(values) != len(X):
            raise ValueError(
                f"a chunk of {name} has {len(values)} rows, but that of X has {len(X)}; "
                "partition them alike"
            )
    if len(X) == 0:
        return None
    if weights is None:
        weights = np.ones(len(y))
    elif weights.any():
        weights = np.asarray(checked_weights(weights, len(y)))
    if not classifier:
        y = real_array(check_array(y, ensure_2d=False, input_name="y"), "y").reshape(len(y), -1)
        return Columns.of(y[weights > 0], weights[weights > 0]) if weights.any() else None
    y = check_array(y, ensure_2d=False, dtype=None, input_name="y")
    if y.size > len(y):  # several labels a row, or one-hot: the estimator will say
        return y[:1], weights.sum(keepdims=True)
    if y.dtype.kind == "f":
        check_classification_targets(y)
    labels, indices = np.unique(y.ravel(), return_inverse=True)
    return labels, np.bincount(indices, weights)


def _checked(raw: _Raw, checker: Trained, class_factors: Array | None) -> Data | None:
    if len(raw.X) == 0:
        return None
    data = copy.copy(checker)._checked_data(raw.X, raw.y, None, reset=False)
    weights = None if raw.weights is None else raw.weights.astype(np.float64)
    if class_factors is not None:
        weights = class_factors[data.y] * (1 if weights is None else weights)
    data = replace(data, weights=weights)
    return data if data.n_rows else None
