"""RBFFeatures."""

from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from .._arrays import FLOAT32, FLOAT64, Array, row_blocks
from .._models.fitted import FittedModel
from .._models.targets import NO_TARGETS
from .._training.data import Data
from .._training.options import configure
from .._training.recipe import sample_size
from .._training.start.rbf import new_network
from . import rules as rule
from .radial import UnitAttributes
from .rbf import RBF_RULES, rbf_options
from .rows import training_rows


class RBFFeatures(ClassNamePrefixFeaturesOutMixin, TransformerMixin, UnitAttributes):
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
    input_map : "auto", "standard" or None
        Whether to centre and scale the features first. Unless `beta` is given, "auto" also spreads
        out a feature whose values crowd together, such as beside a missing-value code.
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

    __module__ = "fastrbf"
    _rules: ClassVar[dict[str, rule.Rule]] = {
        **RBF_RULES,
        "centers": rule.one_of("kmeans", "random", "grid", "all") | rule.ARRAY,
        "input_map": rule.one_of("auto", "standard", None),
    }

    def __init__(
        self,
        n_centers: int | str = "auto",
        *,
        centers: str | ArrayLike = "kmeans",
        beta: str | ArrayLike = "auto",
        normalize: bool = False,
        input_map: str | None = "auto",
        random_state: rule.Seed = None,
    ) -> None:
        self._keep_parameters(locals())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Place the units.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : ignored

        Returns
        -------
        self
        """
        self._check_parameters()
        rows, columns = training_rows(self, None, X)
        data = Data(rows, np.empty((len(rows), 0)), None, columns, NO_TARGETS)
        # The units are those that a full-batch solver would start from.
        config = configure(rbf_options(self._parameters() | {"solver": "gd"}, columns), data)
        rng = rule.generator(self.random_state)
        sample = data.sample(sample_size(config.n_centers, columns.count), rng)
        network = new_network(data, sample, config, rng)
        beta = network.beta if config.widths == "feature" else network.beta[:, 0]
        self._model = FittedModel(columns, replace(network, beta=beta))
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
        rows, network = self._rows(X), self._fitted.network
        if rows.dtype != FLOAT32:
            return network.activations(rows)
        # Measured from among the centres, so that float32 loses no digits to an offset.
        origin, mapped = network.mapped_centers.mean(axis=0), np.empty(rows.shape, FLOAT32)
        for block in row_blocks(*rows.shape):
            mapped[block] = network.input_map.apply(rows[block], FLOAT64) - origin
        moved = replace(network, mapped_centers=network.mapped_centers - origin)
        return moved.mapped_activations(mapped)

    @property
    def _n_features_out(self) -> int:
        return len(self.centers_)
