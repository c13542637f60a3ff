"""PNNClassifier and GRNNRegressor: a unit at every training row, and no training."""

from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from .._arrays import Array
from .._kernels.arguments import real_array
from .._models.smoother import KernelSmoother
from .._training.data import Data
from .._training.smoother import fit_smoother
from . import rules as rule
from .base import fitted
from .classifier import Classifier
from .inputs import Task, training_data
from .radial import NetworkAttributes
from .regressor import Regressor

_PARAMETERS = """
    Far from every training row, the answer is that of the nearest rows.

    Parameters
    ----------
    spread : float or "auto"
        The mapped distance at which a unit gives 0.5. "auto" minimises the leave-one-out squared
        error, over a sample of the rows if there are many.
    input_map : "auto", "standard" or None
        Whether to centre and scale the features first. Unless `spread` is given, "auto" also
        spreads out a feature whose values crowd together, such as beside a missing-value code.%s

    Attributes
    ----------
    spread_, beta_ : float
        ``beta_`` is ``log(2) / spread_ ** 2``.
    centers_, mapped_centers_ : ndarray of shape (n_samples, n_features)
        The training rows in the units of ``X``, and in the space of `map_inputs`.
    weights_ : ndarray of shape (n_samples, k)
        What the units average.%s
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if ``X`` had column names.
"""


class _MemoryBased(NetworkAttributes):
    _rules: ClassVar[dict[str, rule.Rule]] = {
        "spread": rule.AUTO | rule.SPREAD,
        "input_map": rule.one_of("auto", "standard", None),
        "priors": rule.one_of(None, "uniform") | rule.ARRAY,
    }
    _network_kind = KernelSmoother
    _task: ClassVar[Task]

    @property
    def spread_(self) -> float:
        return self._smoother.spread

    @spread_.setter
    def spread_(self, spread: float) -> None:
        rule.check_parameters(type(self).__name__, {"spread_": spread}, {"spread_": rule.SPREAD})
        self._model = replace(self._fitted, network=self._smoother.with_spread(spread))

    _smoother: KernelSmoother = fitted("network")

    def _shares(self, data: Data) -> Array:
        """How much each row's unit counts."""
        return data.row_weights

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Keep the rows, and choose the spread.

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
        data = training_data(self, self._task, None, X, y, sample_weight).counted()
        spread = rule.unless_auto(self.spread)
        self._model = fit_smoother(data, self._shares(data), self.input_map, spread)
        return self


class PNNClassifier(Classifier, _MemoryBased):
    __module__ = "fastrbf"
    _task = Task("softmax")
    __doc__ = (
        """A probabilistic neural network: a class's probability is its units' share of the sum.
    """
        + _PARAMETERS
        % (
            """
    priors : None, "uniform", or array-like of shape (n_classes,)
        How common each class is. None takes that from the training rows.""",
            """
    classes_ : ndarray of shape (k,)""",
        )
    )

    def __init__(
        self,
        spread: float | str = "auto",
        *,
        input_map: str | None = "auto",
        priors: ArrayLike | str | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _shares(self, data: Data) -> Array:
        shares, priors = data.row_weights, self.priors
        if priors is None:
            return shares
        priors = real_array(
            [1] * data.targets.n_outputs if isinstance(priors, str) else priors, "priors"
        )
        if priors.shape != (data.targets.n_outputs,) or not (
            priors.min() >= 0 and 0 < priors.max() < np.inf
        ):
            raise ValueError(
                f"priors is {priors}; it must have a finite number of at least 0 for each of the "
                f"{data.targets.n_outputs} classes"
            )
        by_row: Array = shares * priors[data.y] / np.bincount(data.y, shares)[data.y]
        if not by_row.any():
            raise ValueError(f"priors is {priors}, but sample_weight leaves those classes no rows")
        return by_row


class GRNNRegressor(Regressor, _MemoryBased):
    __module__ = "fastrbf"
    _task = Task("squared")
    __doc__ = (
        """A general regression neural network: the targets' mean, weighted by the units.
    """
        + _PARAMETERS
        % (
            "",
            """
    target_offset_, target_scale_ : float, or ndarray of shape (k,)
        A prediction is the network's output times the scale, plus the offset.""",
        )
    )

    def __init__(self, spread: float | str = "auto", *, input_map: str | None = "auto") -> None:
        self._keep_parameters(locals())
