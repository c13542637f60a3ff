"""Fitting and predicting on Dask arrays and DataFrames. The rows stay on the workers."""

import copy
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

try:
    import dask
    import dask.array as da
except ModuleNotFoundError as error:
    raise ImportError("fastrbf.dask needs Dask: install fastrbf's extra [dask]") from error

from ._arrays import Array
from ._cluster.inputs import cluster_data, example_row, whole_rows
from ._estimators.base import Estimator
from ._estimators.rules import generator
from ._estimators.trained import Trained
from ._training.data import Dataset
from ._training.recipe import sample_size

__all__ = ["fit", "predict", "predict_proba"]


def fit[Model: Trained[Any]](est: Model, X: Any, y: Any, sample_weight: Any = None) -> Model:
    """Fit an estimator on Dask's current scheduler. If that fails, the earlier fit stays whole.

    The chunks are computed once, and held until the fit ends. Only parameters, gradients, column
    statistics and a bounded sample for the start leave the workers.

    Parameters
    ----------
    est : RBFClassifier, RBFRegressor, MLPClassifier or MLPRegressor
        With any solver and options, except ``centers="all"``.
    X : Dask array or DataFrame of shape (n_samples, n_features)
    y : Dask array, Series or DataFrame, or array-like, of shape (n_samples,) or (n_samples, k)
        Matched to `X` by position, not by index.
    sample_weight : Dask array or Series, or array-like, of shape (n_samples,), optional

    Returns
    -------
    estimator
        `est` itself, as an ordinary fitted estimator.
    """
    if not isinstance(est, Trained):
        raise TypeError(
            f"est is a {type(est).__name__}; it must be an RBFClassifier, RBFRegressor, "
            "MLPClassifier or MLPRegressor. Fit other estimators on a sample in memory."
        )
    est._check_parameters()
    earlier = est._resumed() if est.warm_start else None
    if not earlier and isinstance(centers := getattr(est, "centers", ""), str) and centers == "all":
        raise ValueError(
            "centers='all' would bring every row into the model; on Dask, use 'kmeans', "
            "'random', 'greedy', 'grid' or an array"
        )
    data: Dataset = cluster_data(est, earlier, whole_rows(X), y, sample_weight)
    if data.n_rows <= (size := sample_size(0, data.columns.n_encoded)):
        data = data.sample(size, generator(0))  # every row
    with est._reporting() as report:
        est._model = est._train(earlier, data, report)
    return est


def predict(est: Estimator[Any], X: Any) -> da.Array:
    """Predict lazily, chunk by chunk.

    Parameters
    ----------
    est : fitted fastrbf classifier or regressor
        It is copied, so later changes don't reach the result.
    X : Dask array or DataFrame of shape (n_samples, n_features)

    Returns
    -------
    Dask array of shape (n_samples,) or (n_samples, n_outputs)
        Chunked like the rows of `X`.
    """
    return _by_chunk(est, "predict", X)


def predict_proba(est: Estimator[Any], X: Any) -> da.Array:
    """The probability of each class, lazily, in the order of ``est.classes_``.

    Parameters
    ----------
    est : fitted fastrbf classifier
    X : Dask array or DataFrame of shape (n_samples, n_features)

    Returns
    -------
    float64 Dask array of shape (n_samples, n_classes)
    """
    return _by_chunk(est, "predict_proba", X)


def _by_chunk(est: Estimator[Any], method: str, X: Any) -> da.Array:
    if not isinstance(est, Estimator) or not hasattr(est, method):
        raise TypeError(
            f"est is a {type(est).__name__}; it must be a fastrbf estimator that has {method}"
        )
    check_is_fitted(est)
    X = whole_rows(X)
    empty = getattr(est, method)(example_row(X, est))[:0]  # wrong columns fail now, not later
    model = copy.copy(est)
    model.callback = None  # it need not be picklable
    shared = dask.delayed(copy.deepcopy(model), traverse=False)
    if isinstance(X, da.Array):
        pieces, sizes = X.to_delayed().ravel(), X.chunks[0]
    else:
        pieces = X.to_delayed()
        sizes = (np.nan,) * len(pieces)
    result = da.concatenate([
        da.from_delayed(
            dask.delayed(_apply)(shared, method, piece, empty), (size, *empty.shape[1:]), meta=empty
        )
        for piece, size in zip(pieces, sizes, strict=True)
    ])  # fmt: skip
    # Concatenation drops empty chunks.
    return result.rechunk({0: sizes}) if 0 in sizes and not np.isnan(sum(sizes)) else result


def _apply(model: Estimator[Any], method: str, rows: Any, empty: Array) -> Array:
    return getattr(model, method)(rows) if rows.shape[0] else empty
