"""From a user's `X` to rows of numbers. Plain, finite arrays take a short way, uncopied."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, issparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from .._arrays import Array
from .._core.arrays import is_readable
from .._kernels.arguments import real_array
from .._models.columns import Columns
from .._models.fitted import FittedModel
from .._models.network import Network
from .._tables.reading import new_levels, read, with_kinds, with_levels
from .._tables.sources import Source, is_frame, names_of, sources
from .._tables.sparse import SparseRows
from .._tables.text import number_of

_MOST_DENSIFIED = 1 << 22  # entries
_MOST_SPARSE_COLUMNS = 4096  # the network's time and memory are those of dense rows


class Reader(BaseEstimator):
    """What reading `X` needs of an estimator, also of one that is not yet fitted."""

    @classmethod
    def like(cls, estimator: BaseEstimator, columns: Columns) -> Reader:
        reader = cls()
        reader.n_features_in_ = columns.count
        if columns.names is not None:
            reader.feature_names_in_ = columns.names
        if takes_tables(estimator):
            reader.categorical_features = estimator.categorical_features
        return reader


def takes_tables(estimator: BaseEstimator) -> bool:
    return hasattr(estimator, "categorical_features")


def is_plain(array: object, finite: bool = True) -> bool:
    if not (is_readable(array) and 1 <= array.ndim <= 2 and array.size):
        return False
    floats = finite and array.dtype.kind == "f"
    return not floats or bool(np.isfinite([array.min(), array.max()]).all())


def refuse_masked(values: object, name: str) -> None:
    if np.ma.isMaskedArray(values) and np.ma.is_masked(values):
        raise ValueError(f"{name} has masked entries; fill or drop them first")


def training_rows(
    estimator: BaseEstimator,
    earlier: FittedModel[Network] | None,
    X: Any,
    sample_weight: ArrayLike | None = None,
) -> tuple[Array, Columns]:
    """The rows as they are read, and the `earlier` model's columns or else new ones.

    New levels are added."""
    known = earlier.columns if earlier else None
    if earlier is not None and not earlier.columns.encodings:
        return fitted_rows(
            estimator, earlier.columns, X, earlier.network.neutral_row
        ), earlier.columns
    if not takes_tables(estimator):
        rows = X if is_plain(X) and X.ndim == 2 else _numbers_only(estimator, X)
        return rows, Columns(rows.shape[1], _feature_names(X))
    categorical = estimator.categorical_features
    if known is None and isinstance(categorical, str | None):
        if issparse(X) and X.shape[-1] > _MOST_SPARSE_COLUMNS:
            X = _sparse(estimator, X)
            counts = np.bincount(X.indices, minlength=X.shape[1])
            most = np.clip(np.count_nonzero(counts), 1, _MOST_SPARSE_COLUMNS)
            kept = np.sort(np.argsort(-counts, kind="stable")[:most])
            return _sparse_rows(X[:, kept]), Columns(X.shape[1], kept=kept)
        rows = _finite_numbers(estimator, X)
        if rows is not None:
            return rows, Columns(rows.shape[1], _feature_names(X))
    table, n_rows = table_of(estimator, X, known)
    columns = known or with_kinds(Columns(len(table), _feature_names(X)), table, categorical)
    columns = with_levels(columns, [new_levels(columns, table, sample_weight)])
    matrix = read(columns, table, n_rows)
    if known is None and set(columns.kinds or ()) == {"number"} and is_plain(matrix):
        return np.ascontiguousarray(matrix), Columns(columns.count, columns.names)
    return matrix, columns


def fitted_rows(
    estimator: BaseEstimator,
    columns: Columns,
    X: Any,
    neutral_row: Callable[[], Array],
    finite: bool = True,
) -> Array:
    """The features of an `X` that must have the fitted `columns`.

    `neutral_row` fills gaps if there are no encodings. Without `finite`, a plain array is not
    searched for NaN and infinity.
    """
    if columns.encodings:
        return columns.encode(read(columns, *table_of(estimator, X, columns)))
    if columns.kept is not None:
        X = _sparse(estimator, X)
        _require_columns(estimator, columns, X)
        return _sparse_rows(X[:, columns.kept])
    array = X
    if columns.names is not None:
        same = hasattr(X, "iloc") and names_of(X) == columns.names.tolist()  # pandas
        array = X.to_numpy() if same else None
    if is_plain(array, finite) and array.shape[1:] == (columns.count,):
        return array
    if not takes_tables(estimator):
        refuse_masked(X, "X")
        return real_array(validate_data(estimator, X, reset=False), "X")
    if not is_frame(X) and (rows := _finite_numbers(estimator, X)) is not None:
        _require_columns(estimator, columns, rows)
        return rows
    matrix = read(columns, *table_of(estimator, X, columns))
    return np.where(np.isnan(matrix), neutral_row(), matrix)


def table_of(estimator: BaseEstimator, X: Any, known: Columns | None) -> tuple[list[Source], int]:
    """The columns of `X`, and its number of rows."""
    if not is_frame(X):
        X = _as_array(estimator, X.toarray() if issparse(X) else X)
    elif 0 in X.shape:
        raise ValueError(f"X has shape {X.shape}; it needs at least 1 sample and 1 feature")
    if known is not None:
        _require_columns(estimator, known, X)
    return list(sources(X)), X.shape[0]


def _require_columns(estimator: BaseEstimator, columns: Columns, X: Any) -> None:
    names = None if columns.names is None else columns.names.tolist()
    if names_of(X) != names or X.shape[1] != columns.count:
        validate_data(estimator, X, reset=False, skip_check_array=True)  # its warnings and errors
        if names and names_of(X) and _feature_names(X) is not None:
            raise ValueError(f"X has the columns {names_of(X)}; the model has {names}")


def _as_array(estimator: BaseEstimator, X: Any) -> Array:
    """Of two dimensions and any dtype. A list of numbers beside text keeps its numbers."""
    if hasattr(X, "collect"):
        raise TypeError(f"X is a lazy {type(X).__name__}; pass X.collect()")
    array = X if np.ma.isMaskedArray(X) else np.asarray(X)
    if array.ndim < 2 and array.dtype.kind == "O" and array.size:
        raise ValueError(
            f"X is a {type(X).__name__} of shape {array.shape}; it must be a table of 2 "
            "dimensions. Reshape your data: pass pandas.DataFrame([row]) for one row, or "
            "table[[name]] for one column."
        )
    if array.dtype.kind in "US" and isinstance(X, list | tuple):
        array = np.array(X, object)
    if array.ndim != 2 or not array.size or array.dtype.kind == "c":
        check_array(array, dtype=None, ensure_all_finite=False, estimator=estimator)  # it raises
    return array


def _finite_numbers(estimator: BaseEstimator, X: Any) -> Array | None:
    """None if `X` has gaps, or columns of other kinds than numbers."""
    if issparse(X):
        small = np.prod(X.shape, dtype=float) <= _MOST_DENSIFIED
        return (
            _finite_numbers(estimator, X.toarray())
            if small
            else _sparse_rows(_sparse(estimator, X))
        )
    if is_frame(X):
        dtypes = set(getattr(X, "dtypes", [None]))  # of pandas, whose rows need no copy
        if not all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
            return None
        X = X.to_numpy(np.result_type(*dtypes)) if X.size else None
    elif not is_plain(X, finite=False) or X.ndim != 2:
        X = _as_array(estimator, X)
    if X is None or X.dtype.kind not in "biuf" or np.ma.is_masked(X):
        return None
    rows = real_array(X, "X")
    return rows if is_plain(rows) else None


def _sparse(estimator: BaseEstimator, X: object) -> csr_array:
    matrix = csr_array(check_array(X, "csr", ensure_all_finite=False, estimator=estimator))
    if not np.isfinite(matrix.data).all():
        raise ValueError("X contains NaN or infinity; a large sparse matrix can have no gaps")
    return matrix


def _sparse_rows(matrix: csr_array) -> Array:
    rows = SparseRows(matrix)
    return rows[:] if np.prod(rows.shape) <= _MOST_DENSIFIED else cast(Array, rows)


def _numbers_only(estimator: BaseEstimator, X: object) -> Array:
    refuse_masked(X, "X")
    for name, source in zip(names_of(X) or (), sources(X), strict=True) if is_frame(X) else ():
        for value in source.factorized[0] if source.plain_numbers() is None else ():
            if isinstance(value, str) and number_of(value) is None:
                raise ValueError(
                    f"column {name!r} has the string {value!r}, and {type(estimator).__name__} "
                    "takes numbers only. Encode it, or use RBFClassifier or RBFRegressor."
                )
    return real_array(check_array(X, estimator=estimator, input_name="X"), "X")


def _feature_names(X: object) -> Array | None:
    names = names_of(X) or []
    texts = sum(isinstance(name, str) for name in names)
    if 0 < texts < len(names):
        raise TypeError(
            f"X has the columns {names}; either all of their names must be text, or none. "
            "Use X.columns = X.columns.astype(str)."
        )
    return np.array(names, object) if texts else None
