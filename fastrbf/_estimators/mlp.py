"""MLPClassifier and MLPRegressor."""

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from .._arrays import Array
from .._kernels.arguments import real_array
from .._models.fitted import FittedModel
from .._models.mlp import ACTIVATIONS, MLPNetwork
from .._training.config import MLPConfig, SolverConfig
from .._training.data import Data, Dataset
from .._training.gradient.mlp import MLPParameters
from .._training.gradient.run import Callback
from .._training.gradient.solvers import objective
from .._training.mlp import train_mlp
from .._training.options import require_same_map, settled_dtype
from .._training.streaming import stream_mlp
from . import rules as rule
from .base import fitted
from .classifier import Classifier
from .inputs import Task, training_data
from .regressor import Regressor
from .trained import StreamClassifier, StreamRegressor, Trained

MLPModel = FittedModel[MLPNetwork]

_PARAMETERS = """
    Options that scikit-learn's class has too keep their meaning and their defaults, except that
    early stopping watches the loss, and that reaching `max_iter` gives no warning.

    Parameters
    ----------
    hidden_layer_sizes : sequence of int, default (100,)
    activation : {"relu", "logistic", "tanh", "identity"}
    solver : {"adam", "lbfgs", "cg", "gd"}
        Mini-batch Adam; SciPy's L-BFGS or Polak-Ribière conjugate gradient; or full-batch descent.
    alpha : float, default 1e-4
        The loss gains ``alpha * sum(coefs ** 2) / (2 * n)``, with ``n`` the rows in a batch.
    batch_size : int or "auto"
        Rows in each of Adam's steps; "auto" is at most 200.
    learning_rate_init : float, default 0.001
        The constant rate of "adam" and "gd".
    max_iter : int, default 200
        Epochs under Adam; otherwise steps or line searches.
    shuffle : bool, default True
    random_state : int, RandomState or Generator, optional
    tol : float, default 1e-4
        Training stops once the loss has not fallen by `tol` for more than `n_iter_no_change`
        iterations; "lbfgs" and "cg" stop once no gradient exceeds it.
    verbose : bool, default False
        Show a progress bar with the loss.
    warm_start : bool, default False
        Let `fit` go on from ``coefs_`` and ``intercepts_``, also ones that you assigned.
    early_stopping : bool, default False
        Watch the weighted loss of a stratified held-out part, and keep the best parameters.
    validation_fraction : float, default 0.1
    beta_1, beta_2, epsilon : float
        Adam's constants: 0.9, 0.999 and 1e-8.
    n_iter_no_change : int, default 10
    max_fun : int, default 15000
        The most loss evaluations under "lbfgs".
    input_map : "auto", "standard" or None
        Whether to centre and scale the features first, and a regressor's targets. "auto" also
        spreads out a feature whose values crowd together, such as beside a missing-value code.
    dtype : {"auto", "float32", "float64"}
        The network's precision. "auto" is float32 under Adam, and otherwise float64.
    callback : callable, optional
        Called as ``callback(estimator)`` after each iteration; a true result stops the fit.

    Attributes
    ----------
    coefs_, intercepts_ : list of ndarray
        Each layer's weights, shaped (inputs, outputs), and biases. They act on `map_inputs`.%s
    loss_curve_ : list of float
        The loss after each iteration; under Adam, the epoch's mean.
    loss_ : float
        Its last entry.
    validation_loss_curve_ : list of float or None
        The held-out loss after each iteration, with `early_stopping`.
    n_iter_, n_layers_, n_outputs_, n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if ``X`` had column names.
"""


class LayerGradients(NamedTuple):
    """Gradients shaped like an MLP's ``coefs_`` and ``intercepts_``."""

    coefs: list[Array]
    intercepts: list[Array]


def _layer_sizes(value: Any) -> list[int]:
    return [int(value)] if isinstance(value, Integral) else list(value)


def _arrays(layers: Sequence[ArrayLike], name: str) -> list[Array]:
    return [real_array(layer, name) for layer in layers]


