"""A network in training: one flat vector with named views, and the core's layers over it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core import engine_for
from .._kernels.arguments import Array


@dataclass(frozen=True)
class Part:
    """A run of parameters, and how it is trained."""

    start: Array  # its first values
    trained: bool = True
    rate: float = 1.0  # Adam's factor on the learning rate
    decay: float = 0.0  # Adam's decoupled decay
    l2: float = 0.0  # the loss gains l2 * sum(values**2) / (2 * total weight of the rows)
    per_unit: bool = False  # it has a row for each Gaussian unit


class Net(ABC):
    """`parts` must be in the order of the core's layers and of their constructors' arguments."""

    model: Any  # that training began from
    plan: Any
    network: Any

    def __init__(self, parts: dict[str, Part], dtype: np.dtype[Any]) -> None:
        self.parts, self.engine = parts, engine_for(dtype)
        self.flat = np.concatenate([part.start.ravel() for part in parts.values()], dtype=dtype)
        stops = np.cumsum([part.start.size for part in parts.values()]).tolist()
        self.places = dict(zip(parts, map(slice, [0, *stops], stops), strict=False))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.model, self.plan)

    def __getitem__(self, name: str) -> Array:
        return self.view(self.flat, name)

    def view(self, vector: Array, name: str) -> Array:
        return vector[self.places[name]].reshape(self.parts[name].start.shape)

    def assign(self, flat: Array) -> None:
        self.flat[:] = flat
        self.network.prepare(self.flat)

    def trained_places(self) -> Array:
        mask = np.zeros(len(self.flat), bool)
        for name, part in self.parts.items():
            mask[self.places[name]] = part.trained
        return np.flatnonzero(mask)

    def penalty(self, total_weight: float, gradient: Array | None = None) -> float:
        """The L2 term of the loss; its gradient is added to `gradient`."""
        total = 0.0
        for name, part in self.parts.items():
            if part.l2:
                values = self.flat[self.places[name]]
                total += part.l2 * float(np.vdot(values, values)) / (2 * total_weight)
                if gradient is not None:
                    gradient[self.places[name]] += part.l2 / total_weight * values
        return total

    def is_sound(self) -> bool:
        return bool(np.isfinite(self.flat).all())

    @abstractmethod
    def export(self) -> Any:
        """A copy of the present parameters, in the form that an estimator keeps."""
