"""One run of a gradient solver, from a model to a trained one."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..._models.fitted import FittedModel
from ..._models.history import AdamState, History
from ..._models.network import Network
from ..config import SolverConfig
from ..data import Data, Dataset
from .adam import run_adam
from .monitor import Monitor
from .parameters import TrainableParameters
from .solvers import gradient_descent, line_searches

# Called after each iteration; a true result stops training.
type Callback[N: Network] = Callable[[FittedModel[N]], bool]


def hold_out(
    data: Dataset, config: SolverConfig, rng: np.random.Generator, validation: Data | None = None
) -> tuple[Dataset, Dataset | None]:
    """The rows to train on, and any that early stopping watches."""
    fraction = config.validation_fraction
    if fraction is None:
        return data, None
    return data.split(fraction, rng) if validation is None else (data, validation)


def run_solver[N: Network](
    parameters: TrainableParameters,
    history: History,
    config: SolverConfig,
    rng: np.random.Generator,
    *,
    data: Dataset,
    sample: Data | None = None,
    held_out: Dataset | None,
    as_model: Callable[[History], FittedModel[N]],
    callback: Callback[N] | None,
) -> FittedModel[N]:
    """Train `parameters` in place. `as_model` makes a model of them as they are at the time.

    Adam needs a `sample` of the data if its decay is adaptive, or the network is delicate.
    """

    def present_model(monitor: Monitor) -> FittedModel[N]:
        adam = monitor.adam
        return as_model(
            replace(
                history,
                losses=history.losses + monitor.losses,
                held_out_losses=None if held_out is None else monitor.held_out_losses.copy(),
                adam=adam and AdamState(adam.mean.copy(), adam.square.copy(), adam.steps),
            )
        )

    notify = None if callback is None else lambda monitor: callback(present_model(monitor))
    with Monitor(parameters, config, held_out, notify) as monitor:
        if config.name == "adam":
            run_adam(data, sample, monitor, history, rng)
        elif config.name == "gd":
            gradient_descent(data, monitor)
        elif config.name == "lstsq":  # the parameters are solved for already
            monitor.should_stop(data.mean_loss(parameters))
        else:
            line_searches(data, monitor)
    return present_model(monitor)
