"""Which encodings a table gets. Here `Data.X` is the table as it was read, not yet encoded."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from ..._arrays import Array
from ..._models.columns import Columns
from ..._models.encodings import (
    YEAR,
    Calendar,
    Encoding,
    GapFlags,
    MeanTargets,
    Numbers,
    OneHot,
)
from ..copies import observations
from ..data import Data
from .mean_targets import blank, encoded_targets

DESIGN_ROWS = 30_000
_MOST_ONE_HOT = 10  # levels
_IDENTIFYING = 0.95  # a category with this many levels a row identifies its rows
_FEWEST_TO_IDENTIFY = 200  # rows of a stream's first batch
_CANDIDATE_COLUMNS = 10  # of which pairs are tried
_MOST_EXTRAS = 24
_EVIDENCE = 2.5  # normal deviates
_BINS = 16
_STAND_INS = 16
_SINGLE_ROWS = 50
_LEAST_CYCLES = 1.9  # two, less the odd day


def design(sample: Data, n_rows: int, stream: bool) -> Columns:
    """From a sample of a table of `n_rows` rows, or from the first batch of a `stream`.

    The mean targets have no totals yet.
    """
    columns, matrix = sample.columns, sample.X
    kinds, levels = list(columns.all_kinds), columns.levels
    gaps = np.isnan(matrix)
    for column, kind in enumerate(kinds):
        if kind == "category" and levels:
            identifies = len(levels[column]) >= (1 if stream else _IDENTIFYING) * n_rows
            if identifies and n_rows >= (_FEWEST_TO_IDENTIFY if stream else 2 * _MOST_ONE_HOT):
                kinds[column] = "ignored"
        elif gaps[:, column].all() and n_rows == len(matrix) and not stream:
            kinds[column] = "ignored"

    encodings: list[Encoding] = []
    numeric = np.flatnonzero([kind in ("number", "date") for kind in kinds])
    if len(numeric):
        fill = [np.median(matrix[~gaps[:, j], j]) if not gaps[:, j].all() else 0 for j in numeric]
        encodings.append(Numbers(numeric, np.array(fill, np.float64)))
        if len(gappy := numeric[gaps[:, numeric].any(axis=0)]):
            encodings.append(GapFlags(gappy))
    for column, kind in enumerate(kinds):
        if kind == "date":
            encodings += _calendar(column, matrix[~gaps[:, column], column], stream)
        elif kind == "category":
            encodings += _category(column, sample, stream)
    if not stream:
        encodings += _extras(sample, kinds)
    if not encodings:
        raise ValueError(
            "every column of X is empty or identifies its rows; nothing can be learned"
        )
    kept = tuple(
        levels[column] if levels and kind == "category" else [] for column, kind in enumerate(kinds)
    )
    columns = replace(columns, kinds=tuple(kinds), levels=kept, encodings=tuple(encodings))
    return columns if stream else replace(columns, stand_ins=_stand_ins(sample, kinds))


def _stand_ins(sample: Data, kinds: list[str]) -> Array:
    """See `Columns.stand_ins`. They are spread evenly over the rows, ordered by mean target."""
    stand_ins, rng = np.full((len(kinds), _STAND_INS), -1.0), np.random.default_rng(0)
    y = encoded_targets(sample)[:, 0]
    for column in np.flatnonzero([kind == "category" for kind in kinds]):
        codes, places, counts = np.unique(
            sample.X[:, column], return_inverse=True, return_counts=True
        )
        # If many levels are seen just once, training itself shows the network what a new one means.
        if np.count_nonzero(counts == 1) < _SINGLE_ROWS:
            order = np.argsort(np.bincount(places, y) / counts)
            marks = (rng.permutation(_STAND_INS) + 0.5) / _STAND_INS * len(y)
            stand_ins[column] = codes[order[np.searchsorted(np.cumsum(counts[order]), marks)]]
    return stand_ins


def _calendar(column: int, days: Array, stream: bool) -> list[Encoding]:
    """In less than two cycles, the network would mistake a trend for a season."""
    span = np.inf if stream else np.ptp(days) if len(days) else 0
    periods = [period for period in (7, YEAR) if span >= _LEAST_CYCLES * period]
    if span >= _LEAST_CYCLES and (stream or (days % 1).any()):
        periods.append(1)
    return [Calendar(np.array([column]), np.array(periods, np.float64))] if periods else []


def _category(column: int, sample: Data, stream: bool) -> list[Encoding]:
    """Mean targets also take in the levels that training meets later."""
    codes, places = np.unique(sample.X[:, column], return_inverse=True)
    encodings: list[Encoding] = []
    if len(codes) <= _MOST_ONE_HOT:
        shares = np.bincount(places, sample.weights) / sample.total_weight
        encodings.append(OneHot(np.array([column]), codes, shares))
    if len(codes) > 2 or stream:
        encodings.append(blank([column], sample, counts=len(codes) > _MOST_ONE_HOT and not stream))
    return encodings


def _extras(sample: Data, kinds: list[str]) -> list[MeanTargets]:
    """Mean targets for whole numbers and for pairs of categories, where they have a story to tell.

    Whole numbers may be codes, or have values that stand out from their neighbours. A pair must
    tell more than its two categories do apart.
    """
    firsts = np.unique(observations(sample.X, sample.y), return_index=True)[1]
    matrix, y = sample.X[firsts], encoded_targets(sample)[firsts]
    found: list[tuple[float, list[int]]] = []
    categories = {}
    for column, kind in enumerate(kinds):
        values = np.nan_to_num(matrix[:, column], nan=-0.0)
        if kind in ("number", "category") and np.array_equal(values, np.rint(values)):
            distinct, places = np.unique(values, return_inverse=True)
            if kind == "category":
                categories[column] = places, len(distinct)
            elif _MOST_ONE_HOT < len(distinct) < len(values) / 4:
                bins = places * min(_BINS, len(distinct) // 4) // len(distinct)
                found.append((_evidence(places, _detrended(y, bins, places)), [column]))
    largest = sorted(categories, key=lambda column: -categories[column][1])[:_CANDIDATE_COLUMNS]
    for first, second in combinations(largest, 2):
        (one, size), (other, other_size) = categories[first], categories[second]
        if size > _MOST_ONE_HOT:  # the network itself combines one-hot columns well
            rest = _less_means(_less_means(y, one), other)
            places = np.unique(one * other_size + other, return_inverse=True)[1]
            found.append((_evidence(places, rest), [first, second]))
    best = sorted(found, reverse=True)[:_MOST_EXTRAS]
    return [
        blank(columns, sample, counts=False) for evidence, columns in best if evidence > _EVIDENCE
    ]


def _group_sums(groups: Array, values: Array) -> Array:
    return np.column_stack([np.bincount(groups, column) for column in values.T])


def _less_means(y: Array, groups: Array) -> Array:
    sizes = np.maximum(np.bincount(groups), 1)[:, None]
    return np.asarray(y - (_group_sums(groups, y) / sizes)[groups])


def _detrended(y: Array, bins: Array, x: Array) -> Array:
    """What a straight line in each bin leaves of y."""
    y, x = _less_means(y, bins), _less_means(x[:, None], bins)
    slopes = _group_sums(bins, x * y) / np.maximum(_group_sums(bins, x * x), 1e-300)
    return np.asarray(y - slopes[bins] * x)


def _evidence(groups: Array, residuals: Array) -> float:
    """How far residuals agree within groups, as a normal deviate.

    The statistic is the sum of their products over all pairs of rows in a group, over the group's
    size. Its variance is estimated from the residuals themselves, so uneven noise is no evidence.
    """
    sizes = np.bincount(groups)[:, None]
    sums, squares = _group_sums(groups, residuals), _group_sums(groups, residuals**2)
    variance = 2 * ((squares**2 - _group_sums(groups, residuals**4)) / sizes**2).sum()
    return float(((sums**2 - squares) / sizes).sum() / np.sqrt(variance)) if variance > 0 else 0.0
