"""The columns of X that a model was fitted to."""

from dataclasses import dataclass

import numpy as np

from .._arrays import Array
from .record import Model, require, require_count


@dataclass(frozen=True, eq=False)
class Columns(Model):
    count: int
    names: Array | None = None

    @property
    def n_encoded(self) -> int:
        """How many features the network gets."""
        return self.count

    def check(self) -> None:
        require_count("n_features_in_", self.count, least=1)
        require(
            self.names is None
            or (
                isinstance(self.names, np.ndarray)
                and self.names.shape == (self.count,)
                and all(isinstance(name, str) for name in self.names)
            ),
            f"feature_names_in_ must be an array of {self.count} names",
        )
