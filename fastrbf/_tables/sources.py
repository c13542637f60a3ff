"""One column of a pandas, polars or pyarrow table, or of an array, behind one interface."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import narwhals.stable.v1 as nw
import numpy as np

from .._arrays import Array

_MICROSECONDS = 86_400e6  # in a day


def is_missing(value: object) -> bool:
    """None, NaN, NaT and pandas' NA, which doesn't even say whether it equals itself."""
    same = value == value
    return value is None or not isinstance(same, bool | np.bool_) or not same


class Source:
    """`declared` is the dtype's word: "number", "date" or "category"; None for text or objects."""

    def __init__(self, values: "nw.Series[Any] | Array") -> None:
        self.values, self.declared = values, None
        if isinstance(values, np.ndarray):
            self.declared = {"M": "date", **dict.fromkeys("biufm", "number")}.get(values.dtype.kind)
        elif (dtype := values.dtype).is_numeric() or dtype in (nw.Boolean, nw.Duration):
            self.declared = "number"
        elif dtype in (nw.Datetime, nw.Date):
            self.declared = "date"
        elif dtype in (nw.Categorical, nw.Enum):
            self.declared = "category"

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
        values = self.values
        if not isinstance(values, np.ndarray) and values.implementation.is_pandas():
            places, distinct = values.to_native().array.factorize()  # a gap's place is -1
            return [*distinct.tolist(), None], places
        items = values.tolist() if isinstance(values, np.ndarray) else values.to_list()
        seen = dict.fromkeys(items, -1)
        present = [value for value in seen if not is_missing(value)]
        seen.update(zip(present, range(len(present)), strict=True))
        return [*present, None], np.fromiter(map(seen.__getitem__, items), np.intp, len(items))


def _floats(series: "nw.Series[Any]") -> Array:
    native = series.to_native()
    if series.implementation.is_pandas():  # a cast would cost ten times as much
        if isinstance(native.dtype, np.dtype):  # its gaps are NaN already
            return np.asarray(native.values, np.float64)
        return np.asarray(native.to_numpy(np.float64, na_value=np.nan))
    # pyarrow refuses to cast an integer that float64 would round.
    series = series if series.dtype.is_integer() else series.cast(nw.Float64)
    return np.asarray(series.to_numpy(), np.float64)


def is_frame(X: object) -> bool:
    return not isinstance(X, np.ndarray) and nw.dependencies.is_into_dataframe(X)


def names_of(X: Any) -> list[object] | None:
    """None if `X` is not a table with columns."""
    if nw.dependencies.is_pyarrow_table(X):
        return list(X.column_names)
    return list(X.columns) if hasattr(X, "columns") else None


def sources(X: Any) -> Iterator[Source]:
    """`X` is a frame, or an array of two dimensions."""
    if isinstance(X, np.ndarray):
        return map(Source, X.T)
    return map(Source, nw.from_native(X, eager_only=True).iter_columns())
