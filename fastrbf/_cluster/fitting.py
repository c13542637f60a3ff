"""The course of a fit on a cluster."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

from .._estimators.options import generator
from .._kernels.functions import grid_centers
from .._training.plan import Plan, RBFPlan
from .._training.recipe import sample_size
from .data import ClusterData


class _Pace(NamedTuple):
    rounds: int  # in all of max_iter: automatic batches grow to keep within it
    steps_per_round: int  # at most: the further the parameters move, the less the sample can tell


_LEAST_ROUNDS = 450
_RBF_PACE = _Pace(_LEAST_ROUNDS, 12)
_MLP_PACE = _Pace(2400, 32)  # its steps are short, and it mostly stops long before max_iter


def train(estimator: Any, data: ClusterData) -> None:
    """Suit the estimator's plan to the cluster, and run it."""
    plan = estimator._plan(data)
    size = sample_size(getattr(plan, "n_centers", 0), data.X.shape[1])
    if data.n_rows <= size:  # the sample would be every row
        estimator._fit(data.sample(size, generator(0)))
        return
    if isinstance(centers := getattr(plan, "centers", None), str) and centers == "grid":
        plan = replace(plan, centers=grid_centers(data.extremes, plan.n_centers))
    if plan.solver == "adam":
        pace = _RBF_PACE if isinstance(plan, RBFPlan) else _MLP_PACE
        rounds = math.ceil(pace.rounds / plan.max_iter)
        if estimator.batch_size == "auto":
            plan = _with_batch(plan, math.ceil(data.n_rows / (rounds * pace.steps_per_round)))
        least = math.ceil(data.n_rows / (plan.batch_size * pace.steps_per_round))
        data.rounds_per_epoch = max(least, math.ceil(_LEAST_ROUNDS / plan.max_iter))
    estimator._fit(data, plan)


def _with_batch(plan: Plan, least: int) -> Plan:
    """Fewer, larger batches, under about the same regularisation."""
    growth = least / plan.batch_size
    if growth <= 1:
        return plan
    if isinstance(plan, RBFPlan):
        rates = {name: (rate, decay * growth**0.5) for name, (rate, decay) in plan.rates.items()}
        return replace(plan, batch_size=least, rates=rates)
    # The penalty is divided by the batch's weight.
    return replace(plan, batch_size=least, l2=plan.l2 * growth)
