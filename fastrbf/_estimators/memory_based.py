"""PNNClassifier and GRNNRegressor: a unit at every training row, and no training."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from .._core import engines
from .._kernels.arguments import FLOAT64, Array, radial_layer, real_array
from .._training.columns import extremes
from .._training.data import Data
from .._training.input_map import fixed_map
from .._training.rbf import mapped_unit_values
from .._training.spread import best_spread, beta_of
from . import options as rule
from .base import Predictor
from .classifier import Classifier
from .radial import Radial
from .regressor import Regressor

_FAR = 1e7  # times the data's extent: beyond this, rounding would make all rows equally near

_PARAMETERS = """
    Far from every training row, the answer is that of the nearest rows.

    Parameters
    ----------
    spread : float or "auto"
        The mapped distance at which a unit gives 0.5. "auto" minimises the leave-one-out squared
        error, over a sample of the rows if there are many.
    input_map : "standard" or None
        Whether to centre and scale the features first.%s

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


class _MemoryBased(Radial, Predictor):
    _rules: ClassVar[dict[str, rule.Rule]] = {
        "spread": rule.AUTO | rule.SPREAD,
        "input_map": rule.one_of("standard", None),
        "priors": rule.one_of(None, "uniform") | rule.ARRAY,
    }
    spread: Any
    input_map: str | None
    _unit_shares: Array | None

    def _shares(self, data: Data) -> Array:
        """How much each row's unit counts."""
        return np.ones(len(data.X)) if data.weights is None else data.weights

    def _fit(self, data: Data) -> None:
        data = data.counted()
        self._input_map = fixed_map(self.input_map, data, FLOAT64)
        shares = self._shares(data)
        data, shares = data.take(np.flatnonzero(shares)), shares[shares > 0]
        self._dtype, self._normalized = FLOAT64, True
        self.centers_ = np.array(data.X, np.float64)
        self.mapped_centers_ = self._input_map.apply(self.centers_, FLOAT64)
        self.weights_, self.bias_ = data.target_matrix(), np.zeros(data.n_outputs)
        self._unit_shares = None if np.ptp(shares) == 0 else shares / shares.max()
        self.spread_ = self.spread
        if self.spread == "auto":
            rng = np.random.default_rng(0)
            self.spread_ = best_spread(self.mapped_centers_, self.weights_, shares, rng)
        self.beta_ = beta_of(self.spread_)
        self._extent = float(np.abs(self.mapped_centers_).max()) + self.spread_

    def _unit_centers(self) -> Array:
        """A unit that counts less is one that stands back, along an axis of its own."""
        if self._unit_shares is None:
            return self.mapped_centers_
        depths = np.sqrt(-np.log(self._unit_shares) / self.beta_)
        return np.column_stack([self.mapped_centers_, depths])

    def _layers(self) -> tuple[Any, ...]:
        centers = self._unit_centers()
        units = radial_layer(engines[64], centers, self.beta_, self.weights_, self.bias_, True)
        if self._unit_shares is None:
            return (units,)
        return engines[64].Dense(np.eye(self.n_features_in_, centers.shape[1])), units

    def _unit_values(self, mapped: Array) -> Array:
        centers = self._unit_centers()
        mapped = np.pad(mapped, ((0, 0), (0, centers.shape[1] - mapped.shape[1])))
        return mapped_unit_values(mapped, centers, self.beta_, True)

    def _rows(self, X: Any) -> Array:
        """Rows that are too far to measure from are drawn in, along their direction."""
        rows = super()._rows(X)
        (offset, scale), limit = self._input_map[:2], _FAR * self._extent
        if not limit < np.abs((extremes(rows, None) - offset) * scale).max() < np.inf:
            return rows
        excess = np.abs((rows - offset) * scale).max(axis=1, keepdims=True) / limit
        return np.where(excess > 1, offset + (rows - offset) / np.maximum(excess, 1), rows)


class PNNClassifier(Classifier, _MemoryBased):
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
        input_map: str | None = "standard",
        priors: ArrayLike | str | None = None,
    ) -> None:
        self._keep_options(locals())

    def _shares(self, data: Data) -> Array:
        shares, priors = super()._shares(data), self._options()["priors"]
        if priors is None:
            return shares
        priors = real_array([1] * data.n_outputs if isinstance(priors, str) else priors, "priors")
        if priors.shape != (data.n_outputs,) or not (
            priors.min() >= 0 and 0 < priors.max() < np.inf
        ):
            raise ValueError(
                f"priors is {priors}; it must have a finite number of at least 0 for each of the "
                f"{data.n_outputs} classes"
            )
        by_row: Array = shares * priors[data.y] / np.bincount(data.y, shares)[data.y]
        if not by_row.any():
            raise ValueError(f"priors is {priors}, but sample_weight leaves those classes no rows")
        return by_row

    def _logits(self, rows: Array, *head: Any) -> Array:
        logits = np.log(np.maximum(self._outputs(rows), np.finfo(np.float64).tiny))
        if not head:
            return logits
        network = engines[64].Network(head)
        out = np.empty((len(rows), network.outputs))
        network.predict(logits, out)
        return out


class GRNNRegressor(Regressor, _MemoryBased):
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

    def __init__(self, spread: float | str = "auto", *, input_map: str | None = "standard") -> None:
        self._keep_options(locals())
