"""Fitting mean targets, and encoding the training rows without showing a row its own target.

The rows are dealt to folds, and a row gets the means of the other folds (cross-fitting). Totals
add up over chunks, so this works in the same way in memory, on Dask and on a stream.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._arrays import Array, row_hashes
from ..._models.columns import Columns
from ..._models.encodings import MeanTargets
from ..._models.targets import ROBUST_LOSSES, Classes
from ..copies import observations
from ..data import Data

_FOLDS = 10
_MOST_OUTPUTS = 16


class FoldTotals(NamedTuple):
    keys: Array
    totals: Array  # (keys, folds, columns of `MeanTargets.totals`)
    first_rows: Array


def encoded_targets(data: Data) -> Array:
    """The targets whose means are features. Many are mixed into fewer, with scattered signs."""
    targets = data.targets
    if isinstance(targets, Classes):
        count = len(targets.classes)
        return np.asarray(
            (np.eye(count)[:, 1:] if count <= _MOST_OUTPUTS else _signs(count))[data.y]
        )
    y = data.y.astype(np.float64)
    if targets.loss in ROBUST_LOSSES:  # a quantile depends on the spread, and not on outliers
        y = data.target_matrix().clip(-5, 5)
        y = np.hstack([y, np.abs(y)])
    elif y.shape[1] > _MOST_OUTPUTS:
        y = data.target_matrix()
    return y if y.shape[1] <= _MOST_OUTPUTS else y @ _signs(y.shape[1])


def _signs(count: int) -> Array:
    """A fixed, random-looking projection of `count` outputs."""
    bits = row_hashes(np.arange(count * _MOST_OUTPUTS)[:, None]) >> np.uint64(40) & np.uint64(1)
    return np.asarray(bits.reshape(count, -1) - 0.5)


def blank(columns: list[int], sample: Data, counts: bool) -> MeanTargets:
    origin = encoded_targets(sample).mean(axis=0)
    totals = np.empty((0, 3 + len(origin)))
    return MeanTargets(
        np.array(columns), np.empty(0), totals, np.empty(0, np.uint64), origin, counts
    )


class Chunk:
    """Some rows of a table as it was read, dealt to folds. Copies of a row share a fold.

    With `adds`, the rows join those that the encodings have seen; otherwise each displaces an
    earlier row of its key, since it may be that very row.
    """

    def __init__(self, data: Data, adds: bool) -> None:
        self.data, self.adds = data.counted(), adds
        self.encodings = [e for e in data.columns.encodings if isinstance(e, MeanTargets)]
        if self.encodings:
            X, y = self.data.X, self.data.y
            groups = observations(X, y)
            self.folds = np.random.default_rng(0).integers(_FOLDS, size=groups.max() + 1)[groups]
            self.hashes = row_hashes(np.column_stack([X, y]))

    def _row_totals(self, encoding: MeanTargets) -> Array:
        y, weights = encoded_targets(self.data) - encoding.origin, self.data.row_weights
        parts = [np.ones(len(y)), weights, weights * (y**2).sum(axis=1), weights[:, None] * y]
        return np.column_stack(parts)

    def _repeated(self, encoding: MeanTargets, keys: Array) -> Array:
        """Which rows a stream brings again. Only the first of each key is known, which is enough
        to keep an identifier from learning its own target."""
        if not self.adds:
            return np.zeros(len(keys), bool)
        return np.asarray(
            np.append(encoding.first_rows, np.uint64(0))[encoding.places(keys)] == self.hashes
        )

    def fold_totals(self) -> list[FoldTotals]:
        tables = []
        for encoding in self.encodings:
            row_keys = encoding.keys_of(self.data.X)
            keys, firsts, places = np.unique(row_keys, return_index=True, return_inverse=True)
            values = self._row_totals(encoding) * ~self._repeated(encoding, row_keys)[:, None]
            cells, size = places * _FOLDS + self.folds, len(keys) * _FOLDS
            totals = np.column_stack([np.bincount(cells, column, size) for column in values.T])
            tables.append(
                FoldTotals(keys, totals.reshape(len(keys), _FOLDS, -1), self.hashes[firsts])
            )
        return tables

    def encoded(self, columns: Columns, tables: list[FoldTotals]) -> Data:
        """`columns` and `tables` are the result of `fitted`."""
        matrix, features, earlier = self.data.X, [], iter(zip(self.encodings, tables, strict=True))
        for encoding in columns.encodings:
            if not isinstance(encoding, MeanTargets):
                features.append(encoding.encode(matrix))
                continue
            (before, table), keys = next(earlier), encoding.keys_of(matrix)
            places = encoding.places(keys)
            others = encoding.totals[places] - table.totals[places, self.folds]
            others -= self._row_totals(encoding) * self._repeated(before, keys)[:, None]
            features.append(encoding.features(others * (others[:, :1] > 0.5)))
        return replace(self.data, X=np.ascontiguousarray(np.vstack(features).T), columns=columns)


def fitted(
    columns: Columns, chunk_totals: list[list[FoldTotals]], adds: bool
) -> tuple[Columns, list[FoldTotals]]:
    """The columns with the chunks' totals taken in, and those totals for each encoding's keys."""
    encodings, tables, by_encoding = [], [], zip(*chunk_totals, strict=True)
    for encoding in columns.encodings:
        if isinstance(encoding, MeanTargets):
            parts = next(by_encoding)
            all_keys = np.concatenate([encoding.keys, *(part.keys for part in parts)])
            keys, firsts = np.unique(all_keys, return_index=True)
            hashes = np.concatenate([encoding.first_rows, *(part.first_rows for part in parts)])
            by_fold = np.zeros((len(keys), *parts[0].totals.shape[1:]))
            for part in parts:
                by_fold[np.searchsorted(keys, part.keys)] += part.totals
            totals, old = by_fold.sum(axis=1), np.searchsorted(keys, encoding.keys)
            earlier = encoding.totals
            if not adds:
                displaced: Array = totals[old, :1] / earlier[:, :1].clip(min=1)
                earlier = earlier * (1 - displaced).clip(min=0)
            totals[old] += earlier
            encoding = replace(encoding, keys=keys, totals=totals, first_rows=hashes[firsts])
            tables.append(FoldTotals(keys, by_fold, hashes[firsts]))
        encodings.append(encoding)
    return replace(columns, encodings=tuple(encodings)), tables


def forgetful(columns: Columns) -> Columns:
    """With mean targets that the next rows will outweigh."""
    encodings = (
        replace(each, totals=each.totals * 1e-6) if isinstance(each, MeanTargets) else each
        for each in columns.encodings
    )
    return replace(columns, encodings=tuple(encodings))


def encoded(data: Data, adds: bool) -> Data:
    """A table in memory, as the network's features."""
    chunk = Chunk(data, adds)
    return chunk.encoded(*fitted(data.columns, [chunk.fold_totals()], adds))
