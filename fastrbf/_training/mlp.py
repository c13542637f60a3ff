"""The multi-layer perceptron: its parameters at rest, and in training."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .._core import engine_for
from .._kernels.arguments import Array
from .input_map import InputMap
from .net import Net, Part
from .plan import Plan


class MLPModel(NamedTuple):
    input_map: InputMap
    activation: str
    coefs: list[Array]
    intercepts: list[Array]

    def layers(self, dtype: np.dtype[Any]) -> tuple[Any, ...]:
        dense, last = engine_for(dtype).Dense, len(self.coefs) - 1
        return tuple(
            dense(
                np.ascontiguousarray(weights, dtype),
                np.ascontiguousarray(bias, dtype),
                "identity" if depth == last else self.activation,
            )
            for depth, (weights, bias) in enumerate(zip(self.coefs, self.intercepts, strict=True))
        )


def random_mlp(
    input_map: InputMap, activation: str, sizes: list[int], rng: np.random.Generator
) -> MLPModel:
    """Uniform within Glorot's bound, which scikit-learn narrows for logistic units."""
    coefs, intercepts = [], []
    for inputs, outputs in pairwise(sizes):
        bound = np.sqrt((2 if activation == "logistic" else 6) / (inputs + outputs))
        coefs.append(rng.uniform(-bound, bound, (inputs, outputs)))
        intercepts.append(rng.uniform(-bound, bound, outputs))
    return MLPModel(input_map, activation, coefs, intercepts)


class MLPNet(Net):
    def __init__(self, model: MLPModel, plan: Plan) -> None:
        self.model, self.plan = model, plan
        parts = {}
        for depth, (weights, bias) in enumerate(zip(model.coefs, model.intercepts, strict=True)):
            parts[f"coefs {depth}"] = Part(np.asarray(weights), l2=plan.l2)
            parts[f"intercepts {depth}"] = Part(np.asarray(bias))
        super().__init__(parts, plan.dtype)
        self.network = self.engine.Network(
            self.unflatten(self.flat).layers(plan.dtype),
            model.input_map.offset,
            model.input_map.scale,
        )

    def unflatten(self, vector: Array) -> MLPModel:
        views = [self.view(vector, name) for name in self.parts]
        return self.model._replace(coefs=views[::2], intercepts=views[1::2])

    def export(self) -> MLPModel:
        return self.unflatten(self.flat.copy())
