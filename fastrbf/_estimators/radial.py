"""The fitted attributes of the estimators that are made of radial units."""

from typing import ClassVar

from numpy.typing import ArrayLike

from .._arrays import Array
from .._models.network import Network
from .._models.rbf import RBFNetwork
from .base import Estimator, fitted, numbers


class UnitAttributes(Estimator[RBFNetwork]):
    _network_kind: ClassVar[type[Network]] = RBFNetwork

    centers_: Array = fitted("network.centers", numbers)
    mapped_centers_: Array = fitted("network.mapped_centers", numbers)
    beta_: Array = fitted("network.beta", numbers)


class NetworkAttributes(UnitAttributes):
    basis_: str = fitted("network.basis")
    weights_: Array = fitted("network.weights", numbers)
    bias_: Array = fitted("network.bias", numbers)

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
        return self._fitted.network.activations(self._rows(X))
