"""Array types and small array tools that everything above the kernels shares."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ._kernels.arguments import FLOAT32, FLOAT64, Array

__all__ = ["FLOAT32", "FLOAT64", "Array", "DType", "distinct_rows", "row_blocks"]

DType = np.dtype[Any]
_BLOCK_ENTRIES = 1 << 20


def row_blocks(n_rows: int, width: int, least: int = 1) -> Iterator[slice]:
    """Slices that bound the size of a temporary array with `width` columns."""
    step = max(_BLOCK_ENTRIES // max(width, 1), least)
    return (slice(start, start + step) for start in range(0, n_rows, step))


def distinct_rows(rows: Array) -> tuple[Array, Array, Array]:
    """The first place of each distinct row, which of them each row is, and how often each comes."""
    plain = np.add(rows, 0.0, order="C")  # no negative zeros
    keys = plain.view(f"V{plain[0].nbytes}").ravel()
    return np.unique(keys, return_index=True, return_inverse=True, return_counts=True)[1:]
