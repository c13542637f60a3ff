"""RBFClassifier and RBFRegressor."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._arrays import Array
from .._kernels.arguments import real_array
from .._models.columns import Columns
from .._models.fitted import FittedModel
from .._models.rbf import RBFNetwork
from .._tables.reading import CategoricalFeatures
from .._training.data import Data, Dataset
from .._training.gradient.run import Callback
from .._training.options import RBFOptions, configure
from .._training.rbf import train_rbf
from .._training.search.choice import search_and_train
from .._training.start.rbf import with_edited_centers
from .._training.streaming import stream_rbf
from . import rules as rule
from .classifier import Classifier
from .inputs import Task, training_data, validation_data
from .radial import NetworkAttributes
from .regressor import Regressor
from .tabular import FIT, TABLE_RULES, TableAttributes, regression_task
from .trained import StreamClassifier, StreamRegressor, Trained

RBFModel = FittedModel[RBFNetwork]

_PARAMETERS = """
    Parameters
    ----------
    n_centers : int or "auto"
        The number of units; cut to the rows there are, where centres come from rows. "auto"
        chooses on held-out rows.
    centers : {"kmeans", "random", "grid", "all", "greedy"} or array-like of shape (m, n_features)
        Where the units start. "kmeans" and "random" cover every class, "grid" is `grid_centers`,
        "all" is every row, and "greedy" picks rows by orthogonal least squares. An array is in
        the units of ``X``.
    beta : "auto", scalar, or array-like of shape (m,), (1, p) or (m, p)
        Starting values in the mapped space of ``p`` features; a unit is
        ``exp(-sum(beta * (x - center) ** 2))``.
    widths : {"auto", "feature", "unit", "shared"}
        A `beta` for each unit and feature, for each unit, or one in all. "auto" is "feature" under
        Adam, "shared" under "lstsq" unless the likelihood chooses the widths, and else "unit".
    input_map : {"auto", "learned", "standard"} or None
        "learned" trains a smooth warp of each feature and then a linear mix; "standard" centres and
        scales; None measures distances in the units of ``X``. "auto" is "learned" under Adam, and
        otherwise "standard", with any feature spread out whose values crowd together.
    learn_centers, learn_widths : bool or "auto"
        "auto" trains both, except under "lstsq". Widths are trained as logarithms.
    normalize : bool, default False
        Divide the activations by their sum.
    solver : {"auto", "adam", "gd", "lbfgs", "cg", "lstsq"}
        "auto" chooses among Adam, least squares and a linear model on held-out rows; with any other
        option of Adam's set, it is Adam. The others are: mini-batch Adam with a warm-up and a
        linear decay; full-batch descent at a constant rate; SciPy's L-BFGS or conjugate gradient;
        or least squares for the output layer alone.
        With ``centers="all"``, "lstsq" chooses the basis, the widths and the noise as `GPRegressor`
        does, unless `beta` or a positive `alpha` is given; ``alpha=0`` passes through the points.
    learning_rate_init : float or "auto"
        Adam's peak rate, or the rate of "gd".
    max_iter : int or "auto"
        Epochs under Adam; otherwise steps or line searches.
    batch_size : int or "auto"
        Rows in each of Adam's steps.
    alpha : float or "auto"
        Decoupled weight decay under Adam, where "auto" follows the noise in the data and smooths
        class labels a little; the ridge under "lstsq", where "auto" cross-validates;
        otherwise an L2 penalty ``alpha * sum(weights ** 2) / (2 * n_samples)``.
    dtype : {"auto", "float32", "float64"}
        The network's precision. "auto" is float32 under Adam, and otherwise float64.
    tol : float or "auto"
        Training stops once the loss has not fallen by `tol` for more than `n_iter_no_change`
        iterations; "lbfgs" and "cg" stop once no gradient exceeds it. "auto" is 1e-4 with
        `early_stopping`; without, it lets Adam's schedule run to its end, and is otherwise 1e-6.
    n_iter_no_change : int, default 10
    early_stopping : bool, default False
        Watch the weighted loss of a stratified held-out part, and keep the best parameters.
    validation_fraction : float, default 0.1
        The size of that part.
    warm_start : bool, default False
        Let `fit` go on from the fitted attributes, also ones that you assigned. `centers`
        and `beta` are only starting values, and the number of units cannot change.%s
    callback : callable, optional
        Called as ``callback(estimator)`` after each iteration of the final run; a true result
        stops the fit.
    verbose : bool, default False
        Show progress bars for the search and for the final run.
    random_state : int, RandomState or Generator, optional
    categorical_features : "from_dtype", or a list of names or positions, or a mask
        Columns to treat as categories, beside those of text or of a categorical type.

    Attributes
    ----------
    centers_ : ndarray of shape (m, n_features)
        In the units of ``X``. A learned map has no inverse, so there a trained centre is given as
        the mean of training rows, weighted by the unit's response to them. Assigned centres take
        effect with the next warm `fit` or `partial_fit`. For a table with text, dates or gaps, the
        columns are the features that those are encoded as.
    mapped_centers_ : ndarray of shape (m, p)
        The centres that the network uses, in the space of `map_inputs`.
    basis_ : str
        "gaussian", unless the likelihood chose a Matérn basis.
    beta_ : scalar, or ndarray of shape (m,) or (m, p)
    weights_ : ndarray of shape (m, k)
    bias_ : ndarray of shape (k,)%s
    loss_curve_ : list of float
        The loss after each iteration; under Adam, the epoch's mean.
    loss_ : float
        Its last entry.
    validation_loss_curve_ : list of float or None
        The held-out loss after each iteration, with `early_stopping`.
    n_iter_ : int
    column_kinds_ : list of str
        For each column of ``X``: "number", "category", "date" or "ignored".
    feature_importances_ : ndarray of shape (n_features,)
        Each column's share of the variation of the outputs.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if ``X`` had column names.
