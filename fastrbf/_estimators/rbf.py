"""RBFClassifier and RBFRegressor."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from .._kernels.arguments import Array, beta_matrix, real_array
from .._training import defaults, recipe
from .._training.data import Data
from .._training.lstsq import fit_output_layer, require_room
from .._training.net import Net
from .._training.plan import RBFPlan
from .._training.rbf import RBFModel, RBFNet, beta_shapes, typical_inputs
from .._training.start import assigned_centers, starting_model
from . import options as rule
from .classifier import Classifier
from .radial import Radial
from .regressor import Regressor
from .trained import Trained

_PARAMETERS = """
    Parameters
    ----------
    n_centers : int or "auto"
        The number of units; cut to the rows there are, where centres come from rows.
    centers : {"kmeans", "random", "grid", "all", "greedy"} or array-like of shape (m, n_features)
        Where the units start. "kmeans" and "random" cover every class, "grid" is `grid_centers`,
        "all" is every row, and "greedy" picks rows by orthogonal least squares. An array is in
        the units of ``X``.
    beta : "auto", scalar, or array-like of shape (m,), (1, p) or (m, p)
        Starting values in the mapped space of ``p`` features; a unit is
        ``exp(-sum(beta * (x - center) ** 2))``.
    widths : {"auto", "feature", "unit", "shared"}
        A `beta` for each unit and feature, for each unit, or one in all. "auto" is "feature" under
        Adam, "shared" under "lstsq" unless it chooses an interpolant's widths, and else "unit".
    input_map : {"auto", "learned", "standard"} or None
        "learned" trains a smooth warp of each feature and then a linear mix; "standard" centres and
        scales; None measures distances in the units of ``X``. "auto" is "learned" under Adam, and
        otherwise "standard".
    learn_centers, learn_widths : bool or "auto"
        "auto" trains both, except under "lstsq". Widths are trained as logarithms.
    normalize : bool, default False
        Divide the activations by their sum.
    solver : {"adam", "gd", "lbfgs", "cg", "lstsq"}
        Mini-batch Adam with a warm-up and a linear decay; full-batch descent at a constant rate;
        SciPy's L-BFGS or conjugate gradient; or least squares for the output layer alone.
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
        Called as ``callback(estimator)`` after each iteration; a true result stops the fit.
    verbose : bool, default False
        Show a progress bar with the loss.
    random_state : int, RandomState or Generator, optional

    Attributes
    ----------
    centers_ : ndarray of shape (m, n_features)
        In the units of ``X``. A learned map has no inverse, so there a trained centre is given as
        the mean of training rows, weighted by the unit's response to them. Assigned centres take
        effect with the next warm `fit` or `partial_fit`.
    mapped_centers_ : ndarray of shape (m, p)
        The centres that the network uses, in the space of `map_inputs`.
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
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if ``X`` had column names.
"""


class _RBF(Radial, Trained):
    _rules: ClassVar[dict[str, rule.Rule]] = {
        **rule.TRAINING,
        "n_centers": rule.AUTO | rule.COUNT,
        "centers": rule.one_of("kmeans", "random", "grid", "all", "greedy") | rule.ARRAY,
        "beta": rule.AUTO | rule.POSITIVE | rule.ARRAY,
        "widths": rule.one_of("auto", "feature", "unit", "shared"),
        "input_map": rule.one_of("auto", "learned", "standard", None),
        "learn_centers": rule.AUTO | rule.FLAG,
        "learn_widths": rule.AUTO | rule.FLAG,
        "normalize": rule.FLAG,
        "solver": rule.one_of("adam", "gd", "lbfgs", "cg", "lstsq"),
        "learning_rate_init": rule.AUTO | rule.POSITIVE,
        "max_iter": rule.AUTO | rule.COUNT,
        "alpha": rule.AUTO | rule.NON_NEGATIVE,
        "tol": rule.AUTO | rule.NON_NEGATIVE,
        "class_weight": rule.CLASS_WEIGHT,
    }
    _fitted_centers: Array  # centers_ beside mapped_centers_, to tell what the user has assigned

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
        solver: str = "adam",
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
        class_weight: dict[Any, float] | str | None = None,
        callback: Callable[[Any], Any] | None = None,
        verbose: bool = False,
        random_state: Any = None,
    ) -> None:
        self._keep_options(locals())

    def _plan(self, data: Data, stream_steps: int | None = None) -> RBFPlan:
        options, fitted = self._planned_options(), self.__sklearn_is_fitted__()
        self._require_same_columns(options["centers"])
        rows = data.n_rows if stream_steps is None else None
        if fitted:
            model = self._fitted_model()
            options = defaults.continuing(options, model.centers, model.beta, rows)
        classes = data.n_outputs if data.loss == "softmax" else 0
        plan = defaults.rbf_plan(options, data.n_rows, data.X.shape[1], classes, stream=not rows)
        if plan.solver != "adam" or options["learning_rate_init"] != "auto":
            return plan
        factor = 1.0
        if stream_steps is not None:
            factor = recipe.stream_factor(data.n_rows, stream_steps)
        elif fitted:
            factor = recipe.resuming_factor(plan.max_iter * -(-data.n_rows // plan.batch_size))
        if fitted:
            largest = float(np.abs(model.weights).max())
            factor *= recipe.delicacy_factor(largest, classes)
        return replace(plan, learning_rate=plan.learning_rate * factor)

    def _parameters(self) -> list[Any]:
        return [self.centers_, self.mapped_centers_, self.beta_, self.weights_, self.bias_]

    def _sample(self, data: Data, plan: RBFPlan, rng: np.random.Generator) -> Data:
        return data.sample(recipe.sample_size(plan.n_centers, data.X.shape[1]), rng)

    def _assigned(self, name: str, *shapes: tuple[int, ...]) -> Array:
        """A fitted attribute, which the user may have replaced."""
        array = real_array(getattr(self, name), name)
        if array.shape not in shapes or not np.isfinite(array).all():
            raise ValueError(
                f"{name} has shape {array.shape}; to go with the other fitted attributes it must "
                f"be finite, of shape {' or '.join(map(str, shapes))}"
            )
        return array

    def _fitted_model(self) -> RBFModel:
        input_map, m, d = self._input_map, len(self.centers_), self.n_features_in_
        p = d if input_map.mix is None else input_map.mix.shape[1]
        k = len(self.classes_) if isinstance(self, Classifier) else np.size(self.target_offset_)
        centers = self._assigned("centers_", (m, d)).astype(np.float64)
        mapped = None
        if not np.array_equal(self.mapped_centers_, self._fitted_centers[:, d:]):
            mapped = self._assigned("mapped_centers_", (m, p))
        centers, mapped = assigned_centers(
            input_map, self._fitted_centers, centers, mapped, self._dtype
        )
        beta = self._assigned("beta_", *beta_shapes(m, p))
        if beta.min() <= 0:
            raise ValueError("beta_ must be positive, since widths are trained as logarithms")
        weights = self._assigned("weights_", (m, k), *[(m,)] * (k == 1))
        bias = self._assigned("bias_", (k,), *[()] * (k == 1))
        beta = beta_matrix(beta)
        return RBFModel(input_map, centers, mapped, beta, weights.reshape(m, k), bias.reshape(k))

    def _start(self, data: Data, sample: Data, plan: RBFPlan, rng: np.random.Generator) -> RBFModel:
        if not self.__sklearn_is_fitted__():
            return starting_model(data, sample, plan, rng)
        model = self._fitted_model()
        columns = model.mapped_centers.shape[1] if plan.widths == "feature" else 1
        return model._replace(
            input_map=model.input_map.awake_to(data),
            beta=np.broadcast_to(model.beta, (len(model.centers), columns)),
        )

    def _net(self, data: Data, sample: Data, plan: RBFPlan, rng: np.random.Generator) -> Net:
        if sample.loss == "softmax":
            totals = np.bincount(sample.y, sample.weights, sample.n_outputs)
            totals = totals + totals.sum() / len(sample.y)  # one more row of each: none is unseen
            plan = replace(plan, class_shares=totals / totals.sum())
        if self.__sklearn_is_fitted__() and self.loss_curve_:
            plan = replace(plan, recent_loss=float(np.mean(self.loss_curve_[-8:])))
        return RBFNet(self._start(data, sample, plan, rng), plan)

    def _train(self, data: Data, plan: Any, rng: np.random.Generator, callback: Any = None) -> None:
        if plan.solver != "lstsq":
            super()._train(data, plan, rng, callback)
            return
        require_room(plan.n_centers, data.n_rows, 2)
        sample = self._sample(data, plan, rng)
        start = self._start(data, sample, plan, rng)
        net = RBFNet(fit_output_layer(start, data, sample, plan, rng), plan)
        self._adam = self.validation_loss_curve_ = None
        self._publish(net, sample)
        self._record(plan, [*getattr(self, "loss_curve_", []), data.mean_loss(net)])
        if callback is not None:
            callback(self)

    def _publish(self, net: Net, sample: Data) -> None:
        model, plan = net.export(), net.plan
        # A small batch of a stream says too little about the units to replace what is known.
        informative = plan.scheduled or sample.n_rows >= 4 * len(model.centers)
        if model.input_map.mix is not None and plan.learn_centers and informative:
            model = model._replace(centers=typical_inputs(model, sample))
        self._input_map, self.centers_ = model.input_map, model.centers.copy()
        self._fitted_centers = np.hstack([model.centers, model.mapped_centers])
        self.mapped_centers_, self._normalized = model.mapped_centers, plan.normalize
        beta = model.beta
        self.beta_ = {"feature": beta, "unit": beta[:, 0], "shared": beta[0, 0]}[plan.widths]
        self.weights_, self.bias_ = model.weights, model.bias


class RBFClassifier(Classifier, _RBF):
    __doc__ = (
        """A network of Gaussian units with a softmax output for each class.

    The defaults need no tuning and no scaling of the features.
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

    def decision_function(self, X: ArrayLike) -> Array:
        """The logits; for two classes, the second minus the first.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        float64 ndarray of shape (n_samples, n_classes), or (n_samples,) for two classes
        """
        logits = self._logits(self._rows(X)).astype(np.float64, copy=False)
        return logits[:, 1] - logits[:, 0] if logits.shape[1] == 2 else logits


class RBFRegressor(Regressor, _RBF):
    __doc__ = (
        """A network of Gaussian units with a linear output for each target.

    The defaults need no tuning and no scaling of the features or the targets.
    """
        + _PARAMETERS
        % (
            "",
            """
    target_offset_, target_scale_ : float, or ndarray of shape (k,)
        A prediction is the network's output times the scale, plus the offset.""",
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
        solver: str = "adam",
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
        callback: Callable[[Any], Any] | None = None,
        verbose: bool = False,
        random_state: Any = None,
    ) -> None:
        self._keep_options(locals())

    def _publish(self, net: Net, sample: Data) -> None:
        super()._publish(net, sample)
        if np.ndim(self.target_offset_) == 0:  # so that `forward` gives what `predict` does
            self.weights_, self.bias_ = self.weights_[:, 0], self.bias_[0]
