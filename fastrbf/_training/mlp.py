"""Training a multi-layer perceptron."""

from dataclasses import replace

import numpy as np

from .._models.fitted import FittedModel
from .._models.history import History
from .._models.mlp import MLPNetwork
from .config import MLPConfig
from .data import Dataset
from .gradient.mlp import MLPParameters
from .gradient.run import Callback, hold_out, run_solver
from .resources import serial_blas
from .start.maps import extended
from .start.mlp import new_network


def train_mlp(
    model: FittedModel[MLPNetwork] | None,
    data: Dataset,
    config: MLPConfig,
    rng: np.random.Generator,
    callback: Callback[MLPNetwork] | None = None,
) -> FittedModel[MLPNetwork]:
    """Go on from `model`, or without one start afresh."""
    data, held_out = hold_out(data, config.solver, rng)
    with serial_blas(), np.errstate(all="ignore"):
        if model is None:
            network, history = new_network(data, config, rng), History()
        else:
            input_map = extended(model.network.input_map, data.summary)
            network, history = model.network, replace(model.history, stream=None)
            network = replace(
                network,
                input_map=input_map,
                dtype=config.solver.dtype,
                activation=config.activation,
            )
        parameters = MLPParameters(network)

        def as_model(history: History) -> FittedModel[MLPNetwork]:
            return FittedModel(data.columns, parameters.export(), data.targets, history)

        return run_solver(
            parameters, history, config.solver, rng,
            data=data, held_out=held_out, as_model=as_model, callback=callback,
        )  # fmt: skip
