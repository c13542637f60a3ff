"""The RBF network that training begins from: a new one, or a fitted one that users may have edited.

Here `beta` and `weights` always have a row for each unit.
"""

from dataclasses import replace

import numpy as np

from ..._arrays import Array, distinct_rows
from ..._kernels.functions import grid_centers
from ..._models.fitted import FittedModel
from ..._models.input_map import InputMap
from ..._models.rbf import RBFNetwork
from ..._models.targets import ROBUST_LOSSES, Values
from ..config import RBFConfig
from ..data import Data, Dataset
from ..linear.greedy import select_greedily
from .centers import kmeans, random_rows, starting_beta
from .maps import aimed, extended, fixed_map, sorted_columns, warped_map

_PROBE_ROWS = 64
_UNREACHED = 1e-3  # the greatest activation of a row


def new_network(
    data: Dataset, sample: Data, config: RBFConfig, rng: np.random.Generator
) -> RBFNetwork:
    if config.input_map == "learned":
        input_map = aimed(unaimed_map(data, sample, config), sample, config.weighs_features, rng)
    else:
        input_map = fixed_map(config.input_map, data, config.solver.dtype)
    return place_units(input_map, data, sample, config, rng)


def unaimed_map(data: Dataset, sample: Data, config: RBFConfig) -> InputMap:
    """The part of a learned map's start that doesn't look at the targets."""
    columns, dtype = sorted_columns(sample.X), config.solver.dtype
    return warped_map(data.summary, columns, config.warp, config.mapped_features, dtype)


def place_units(
    input_map: InputMap, data: Dataset, sample: Data, config: RBFConfig, rng: np.random.Generator
) -> RBFNetwork:
    """A network on this map, with outputs of 0, or under a lopsided loss the best constant."""
    dtype, n_outputs = config.solver.dtype, data.targets.n_outputs
    mapped_rows = input_map.apply(sample.X, dtype)
    centers = np.array(_centers(data, sample, mapped_rows, config, rng), np.float64)
    mapped_centers, beta = input_map.apply(centers, dtype), config.beta
    if beta is None:
        beta = starting_beta(mapped_centers, mapped_rows, sample.weights, config.reach)[:, None]
        if config.widths == "shared":
            beta = np.median(beta, keepdims=True)
    lopsided = data.targets.loss in ROBUST_LOSSES
    bias = sample.best_constant() if lopsided else np.zeros(n_outputs)
    return RBFNetwork(
        input_map,
        dtype,
        centers,
        mapped_centers,
        _beta_for(config, beta[: len(centers)], mapped_centers).astype(dtype, order="C"),
        np.zeros((len(centers), n_outputs), dtype),
        bias.astype(dtype),
        config.normalize,
    )


def _beta_for(config: RBFConfig, beta: Array, mapped_centers: Array) -> Array:
    units, features = mapped_centers.shape
    return np.broadcast_to(beta, (units, features if config.widths == "feature" else 1))


def _centers(
    data: Dataset, sample: Data, mapped: Array, config: RBFConfig, rng: np.random.Generator
) -> Array:
    if not isinstance(config.centers, str):
        return config.centers
    if config.centers == "all":
        return sample.X  # it has at least twice as many rows as there are to be centres, or all
    if config.centers == "grid":
        return grid_centers([data.summary.low, data.summary.high], config.n_centers)
    if config.centers == "kmeans":
        moves_far = config.solver.name == "adam" and config.learn_centers
        return kmeans(sample, mapped, config.n_centers, 1 if moves_far else 8, rng)
    rows = random_rows(sample, mapped, config.n_centers, rng)
    if config.centers == "greedy":
        # Selection needs one width for all candidates.
        beta: Array | float
        if config.beta is None:
            beta = np.median(starting_beta(mapped[rows], mapped, sample.weights, config.reach))
        else:
            beta = np.median(config.beta, axis=0, keepdims=True)
        rows = select_greedily(
            mapped, sample.target_matrix(), beta, config.n_centers, weights=sample.weights
        )
    return sample.X[rows]


def resumed_network(model: FittedModel[RBFNetwork], data: Dataset, config: RBFConfig) -> RBFNetwork:
    network = model.network
    return replace(
        network,
        input_map=extended(network.input_map, data.summary),
        dtype=config.solver.dtype,
        beta=_beta_for(config, network.beta_matrix, network.mapped_centers),
        weights=network.weight_matrix,
        bias=np.reshape(network.bias, -1),
        normalize=config.normalize,
    )


