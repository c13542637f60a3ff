"""How much each column matters to a network."""

import numpy as np

from .._arrays import Array
from .._core import engine_for
from .._models.fitted import FittedModel
from .._models.rbf import RBFNetwork

_ROWS = 400
_POINTS = 6  # on each way


def importances(model: FittedModel[RBFNetwork], rows: Array) -> Array:
    """Each column's share of the variation of the outputs between these rows.

    The change of the outputs from one row to another is split among the features by integrated
    gradients (Sundararajan, Taly and Yan, 2017). A column's importance is the mean square of its
    part.
    """
    network, rng = model.network, np.random.default_rng(0)
    dtype, engine = network.dtype, engine_for(network.dtype)
    features = network.input_map.apply(rows[:: -(-len(rows) // _ROWS)], dtype, mixed=False)
    steps = features[rng.permutation(len(features))] - features
    along = ((np.arange(_POINTS) + 0.5) / _POINTS).astype(dtype)[:, None, None]
    between = (features + along * steps).reshape(-1, features.shape[1])
    core = engine.Network(network.input_map.layers(dtype)[-1:] + network.layers())
    # One pass serves all the outputs, in a random mix. A shift of all logits changes nothing.
    mixes = rng.normal(size=(len(features), core.outputs))
    if model.targets.loss == "softmax":
        mixes -= mixes.mean(axis=1, keepdims=True)
    mixes /= np.linalg.norm(mixes, axis=1, keepdims=True)
    slopes = np.empty_like(between)
    core.evaluate(between, engine.Targets(np.tile(mixes, (_POINTS, 1)), "linear"), None, slopes)
    mean_slopes = slopes.reshape(_POINTS, *steps.shape).mean(axis=0, dtype=np.float64)
    parts, by_column = np.nan_to_num(mean_slopes * steps), model.columns.by_column
    if model.columns.encodings:  # the parts of one column's features may cancel
        squares = (by_column(parts) ** 2).mean(axis=0)
    else:
        squares = by_column((parts**2).mean(axis=0))
    if not 0 < squares.sum() < np.inf:  # a constant model
        squares = np.array([kind != "ignored" for kind in model.columns.all_kinds], np.float64)
    return np.asarray(squares / squares.sum())
