"""From targets to training data, and from outputs back to the user's units."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import Tags, assert_all_finite

from .._core import engine_for
from .._kernels.arguments import Array, real_array
from .._training.columns import moments
from .._training.data import Data, row_blocks
from .base import Predictor, checked_weights


class Regressor(RegressorMixin, Predictor):
    """A regressor of one output or many; `target_offset_` is shaped like one row of `y`."""

    target_offset_: Any
    target_scale_: Any

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _standardises_targets(self) -> bool:
        return True

    def _checked_data(self, X: Any, y: Any, sample_weight: Any, *, reset: bool) -> Data:
        X, y = self._training_arrays(X, y, reset=reset, y_numeric=True)
        if y.dtype.kind in "US":
            raise ValueError(f"y has dtype {y.dtype}; a regressor needs numbers")
        y = real_array(y, "y")
        if not np.isfinite(y).all():  # scikit-learn lets infinity through in an array of objects
            assert_all_finite(y, input_name="y")
        columns = y.reshape(len(y), -1)
        weights = checked_weights(sample_weight, len(y))
        data = Data(X, columns, "squared", columns.shape[1], weights)
        if reset:
            self._set_target_scaling(data, y.shape[1:])
        elif data.n_outputs != np.size(self.target_offset_):
            raise ValueError(
                f"y has {data.n_outputs} outputs, but the model has {np.size(self.target_offset_)}"
            )
        return self._with_target_scaling(data)

    def _rescaled(self, data: Data) -> Data:
        self._set_target_scaling(data, np.shape(self.target_offset_))
        return self._with_target_scaling(data)

    def _set_target_scaling(self, data: Data, row_shape: tuple[int, ...]) -> None:
        offset, scale = np.zeros(data.n_outputs), np.ones(data.n_outputs)
        if self._standardises_targets():
            offset, deviation = moments(data.y, data.weights)
            scale = np.where(deviation > 0, deviation, 1.0)
        self.target_offset_ = offset.reshape(row_shape)[()]
        self.target_scale_ = scale.reshape(row_shape)[()]

    def _with_target_scaling(self, data: Data) -> Data:
        return replace(
            data,
            target_offset=np.ascontiguousarray(self.target_offset_, np.float64),
            target_scale=np.ascontiguousarray(self.target_scale_, np.float64),
        )

    def predict(self, X: ArrayLike) -> Array:
        """Predict the targets.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        float64 ndarray of shape (n_samples,) or (n_samples, n_outputs), like the training ``y``
        """
        out = self._outputs(self._rows(X)).astype(np.float64, copy=False)
        out *= self.target_scale_
        out += self.target_offset_
        return out if isinstance(self.target_offset_, np.ndarray) else out.ravel()

    def predict_gradient(self, X: ArrayLike) -> Array:
        """The exact gradient of `predict` by the features, in the units of `X` and `y`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        float64 ndarray of shape (n_samples, n_features), or (n_samples, n_outputs, n_features)
        """
        rows = self._require_finite(self._rows(X))
        network, engine = self._network(), engine_for(self._dtype)
        out = np.empty((len(rows), network.outputs, rows.shape[1]))
        for block in row_blocks(*rows.shape):
            by_inputs = np.empty(rows[block].shape, self._dtype)
            for output, pick in enumerate(np.eye(network.outputs)):
                picks = engine.Targets(np.broadcast_to(pick, (len(by_inputs), len(pick))), "linear")
                network.evaluate(rows[block], picks, None, by_inputs)
                out[block, output] = by_inputs
        out *= np.reshape(self.target_scale_, (-1, 1)) * self._input_map.scale
        return out if isinstance(self.target_offset_, np.ndarray) else out[:, 0]
