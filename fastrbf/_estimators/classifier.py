"""From labels to training data, and from logits to labels and probabilities."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from .._core import engine_for, engines
from .._kernels.arguments import Array
from .._training.data import Data, row_blocks
from .base import Predictor, checked_weights


def class_indices(classes: Array, labels: Array) -> Array:
    """A user may have given the classes other names, in any order."""
    order = np.argsort(classes).astype(np.min_scalar_type(len(classes)))
    return order[np.searchsorted(classes[order], labels)]


class Classifier(ClassifierMixin, Predictor):
    """A classifier whose network ends in a logit for each class."""

    classes_: Array

    def _checked_data(self, X: Any, y: Any, sample_weight: Any, *, reset: bool) -> Data:
        X, y = self._training_arrays(X, y, reset=reset)
        y = y.toarray() if hasattr(y, "toarray") else y
        return self._labelled(X, y, checked_weights(sample_weight, len(X)))

    def _declare_classes(self, classes: Any) -> None:
        if isinstance(classes, set | frozenset):
            classes = list(classes)
        if getattr(self, "class_weight", None) == "balanced":
            raise ValueError(
                "class_weight='balanced' needs all of y at once; for partial_fit, pass a dict "
                "made with sklearn.utils.compute_class_weight"
            )
        if "classes_" not in vars(self):
            if classes is None:
                raise ValueError("classes must be passed on the first call to partial_fit.")
            self.classes_ = np.unique(classes)
        elif classes is not None and not np.array_equal(np.unique(classes), np.sort(self.classes_)):
            raise ValueError(
                f"classes={classes!r} is not the same as on the last call: {self.classes_!r}"
            )

    def _labelled(self, X: Array, y: Array, weights: Array | None) -> Data:
        if y.ndim == 2 and y.shape[1] > 1:
            raise ValueError(
                f"y has shape {y.shape}; it must be one column of class labels. "
                "For one-hot labels, pass y.argmax(axis=1)."
            )
        if y.ndim == 2:
            y = column_or_1d(y, warn=True)
        if y.dtype.kind == "O" and any(label is None for label in y):
            raise ValueError("y has missing labels (None); drop those rows")
        if y.dtype.kind not in "biuU":
            check_classification_targets(y)
        present = np.unique(y)
        if "classes_" not in vars(self):
            self.classes_ = present
        elif len(unknown := set(present.tolist()) - set(self.classes_.tolist())):
            raise ValueError(
                f"y has labels that are not in classes_ {self.classes_.tolist()}: {sorted(unknown)}"
            )
        count = len(self.classes_)
        if count < 2:
            raise ValueError(
                f"y has only one class, {self.classes_.tolist()}; it needs at least two"
            )
        labels = class_indices(self.classes_, y)
        return Data(X, labels, "softmax", count, self._with_class_weights(labels, weights))

    def _with_class_weights(self, labels: Array, weights: Array | None) -> Array | None:
        choice, classes = getattr(self, "class_weight", None), self.classes_.tolist()
        if choice is None:
            return weights
        if choice == "balanced":
            totals = np.bincount(labels, weights, len(classes))
            factors = totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, 1)
        elif choice.keys() - set(classes) and set(classes) - choice.keys():
            raise ValueError(f"class_weight has the keys {list(choice)}; the classes are {classes}")
        else:
            factors = np.array([choice.get(label, 1.0) for label in classes], np.float64)
        try:
            return checked_weights(
                factors[labels] * (1 if weights is None else weights), len(labels)
            )
        except ValueError as error:
            raise ValueError(f"with class_weight={choice!r}, {error}") from None

    def _logits(self, rows: Array, *head: Any) -> Array:
        return self._outputs(rows, *head)

    def predict(self, X: ArrayLike) -> Array:
        """The most probable class of each row.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        rows = self._rows(X)
        best = self._logits(rows, engine_for(self._dtype).Argmax(len(self.classes_)))
        return self.classes_[best.ravel().astype(np.intp)]

    def predict_proba(self, X: ArrayLike) -> Array:
        """The probability of each class, in the order of ``classes_``.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        float64 ndarray of shape (n_samples, n_classes)
        """
        rows = self._rows(X)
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
            out[block] = log_softmax(self._logits(rows[block]).astype(np.float64), axis=1)
        return out