class _MLP(Trained[MLPNetwork]):
    _rules: ClassVar[dict[str, rule.Rule]] = {
        **rule.TRAINING,
        "hidden_layer_sizes": rule.Rule(
            "a sequence of positive integers",
            lambda value: (
                isinstance(value, Integral | Sequence | np.ndarray)
                and all(map(rule.COUNT.accepts, _layer_sizes(value)))
            ),
        ),
        "activation": rule.one_of(*ACTIVATIONS),
        "solver": rule.one_of("adam", "lbfgs", "cg", "gd"),
        "alpha": rule.NON_NEGATIVE,
        "learning_rate_init": rule.POSITIVE,
        "max_iter": rule.COUNT,
        "shuffle": rule.FLAG,
        "tol": rule.NON_NEGATIVE,
        "beta_1": rule.FRACTION,
        "beta_2": rule.FRACTION,
        "epsilon": rule.POSITIVE,
        "max_fun": rule.COUNT,
        "input_map": rule.one_of("auto", "standard", None),
    }
    _network_kind = MLPNetwork

    coefs_: list[Array] = fitted("network.coefs", _arrays)
    intercepts_: list[Array] = fitted("network.intercepts", _arrays)

    def __init__(
        self,
        hidden_layer_sizes: Sequence[int] | int = (100,),
        activation: str = "relu",
        *,
        solver: str = "adam",
        alpha: float = 1e-4,
        batch_size: int | str = "auto",
        learning_rate_init: float = 0.001,
        max_iter: int = 200,
        shuffle: bool = True,
        random_state: rule.Seed = None,
        tol: float = 1e-4,
        verbose: bool = False,
        warm_start: bool = False,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        n_iter_no_change: int = 10,
        max_fun: int = 15000,
        input_map: str | None = "auto",
        dtype: str = "auto",
        callback: Callable[[Self], object] | None = None,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def n_layers_(self) -> int:
        return len(self.coefs_) + 1

    @property
    def n_outputs_(self) -> int:
        return len(self.intercepts_[-1])

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model. If that fails or is interrupted, the earlier fit stays whole.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        sample_weight : array-like of shape (n_samples,), optional
            Not negative. Rows of weight 0 have no effect.

        Returns
        -------
        self
        """
        self._check_parameters()
        earlier = self._resumed() if self.warm_start else None
        data = training_data(self, self._task(), earlier, X, y, sample_weight)
        with self._reporting() as report:
            self._model = self._train(earlier, data, report)
        return self

    def _config(self, earlier: MLPModel | None) -> MLPConfig:
        network = earlier.network if earlier else None
        sizes = _layer_sizes(self.hidden_layer_sizes)
        require_same_map(self.input_map, network)
        if network and sizes != (present := [np.size(bias) for bias in network.intercepts[:-1]]):
            raise ValueError(
                f"hidden_layer_sizes={self.hidden_layer_sizes!r} contradicts warm_start or "
                f"partial_fit: the fitted layers have the sizes {present}"
            )
        solver = SolverConfig(
            name=self.solver,
            dtype=settled_dtype(rule.unless_auto(self.dtype), self.solver, network),
            learning_rate=self.learning_rate_init,
            max_iter=self.max_iter,
            batch_size=rule.unless_auto(self.batch_size) or 200,
            may_grow_batch=self.batch_size == "auto",
            tol=self.tol,
            patience=self.n_iter_no_change,
            validation_fraction=self.validation_fraction if self.early_stopping else None,
            verbose=bool(self.verbose),
            l2=self.alpha,
            resumes=False,  # as in scikit-learn, each fit has a new optimiser
            shuffle=self.shuffle,
            betas=(self.beta_1, self.beta_2),
            epsilon=self.epsilon,
            max_evaluations=self.max_fun,
        )
        return MLPConfig(
            solver=solver, input_map=self.input_map, hidden_layer_sizes=sizes,
            activation=self.activation,
        )  # fmt: skip

    def _train(
        self, earlier: MLPModel | None, data: Dataset, report: Callback[MLPNetwork] | None
    ) -> MLPModel:
        rng = rule.generator(self.random_state)
        return train_mlp(earlier, data, self._config(earlier), rng, report)

    def _train_on_batch(
        self, earlier: MLPModel | None, batch: Data, rng: np.random.Generator
    ) -> MLPModel:
        return stream_mlp(earlier, batch, self._config(earlier), rng)

    def loss_and_grad(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> tuple[float, LayerGradients]:
        """The training loss at the fitted parameters, penalty included, and its gradients.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.

        Returns
        -------
        loss : float
        gradients : named tuple ``(coefs, intercepts)``
            Lists shaped like ``coefs_`` and ``intercepts_``.
        """
        data = training_data(self, self._task(), self._fitted, X, y, sample_weight)
        parameters = MLPParameters(self._fitted.network)
        gradient = np.empty_like(parameters.flat)
        loss = objective(parameters, data, self.alpha, gradient)
        by = parameters.unflatten(gradient)
        return loss, LayerGradients(by.coefs, by.intercepts)


class MLPClassifier(Classifier, StreamClassifier, _MLP):
    __module__ = "fastrbf"
    __doc__ = (
        """A multi-layer perceptron for classes.

    Two classes get one logistic output, more get a softmax, and a ``y`` of several 0/1 columns gets
    a logistic output for each label.
    """
        + _PARAMETERS % "\n    classes_ : ndarray"
    )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _task(self) -> Task:
        return Task("logistic")


class MLPRegressor(Regressor, StreamRegressor, _MLP):
    __module__ = "fastrbf"
    __doc__ = (
        """A multi-layer perceptron with linear outputs and squared error.
    """
        + _PARAMETERS
        % """
    target_offset_, target_scale_ : float, or ndarray of shape (n_outputs,)
        A prediction is the network's output times the scale, plus the offset."""
    )

    def _task(self) -> Task:
        return Task("squared", standardize=self.input_map is not None)
