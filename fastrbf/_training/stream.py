"""The first rows of a stream, from which a young model is made again as they grow in number."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._kernels.arguments import Array
from .data import Data

_MOST_ROWS = 4096
_MOST_ENTRIES = 1 << 21
_PATIENCE = 4  # times the capacity: after so many rows, repeats included, no more are awaited


class Stream(NamedTuple):
    X: Array
    y: Array
    weights: Array
    seen: int  # rows so far, repeats included
    used: int  # rows that the model last started from
    checksum: int = 0  # of the model's parameters, to tell whether the user has assigned any

    @classmethod
    def begin(cls, data: Data) -> "Stream | None":
        """None if the first batch is large enough by itself."""
        empty = cls(np.empty((0, data.X.shape[1])), data.y[:0].copy(), np.empty(0), 0, 0)
        if data.n_rows >= empty.capacity // 2:
            return None
        stream = empty.extended(data)
        return stream._replace(used=len(stream.X))

    @property
    def capacity(self) -> int:
        return min(_MOST_ROWS, max(_MOST_ENTRIES // self.X.shape[1], 512))

    @property
    def complete(self) -> bool:
        return len(self.X) >= self.capacity or self.seen >= _PATIENCE * self.capacity

    @property
    def outgrown(self) -> bool:
        """Whether the model should start over."""
        return len(self.X) >= (1.25 if self.complete else 2) * self.used

    def extended(self, data: Data) -> "Stream":
        """With the rows of `data`. One that it has already just gains weight."""
        seen, data = self.seen + data.n_rows, data.sample(self.capacity, np.random.default_rng(0))
        weights = np.ones(len(data.X)) if data.weights is None else data.weights
        kept, count = _fingerprints(self.X, self.y), len(self.X)
        _, firsts, groups = np.unique(
            np.append(kept, _fingerprints(data.X, data.y)), return_index=True, return_inverse=True
        )
        places = firsts[groups[count:]]
        new = places >= count
        gains = np.bincount(places[~new], weights[~new], count)
        return self._replace(
            X=np.concatenate([self.X, data.X[new]]),
            y=np.concatenate([self.y, data.y[new]]),
            weights=np.concatenate([self.weights + gains, weights[new]]),
            seen=seen,
        )

    def like(self, data: Data) -> Data:
        return replace(data, X=self.X, y=self.y, weights=self.weights)


def _fingerprints(X: Array, y: Array) -> Array:
    bits = np.column_stack([X, y]).astype(np.float64, copy=False).view(np.uint64)
    odd = np.arange(1, 2 * bits.shape[1], 2, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    fingerprints: Array = (bits ^ (bits >> np.uint64(32))) @ odd
    return fingerprints
