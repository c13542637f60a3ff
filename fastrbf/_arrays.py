"""Array types and small array tools that everything above the kernels shares."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ._kernels.arguments import FLOAT32, FLOAT64, Array

__all__ = [
    "FLOAT32",
    "FLOAT64",
    "Array",
    "DType",
    "aligned",
    "dense_blocks",
    "distinct_rows",
    "row_blocks",
    "row_hashes",
]

DType = np.dtype[Any]
_BLOCK_ENTRIES = 1 << 20


def aligned[T](value: T) -> T:
    """The core needs aligned arrays, and those that Dask has sent may begin at any byte."""
    return value.copy() if isinstance(value, np.ndarray) and not value.flags.aligned else value


def row_blocks(n_rows: int, width: int, least: int = 1) -> Iterator[slice]:
    """Slices that bound the size of a temporary array with `width` columns."""
    step = max(_BLOCK_ENTRIES // max(width, 1), least)
    return (slice(start, start + step) for start in range(0, n_rows, step))


def dense_blocks(rows: Array) -> Iterable[tuple[slice, Array]]:
    """An array as one block; `SparseRows`, which stands in for one, as many."""
    if isinstance(rows, np.ndarray):
        return ((slice(None), rows),)
    return ((block, rows[block]) for block in row_blocks(*rows.shape, least=64))


def distinct_rows(rows: Array) -> tuple[Array, Array, Array]:
    """The first place of each distinct row, which of them each row is, and how often each comes."""
    plain = np.add(rows, 0.0, order="C")  # no negative zeros
    keys = plain.view(f"V{plain[0].nbytes}").ravel()
    return np.unique(keys, return_index=True, return_inverse=True, return_counts=True)[1:]


def row_hashes(rows: Array) -> Array:
    """A 64-bit hash of each row's values, whatever their dtype. All NaN are alike."""
    odd = np.arange(1, 2 * rows.shape[1], 2, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    hashes = np.empty(len(rows), np.uint64)
    for block in row_blocks(*rows.shape):
        values = np.add(rows[block], 0.0, dtype=np.float64)  # no negative zeros
        values[np.isnan(values)] = np.nan
        bits = values.view(np.uint64) + odd
        for _ in range(2):  # each round carries the high bits down, and the low bits up
            bits ^= bits >> np.uint64(32)
            bits *= odd
        hashes[block] = (bits ^ (bits >> np.uint64(29))).sum(axis=1)
    return hashes
