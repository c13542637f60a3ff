"""Tells copies of a row from rows that are equal by chance.

Validation must keep copies together, or a model that memorises would seem to predict. But among
discrete features equal rows arise by chance, and new data will repeat them too. Those count as
separate observations.
"""

from typing import NamedTuple

import numpy as np

from .._arrays import Array, row_hashes

_FEWEST_OBSERVATIONS = 5  # fewer distinct rows than this cannot validate each other


class Repeats(NamedTuple):
    firsts: Array  # the first place of each distinct row
    groups: Array  # which of them each row is
    by_chance: Array  # for each distinct row, whether its repeats are separate observations


def find_repeats(X: Array, y: Array, counts: Array | None = None) -> Repeats:
    """`counts` is how many times each row stands, if not once.

    A row comes by chance if independent columns would give it once, or a quarter as often.
    It does so too if its features also come with another target.
    """
    y = y.reshape(len(y), -1)
    places = row_hashes(X)
    hashes = places * np.uint64(3) + row_hashes(y)
    _, firsts, groups = np.unique(hashes, return_index=True, return_inverse=True)
    totals = np.bincount(groups, counts)
    repeated = np.flatnonzero(totals > 1)
    log_expected = np.full(len(repeated), np.log(totals.sum()))
    for column in (*X.T, *y.T) if len(repeated) else ():
        levels = np.unique(column[firsts], return_inverse=True)[1]
        log_expected += np.log(np.bincount(levels, totals)[levels[repeated]] / totals.sum())
        if (log_expected < -1).all():  # further columns only lower it
            break
    by_chance = np.full(len(firsts), len(firsts) < _FEWEST_OBSERVATIONS)
    least_expected: Array = (totals[repeated] / 4).clip(max=1)
    by_chance[repeated] |= log_expected >= np.log(least_expected)
    if len(repeated):
        _, place, targets = np.unique(places[firsts], return_inverse=True, return_counts=True)
        by_chance |= targets[place] > 1
    return Repeats(firsts, groups, by_chance & (totals > 1))


def observations(X: Array, y: Array) -> Array:
    """A number for each row, from 0 up, which only copies share."""
    _, groups, by_chance = find_repeats(X, y)
    apart = by_chance[groups]
    groups[apart] = len(by_chance) + np.arange(np.count_nonzero(apart))
    return np.unique(groups, return_inverse=True)[1] if apart.any() else groups
