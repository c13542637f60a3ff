"""A network in training: one flat vector with named views, and the core's layers over it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import pairwise, starmap
from typing import TYPE_CHECKING

import numpy as np

from ..._arrays import Array, DType
from ..._core import engine_for
from ..._models.network import Network
from ..config import Pace

if TYPE_CHECKING:
    from ..._core.engine import Engine

_STEADY = Pace()


@dataclass(frozen=True)
class Part:
    """A run of parameters, and how it is trained."""

    start: Array  # its first values
    trained: bool = True
    pace: Pace = _STEADY
    penalized: bool = False  # by the L2 term
    per_unit: bool = False  # it has a row for each radial unit


class TrainableParameters(ABC):
    """`parts` must be in the order of the core's layers and of their constructors' arguments."""

    network: Engine.Network
    smoothing: Array | None = None  # the share of each label that goes to each class

    def __init__(self, parts: dict[str, Part], dtype: DType) -> None:
        self.parts, self.engine = parts, engine_for(dtype)
        self.flat = np.concatenate([part.start.ravel() for part in parts.values()], dtype=dtype)
        stops = np.cumsum([part.start.size for part in parts.values()]).tolist()
        self.places = dict(zip(parts, starmap(slice, pairwise([0, *stops])), strict=True))

    def __getitem__(self, name: str) -> Array:
        return self.view(self.flat, name)

    def view(self, vector: Array, name: str) -> Array:
        return vector[self.places[name]].reshape(self.parts[name].start.shape)

    def assign(self, flat: Array) -> None:
        self.flat[:] = flat
        self.network.prepare(self.flat)

    def trained_places(self) -> Array:
        sizes = [part.start.size for part in self.parts.values()]
        return np.flatnonzero(np.repeat([part.trained for part in self.parts.values()], sizes))

    def penalty(self, strength: float, gradient: Array | None = None) -> float:
        """``strength * sum(weights**2) / 2``; its gradient is added to `gradient`."""
        total = 0.0
        for name, part in self.parts.items():
            if part.penalized and strength:
                values = self.flat[self.places[name]]
                total += strength * float(np.vdot(values, values)) / 2
                if gradient is not None:
                    gradient[self.places[name]] += strength * values
        return total

    def are_finite(self) -> bool:
        return bool(np.isfinite(self.flat).all())

    @abstractmethod
    def export(self) -> Network:
        """The network with a copy of the present parameters."""
