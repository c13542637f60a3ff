"""The multi-layer perceptron."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from .._arrays import Array
from .._core import engine_for, engines
from .network import Network
from .record import require, require_choice, require_numbers

if TYPE_CHECKING:
    from .._core.engine import Engine

ACTIVATIONS = tuple(engines[64].ACTIVATIONS)


@dataclass(frozen=True, eq=False)
class MLPNetwork(Network):
    activation: str
    coefs: list[Array]
    intercepts: list[Array]

    def check(self, n_inputs: int, n_outputs: int) -> None:
        super().check(n_inputs, n_outputs)
        require(self.input_map.mix is None, "an MLP has no learned input map")
        require_choice("the activation", self.activation, *ACTIVATIONS)
        require(
            0 < len(self.coefs) == len(self.intercepts),
            "coefs_ and intercepts_ disagree on the number of layers",
        )
        width = n_inputs
        for depth, (weights, bias) in enumerate(zip(self.coefs, self.intercepts, strict=True)):
            width = require_numbers(f"coefs_[{depth}]", weights, (width, None)).shape[1]
            require_numbers(f"intercepts_[{depth}]", bias, (width,))
        require(
            width == n_outputs,
            f"the last layer must have the {n_outputs} outputs of the classes or targets",
        )

    def layers(self) -> tuple[Engine.Layer, ...]:
        dense, last = engine_for(self.dtype).Dense, len(self.coefs) - 1
        return tuple(
            dense(
                np.ascontiguousarray(weights, self.dtype),
                np.ascontiguousarray(bias, self.dtype),
                "identity" if depth == last else self.activation,
            )
            for depth, (weights, bias) in enumerate(zip(self.coefs, self.intercepts, strict=True))
        )

    def with_outputs(self, matrix: Array, shift: Array | float = 0.0) -> Self:
        return replace(
            self,
            coefs=[*self.coefs[:-1], self.coefs[-1] @ matrix],
            intercepts=[*self.intercepts[:-1], self.intercepts[-1] @ matrix + shift],
        )
