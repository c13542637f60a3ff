"""The RBF network: its parameters at rest, and in training."""

from typing import Any, NamedTuple

import numpy as np

from .._kernels.arguments import Array, beta_matrix
from .._kernels.functions import activations
from .data import Data, row_blocks
from .input_map import InputMap
from .net import Net, Part
from .plan import RBFPlan

_DESCRIBING_ROWS = 2048


class RBFModel(NamedTuple):
    input_map: InputMap
    centers: Array  # in the units of X
    mapped_centers: Array
    beta: Array  # (m, 1) or (m, mapped features)
    weights: Array
    bias: Array


def beta_shapes(units: int, features: int) -> list[tuple[int, ...]]:
    """Those that a fitted ``beta_`` may be given."""
    return [(), (units,), (units, 1), (1, features), (units, features)]


class RBFNet(Net):
    """Under a learned map, a centre is a fixed anchor's image plus a trained offset."""

    def __init__(self, model: RBFModel, plan: RBFPlan) -> None:
        self.model, self.plan = model, plan
        dtype, input_map, rates = plan.dtype, model.input_map, plan.rates
        self.mapped_centers = model.mapped_centers.astype(dtype, order="C")
        self.beta = model.beta.astype(dtype, order="C")
        parts: dict[str, Part] = {}
        offsets, anchors = self.mapped_centers, None
        if input_map.mix is not None:
            assert input_map.warp_heights is not None
            self.mix = input_map.mix.astype(dtype, order="C")
            parts["warp"] = Part(input_map.warp_heights, True, *rates["warp"])
            parts["mix"] = Part(np.zeros_like(self.mix), True, *rates["mix"])
            # Trained centres can follow the warp by themselves, and a projection barely moves.
            projects = self.mix.shape[0] != self.mix.shape[1]
            if not (plan.learn_centers and projects):
                anchors = input_map.apply(model.centers, dtype, depth=int(plan.learn_centers))
                offsets = offsets - input_map.apply(model.centers, dtype)
        rate = rates["centers"][0]
        if input_map.mix is None:  # the steps must suit the units of X
            rate *= float(np.sqrt(self.mapped_centers.var(axis=0).mean())) or 1.0
        parts["centers"] = Part(offsets, plan.learn_centers, rate, per_unit=True)

        log_beta = np.log(model.beta, dtype=np.float64)
        by_unit = log_beta.mean(axis=1)
        per_feature = plan.learn_widths and plan.widths == "feature"
        per_unit = plan.learn_widths and plan.widths != "shared"
        parts["stretch"] = Part(
            log_beta - by_unit[:, None], per_feature, *rates["stretch"], per_unit=True
        )
        parts["weights"] = Part(model.weights, True, *rates["weights"], plan.l2, per_unit=True)
        parts["bias"] = Part(model.bias, True, *rates["bias"])
        parts["unit"] = Part(by_unit, per_unit, *rates["widths"], per_unit=True)
        parts["shared"] = Part(np.zeros(1), plan.learn_widths and not per_unit, *rates["widths"])
        if input_map.mix is not None:
            parts["scales"] = Part(np.zeros(len(self.mix)), True, *rates["scales"])
        super().__init__(parts, dtype)
        self._connect(anchors)

    def _connect(self, anchors: Array | None) -> None:
        engine, plan, input_map = self.engine, self.plan, self.model.input_map
        if anchors is None:
            self.mapped_centers = self["centers"]
        radial = engine.Radial(
            self.mapped_centers, self.beta, self["weights"], self["bias"], plan.normalize
        )
        layers: list[Any] = []
        links: list[Any] = []
        if plan.learn_widths:
            links.append(engine.LogWidths(radial, self.beta, self.places["unit"].start))
        if input_map.mix is not None:
            shapes = np.ascontiguousarray(input_map.warp_shapes, plan.dtype)
            layers.append(engine.Warp(self["warp"], shapes))
            layers.append(engine.Dense(self.mix))
            links.append(
                engine.ScaledMix(layers[-1], self.mix, self.mix.copy(), self.places["scales"].start)
            )
        chain = (*layers, radial)
        if anchors is not None:
            first = len(layers) - 1 if plan.learn_centers else 0
            links.append(engine.AnchoredCenters(chain, first, self.mapped_centers, anchors))
        self.network = engine.Network(
            chain, input_map.offset, input_map.scale, tuple(links), len(self.flat)
        )
        self.network.prepare(self.flat)

    def is_sound(self) -> bool:
        return super().is_sound() and bool(self.beta.min() > 0 and self.beta.max() < np.inf)

    def export(self) -> RBFModel:
        input_map, centers = self.model.input_map, self.model.centers
        if input_map.mix is not None:
            input_map = input_map._replace(warp_heights=self["warp"].copy(), mix=self.mix.copy())
        elif self.plan.learn_centers:
            centers = self.mapped_centers / input_map.scale + input_map.offset
        return RBFModel(
            input_map,
            centers,
            self.mapped_centers.copy(),
            self.beta.copy(),
            self["weights"].copy(),
            self["bias"].copy(),
        )


def unit_values(model: RBFModel, X: Array, normalize: bool, dtype: np.dtype[Any]) -> Array:
    """The (n, m) activations for rows in the units of X."""
    mapped = model.input_map.apply(X, dtype)
    return mapped_unit_values(mapped, model.mapped_centers, model.beta, normalize)


def mapped_unit_values(mapped: Array, centers: Array, beta: Array, normalize: bool) -> Array:
    centers = np.asarray(centers, mapped.dtype)
    values = activations(mapped, centers, beta)
    if normalize:
        # Far from every centre the values vanish, so there they are taken relative to the largest.
        far = np.flatnonzero(values.sum(axis=1) < 1e-10)
        for block in row_blocks(len(far), centers.size):
            gaps = mapped[far[block], None].astype(np.float64) - centers
            exponents = np.minimum(
                (beta_matrix(beta) * gaps**2).sum(axis=2), np.finfo(np.float64).max
            )
            values[far[block]] = np.exp(exponents.min(axis=1, keepdims=True) - exponents)
        values /= values.sum(axis=1, keepdims=True)
    return values


def typical_inputs(model: RBFModel, sample: Data) -> Array:
    """For each unit, the mean of the rows weighted by its response to them.

    A learned map has no inverse, so this stands for a trained centre in the units of X. The old
    centre counts as one barely felt row, and so stays where a unit responds to nothing.
    """
    dtype = model.mapped_centers.dtype
    sums, totals = np.zeros(model.centers.shape), np.full(len(model.centers), 1e-30)
    origin, scale = (
        model.input_map.offset,
        np.where(model.input_map.scale, model.input_map.scale, 1),
    )
    some = sample.X[:: -(-len(sample.X) // _DESCRIBING_ROWS)]
    for rows in row_blocks(len(some), len(model.centers)):
        X = some[rows]
        response = unit_values(model, X, False, dtype)
        totals += response.sum(axis=0, dtype=np.float64)
        sums += response.T @ np.clip((X - origin) * scale, -1e30, 1e30).astype(dtype)
    return (sums / scale + 1e-30 * (model.centers - origin)) / totals[:, None] + origin
