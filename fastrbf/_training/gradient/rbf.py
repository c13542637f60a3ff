"""The trainable parameters of an RBF network."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..._arrays import Array
from ..._models.rbf import RBFNetwork
from ..config import Pace, RBFConfig
from .parameters import Part, TrainableParameters

if TYPE_CHECKING:
    from ..._core.engine import Engine

_WIDEST_STEP = 2  # a centre's factor on the learning rate, in widths of the typical unit


class RBFParameters(TrainableParameters):
    """The solvers see the network through three reparametrisations:

    - ``log(beta[j, f]) = shared + unit[j] + anisotropy[j, f]``, so that widths stay positive;
    - ``mix[f] = exp(scales[f]) * (first mix[f] + change[f])``, so that a feature can fade out;
    - under a learned map, a centre is the image of a fixed anchor plus a trained offset, so that
      it moves with its rows while the map changes.
    """

    def __init__(
        self, model: RBFNetwork, config: RBFConfig, smoothing: Array | None = None
    ) -> None:
        self.model, self.config, self.smoothing = model, config, smoothing
        dtype, input_map, paces = model.dtype, model.input_map, config.paces
        self.mapped_centers = model.mapped_centers.astype(dtype, order="C")
        self.beta = model.beta_matrix.astype(dtype, order="C")
        parts: dict[str, Part] = {}
        offsets, anchors, center_rate = self.mapped_centers, None, paces["centers"].rate
        if input_map.mix is None:  # the steps must suit the units of X
            center_rate *= float(np.sqrt(self.mapped_centers.var(axis=0).mean())) or 1.0
        else:
            assert input_map.warp_heights is not None
            self.mix = input_map.mix.astype(dtype, order="C")
            parts["warp"] = Part(input_map.warp_heights, pace=paces["warp"])
            parts["mix"] = Part(np.zeros_like(self.mix), pace=paces["mix"])
            # Trained centres can follow the warp by themselves, and principal axes barely move.
            if not config.learn_centers:
                anchors = input_map.standardize(model.centers, dtype)
            elif input_map.warp_heights.size or self.mix.shape[0] == self.mix.shape[1]:
                anchors = input_map.apply(model.centers, dtype, mixed=False)
            if anchors is not None:
                offsets = offsets - input_map.apply(model.centers, dtype)
        # A step must not take a narrow unit off its rows.
        width = float(np.median(self.beta.mean(axis=1)) ** -0.5)
        center_rate = min(center_rate, _WIDEST_STEP * width)
        parts["centers"] = Part(offsets, config.learn_centers, Pace(center_rate), per_unit=True)

        log_beta = np.log(model.beta_matrix, dtype=np.float64)
        by_unit = log_beta.mean(axis=1)
        per_feature = config.learn_widths and config.widths == "feature"
        per_unit = config.learn_widths and config.widths != "shared"
        anisotropy = log_beta - by_unit[:, None]
        parts["anisotropy"] = Part(anisotropy, per_feature, paces["anisotropy"], per_unit=True)
        parts["weights"] = Part(model.weights, pace=paces["weights"], penalized=True, per_unit=True)
        parts["bias"] = Part(model.bias, pace=paces["bias"])
        parts["unit"] = Part(by_unit, per_unit, paces["widths"], per_unit=True)
        parts["shared"] = Part(np.zeros(1), config.learn_widths and not per_unit, paces["widths"])
        if input_map.mix is not None:
            parts["scales"] = Part(np.zeros(len(self.mix)), pace=paces["scales"])
        super().__init__(parts, dtype)
        self._connect(anchors)

    def __reduce__(self) -> tuple[object, ...]:
        return RBFParameters, (self.model, self.config, self.smoothing)

    def _connect(self, anchors: Array | None) -> None:
        """Build the core's layers over the flat vector, and over the arrays derived from it."""
        engine, model, input_map = self.engine, self.model, self.model.input_map
        if anchors is None:
            self.mapped_centers = self["centers"]
        radial = engine.Radial(
            self.mapped_centers, self.beta, self["weights"], self["bias"], model.normalize,
            basis=model.basis,
        )  # fmt: skip
        layers: tuple[Engine.Layer, ...] = (radial,)
        derived: list[Engine.Reparametrization] = []
        if self.config.learn_widths:
            derived.append(engine.LogWidths(radial, self.beta, self.places["unit"].start))
        if input_map.mix is not None:
            live = replace(input_map, warp_heights=self["warp"], mix=self.mix)
            *_, mix, _ = layers = (*live.layers(model.dtype), radial)
            assert isinstance(mix, engine.Dense)
            scales_at = self.places["scales"].start
            derived.append(engine.ScaledMix(mix, self.mix, self.mix.copy(), scales_at))
        if anchors is not None:
            first = len(layers) - 2 if self.config.learn_centers else 0
            derived.append(engine.AnchoredCenters(layers, first, self.mapped_centers, anchors))
        self.network = input_map.network(layers, model.dtype, tuple(derived), len(self.flat))
        self.network.prepare(self.flat)

    def are_finite(self) -> bool:
        return super().are_finite() and bool(self.beta.min() > 0 and self.beta.max() < np.inf)

    def export(self) -> RBFNetwork:
        input_map, centers = self.model.input_map, self.model.centers
        if input_map.mix is not None:
            input_map = replace(input_map, warp_heights=self["warp"].copy(), mix=self.mix.copy())
        elif self.config.learn_centers:
            centers = input_map.invert(self.mapped_centers)
        return replace(
            self.model,
            input_map=input_map,
            centers=centers.copy(),
            mapped_centers=self.mapped_centers.copy(),
            beta=self.beta.copy(),
            weights=self["weights"].copy(),
            bias=self["bias"].copy(),
        )