def with_renewed_units(
    model: FittedModel[RBFNetwork],
    batch: Data,
    config: RBFConfig,
    may_grow: bool,
    rng: np.random.Generator,
) -> FittedModel[RBFNetwork]:
    """Seed units at rows of a stream, as in Platt's resource-allocating network (1991).

    A network that began with too few rows for its units gains the rest. After that, rows that no
    unit reaches take over the units of least weight.
    """
    if not isinstance(config.centers, str) or config.centers == "grid" or model.history.delicate:
        return model
    network = resumed_network(model, batch, config)
    count, kept = (
        min(config.most_centers - network.n_units, batch.n_rows),
        np.arange(network.n_units),
    )
    if not may_grow or count <= 0:
        if network.normalize or not config.learn_centers:
            return model
        batch = batch.take(slice(None, None, -(-batch.n_rows // _PROBE_ROWS)))
        batch = batch.take(np.flatnonzero(network.activations(batch.X).max(axis=1) < _UNREACHED))
        if not (count := min(batch.n_rows, network.n_units // 16)):
            return model
        kept = np.sort(np.argsort(np.abs(network.weights).max(axis=1))[count:])
    mapped = network.input_map.apply(batch.X, network.dtype)
    rows, old = random_rows(batch, mapped, count, rng), network.take_units(kept)
    mapped_centers = np.vstack([old.mapped_centers, mapped[rows]])
    beta = np.median(old.beta, axis=0, keepdims=True)
    if config.widths != "shared" and config.learn_widths:
        beta = starting_beta(mapped_centers, mapped, batch.weights, config.reach)[-count:, None]
    network = replace(
        network,
        centers=np.vstack([old.centers, batch.X[rows]]),
        mapped_centers=mapped_centers,
        beta=np.vstack([old.beta, np.broadcast_to(beta, (count, old.beta.shape[1]))]),
        weights=np.pad(old.weights, ((0, count), (0, 0))),
    )
    if len(kept) + count == model.network.n_units and isinstance(model.targets, Values):
        network = _with_residuals_fitted(network, count, batch, model.targets)
    return replace(model, network=network)


def _with_residuals_fitted(
    network: RBFNetwork, count: int, batch: Data, targets: Values
) -> RBFNetwork:
    """The last `count` units take up what the others miss on these rows, by ridge regression."""
    if targets.loss != "squared":
        return network
    responses = network.activations(batch.X)[:, -count:]
    residuals = (batch.y - targets.offset) / targets.scale - network.outputs(batch.X)
    weights = network.weights.copy()
    gram = responses.T @ responses + np.eye(count)
    weights[-count:] = np.linalg.solve(gram, responses.T @ residuals)
    return replace(network, weights=weights)


def with_edited_centers(model: FittedModel[RBFNetwork]) -> FittedModel[RBFNetwork]:
    """The checked model, in which the two kinds of centres agree again after a user's edits.

    A new row of `centers` is put through the map. The other rows keep their trained place, which a
    learned map cannot give back, unless `mapped_centers` was edited too.
    """
    network, trained = model.network, model.history.trained_centers
    d = len(network.input_map.offset)
    if trained is not None and network.centers.shape[1:] == (d,) and len(network.centers):
        old_centers, old_mapped = trained[:, :d], trained[:, d:]
        mapped_edited = not np.array_equal(network.mapped_centers, old_mapped)
        if mapped_edited or not np.array_equal(network.centers, old_centers):
            centers = network.centers.astype(np.float64)
            places = _places_in(old_centers, centers)
            known = places < len(old_centers)
            if mapped_edited:
                model.check()
            mapped = network.input_map.apply(centers, network.dtype)
            kept = network.mapped_centers[known] if mapped_edited else old_mapped[places[known]]
            mapped[known] = kept
            if mapped_edited and network.input_map.mix is None:
                centers[known] = network.input_map.invert(kept)
            model = replace(model, network=replace(network, centers=centers, mapped_centers=mapped))
    model.check()
    return model


def _places_in(old: Array, new: Array) -> Array:
    """Where in `old` each row of `new` is; past its end for the others."""
    firsts, groups, _ = distinct_rows(np.vstack([old, new]))
    places: Array = firsts[groups[len(old) :]]
    if len(new) == len(old):  # of equal rows, each keeps its own place
        return np.where((new == old).all(axis=1), np.arange(len(new)), places)
    return places
