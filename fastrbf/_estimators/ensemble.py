"""RBFEnsembleClassifier and RBFEnsembleRegressor."""

from typing import ClassVar, Self

from numpy.typing import ArrayLike

from .._arrays import Array
from .._models.fitted import FittedModel
from .._models.mixture import Mixture
from .._tables.reading import CategoricalFeatures
from .._training.options import RBFOptions
from .._training.search.ensemble import train_ensemble
from . import rules as rule
from .base import fitted
from .classifier import Classifier
from .inputs import Task, training_data, validation_data
from .rbf import RBFClassifier, RBFRegressor
from .regressor import Regressor
from .tabular import FIT, TABLE_RULES, TableAttributes, regression_task

_PARAMETERS = """
    It takes the same tables as a single network. It is more accurate, and several times slower.

    Parameters
    ----------
    n_estimators : int or "auto"
        The number of networks; "auto" is at most 6.
    categorical_features : "from_dtype", or a list of names or positions, or a mask
        Columns to treat as categories, beside those of text or of a categorical type.%s
    verbose : bool, default False
        Show a progress bar.
    random_state : int, RandomState or Generator, optional

    Attributes
    ----------
    estimators_ : list of %s
        The fitted networks. Changing one does not change the ensemble.
    estimator_weights_ : ndarray of shape (len(estimators_),)
        They sum to 1. The %s the mean of the networks', with these weights.
    column_kinds_ : list of str
        For each column of ``X``: "number", "category", "date" or "ignored".
    feature_importances_ : ndarray of shape (n_features,)
        Not negative, and summing to 1.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if ``X`` had column names.
"""


class _Ensemble(TableAttributes):
    _rules: ClassVar[dict[str, rule.Rule]] = {
        **rule.TRAINING,
        **TABLE_RULES,
        "n_estimators": rule.AUTO | rule.COUNT,
    }
    _network_kind = Mixture
    _member_kind: ClassVar[type[RBFClassifier | RBFRegressor]]

    estimator_weights_: Array = fitted("network.weights")

    @property
    def estimators_(self) -> list[RBFClassifier | RBFRegressor]:
        model, parameters = self._fitted, self._parameters()
        del parameters["n_estimators"]
        members = []
        for network, history in zip(model.network.members, model.network.histories, strict=True):
            members.append(self._member_kind(**parameters))
            members[-1]._model = FittedModel(model.columns, network, model.targets, history)
        return members

    @property
    def map_inputs(self) -> None:  # type: ignore[override]
        raise AttributeError("an ensemble has no map_inputs; each of its estimators_ has its own")

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
        sample_weight_val: ArrayLike | None = None,
    ) -> Self:
        self._check_parameters()
        task, rng = self._task(), rule.generator(self.random_state)
        data = training_data(self, task, None, X, y, sample_weight)
        validation = validation_data(self, task, data, X_val, y_val, sample_weight_val)
        options, count = RBFOptions(verbose=self.verbose), rule.unless_auto(self.n_estimators)
        self._model = train_ensemble(data, options, count, validation, rng)
        return self

    fit.__doc__ = FIT


class RBFEnsembleClassifier(Classifier, _Ensemble):
    __module__ = "fastrbf"
    __doc__ = "A weighted mean of unlike RBF networks, for classes.\n" + _PARAMETERS % (
        """
    class_weight : dict or "balanced", optional
        Multiplies each row's weight.""",
        "RBFClassifier",
        "probabilities are",
    )
    _member_kind = RBFClassifier

    def __init__(
        self,
        n_estimators: int | str = "auto",
        *,
        categorical_features: CategoricalFeatures = "from_dtype",
        class_weight: dict[object, float] | str | None = None,
        verbose: bool = False,
        random_state: rule.Seed = None,
    ) -> None:
        self._keep_parameters(locals())

    def _task(self) -> Task:
        return Task("softmax", class_weight=self.class_weight)


class RBFEnsembleRegressor(Regressor, _Ensemble):
    __module__ = "fastrbf"
    __doc__ = "A weighted mean of unlike RBF networks, for values.\n" + _PARAMETERS % (
        """
    loss : {"squared_error", "absolute_error", "quantile", "poisson"}
    quantile : float, optional
        As for `RBFRegressor`.""",
        "RBFRegressor",
        "prediction is",
    )
    _member_kind = RBFRegressor

    def __init__(
        self,
        n_estimators: int | str = "auto",
        *,
        categorical_features: CategoricalFeatures = "from_dtype",
        loss: str = "squared_error",
        quantile: float | None = None,
        verbose: bool = False,
        random_state: rule.Seed = None,
    ) -> None:
        self._keep_parameters(locals())

    def _task(self) -> Task:
        return regression_task(self.loss, self.quantile)
