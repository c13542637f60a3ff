"""From a network's logits to labels and probabilities."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit, log_softmax
from sklearn.base import ClassifierMixin

from .._arrays import Array, row_blocks
from .._core import engine_for, engines
from .._models.network import through
from .base import Estimator, fitted

if TYPE_CHECKING:
    from .._core.engine import Engine


class Classifier(ClassifierMixin, Estimator[Any]):
    classes_: Array = fitted("targets.classes", lambda classes, _: np.asarray(classes))
    _multilabel: bool = fitted("targets.multilabel")

    def _logits(self, X: ArrayLike, *head: Engine.Layer) -> Array:
        """One for each class or label, put through any further layers in `head`."""
        model = self._fitted
        if model.targets.n_outputs == 1:  # a logistic output z is a softmax over (0, z)
            dtype = model.network.dtype
            head = (engine_for(dtype).Dense(np.array([[0, 1]], dtype)), *head)
        return self._outputs(X, *head)

    def predict(self, X: ArrayLike) -> Array:
        """The most probable class of each row; with several labels a row, a 0 or 1 for each.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,), or (n_samples, n_labels)
        """
        classes = self.classes_
        if self._multilabel:
            return (self._logits(X) > 0).astype(int)
        best = self._logits(X, engine_for(self._fitted.network.dtype).Argmax(len(classes)))
        return classes[best.ravel().astype(np.intp)]

    def predict_proba(self, X: ArrayLike) -> Array:
        """The probability of each class or label, in the order of ``classes_``.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        float64 ndarray of shape (n_samples, n_classes)
        """
        logits = self._logits(X)
        if self._multilabel:
            return np.asarray(expit(logits, dtype=np.float64))
        return through((engines[64].Softmax(logits.shape[1]),), logits)

    def predict_log_proba(self, X: ArrayLike) -> Array:
        """The logarithm of `predict_proba`, finite also where that rounds to 0.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        float64 ndarray of shape (n_samples, n_classes)
        """
        out = self._logits(X).astype(np.float64, copy=False)
        for block in row_blocks(*out.shape):
            out[block] = log_expit(out[block]) if self._multilabel else log_softmax(out[block], 1)
        return out
