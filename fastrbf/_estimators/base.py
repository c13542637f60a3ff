"""What all the estimators share: checking input, fitting as a whole or not at all, predicting."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import assert_all_finite
from sklearn.utils.validation import check_is_fitted, validate_data

from .._core import engine_for
from .._core.arrays import is_readable
from .._kernels.arguments import Array, real_array
from .._training.data import Data
from .._training.input_map import InputMap
from .options import Rule, check_options

FORMAT_VERSION = 1

# The fitted attributes that don't end in an underscore.
PRIVATE_STATE = frozenset({
    "_activation", "_adam", "_dtype", "_extent", "_fitted_centers", "_input_map", "_map_kind",
    "_multilabel", "_normalized", "_stream", "_unit_shares",
})  # fmt: skip


@cache
def option_names(estimator: type) -> tuple[str, ...]:
    """Those of fastrbf's own class: a user's subclass may pass on only some."""
    ours = next(kind for kind in estimator.__mro__ if kind.__module__.startswith("fastrbf."))
    return tuple(inspect.signature(ours).parameters)


def _is_plain(array: Any) -> bool:
    if not (is_readable(array) and 1 <= array.ndim <= 2 and array.size):
        return False
    return array.dtype.kind != "f" or bool(np.isfinite([array.min(), array.max()]).all())


class Estimator(BaseEstimator):
    """A subclass turns checked rows into fitted attributes, and those into the core's layers."""

    _rules: ClassVar[dict[str, Rule]]
    _input_map: InputMap
    _dtype: np.dtype[Any]
    n_features_in_: int

    def _keep_options(self, arguments: dict[str, Any]) -> None:
        """Store a constructor's arguments as they are."""
        self.__dict__.update((name, value) for name, value in arguments.items() if name != "self")

    def _options(self) -> dict[str, Any]:
        kind: type = type(self)
        return {name: getattr(self, name) for name in option_names(kind)}

    def _fit(self, data: Data) -> None:
        raise NotImplementedError

    def _layers(self) -> tuple[Any, ...]:
        raise NotImplementedError

    @contextmanager
    def _fitting(self, *, afresh: bool) -> Iterator[None]:
        """Check the options; if the fit then fails or is interrupted, put the old model back."""
        check_options(type(self).__name__, self._options(), self._rules)
        before = vars(self).copy()
        try:
            if afresh:
                for name in self._fitted_names():
                    delattr(self, name)
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _fitted_names(self) -> set[str]:
        return {name for name in vars(self) if name.endswith("_") or name in PRIVATE_STATE}

    def __sklearn_is_fitted__(self) -> bool:
        return "_input_map" in vars(self)

    def __getstate__(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, "attributes": vars(self).copy()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format_version"] > FORMAT_VERSION:
            raise ValueError(
                f"this model has format version {state['format_version']}, newer than the "
                f"{FORMAT_VERSION} that this fastrbf reads; upgrade fastrbf"
            )
        self.__dict__.update(state["attributes"])

    def _rows(self, X: Any) -> Array:
        """`X` for a fitted model; not yet checked for NaN. Well-formed input takes a short way."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        array, names = X, vars(self).get("feature_names_in_")
        if names is not None:
            known = hasattr(X, "to_numpy") and list(getattr(X, "columns", ())) == names.tolist()
            array = X.to_numpy() if known else None
        if is_readable(array) and array.shape[1:] == (self.n_features_in_,) and len(array):
            return array
        return real_array(validate_data(self, X, reset=False, ensure_all_finite=False), "X")

    def _training_arrays(self, X: Any, y: Any, *, reset: bool, **options: Any) -> tuple[Array, Any]:
        """Checked as scikit-learn does. Plain, finite arrays of numbers take a short way."""
        if _is_plain(X) and _is_plain(y) and X.ndim == 2 and len(X) == len(y):
            if reset:
                self.n_features_in_ = X.shape[1]
            if X.shape[1] == self.n_features_in_ and "feature_names_in_" not in vars(self):
                return X, y
        X, y = validate_data(self, X, y, reset=reset, multi_output=True, **options)
        return real_array(X, "X"), y

    def _require_same_columns(self, centers: Any) -> None:
        names = vars(self).get("feature_names_in_")
        if names is not None and list(getattr(centers, "columns", names)) != list(names):
            raise ValueError(
                f"centers has the columns {list(centers.columns)}; X has {names.tolist()}"
            )

    def _require_finite(self, rows: Array) -> Array:
        assert_all_finite(rows, input_name="X", estimator_name=type(self).__name__)
        return rows

    def _network(self, *head: Any) -> Any:
        """Made afresh from the fitted attributes, so that it follows whatever is assigned."""
        return engine_for(self._dtype).Network(
            self._layers() + head, self._input_map.offset, self._input_map.scale
        )

    def _outputs(self, rows: Array, *head: Any) -> Array:
        """The network's outputs, through any further layers in `head`."""
        network = self._network(*head)
        out = np.empty((len(rows), network.outputs), self._dtype)
        if not network.predict(rows, out):
            self._require_finite(rows)
            if not np.isfinite(self._outputs(rows) if head else out).all():
                raise ValueError(f"X has values too large for a network of dtype={self._dtype}")
        return out

    def map_inputs(self, X: ArrayLike) -> Array:
        """Put rows through the input map.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_mapped_features)
            In the network's precision.
        """
        rows = self._require_finite(self._rows(X))
        return self._input_map.apply(rows, self._dtype)


class Predictor(Estimator):
    """An estimator that learns from targets."""

    def _checked_data(self, X: Any, y: Any, sample_weight: Any, *, reset: bool) -> Data:
        raise NotImplementedError

    def _declare_classes(self, classes: ArrayLike | None) -> None:
        """Take note of a stream's labels."""

    def _rescaled(self, data: Data) -> Data:
        """`data`, with the targets' scaling taken afresh from it."""
        return data

    def _continues(self) -> bool:
        return False

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model. If that fails or is interrupted, the earlier fit stays whole.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Class labels, or the values to predict.
        sample_weight : array-like of shape (n_samples,), optional
            Not negative. Rows of weight 0 have no effect.

        Returns
        -------
        self
        """
        afresh = not self._continues()
        with self._fitting(afresh=afresh):
            self._fit(self._checked_data(X, y, sample_weight, reset=afresh))
        return self


def checked_weights(sample_weight: Any, n_rows: int) -> Array | None:
    if sample_weight is None:
        return None
    weights = real_array(sample_weight, "sample_weight").astype(np.float64, copy=False)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}; it must be ({n_rows},)")
    if not 0 <= weights.min() <= weights.max() < np.inf:
        raise ValueError("sample_weight has negative, NaN or infinite entries")
    if not weights.any():
        raise ValueError("sample_weight is zero throughout; some weight must be non-zero")
    return weights
