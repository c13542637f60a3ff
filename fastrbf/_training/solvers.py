"""The gradient solvers. They see a flat vector, and rows that can give its loss and gradient."""

import math
from typing import Any

import numpy as np
from scipy.optimize import OptimizeResult, minimize
from scipy.special import entr

from .._kernels.arguments import Array
from .data import Data
from .monitor import AdamState, Monitor
from .net import Net
from .plan import Plan

_WARM_UP = 0.08
_GROUP = np.dtype("intp, intp, intp, f8, f8, f8", align=True)
_GROUP.names = ("start", "stop", "units", "rate", "decay", "l2")


def solve(
    net: Net, data: Data, monitor: Monitor, rng: np.random.Generator, state: AdamState | None = None
) -> None:
    """Train `net` in place. Adam goes on from `state`, if that is given."""
    if net.plan.solver == "adam":
        _adam(net, data, monitor, rng, state)
    elif net.plan.solver == "gd":
        _gradient_descent(net, data, monitor)
    else:
        _line_searches(net, data, monitor)


def objective(net: Net, data: Data, gradient: Array) -> float:
    """The mean loss with its penalty; fills `gradient`."""
    loss = data.mean_loss(net, gradient)
    net.network.backprop(net.flat, gradient)
    return loss + net.penalty(data.total_weight, gradient)


def _gradient_descent(net: Net, data: Data, monitor: Monitor) -> None:
    trained, gradient = net.trained_places(), np.empty_like(net.flat)
    monitor.first_loss = objective(net, data, gradient)
    for _ in range(net.plan.max_iter):
        net.flat[trained] -= net.plan.learning_rate * gradient[trained]
        net.network.prepare(net.flat)
        if monitor.should_stop(objective(net, data, gradient)):
            break


def _line_searches(net: Net, data: Data, monitor: Monitor) -> None:
    trained, gradient, plan = net.trained_places(), np.empty_like(net.flat), net.plan

    def move_to(point: Array) -> None:
        net.flat[trained] = point
        net.network.prepare(net.flat)

    def loss_and_gradient(point: Array) -> tuple[float, Array]:
        move_to(point)
        loss = objective(net, data, gradient)
        if math.isfinite(loss) and np.isfinite(gradient).all():
            return loss, gradient[trained].astype(np.float64)
        return 1e30, np.zeros(len(trained))  # too long a step: the search will shorten it

    def after_iteration(intermediate_result: OptimizeResult) -> None:
        move_to(intermediate_result.x)
        if monitor.should_stop(float(intermediate_result.fun), watch_loss=False):
            raise StopIteration

    options: dict[str, Any] = {"maxiter": plan.max_iter, "gtol": plan.tol or 0}
    if plan.solver == "lbfgs":
        options["maxfun"] = plan.max_evaluations
    result = minimize(
        loss_and_gradient,
        net.flat[trained].astype(np.float64),
        jac=True,
        method="L-BFGS-B" if plan.solver == "lbfgs" else "CG",
        callback=after_iteration,
        options=options,
    )
    move_to(result.x)
    if not monitor.losses:  # it started at a minimum
        monitor.should_stop(objective(net, data, gradient))


def _adam(
    net: Net, data: Data, monitor: Monitor, rng: np.random.Generator, state: AdamState | None
) -> None:
    plan = net.plan
    mean, square, steps = np.zeros_like(net.flat), np.zeros_like(net.flat), 0
    if state is not None and state.mean.shape == state.square.shape == mean.shape:
        mean[:], square[:], steps = state
    batches = math.ceil(data.n_rows / plan.batch_size)
    batch_size = min(plan.batch_size, data.n_rows)
    # As in scikit-learn, a batch's penalty is divided by the batch's weight.
    batch_weight = batch_size * data.total_weight / data.n_rows
    groups = _groups(net, batch_weight)
    decays = groups["decay"].copy()
    groups["decay"] *= _decay_factor(plan, data, plan.recent_loss)
    adam = net.engine.Adam(
        net.network, net.flat, mean, square, groups, steps, plan.betas, plan.epsilon
    )
    rates = np.full(batches, plan.learning_rate, np.float64)
    progress = (np.arange(batches) + 0.5) / (batches * plan.max_iter)
    for epoch in range(plan.max_iter):
        if plan.scheduled:
            rates = plan.learning_rate * _schedule(progress + epoch / plan.max_iter)
        if _WARM_UP * plan.max_iter <= epoch <= plan.regulation.until * plan.max_iter + 1:
            groups["decay"] = decays * _decay_factor(plan, data, min(monitor.losses))
        loss = data.adam_epoch(net, adam, batch_size, rates, rng if plan.shuffle else None)
        monitor.adam = AdamState(mean, square, adam.steps)
        if monitor.should_stop(loss + net.penalty(batch_weight)):
            break


def _groups(net: Net, batch_weight: float) -> Array:
    """The table from which the core reads how to update each run of parameters."""
    rows = [
        (
            place.start,
            place.stop,
            part.per_unit and len(part.start),
            part.rate,
            part.decay,
            part.l2 / batch_weight,
        )
        for part, place in zip(net.parts.values(), net.places.values(), strict=True)
        if part.trained
    ]
    return np.array(rows, _GROUP)


def _schedule(progress: Array) -> Array:
    return np.minimum(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))


def _decay_factor(plan: Plan, data: Data, loss: float | None) -> float:
    """See `Regulation`."""
    if loss is None or not plan.regulation.power:
        return 1.0
    shares = plan.class_shares
    constant_loss = data.n_outputs / 2 if shares is None else float(entr(shares).sum())
    return float(
        np.clip((10 * loss / max(constant_loss, 1e-12)) ** plan.regulation.power, 0.15, 12)
    )
