"""Which features tell anything about the targets, each taken alone."""

import numpy as np

from .._kernels.arguments import Array
from .data import Data

_BINS = 8
_DOUBTFUL, _CERTAIN = 2.0, 4.0  # the evidence, in normal deviates
_SHARE = 0.1


def feature_weights(sample: Data, sorted_columns: Array) -> Array:
    """Factors of at most 1, that keep many doubtful features from drowning the few that tell.

    Together the doubtful ones keep the variance of one feature, and `_SHARE` of the others'.
    They may matter in combination, and training can scale them up again.
    """
    places = np.linspace(0, len(sample.X) - 1, _BINS, endpoint=False).astype(np.intp)
    evidence = _evidence(sample, sorted_columns[:, places].T)
    belief = np.clip((evidence - _DOUBTFUL) / (_CERTAIN - _DOUBTFUL), 0, 1)
    if belief.max() < 1:
        return np.ones(len(belief))
    doubt = (1 - belief) * (sorted_columns[:, 0] < sorted_columns[:, -1])
    kept = min((1 + _SHARE * belief.sum()) / max(doubt.sum(), 1), 1)
    return np.sqrt(1 - (1 - kept) * doubt)


def _evidence(sample: Data, edges: Array) -> Array:
    """How far the targets' means differ between each feature's bins, as a normal deviate."""
    scores, freedom = _scores(sample)
    table = np.column_stack([np.ones(len(scores)), scores]).astype(np.float32)
    above = [(edge < sample.X).T.astype(np.float32) @ table for edge in edges]
    everything = np.broadcast_to(table.sum(axis=0), above[0].shape)
    sums = -np.diff([everything, *above], axis=0, append=0)
    counts = sums[..., 0]
    chi_squared = ((sums[..., 1:] ** 2).sum(axis=2) / np.maximum(counts, 1)).sum(axis=0)
    degrees = np.maximum(freedom * (np.count_nonzero(counts, axis=0) - 1), 1)
    variance = 2 / (9 * degrees)  # of the cube root, after Wilson and Hilferty
    return (np.cbrt(chi_squared / degrees) - 1 + variance) / np.sqrt(variance)


def _scores(sample: Data) -> tuple[Array, int]:
    """Centred columns whose variances add up to their degrees of freedom, and that number."""
    targets = sample.target_matrix()
    if sample.loss == "softmax":
        shares = targets.mean(axis=0)
        seen = shares > 0
        return (targets - shares)[:, seen] / np.sqrt(shares[seen]), int(seen.sum()) - 1
    # A feature that acts through a product shows in the targets' size.
    targets = np.column_stack([targets, np.abs(targets - np.median(targets, axis=0))])
    spread = targets.std(axis=0)
    varies = spread > 0
    return (targets - targets.mean(axis=0))[:, varies] / spread[varies], int(varies.sum())
