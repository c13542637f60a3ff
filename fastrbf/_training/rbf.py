"""Training an RBF network."""

from dataclasses import replace

import numpy as np

from .._arrays import Array, row_blocks
from .._core import engine_for
from .._models.fitted import FittedModel
from .._models.history import History
from .._models.rbf import RBFNetwork
from .._models.targets import Values
from .config import RBFConfig
from .data import Data, Dataset
from .gradient.rbf import RBFParameters
from .gradient.run import Callback, hold_out, run_solver
from .importance import importances
from .linear.lstsq import fit_output_layer, require_room
from .recipe import sample_size
from .resources import serial_blas
from .start.rbf import new_network, resumed_network


def train_rbf(
    model: FittedModel[RBFNetwork] | None,
    data: Dataset,
    config: RBFConfig,
    rng: np.random.Generator,
    callback: Callback[RBFNetwork] | None = None,
    validation: Data | None = None,
) -> FittedModel[RBFNetwork]:
    """Go on from `model`, or without one start afresh. Early stopping watches any `validation`."""
    solver = config.solver
    if solver.name == "lstsq":
        require_room(config.n_centers, data.n_rows, 2)
    data, held_out = hold_out(data, solver, rng, validation)
    with serial_blas(solver.name != "lstsq"), np.errstate(all="ignore"):
        sample = data.sample(sample_size(config.n_centers, data.columns.n_encoded), rng)
        if model is None:
            network, history = new_network(data, sample, config, rng), History()
        else:
            network, history = resumed_network(model, data, config), model.history
            history = replace(history, stream=None)
        if model is not None and solver.name == "adam" and (history.delicate or history.exhausted):
            targets = sample.core_targets(engine_for(network.dtype), 1 / sample.total_weight)
            loss = network.core_network().evaluate(sample.X, targets)
            if history.delicate and solver.scheduled and loss > 1.5 * sample.constant_loss():
                # It is worse than a constant, and its large weights would only hold Adam back.
                network = network.with_outputs(np.zeros((data.targets.n_outputs,) * 2))
                history = replace(history, delicate=False, exhausted=None, adam=None)
            novelty = _novelty(model.history, loss, data.n_rows, solver.scheduled)
            if novelty > 0.9:
                history = replace(history, exhausted=None)
            elif config.may_slow_down:
                config = replace(
                    config, solver=replace(solver, learning_rate=novelty * solver.learning_rate)
                )
        if solver.name != "adam":
            history = replace(history, delicate=True)
        if solver.name == "lstsq":
            network = fit_output_layer(network, data, sample, config, rng)
        return train_from(
            network, history, config, rng,
            data=data, sample=sample, held_out=held_out, callback=callback,
        )  # fmt: skip


def train_from(
    network: RBFNetwork,
    history: History,
    config: RBFConfig,
    rng: np.random.Generator,
    *,
    data: Dataset,
    sample: Data,
    held_out: Dataset | None,
    callback: Callback[RBFNetwork] | None,
) -> FittedModel[RBFNetwork]:
    parameters = trainable(network, sample, config)
    return run_solver(
        parameters, history, config.solver, rng,
        data=data, sample=sample, held_out=held_out, callback=callback,
        as_model=lambda history: finished(parameters.export(), history, sample, config),
    )  # fmt: skip


def trainable(network: RBFNetwork, sample: Data, config: RBFConfig) -> RBFParameters:
    share = config.solver.label_smoothing
    smoothing = (share * sample.class_shares()).astype(network.dtype) if share else None
    return RBFParameters(network, config, smoothing)


def _novelty(history: History, loss: float, n_rows: int, whole_fit: bool) -> float:
    """The share of the loss that is not known to be noise, from 0 to 1.

    If a search found that its rows had no more to teach, going on with as few rows like them would
    only overfit. A higher loss, or more rows, are news.
    """
    if history.exhausted is None:
        return 1.0
    noise, searched = history.exhausted
    seen = n_rows + (history.stream.rows if history.stream and not whole_fit else 0)
    return float(np.clip(1 - noise * min(searched / seen, 1) / max(loss, 1e-300), 1e-3, 1))


def finished(
    network: RBFNetwork, history: History, sample: Data, config: RBFConfig
) -> FittedModel[RBFNetwork]:
    """The model of a trained network, with its arrays in their public shapes."""
    centers, beta, weights, bias = network.centers, network.beta, network.weights, network.bias
    if network.input_map.mix is not None and config.learn_centers:
        centers = _typical_inputs(network, sample, streaming=not config.solver.scheduled)
    if isinstance(sample.targets, Values) and np.ndim(sample.targets.offset) == 0:
        weights, bias = weights[:, 0], bias[0]  # so that `forward` gives what `predict` does
    beta = {"feature": beta, "unit": beta[:, 0], "shared": beta[0, 0]}[config.widths]
    model = FittedModel(
        sample.columns,
        replace(network, centers=centers, beta=beta, weights=weights, bias=bias),
        sample.targets,
        replace(history, trained_centers=np.hstack([centers, network.mapped_centers])),
    )
    if not config.solver.scheduled:  # one batch of a stream says too little
        return model
    return replace(model, importances=importances(model, sample.X))


def _typical_inputs(network: RBFNetwork, sample: Data, streaming: bool) -> Array:
    """For each unit, the mean of the rows weighted by its response to them.

    A learned map has no inverse, so this stands for a trained centre in the units of X. The old
    centre counts as a row too. In a stream that makes it a moving average; otherwise its weight is
    tiny, and matters only if the unit responds to nothing.
    """
    most_rows, old_weight = (128, 1.0) if streaming else (2048, 1e-30)
    network = replace(network, normalize=False)
    sums, totals = np.zeros(network.centers.shape), np.full(network.n_units, old_weight)
    origin, scale = network.input_map.offset, network.input_map.scale
    scale = np.where(scale, scale, 1)
    some = sample.X[:: -(-len(sample.X) // most_rows)]
    for rows in row_blocks(len(some), network.n_units):
        response = network.activations(some[rows])
        totals += response.sum(axis=0, dtype=np.float64)
        scaled = np.clip((some[rows] - origin) * scale, -1e30, 1e30)
        sums += response.T @ scaled.astype(network.dtype)
    means = (sums / scale + old_weight * (network.centers - origin)) / totals[:, None]
    return np.asarray(means + origin)
