"""The RBF network that training begins from."""

from typing import Any

import numpy as np

from .._kernels.arguments import Array
from .._kernels.functions import grid_centers
from . import centers as placement
from .columns import distinct_rows, extremes
from .data import Data
from .greedy import select_greedily
from .input_map import InputMap, fixed_map, learned_map
from .plan import RBFPlan
from .rbf import RBFModel


def starting_model(data: Data, sample: Data, plan: RBFPlan, rng: np.random.Generator) -> RBFModel:
    if plan.input_map == "learned":
        input_map = learned_map(data, sample, plan, rng)
    else:
        input_map = fixed_map(plan.input_map, data, plan.dtype)
    mapped_rows = input_map.apply(sample.X, plan.dtype)
    centers = np.array(_place(data, sample, mapped_rows, plan, rng), np.float64)
    mapped_centers = input_map.apply(centers, plan.dtype)
    beta = plan.beta
    if beta is None:
        beta = placement.starting_beta(mapped_centers, mapped_rows, sample.weights, plan.reach)
        beta = beta[:, None]
        if plan.widths == "shared":
            beta = np.median(beta, keepdims=True)
    shape = (len(centers), mapped_centers.shape[1] if plan.widths == "feature" else 1)
    return RBFModel(
        input_map,
        centers,
        mapped_centers,
        np.broadcast_to(beta[: len(centers)], shape).astype(plan.dtype, order="C"),
        np.zeros((len(centers), data.n_outputs), plan.dtype),
        np.zeros(data.n_outputs, plan.dtype),
    )


def assigned_centers(
    input_map: InputMap, fitted: Array, centers: Array, mapped: Array | None, dtype: np.dtype[Any]
) -> tuple[Array, Array]:
    """Both kinds of centres, where the user may have assigned either; `fitted` has the old ones.

    A new row of `centers` is put through the map. The others take their row of `mapped`, if that
    was assigned, and otherwise keep their trained place, which a learned map cannot give back.
    """
    old_centers, old_mapped = np.hsplit(fitted, [centers.shape[1]])
    places, moved = np.arange(len(centers)), np.ones(len(centers), bool)
    if len(centers) == len(fitted):
        moved = (centers != old_centers).any(axis=1)
    if moved.any():
        firsts, groups, _ = distinct_rows(np.vstack([old_centers, centers[moved]]))
        places[moved] = firsts[groups[len(fitted) :]]
    known = places < len(fitted)
    result = input_map.apply(centers, dtype)
    result[known] = old_mapped[places[known]] if mapped is None else mapped[known]
    if mapped is not None and input_map.mix is None:
        centers = np.where(known[:, None], result / input_map.scale + input_map.offset, centers)
    return centers, result


def _place(
    data: Data, sample: Data, mapped: Array, plan: RBFPlan, rng: np.random.Generator
) -> Array:
    if not isinstance(plan.centers, str):
        return plan.centers
    if plan.centers == "all":
        return data.counted().X
    if plan.centers == "grid":
        return grid_centers(extremes(data.X, data.weights), plan.n_centers)
    if plan.centers == "kmeans":
        steps = 1 if plan.solver == "adam" and plan.learn_centers else 8  # Adam moves them far
        return placement.kmeans(sample, mapped, plan.n_centers, steps, rng)
    rows = placement.random_rows(sample, mapped, plan.n_centers, rng)
    if plan.centers == "greedy":
        # Selection needs one width for all candidates.
        if plan.beta is None:
            beta = np.median(
                placement.starting_beta(mapped[rows], mapped, sample.weights, plan.reach)
            )
        else:
            beta = np.median(plan.beta, axis=0, keepdims=True)
        rows = select_greedily(
            mapped, sample.target_matrix(), beta, plan.n_centers, weights=sample.weights
        )
    return sample.X[rows]
