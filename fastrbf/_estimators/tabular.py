"""What the estimators that take raw tables share: the single networks and the ensembles."""

from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils import Tags

from .._arrays import Array
from .._training.importance import importances
from . import rules as rule
from .base import Estimator
from .inputs import Task

_LOSSES = {
    "squared_error": "squared",
    "absolute_error": "absolute",
    "quantile": "quantile",
    "poisson": "poisson",
}
TABLE_RULES = {
    "categorical_features": rule.one_of("from_dtype", None) | rule.ARRAY,
    "class_weight": rule.CLASS_WEIGHT,
    "loss": rule.one_of(*_LOSSES),
    "quantile": rule.NONE
    | rule.Rule(
        "a number in (0, 1)", lambda value: isinstance(value, Real) and 0 < float(value) < 1
    ),
}

FIT = """Fit the model. If that fails or is interrupted, the earlier fit stays whole.

        Parameters
        ----------
        X : table, array-like or sparse matrix of shape (n_samples, n_features)
            A pandas, polars or pyarrow table may hold numbers, text, categories, dates and gaps.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Class labels, or the values to predict.
        sample_weight : array-like of shape (n_samples,), optional
            Not negative. Rows of weight 0 have no effect.
        X_val, y_val, sample_weight_val : optional
            Your own held-out rows. They decide the automatic settings and any early stopping, in
            place of a random part of `X`, and are not trained on.

        Returns
        -------
        self
        """


def regression_task(loss: str, quantile: float | None) -> Task:
    if loss != "quantile":
        if quantile is not None:
            raise ValueError(
                f"quantile={quantile} contradicts loss={loss!r}; pass loss='quantile' with it"
            )
        return Task(_LOSSES[loss])
    if quantile is None:
        raise ValueError("loss='quantile' needs the parameter quantile, such as quantile=0.9")
    return Task("quantile", quantile=float(quantile))


class TableAttributes(Estimator[Any]):
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    @property
    def column_kinds_(self) -> list[str]:
        return list(self._fitted.columns.all_kinds)

    @property
    def feature_importances_(self) -> Array:
        model = self._fitted
        if model.importances is None:  # after a stream, the centres stand for its rows
            return importances(model, model.network.centers)
        return np.array(model.importances)
