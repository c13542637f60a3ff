"""Mini-batch Adam (Kingma and Ba), epoch by epoch; the steps themselves run in the core."""

import math

import numpy as np

from ..._arrays import Array
from ..._models.history import AdamState, History
from ..config import SolverConfig
from ..data import Data, Dataset
from .monitor import Monitor
from .parameters import TrainableParameters

_WARM_UP = 0.08  # of the steps
_GROUP = np.dtype("intp, intp, intp, f8, f8, f8", align=True)
_GROUP.names = ("start", "stop", "units", "rate", "decay", "l2")
_PROBE_ROWS = 256
_PROBES = 16  # in a fit
_ALLOWED_RISE = 0.003  # of the loss, for one step of one part
_RISE_WHEN_STALE = 0.1  # of what the loss has grown by since the data changed


def run_adam(
    data: Dataset,
    sample: Data | None,
    monitor: Monitor,
    history: History,
    rng: np.random.Generator,
) -> None:
    parameters, config, state = monitor.parameters, data.paced(monitor.config), history.adam
    mean, square, steps = np.zeros_like(parameters.flat), np.zeros_like(parameters.flat), 0
    if config.resumes and state is not None and state.mean.shape == mean.shape:
        mean[:], square[:], steps = state.mean, state.square, state.steps
    # As in scikit-learn, a batch's penalty is divided by the batch's weight.
    l2 = config.l2 * data.n_rows / (min(config.batch_size, data.n_rows) * data.total_weight)
    usual = _groups(parameters, config.decay, l2)
    groups = usual.copy()  # the core reads this one at each step
    adam = parameters.engine.Adam(
        parameters.network, parameters.flat, mean, square, groups, steps, config.betas,
        config.epsilon,
    )  # fmt: skip
    adaptive = config.adaptive_decay
    constant_loss = sample.constant_loss() if sample else 1.0
    slowed, least = np.ones(len(groups)), min(history.losses, default=np.inf)
    loss = float(np.mean(history.losses[-8:])) if history.losses else None
    batches = math.ceil(data.n_rows / config.batch_size)
    rates = np.full(batches, config.learning_rate, np.float64)
    progress = (np.arange(batches) + 0.5) / (batches * config.max_iter)
    for epoch in range(config.max_iter):
        if config.scheduled:
            rates = config.learning_rate * _schedule(progress + epoch / config.max_iter)
        if adaptive and _WARM_UP * config.max_iter <= epoch <= adaptive.until * config.max_iter + 1:
            loss = min(monitor.losses)
        if sample and history.delicate and epoch % math.ceil(config.max_iter / _PROBES) == 0:
            groups["rate"] = _safe_rates(parameters, usual, sample, config, constant_loss, least)
            # Decay of the output weights only scales the function, so it needs no such care.
            usual_rates: Array = usual["rate"].clip(min=1e-300)
            slowed = groups["rate"] / usual_rates
            slowed[usual["start"] == parameters.places["weights"].start] = 1
        factor = 1.0
        if adaptive and loss is not None:
            factor = min(max((10 * loss / constant_loss) ** adaptive.power, 0.15), 12)
        groups["decay"] = usual["decay"] * (slowed * factor)
        mean_loss = data.adam_epoch(
            parameters, adam, config, rates, rng if config.shuffle else None
        )
        monitor.adam = AdamState(mean, square, adam.steps)
        if monitor.should_stop(mean_loss + parameters.penalty(l2)):
            break


def _groups(parameters: TrainableParameters, decay: float, l2: float) -> Array:
    """The table from which the core reads how to update each run of parameters."""
    rows = [
        (
            place.start, place.stop, part.per_unit and len(part.start),
            part.pace.rate, part.pace.decay * decay, part.penalized * l2,
        )
        for part, place in zip(parameters.parts.values(), parameters.places.values(), strict=True)
        if part.trained
    ]  # fmt: skip
    return np.array(rows, _GROUP)


def _schedule(progress: Array) -> Array:
    return np.minimum(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))


def _safe_rates(
    parameters: TrainableParameters,
    groups: Array,
    sample: Data,
    config: SolverConfig,
    constant_loss: float,
    least_loss: float,
) -> Array:
    """Each group's rate, lowered until one step adds little to the loss.

    Adam moves each parameter by about its rate, however small the gradient. That wrecks a network
    whose large weights cancel, as least squares and line searches leave them. A step s adds
    ``(L(p + s) + L(p - s)) / 2 - L(p)`` through the loss's curvature, which falls as ``|s|**2``.
    """
    rows = sample.take(slice(None, None, math.ceil(len(sample.X) / _PROBE_ROWS)))
    start, gradient = parameters.flat.copy(), np.empty_like(parameters.flat)
    loss = rows.mean_loss(parameters, gradient)
    parameters.network.backprop(parameters.flat, gradient)
    allowed = _ALLOWED_RISE * max(loss, 1e-3 * constant_loss)
    allowed += _RISE_WHEN_STALE * max(loss - 2 * least_loss, 0)

    def loss_after(step: Array, place: slice) -> float:
        moved = start.copy()
        moved[place] += step
        parameters.assign(moved)
        return rows.mean_loss(parameters)

    rates = groups["rate"].copy()
    for number, group in enumerate(groups):
        place = slice(group["start"], group["stop"])
        for _ in range(3):  # far from the parameters the loss is not quadratic
            step = config.learning_rate * rates[number] * np.sign(gradient[place])
            rise = (loss_after(step, place) + loss_after(-step, place)) / 2 - loss
            if rise <= 2 * allowed:
                break
            rates[number] *= math.sqrt(allowed / rise) if math.isfinite(rise) else 1e-6
    parameters.assign(start)
    return rates
