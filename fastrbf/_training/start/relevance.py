"""Which features tell anything about the targets, each taken alone. Rows all count alike."""

import numpy as np
from scipy.stats import rankdata

from ..._arrays import Array
from ..data import Data

_BINS = 8
_MOST_TARGETS = 16  # outputs, or groups of classes
_FEWEST_ROWS = 16  # in a bin or a class; with fewer, chance is often taken for evidence
_SHARE = 0.1


def feature_weights(sample: Data) -> tuple[Array, Array]:
    """Factors of at most 1, that keep many doubtful features from drowning the few that tell.

    Together the doubtful ones keep the variance of one feature, and `_SHARE` of the others'.
    They may matter in combination, and training can scale them up again.
    The second array is each feature's evidence, as a normal deviate.
    """
    sorted_columns = np.sort(np.ascontiguousarray(sample.X.T)).astype(np.float64)
    evidence = _evidence(sample.X, sorted_columns, _scores(sample))
    belief = _belief(evidence)
    doubt = (1 - belief) * (sorted_columns[:, 0] < sorted_columns[:, -1])
    if belief.max() < 1 or doubt.sum() < 1:
        return np.ones(len(belief)), evidence
    kept = min((1 + _SHARE * belief.sum()) / doubt.sum(), 1)
    together = _belief(doubt @ evidence / np.sqrt(doubt.sum()))  # many weak features add up
    return np.sqrt(1 - (1 - kept) * (1 - together) * doubt), evidence


def _belief(deviate: Array) -> Array:
    """Rises from 0 at two deviations to 1 at four."""
    return np.clip(deviate / 2 - 1, 0, 1)


def _evidence(X: Array, sorted_columns: Array, scores: Array) -> Array:
    """How far the scores' means differ between each feature's bins, as a normal deviate."""
    quantiles = sorted_columns[:, np.arange(1, _BINS) * len(X) // _BINS].T
    below_greatest: Array = np.nextafter(sorted_columns[:, -1], -np.inf)
    edges = np.minimum(quantiles, below_greatest)
    table = np.column_stack([np.ones(len(X)), scores]).astype(np.float32)
    above = [(edge < X).T.astype(np.float32) @ table for edge in edges]
    everything = np.broadcast_to(table.sum(axis=0), above[0].shape)
    sums = -np.diff([everything, *above], axis=0, append=0)
    counts = sums[..., 0]
    chi_squared = ((sums[..., 1:] ** 2).sum(axis=2) / np.maximum(counts, _FEWEST_ROWS)).sum(axis=0)
    degrees = np.maximum(scores.shape[1] * (np.count_nonzero(counts, axis=0) - 1), 1)
    variance = 2 / (9 * degrees)  # of the cube root, after Wilson and Hilferty
    return (np.cbrt(chi_squared / degrees) - 1 + variance) / np.sqrt(variance)


def _scores(sample: Data) -> Array:
    """Uncorrelated functions of the targets, of mean 0 and variance 1; there may be none."""
    rows = len(sample.X)
    if sample.labels is not None:
        counts = np.bincount(sample.labels)
        groups = ((np.cumsum(counts) - counts / 2) * _MOST_TARGETS // rows)[sample.labels]
        members = groups[:, None] == np.arange(_MOST_TARGETS)
        scores = members[:, members.sum(axis=0) >= _FEWEST_ROWS].astype(np.float64)
    elif sample.targets.n_outputs <= _MOST_TARGETS:
        ranks = rankdata(sample.y, axis=0) / rows
        # A feature that acts through a product shows in the targets' size.
        scores = np.column_stack([ranks, np.abs(ranks - 0.5)])
    else:
        return np.empty((rows, 0))
    scores -= scores.mean(axis=0)
    variances, axes = np.linalg.eigh(scores.T @ scores / rows)
    distinct = variances > 1e-6
    return scores @ (axes[:, distinct] / np.sqrt(variances[distinct]))
