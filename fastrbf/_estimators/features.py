"""RBFFeatures."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from .._kernels.arguments import FLOAT32, FLOAT64, Array, real_array
from .._training import defaults, recipe
from .._training.data import Data
from .._training.input_map import InputMap
from .._training.rbf import mapped_unit_values
from .._training.start import starting_model
from . import options as rule
from .base import Estimator
from .rbf import RBFRegressor


class RBFFeatures(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """Turns rows into the values of Gaussian units, as features for another model.

    Parameters
    ----------
    n_centers : int or "auto"
        The number of units; cut to the rows there are, where centres come from rows.
    centers : {"kmeans", "random", "grid", "all"} or array-like of shape (m, n_features)
        As for `RBFRegressor`.
    beta : "auto", scalar, or array-like of shape (m,), (1, n_features) or (m, n_features)
        In the mapped space. "auto" follows the distances between the centres and to the rows.
    normalize : bool, default False
        Divide each row of the result by its sum.
    input_map : "standard" or None
        Whether to centre and scale the features first.
    random_state : int, RandomState or Generator, optional

    Attributes
    ----------
    centers_, mapped_centers_ : ndarray of shape (m, n_features)
        In the units of ``X``, and in the space of `map_inputs`.
    beta_ : ndarray of shape (m,) or (m, n_features)
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if ``X`` had column names.
    """

    _rules: ClassVar[dict[str, rule.Rule]] = {
        **RBFRegressor._rules,
        "centers": rule.one_of("kmeans", "random", "grid", "all") | rule.ARRAY,
        "input_map": rule.one_of("standard", None),
    }
    random_state: Any

    def __init__(
        self,
        n_centers: int | str = "auto",
        *,
        centers: str | ArrayLike = "kmeans",
        beta: str | ArrayLike = "auto",
        normalize: bool = False,
        input_map: str | None = "standard",
        random_state: Any = None,
    ) -> None:
        self._keep_options(locals())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Place the units.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : ignored

        Returns
        -------
        self
        """
        with self._fitting(afresh=True):
            rows = real_array(validate_data(self, X), "X")
            self._require_same_columns(self._options()["centers"])
            data = Data(rows, np.empty((len(rows), 0)), "squared", 0)
            options = RBFRegressor(solver="gd", **self._options())._options()
            plan = defaults.rbf_plan(options, len(rows), rows.shape[1], 0)
            rng = rule.generator(self.random_state)
            sample = data.sample(recipe.sample_size(plan.n_centers, rows.shape[1]), rng)
            model = starting_model(data, sample, plan, rng)
            self._input_map, self._dtype = model.input_map, FLOAT64
            self._normalized = plan.normalize
            self.centers_, self.mapped_centers_ = model.centers, model.mapped_centers
            self.beta_ = model.beta if plan.widths == "feature" else model.beta[:, 0]
        return self

    def transform(self, X: ArrayLike) -> Array:
        """The value of each unit for each row.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_centers)
            float32 if `X` is, else float64.
        """
        rows = self._require_finite(self._rows(X))
        dtype = FLOAT32 if rows.dtype == FLOAT32 else FLOAT64
        # Measured from among the centres, so that float32 loses no digits to an offset.
        origin, (offset, scale) = self.mapped_centers_.mean(axis=0), self._input_map[:2]
        if dtype == FLOAT64:
            origin[:] = 0
        mapped = InputMap(offset + origin / scale, scale).apply(rows, dtype)
        centers = self.mapped_centers_ - origin
        return mapped_unit_values(mapped, centers, self.beta_, self._normalized)

    @property
    def _n_features_out(self) -> int:
        return len(self.centers_)
