"""Each encoding makes some of the network's features from some columns of a table."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._arrays import Array
from .record import Model, require, require_kind, require_numbers

YEAR = 365.2425  # days
_MOST_LEVELS = 2**26  # so that float64 holds the key of a pair of levels
_SMOOTHING_RANGE = (0.2, 1000.0)  # rows


@dataclass(frozen=True, eq=False)
class Encoding(Model):
    columns: Array

    @property
    def width(self) -> int:
        return len(self.columns)

    def encode(self, matrix: Array) -> Array:
        """A row for each feature."""
        raise NotImplementedError

    def sources(self) -> list[list[int]]:
        """For each feature, the columns that it is made from."""
        return [self.columns.tolist()] * self.width

    def check(self, n_columns: int) -> None:
        columns = require_numbers("an encoding's columns", self.columns, (None,))
        require(
            columns.dtype.kind == "i" and 0 <= columns.min() <= columns.max() < n_columns,
            "an encoding's columns are out of range",
        )


@dataclass(frozen=True, eq=False)
class GapFlags(Encoding):
    """1 for a gap, and otherwise 0."""

    def encode(self, matrix: Array) -> Array:
        return np.isnan(matrix.T[self.columns]).astype(np.float64)

    def sources(self) -> list[list[int]]:
        return [[column] for column in self.columns.tolist()]


@dataclass(frozen=True, eq=False)
class Numbers(GapFlags):
    """The columns as they are, with their gaps filled."""

    fill: Array

    def encode(self, matrix: Array) -> Array:
        values = matrix.T[self.columns]
        return np.where(np.isnan(values), self.fill[:, None], values)

    def check(self, n_columns: int) -> None:
        super().check(n_columns)
        require_numbers("the gaps' fill", self.fill, (self.width,))


@dataclass(frozen=True, eq=False)
class Calendar(Encoding):
    """Where a date lies in each of some periods, as a point on a circle. A gap is its middle."""

    periods: Array  # in days

    @property
    def width(self) -> int:
        return 2 * len(self.periods)

    def encode(self, matrix: Array) -> Array:
        days = matrix[:, self.columns[0]]
        periods = self.periods[:, None]
        angles = 2 * np.pi * (np.where(periods > 1, np.floor(days), days) / periods % 1)
        return np.nan_to_num(np.vstack([np.cos(angles), np.sin(angles)]))

    def check(self, n_columns: int) -> None:
        super().check(n_columns)
        require_numbers("the periods", self.periods, (None,), positive=True)


@dataclass(frozen=True, eq=False)
class OneHot(Encoding):
    """1 for the row's level, and 0 for the others. Any other level gets the levels' shares.

    Of two levels only the first has a feature.
    """

    codes: Array
    shares: Array

    @property
    def width(self) -> int:
        return 1 if len(self.codes) == 2 else len(self.codes)

    def encode(self, matrix: Array) -> Array:
        hits = matrix[:, self.columns[0]] == self.codes[:, None]
        return np.where(hits.any(axis=0), hits[: self.width], self.shares[: self.width, None])

    def check(self, n_columns: int) -> None:
        super().check(n_columns)
        codes = require_numbers("the levels' codes", self.codes, (None,))
        require_numbers("the levels' shares", self.shares, codes.shape)


@dataclass(frozen=True, eq=False)
class MeanTargets(Encoding):
    """The mean target of each value of a column, or of a pair of categories (Micci-Barreca, 2001).

    A mean of n rows is drawn towards the overall mean, by ``s / (n + s)``. The smoothing s is the
    variance within the values over that between them, as in empirical Bayes.
    """

    keys: Array  # sorted
    totals: Array  # for each key: the rows, their weight, sum(w * |y|**2), and then sum(w * y)
    first_rows: Array  # for each key, the hash of its first row
    origin: Array  # what is taken from y first
    counts: bool  # whether log(1 + rows) is a feature too

    @property
    def width(self) -> int:
        return len(self.origin) + self.counts

    def keys_of(self, matrix: Array) -> Array:
        keys = matrix[:, self.columns[0]]
        if len(self.columns) == 2:
            return np.asarray((keys + 1) * _MOST_LEVELS + (matrix[:, self.columns[1]] + 1))
        return np.where(np.isnan(keys), 0.5, keys)  # the values are whole numbers

    def places(self, keys: Array) -> Array:
        """One past the end for a key that is not there."""
        order, places = np.argsort(keys), np.empty(len(keys), np.intp)
        places[order] = np.searchsorted(self.keys, keys[order])  # far quicker for sorted keys
        found = len(self.keys) > 0 and self.keys.take(places, mode="clip") == keys
        return np.where(found, places, len(self.keys))

    def features(self, totals: Array) -> Array:
        """A row for each feature, from any rows of totals."""
        mean, within, between = self._analysis
        smoothing = np.clip(within / max(between, 1e-300), *_SMOOTHING_RANGE)
        rows, weights = totals[:, 0], np.maximum(totals[:, 1], 1e-300)
        means = mean[:, None] + (totals[:, 3:].T / weights - mean[:, None]) * (
            rows / (rows + smoothing)
        )
        return np.vstack([means, np.log1p(rows)]) if self.counts else means

    @cached_property
    def _analysis(self) -> tuple[Array, float, float]:
        return variance_components(self.totals)

    @cached_property
    def _table(self) -> Array:
        return self.features(np.pad(self.totals, ((0, 1), (0, 0))))

    def encode(self, matrix: Array) -> Array:
        return self._table.take(self.places(self.keys_of(matrix)), axis=1)

    def check(self, n_columns: int) -> None:
        super().check(n_columns)
        count = len(require_numbers("the keys", self.keys, (None,)))
        outputs = len(require_numbers("the targets' origin", self.origin, (None,)))
        require_numbers("the keys' totals", self.totals, (count, 3 + outputs))
        require_numbers("the keys' first rows", self.first_rows, (count,))
        require_kind("counts", self.counts, bool)
        require(
            (np.diff(self.keys) > 0).all() and self.totals[:, :3].min() >= 0,
            "the keys must rise, and their totals not be negative",
        )


def variance_components(totals: Array) -> tuple[Array, float, float]:
    """The overall mean, and the variances within and between the keys, by one-way ANOVA."""
    totals = totals[totals[:, 0] >= min(totals[:, 0].max(), 0.5)]
    rows, weights, sums = totals[:, 0], totals[:, 1], totals[:, 3:]
    n, mean = rows.sum(), sums.sum(axis=0) / weights.sum()
    if not 1 < len(totals) < n:
        return mean, 1.0, 0.0
    explained = ((sums**2).sum(axis=1) / weights).sum()
    within = max(totals[:, 2].sum() - explained, 0) / weights.sum() * n / (n - len(totals))
    spread = rows @ ((sums / weights[:, None] - mean) ** 2).sum(axis=1)
    between = (spread - (len(totals) - 1) * within) / (n - rows @ rows / n)
    return mean, float(within), max(float(between), 0.0)