"""

RBF_RULES = {
    **rule.TRAINING,
    "n_centers": rule.AUTO | rule.COUNT,
    "centers": rule.one_of("kmeans", "random", "grid", "all", "greedy") | rule.ARRAY,
    "beta": rule.AUTO | rule.POSITIVE | rule.ARRAY,
    "widths": rule.one_of("auto", "feature", "unit", "shared"),
    "input_map": rule.one_of("auto", "learned", "standard", None),
    "learn_centers": rule.AUTO | rule.FLAG,
    "learn_widths": rule.AUTO | rule.FLAG,
    "normalize": rule.FLAG,
    "solver": rule.one_of("auto", "adam", "gd", "lbfgs", "cg", "lstsq"),
    "learning_rate_init": rule.AUTO | rule.POSITIVE,
    "max_iter": rule.AUTO | rule.COUNT,
    "alpha": rule.AUTO | rule.NON_NEGATIVE,
    "tol": rule.AUTO | rule.NON_NEGATIVE,
    **TABLE_RULES,
}


def rbf_options(parameters: dict[str, Any], columns: Columns) -> RBFOptions:
    """From checked parameters; those that training has no use for are passed over."""
    names = [field.name for field in fields(RBFOptions) if field.name in parameters]
    options = {name: rule.unless_auto(parameters[name]) for name in names}
    options["input_map"], centers = parameters["input_map"], options["centers"]
    known = None if columns.names is None else columns.names.tolist()
    if known is not None and list(getattr(centers, "columns", known)) != known:
        raise ValueError(f"centers has the columns {list(centers.columns)}; X has {known}")
    for name in ("centers", "beta"):
        if not isinstance(options[name], str | None):
            options[name] = real_array(options[name], name).astype(np.float64)
    return RBFOptions(**options)


class _RBF(NetworkAttributes, TableAttributes, Trained[RBFNetwork]):
    _rules = RBF_RULES

    def __init__(
        self,
        n_centers: int | str = "auto",
        *,
        centers: str | ArrayLike = "kmeans",
        beta: str | ArrayLike = "auto",
        widths: str = "auto",
        input_map: str | None = "auto",
        learn_centers: bool | str = "auto",
        learn_widths: bool | str = "auto",
        normalize: bool = False,
        solver: str = "auto",
        learning_rate_init: float | str = "auto",
        max_iter: int | str = "auto",
        batch_size: int | str = "auto",
        alpha: float | str = "auto",
        dtype: str = "auto",
        tol: float | str = "auto",
        n_iter_no_change: int = 10,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        warm_start: bool = False,
        class_weight: dict[object, float] | str | None = None,
        callback: Callable[[Self], object] | None = None,
        verbose: bool = False,
        random_state: rule.Seed = None,
        categorical_features: CategoricalFeatures = "from_dtype",
    ) -> None:
        self._keep_parameters(locals())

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
        task, earlier = self._task(), self._resumed() if self.warm_start else None
        data = training_data(self, task, earlier, X, y, sample_weight)
        validation = validation_data(self, task, data, X_val, y_val, sample_weight_val)
        with self._reporting() as report:
            self._model = self._train(earlier, data, report, validation)
        return self

    fit.__doc__ = FIT

    def _resumed(self) -> RBFModel | None:
        return self._model and with_edited_centers(self._model)

    def _train(
        self,
        earlier: RBFModel | None,
        data: Dataset,
        report: Callback[RBFNetwork] | None,
        validation: Data | None = None,
    ) -> RBFModel:
        options, rng = (
            rbf_options(self._parameters(), data.columns),
            rule.generator(self.random_state),
        )
        if earlier is None:
            return search_and_train(data, options, validation, rng, report)
        config = configure(options, data, earlier.network)
        return train_rbf(earlier, data, config, rng, report, validation)

    def _train_on_batch(
        self, earlier: RBFModel | None, batch: Data, rng: np.random.Generator
    ) -> RBFModel:
        return stream_rbf(earlier, batch, rbf_options(self._parameters(), batch.columns), rng)


class RBFClassifier(Classifier, StreamClassifier, _RBF):
    __module__ = "fastrbf"
    __doc__ = (
        """A network of Gaussian units with a softmax output for each class.

    The defaults need no tuning and no scaling of the features. A table may hold text, dates and
    gaps.
    """
        + _PARAMETERS
        % (
            """
    class_weight : dict or "balanced", optional
        Multiplies each row's weight.""",
            """
    classes_ : ndarray of shape (k,)""",
        )
    )

    def _task(self) -> Task:
        return Task("softmax", class_weight=self.class_weight)

    def decision_function(self, X: ArrayLike) -> Array:
        """The logits; for two classes, the second minus the first.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        float64 ndarray of shape (n_samples, n_classes), or (n_samples,) for two classes
        """
        logits = self._logits(X).astype(np.float64, copy=False)
        return logits[:, 1] - logits[:, 0] if logits.shape[1] == 2 else logits


