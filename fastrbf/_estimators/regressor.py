"""From a network's outputs to predictions in the user's units."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from .._arrays import Array
from .._models.targets import Values
from .base import Estimator, fitted, numbers


class Regressor(RegressorMixin, Estimator[Any]):
    target_offset_: Array = fitted("targets.offset", numbers)
    target_scale_: Array = fitted("targets.scale", numbers)
    _values: Values = fitted("targets")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def predict(self, X: ArrayLike) -> Array:
        """Predict the targets.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        float64 ndarray of shape (n_samples,) or (n_samples, n_outputs), like the training ``y``
        """
        return self._values.predictions(self._outputs(X))

    def predict_gradient(self, X: ArrayLike) -> Array:
        """The exact gradient of `predict` by the features, in the units of `X` and `y`.

        Of a table's columns only the numbers have one; the others get 0.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        float64 ndarray of shape (n_samples, n_features), or (n_samples, n_outputs, n_features)
        """
        model, values, rows = self._fitted, self._values, self._rows(X)
        out = model.network.jacobian(rows, values.n_outputs)
        out *= np.reshape(values.scale, (-1, 1))
        if values.loss == "poisson":
            out *= np.exp(model.network.outputs(rows))[..., None]
        out = model.columns.by_numbers(out)
        return out if np.ndim(values.offset) else out[:, 0]
