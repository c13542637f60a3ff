"""One column of a pandas, polars or pyarrow table, or of an array, behind one interface."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import narwhals.stable.v1 as nw
import numpy as np
from narwhals.dependencies import is_pandas_dataframe, is_pandas_series, is_pyarrow_chunked_array

from .._arrays import Array

_MICROSECONDS = 86_400e6  # in a day
_FEW_ROWS = 8  # Python factorises these before pandas has begun


def is_missing(value: object) -> bool:
    """None, NaN, NaT and pandas' NA, which doesn't even say whether it equals itself."""
    same = value == value
    return value is None or not isinstance(same, bool | np.bool_) or not same


class Source:
    """`native` is the table's own column, or a vector.

    A narwhals series takes longer to make than a short column takes to read, so it is made only
    for what NumPy cannot tell.
    """

    def __init__(self, native: Any) -> None:
        self.native = native

    @cached_property
    def values(self) -> nw.Series[Any] | Array:
        if isinstance(self.native, np.ndarray):
            return self.native
        series: nw.Series[Any] = nw.from_native(self.native, series_only=True)
        return series

    @cached_property
    def declared(self) -> str | None:
        """What the dtype says: "number", "date" or "category"; None for text or objects."""
        if isinstance(self.values, np.ndarray):
            return {"M": "date", **dict.fromkeys("biufm", "number")}.get(self.values.dtype.kind)
        if (dtype := self.values.dtype).is_numeric() or dtype in (nw.Boolean, nw.Duration):
            return "number"
        if dtype in (nw.Datetime, nw.Date):
            return "date"
        return "category" if dtype in (nw.Categorical, nw.Enum) else None

    def plain_numbers(self) -> Array | None:
        """The values, if NumPy reads them as numbers with NaN for any gaps."""
        native = self.native
        # NumPy would read what lies under a mask, or under a gap of pyarrow's dictionary type.
        if np.ma.isMaskedArray(native) or (is_pyarrow_chunked_array(native) and native.null_count):
            return None
        array = np.asarray(native.values if is_pandas_series(native) else native)
        return array if array.dtype.kind in "biuf" and array.ndim == 1 else None

    def numbers(self) -> Array:
        """Of a column declared as numbers or dates. Dates and durations are in days."""
        values = self.values
        if isinstance(values, np.ndarray):
            gaps, plain = np.ma.getmask(values), np.ma.getdata(values)
            if plain.dtype.kind in "Mm":
                plain = plain.astype(f"{plain.dtype.char}8[us]")
                gaps, plain = gaps | np.isnat(plain), plain.view(np.int64) / _MICROSECONDS
            return np.where(gaps, np.nan, plain.astype(np.float64))
        if self.declared == "date":
            return _floats(values.dt.timestamp("us")) / _MICROSECONDS
        if values.dtype == nw.Duration:
            return _floats(values.dt.total_microseconds()) / _MICROSECONDS
        return _floats(values)

    @cached_property
    def factorized(self) -> tuple[list[object], Array]:
        """The distinct values, of which the last is None, and each row's place among them."""
        if not is_pandas_series(self.native):
            values = self.values
            items = values.tolist() if isinstance(values, np.ndarray) else values.to_list()
        elif len(self.native) <= _FEW_ROWS:
            items = list(self.native)
        else:
            places, distinct = self.native.array.factorize()  # a gap's place is -1
            return [*distinct.tolist(), None], places
        seen = dict.fromkeys(items, -1)
        present = [value for value in seen if not is_missing(value)]
        seen.update(zip(present, range(len(present)), strict=True))
        return [*present, None], np.fromiter(map(seen.__getitem__, items), np.intp, len(items))


def _floats(series: nw.Series[Any]) -> Array:
    if series.implementation.is_pandas():  # a cast would cost ten times as much
        return np.asarray(series.to_native().to_numpy(np.float64, na_value=np.nan))
    # pyarrow refuses to cast an integer that float64 would round.
    series = series if series.dtype.is_integer() else series.cast(nw.Float64)
    return np.asarray(series.to_numpy(), np.float64)


def is_frame(X: object) -> bool:
    return not isinstance(X, np.ndarray) and nw.dependencies.is_into_dataframe(X)


def names_of(X: Any) -> list[object] | None:
    """None if `X` is not a table with columns."""
    if nw.dependencies.is_pyarrow_table(X):
        return list(X.column_names)
    if is_pandas_dataframe(X):
        return list(X.columns.tolist())  # far quicker than iterating over the index
    return list(X.columns) if hasattr(X, "columns") else None


def sources(X: Any) -> Iterator[Source]:
    """`X` is a frame, or an array of two dimensions."""
    if isinstance(X, np.ndarray):
        return map(Source, X.T)
    names = names_of(X) or []
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise ValueError(f"X has several columns named {repeated[0]!r}; give each its own name")
    if is_pandas_dataframe(X):
        return (Source(column) for _, column in X.items())
    return (Source(X[name]) for name in names)