class RBFRegressor(Regressor, StreamRegressor, _RBF):
    __module__ = "fastrbf"
    __doc__ = (
        """A network of Gaussian units with a linear output for each target.

    The defaults need no tuning and no scaling of the features or the targets. A table may
    hold text, dates and gaps.
    """
        + _PARAMETERS
        % (
            """
    loss : {"squared_error", "absolute_error", "quantile", "poisson"}
        To predict the mean, the median, a quantile, or the mean of counts through a log link.
    quantile : float, optional
        Which one, between 0 and 1, under ``loss="quantile"``.""",
            """
    target_offset_, target_scale_ : float, or ndarray of shape (k,)
        A prediction is the network's output times the scale, plus the offset. Under the Poisson
        loss, it is the output's exponential times the scale.""",
        )
    )

    def __init__(
        self,
        n_centers: int | str = "auto",
        *,
        centers: str | ArrayLike = "kmeans",
        beta: str | ArrayLike = "auto",
        widths: str = "auto",
        input_map: str | None = "auto",
        learn_centers: bool | str = "auto",
        learn_widths: bool | str = "auto",
        normalize: bool = False,
        solver: str = "auto",
        learning_rate_init: float | str = "auto",
        max_iter: int | str = "auto",
        batch_size: int | str = "auto",
        alpha: float | str = "auto",
        dtype: str = "auto",
        tol: float | str = "auto",
        n_iter_no_change: int = 10,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        warm_start: bool = False,
        callback: Callable[[Self], object] | None = None,
        verbose: bool = False,
        random_state: rule.Seed = None,
        loss: str = "squared_error",
        quantile: float | None = None,
        categorical_features: CategoricalFeatures = "from_dtype",
    ) -> None:
        self._keep_parameters(locals())

    def _task(self) -> Task:
        return regression_task(self.loss, self.quantile)
