"""What estimators made of Gaussian units share."""

from typing import Any

from numpy.typing import ArrayLike

from .._core import engine_for
from .._kernels.arguments import Array, radial_layer
from .._training.rbf import mapped_unit_values
from .base import Estimator


class Radial(Estimator):
    centers_: Array
    mapped_centers_: Array
    beta_: Any
    weights_: Array
    bias_: Array
    _normalized: bool

    def _layers(self) -> tuple[Any, ...]:
        units = radial_layer(
            engine_for(self._dtype), self.mapped_centers_, self.beta_, self.weights_, self.bias_,
            self._normalized,
        )  # fmt: skip
        return (*self._input_map.layers(self._dtype), units)

    def _unit_values(self, mapped: Array) -> Array:
        return mapped_unit_values(mapped, self.mapped_centers_, self.beta_, self._normalized)

    def activations(self, X: ArrayLike) -> Array:
        """The value of each unit for each row.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_centers)
            In the network's precision. Rows sum to 1 if the network is a normalised one.
        """
        return self._unit_values(self.map_inputs(X))
