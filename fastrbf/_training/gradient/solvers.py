"""The full-batch solvers. They see a flat vector, and rows that can give its loss and gradient."""

import math

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from ..._arrays import Array
from ..data import Dataset
from .monitor import Monitor
from .parameters import TrainableParameters


def objective(parameters: TrainableParameters, data: Dataset, l2: float, gradient: Array) -> float:
    """The mean loss with its penalty; fills `gradient`."""
    loss = data.mean_loss(parameters, gradient)
    parameters.network.backprop(parameters.flat, gradient)
    return loss + parameters.penalty(l2 / data.total_weight, gradient)


def gradient_descent(data: Dataset, monitor: Monitor) -> None:
    parameters, config = monitor.parameters, monitor.config
    trained, gradient = parameters.trained_places(), np.empty_like(parameters.flat)
    monitor.first_loss = objective(parameters, data, config.l2, gradient)
    for _ in range(config.max_iter):
        parameters.flat[trained] -= config.learning_rate * gradient[trained]
        parameters.network.prepare(parameters.flat)
        if monitor.should_stop(objective(parameters, data, config.l2, gradient)):
            break


def line_searches(data: Dataset, monitor: Monitor) -> None:
    """SciPy's L-BFGS or conjugate gradient."""
    parameters, config = monitor.parameters, monitor.config
    trained, gradient = parameters.trained_places(), np.empty_like(parameters.flat)

    def move_to(point: Array) -> None:
        parameters.flat[trained] = point
        parameters.network.prepare(parameters.flat)

    def loss_and_gradient(point: Array) -> tuple[float, Array]:
        move_to(point)
        loss = objective(parameters, data, config.l2, gradient)
        if math.isfinite(loss) and np.isfinite(gradient).all():
            return loss, gradient[trained].astype(np.float64)
        return 1e30, np.zeros(len(trained))  # too long a step: the search will shorten it

    def after_iteration(intermediate_result: OptimizeResult) -> None:
        move_to(intermediate_result.x)
        if monitor.should_stop(float(intermediate_result.fun), watch_loss=False):
            raise StopIteration

    options = {"maxiter": config.max_iter, "gtol": config.tol or 0}
    if config.name == "lbfgs":
        options["maxfun"] = config.max_evaluations
    result = minimize(
        loss_and_gradient,
        parameters.flat[trained].astype(np.float64),
        jac=True,
        method="L-BFGS-B" if config.name == "lbfgs" else "CG",
        callback=after_iteration,
        options=options,
    )
    move_to(result.x)
    if not monitor.losses:  # it started at a minimum
        monitor.should_stop(objective(parameters, data, config.l2, gradient))
