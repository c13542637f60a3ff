"""The trainable parameters of a multi-layer perceptron."""

from dataclasses import replace

from ..._arrays import Array
from ..._models.mlp import MLPNetwork
from .parameters import Part, TrainableParameters


class MLPParameters(TrainableParameters):
    def __init__(self, model: MLPNetwork) -> None:
        self.model, parts = model, {}
        for depth, (weights, bias) in enumerate(zip(model.coefs, model.intercepts, strict=True)):
            parts[f"coefs {depth}"] = Part(weights, penalized=True)
            parts[f"intercepts {depth}"] = Part(bias)
        super().__init__(parts, model.dtype)
        self.network = self.unflatten(self.flat).core_network()

    def __reduce__(self) -> tuple[object, ...]:
        return MLPParameters, (self.model,)

    def unflatten(self, vector: Array) -> MLPNetwork:
        views = [self.view(vector, name) for name in self.parts]
        return replace(self.model, coefs=views[::2], intercepts=views[1::2])

    def export(self) -> MLPNetwork:
        return self.unflatten(self.flat.copy())
