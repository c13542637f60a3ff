"""From a network's logits to labels and probabilities."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit, log_softmax
from sklearn.base import ClassifierMixin

from .._arrays import Array, row_blocks
from .._core import engine_for, engines
from .base import Estimator, fitted

if TYPE_CHECKING:
    from .._core.engine import Engine


class Classifier(ClassifierMixin, Estimator[Any]):
    classes_: Array = fitted("targets.classes", lambda classes, _: np.asarray(classes))
    _multilabel: bool = fitted("targets.multilabel")

    def _logits(self, rows: Array, *head: "Engine.Layer") -> Array:
        """One for each class or label, put through any further layers in `head`."""
        model = self._fitted
        if model.targets.n_outputs == 1:  # a logistic output z is a softmax over (0, z)
            dtype = model.network.dtype
            head = (engine_for(dtype).Dense(np.array([[0, 1]], dtype)), *head)
        return np.asarray(model.network.outputs(rows, *head))

    def predict(self, X: ArrayLike) -> Array:
        """The most probable class of each row; with several labels a row, a 0 or 1 for each.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,), or (n_samples, n_labels)
        """
        rows, classes = self._rows(X), self.classes_
        if self._multilabel:
            return (self._logits(rows) > 0).astype(int)
        best = self._logits(rows, engine_for(self._fitted.network.dtype).Argmax(len(classes)))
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
        rows = self._rows(X)
        if self._multilabel:
            return np.asarray(expit(self._logits(rows), dtype=np.float64))
        out = np.empty((len(rows), len(self.classes_)))
        softmax = engines[64].Network((engines[64].Softmax(out.shape[1]),))
        for block in row_blocks(*out.shape):
            softmax.predict(self._logits(rows[block]), out[block])
        return out

    def predict_log_proba(self, X: ArrayLike) -> Array:
        """The logarithm of `predict_proba`, finite also where that rounds to 0.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        float64 ndarray of shape (n_samples, n_classes)
        """
        rows = self._rows(X)
        out = np.empty((len(rows), len(self.classes_)))
        for block in row_blocks(*out.shape):
            logits = self._logits(rows[block]).astype(np.float64)
            out[block] = log_expit(logits) if self._multilabel else log_softmax(logits, axis=1)
        return out
