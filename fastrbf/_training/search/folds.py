"""The rows that a search looks at, and which of them it holds out."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._arrays import Array
from ..copies import observations
from ..data import Data

_FOLDS = 5
_ENOUGH_HELD_OUT, _ENOUGH_OF_A_MINORITY = 1000, 50  # rows


class Fold(NamedTuple):
    training: Array  # row numbers in the search's sample
    held_out: Data
    held_out_rows: Array | None  # None for the user's own rows


def without_copies(sample: Data) -> Data:
    """Copies of a row become one row of their total weight, so no split can part them."""
    groups = observations(sample.X, sample.y)
    if groups.max() + 1 == len(groups):
        return sample
    firsts = np.unique(groups, return_index=True)[1]
    order = np.argsort(firsts)
    return replace(sample.take(firsts[order]), weights=np.bincount(groups, sample.weights)[order])


def stratified_folds(sample: Data, rng: np.random.Generator) -> list[Fold]:
    """As many of five folds as it takes. The only row of a class is never held out."""
    order = rng.permutation(len(sample.X))
    share = _ENOUGH_HELD_OUT / len(order)
    if sample.labels is not None:
        order = order[np.argsort(sample.labels[order], kind="stable")]
        order = order[np.bincount(sample.labels)[sample.labels[order]] > 1]
        minority = len(sample.X) - int(np.bincount(sample.labels).max())
        share = max(share, _ENOUGH_OF_A_MINORITY / max(minority, 1))
    folds = []
    for number in range(min(math.ceil(share * _FOLDS), _FOLDS)):
        if len(rows := np.sort(order[number::_FOLDS])):
            training = np.setdiff1d(np.arange(len(sample.X)), rows, assume_unique=True)
            folds.append(Fold(training, sample.take(rows), rows))
    return folds
