"""Splines that spread out a column wherever its values crowd together.

One scale for a whole column hides the detail beside a missing-value code, at the small end of many
decades, or within groups that lie far apart. The spline keeps the column's spacing as long as that
is near to what its values typically have. It stretches what is far denser, and shrinks wide gaps.
"""

import numpy as np
from scipy.special import ndtri

from ..._arrays import Array
from ..._models.input_map import Splines
from ..summary import resolution

_INTERVALS = 32
_FEWEST_ROWS = 24  # among fewer, values often crowd by chance
_CROWDED_SHARE = 0.25  # of a column's distinct values
_MOST_STRETCH = 3  # an interval is at most this much wider than in a normal distribution
_WIDEST_GAP = 2  # deviations, between two halves of the rows


def fit_splines(columns: Array, scale: Array, crowding: float) -> Splines | None:
    """For those sorted `columns` that, at this `scale`, are `crowding` times denser than normal."""
    if columns.shape[1] < _FEWEST_ROWS:
        return None
    distinct = np.ones(columns.shape, bool)
    distinct[:, 1:] = np.diff(columns) > resolution(columns[:, :-1], columns[:, 1:], float32=False)
    values, counts = columns[distinct], distinct.sum(axis=1, keepdims=True)
    starts = np.cumsum(counts)[:, None] - counts
    ranks = np.rint(np.linspace(0, 1, _INTERVALS + 1) * (counts - 1)).astype(np.intp)
    widths = np.diff(values[starts + ranks]) * scale[:, None]
    dense = crowding * widths < np.diff(ndtri((ranks + 0.5) / counts))
    shares = (dense * np.diff(ranks)).sum(axis=1) / counts[:, 0]
    crowded = np.flatnonzero((shares >= _CROWDED_SHARE) & (scale > 0) & (counts[:, 0] > 2))
    if not len(crowded):
        return None
    tables = [_knots(columns[i], columns[i, distinct[i]], np.unique(ranks[i])) for i in crowded]
    most = max(table.shape[1] for table in tables)
    padded = [table[:, np.minimum(np.arange(most), table.shape[1] - 1)] for table in tables]
    return Splines(crowded.astype(np.int64), np.ascontiguousarray(padded))


def _knots(column: Array, values: Array, ranks: Array) -> Array:
    """Rows of places, values and slopes; the places are among the column's distinct `values`."""
    # A gap that makes up most of an interval gets a knot at each end.
    gaps = np.diff(values)
    wide = np.flatnonzero(gaps > np.repeat(np.diff(values[ranks]), np.diff(ranks)) / 2)
    ranks = np.unique(np.concatenate([ranks, wide, wide + 1]))
    x, shares = values[ranks], np.diff(ranks) / len(values)
    widths, normal_widths = np.diff(x), np.diff(ndtri((ranks + 0.5) / len(values)))
    # The deviation of the normal distribution that is as dense as the column typically is.
    typical = np.quantile(np.repeat(widths / normal_widths, np.diff(ranks)), 0.5, method="lower")
    below = np.searchsorted(column, x[1:]) / len(column)
    gap_room = (np.diff(ranks) == 1) * _WIDEST_GAP * np.sqrt(4 * below * (1 - below))
    rises = np.clip(widths / typical, shares, _MOST_STRETCH * normal_widths + gap_room)
    y = np.concatenate([[0], np.cumsum(rises)])
    y -= np.interp(column, x, y).mean()
    # The harmonic mean of the neighbouring secants keeps the spline monotone (Butland, 1980).
    runs = widths / np.diff(y)
    padded: Array = np.pad(runs, 1, mode="edge")
    return np.array([x, y, 2 / (padded[:-1] + padded[1:])])
