"""For type checkers alone: engine.pyx is built under other names, such as `avx2_float32`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

type _Array = NDArray[Any]

class Engine:
    """What each of those modules holds."""

    dtype: np.dtype[np.floating[Any]]
    ACTIVATIONS: dict[str, int]
    BASES: dict[str, int]
    LOSSES: dict[str, int]

    def cap_threads(self, cap: int | None) -> None: ...
    def restrain(self, seconds: float) -> None: ...
    def max_threads(self) -> int: ...
    def are_indices(self, values: _Array, count: int) -> bool: ...
    def column_statistics(
        self,
        values: _Array,
        weights: _Array | None,
        offset: _Array | None = None,
        scale: _Array | None = None,
    ) -> _Array: ...
    def gaussian(self, q: _Array, beta: _Array, out: _Array | None) -> _Array: ...
    def pairwise(
        self,
        X: _Array,
        centers: _Array,
        beta: _Array | None,
        out: _Array | None = None,
        root: bool = False,
        basis: str = "gaussian",
    ) -> _Array: ...
    def condensed_distances(self, X: _Array, out: _Array | None, root: bool) -> _Array: ...
    def fixed_radial(
        self,
        centers: _Array,
        beta: _Array | float,
        weights: _Array | None,
        bias: _Array | float | None,
        normalize: bool,
        basis: str,
    ) -> Engine.Radial: ...
    def whiten(self, X: _Array, origin: _Array, factor: _Array) -> _Array | None: ...
    def log_sum_exp(self, X: _Array, centers: _Array, weights: _Array) -> _Array: ...
    def width_derivatives(
        self, points: _Array, triangle: _Array, vectors: _Array, basis: str
    ) -> _Array: ...

    class Layer:
        @property
        def inputs(self) -> int: ...
        @property
        def outputs(self) -> int: ...
        @property
        def parameter_count(self) -> int: ...

    class Dense(Layer):
        def __init__(
            self, weights: _Array, bias: _Array | None = None, activation: str = "identity"
        ) -> None: ...

    class Splines:
        def __init__(self, columns: _Array, knots: _Array) -> None: ...
        def evaluate(self, X: _Array, slopes: bool = False) -> _Array: ...

    class Clamp(Layer):
        def __init__(self, limits: _Array) -> None: ...

    class Warp(Layer):
        def __init__(self, heights: _Array, shapes: _Array) -> None: ...

    class Radial(Layer):
        def __init__(
            self,
            centers: _Array,
            beta: _Array,
            weights: _Array | None,
            bias: _Array | None,
            normalize: bool = False,
            fixed: bool = False,
            basis: str = "gaussian",
        ) -> None: ...

    class Softmax(Layer):
        def __init__(self, count: int) -> None: ...

    class Argmax(Layer):
        def __init__(self, count: int) -> None: ...

    class Reparametrization: ...

    class ScaledMix(Reparametrization):
        def __init__(
            self, layer: Engine.Dense, weights: _Array, base: _Array, scales_at: int
        ) -> None: ...

    class LogWidths(Reparametrization):
        def __init__(self, layer: Engine.Radial, beta: _Array, units_at: int) -> None: ...

    class AnchoredCenters(Reparametrization):
        def __init__(
            self, layers: tuple[Engine.Layer, ...], first: int, centers: _Array, anchors: _Array
        ) -> None: ...

    class Targets:
        def __init__(
            self,
            y: _Array,
            loss: str,
            sample_weight: _Array | None = None,
            weight_scale: float = 1,
            offset: _Array | None = None,
            scale: _Array | None = None,
            smoothing: _Array | None = None,
            quantile: float = 0.5,
        ) -> None: ...

    class Network:
        def __init__(
            self,
            layers: tuple[Engine.Layer, ...],
            offset: _Array | None = None,
            scale: _Array | None = None,
            reparametrizations: tuple[Engine.Reparametrization, ...] = (),
            least_size: int = 0,
            splines: Engine.Splines | None = None,
        ) -> None: ...
        @property
        def inputs(self) -> int: ...
        @property
        def outputs(self) -> int: ...
        @property
        def parameter_count(self) -> int: ...
        def predict(self, X: _Array, out: _Array) -> bool: ...
        def evaluate(
            self,
            X: _Array,
            targets: Engine.Targets,
            gradient: _Array | None = None,
            input_gradient: _Array | None = None,
        ) -> float: ...
        def prepare(self, flat: _Array) -> None: ...
        def backprop(self, flat: _Array, gradient: _Array) -> None: ...

    class Adam:
        def __init__(
            self,
            network: Engine.Network,
            flat: _Array,
            mean: _Array,
            square: _Array,
            groups: _Array,
            steps: int,
            betas: Sequence[float],
            epsilon: float,
        ) -> None: ...
        @property
        def steps(self) -> int: ...
        def step(self, gradient: _Array, rate: float) -> None: ...
        def epoch(
            self, X: _Array, targets: Engine.Targets, order: _Array, batch_size: int, rates: _Array
        ) -> float: ...
