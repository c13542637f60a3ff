"""MLPClassifier and MLPRegressor."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._core import engine_for
from .._kernels.arguments import Array
from .._training.data import Data
from .._training.defaults import solver_options
from .._training.input_map import fixed_map
from .._training.mlp import MLPModel, MLPNet, random_mlp
from .._training.net import Net
from .._training.plan import Plan
from .._training.solvers import objective
from . import options as rule
from .classifier import Classifier
from .regressor import Regressor
from .trained import Trained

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
    input_map : "standard" or None
        Whether to centre and scale the features first, and a regressor's targets.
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


def _layer_sizes(value: Any) -> list[Any]:
    return [value] if isinstance(value, Integral) else list(value)


class _MLP(Trained):
    _rules: ClassVar[dict[str, rule.Rule]] = {
        **rule.TRAINING,
        "hidden_layer_sizes": rule.Rule(
            "a sequence of positive integers",
            lambda value: (
                isinstance(value, Integral | Sequence | np.ndarray)
                and all(map(rule.COUNT.accepts, _layer_sizes(value)))
            ),
        ),
        "activation": rule.one_of("relu", "logistic", "tanh", "identity"),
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
        "input_map": rule.one_of("standard", None),
    }
    hidden_layer_sizes: Any
    activation: str
    input_map: str | None
    coefs_: list[Array]
    intercepts_: list[Array]
    _activation: str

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
        random_state: Any = None,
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
        input_map: str | None = "standard",
        dtype: str = "auto",
        callback: Callable[[Any], Any] | None = None,
    ) -> None:
        self._keep_options(locals())

    def _plan(self, data: Data, stream_steps: int | None = None) -> Plan:
        options = self._planned_options()
        return Plan(
            **solver_options(options),
            input_map=self.input_map,
            learning_rate=options["learning_rate_init"],
            max_iter=options["max_iter"],
            batch_size=200 if options["batch_size"] == "auto" else options["batch_size"],
            l2=options["alpha"],
            tol=options["tol"],
            shuffle=options["shuffle"],
            betas=(options["beta_1"], options["beta_2"]),
            epsilon=options["epsilon"],
            max_evaluations=options["max_fun"],
        )

    def _starts_from_data(self) -> bool:
        return self.input_map is not None

    def _parameters(self) -> list[Any]:
        return [*self.coefs_, *self.intercepts_]

    def _fitted_model(self) -> MLPModel:
        return MLPModel(self._input_map, self._activation, self.coefs_, self.intercepts_)

    def _net(self, data: Data, sample: Data, plan: Plan, rng: np.random.Generator) -> Net:
        sizes = _layer_sizes(self.hidden_layer_sizes)
        if not self.__sklearn_is_fitted__():
            input_map = fixed_map(plan.input_map, data, plan.dtype)
            sizes = [data.X.shape[1], *sizes, data.n_outputs]
            return MLPNet(random_mlp(input_map, self.activation, sizes, rng), plan)
        if sizes != (fitted := [np.size(bias) for bias in self.intercepts_[:-1]]):
            raise ValueError(
                f"hidden_layer_sizes={self.hidden_layer_sizes!r} contradicts warm_start or "
                f"partial_fit: the fitted layers have the sizes {fitted}"
            )
        return MLPNet(self._fitted_model()._replace(activation=self.activation), plan)

    def _publish(self, net: Net, sample: Data) -> None:
        self._input_map, self._activation, self.coefs_, self.intercepts_ = net.export()
        self.n_layers_, self.n_outputs_ = len(self.coefs_) + 1, len(self.intercepts_[-1])

    def _layers(self) -> tuple[Any, ...]:
        return self._fitted_model().layers(self._dtype)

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
        check_is_fitted(self)
        data = self._checked_data(X, y, sample_weight, reset=False)
        net = MLPNet(self._fitted_model(), replace(self._plan(data), dtype=self._dtype))
        gradient = np.empty_like(net.flat)
        loss = objective(net, data, gradient)
        return loss, LayerGradients(*net.unflatten(gradient)[2:])


class MLPClassifier(Classifier, _MLP):
    __doc__ = (
        """A multi-layer perceptron for classes.

    Two classes get one logistic output, more get a softmax, and a ``y`` of several 0/1 columns gets
    a logistic output for each label.
    """
        + _PARAMETERS % "\n    classes_ : ndarray"
    )

    _multilabel = False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _labelled(self, X: Array, y: Array, weights: Array | None) -> Data:
        multilabel = y.ndim == 2 and y.shape[1] > 1
        if self.__sklearn_is_fitted__() and (
            multilabel != self._multilabel or (multilabel and y.shape[1] != len(self.classes_))
        ):
            raise ValueError(f"y has shape {y.shape}, unlike the y that the model was fitted to")
        if not multilabel:
            data = super()._labelled(X, y, weights)
            return replace(data, loss="logistic", n_outputs=1) if data.n_outputs == 2 else data
        if y.dtype.kind not in "biuf" or not ((y == 0) | (y == 1)).all():
            raise ValueError(
                f"y has shape {y.shape}; with several columns it must hold 0 and 1 only"
            )
        self.classes_, self._multilabel = np.arange(y.shape[1]), True
        return Data(X, y.astype(np.uint8), "logistic", y.shape[1], weights)

    def _logits(self, rows: Array, *head: Any) -> Array:
        if len(self.classes_) == 2:  # one logistic output z is a softmax over (0, z)
            head = (engine_for(self._dtype).Dense(np.array([[0, 1]], self._dtype)), *head)
        return self._outputs(rows, *head)

    def predict(self, X: ArrayLike) -> Array:
        """The most probable class of each row; for several labels, a 0 or 1 for each."""
        if self._multilabel:
            return (self._outputs(self._rows(X)) > 0).astype(int)
        return super().predict(X)

    def predict_proba(self, X: ArrayLike) -> Array:
        """The float64 probability of each class, or of each label, in the order of ``classes_``."""
        if self._multilabel:
            return np.asarray(expit(self._outputs(self._rows(X)), dtype=np.float64))
        return super().predict_proba(X)

    def predict_log_proba(self, X: ArrayLike) -> Array:
        """The logarithm of `predict_proba`, finite also where that rounds to 0."""
        if self._multilabel:
            return np.asarray(log_expit(self._outputs(self._rows(X)), dtype=np.float64))
        return super().predict_log_proba(X)


class MLPRegressor(Regressor, _MLP):
    __doc__ = (
        """A multi-layer perceptron with linear outputs and squared error.
    """
        + _PARAMETERS
        % """
    target_offset_, target_scale_ : float, or ndarray of shape (n_outputs,)
        A prediction is the network's output times the scale, plus the offset."""
    )

    def _standardises_targets(self) -> bool:
        return self.input_map is not None
