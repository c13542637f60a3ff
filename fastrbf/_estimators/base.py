"""What all the estimators share: parameters, and one fitted model behind their attributes."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.validation import check_is_fitted

from .._arrays import Array
from .._kernels.arguments import real_array
from .._models.fitted import FittedModel
from .._models.network import Network, NotFinite
from .._models.record import require, require_kind
from .._models.targets import Classes
from .._storage.state import State, packed, unpacked
from .._tables.reading import read
from .rows import fitted_rows, table_of
from .rules import Rule, check_parameters

if TYPE_CHECKING:
    from .._core.engine import Engine


def numbers(value: ArrayLike, name: str) -> Array:
    """An array, or a NumPy scalar. An array is not copied, so later edits to it take effect."""
    array = real_array(value, name)
    return array if array.ndim else array[()]


def fitted(path: str, convert: Callable[[Any, str], object] | None = None) -> Any:
    """The property for ``"part.field"`` of the fitted model. Given `convert`, it can be assigned.

    An assignment is not checked at once, since it may be the first of several that go together.
    """
    get = attrgetter(path)

    def assign(estimator: Estimator[Any], value: object) -> None:
        assert convert is not None
        model, (part, field) = estimator._fitted, path.split(".")
        changed = replace(getattr(model, part), **{field: convert(value, field)})
        estimator._model = replace(model, **{part: changed})

    return property(lambda estimator: get(estimator._fitted), assign if convert else None)


@cache
def default_parameters(kind: type) -> dict[str, Any]:
    """Those of fastrbf's own class: a user's subclass may pass on only some."""
    ours = next(base for base in kind.__mro__ if base.__module__ == "fastrbf")
    return {name: item.default for name, item in inspect.signature(ours).parameters.items()}


class Estimator[N: Network](BaseEstimator):
    """Each public subclass has the module ``fastrbf``, so that pickles name nothing private."""

    _rules: ClassVar[dict[str, Rule]]
    _network_kind: ClassVar[type[Network]]
    _model: FittedModel[N] | None = None

    n_features_in_: int = fitted("columns.count")

    @property
    def feature_names_in_(self) -> Array:
        if (names := self._fitted.columns.names) is None:
            raise AttributeError("there is no feature_names_in_, since X had no column names")
        return names

    @property
    def _fitted(self) -> FittedModel[N]:
        if self._model is None:
            check_is_fitted(self)  # its error is an AttributeError too
        return self._model  # type: ignore[return-value]

    def __sklearn_is_fitted__(self) -> bool:
        return self._model is not None

    def _keep_parameters(self, arguments: dict[str, object]) -> None:
        """Store a constructor's arguments as they are."""
        self.__dict__.update((name, value) for name, value in arguments.items() if name != "self")

    def _parameters(self) -> dict[str, Any]:
        kind: type = type(self)
        return {name: getattr(self, name) for name in default_parameters(kind)}

    def _check_parameters(self) -> None:
        check_parameters(type(self).__name__, self._parameters(), self._rules)

    @contextmanager
    def _reporting(self) -> Iterator[Callable[[FittedModel[N]], bool] | None]:
        """What training calls after each iteration, to show the model to the user's callback.

        If the fit then fails or is interrupted, the earlier model is put back.
        """
        callback, earlier = getattr(self, "callback", None), self._model

        def report(model: FittedModel[N]) -> bool:
            self._model = model
            return bool(callback and callback(self))

        try:
            yield None if callback is None else report
        except BaseException:
            self._model = earlier
            raise

    def _check_model(self) -> None:
        """Raise a ValueError unless the model is whole, and one that this estimator could fit."""
        model = self._fitted
        require_kind("the model", model, FittedModel)
        model.check()
        require(
            type(model.network) is self._network_kind
            and isinstance(model.targets, Classes) == is_classifier(self),
            f"the model is not that of a {type(self).__name__}",
        )

    def __getstate__(self) -> State:
        parameters = vars(self).copy()
        return packed(parameters, parameters.pop("_model", None))

    def __setstate__(self, state: State) -> None:
        kind: type = type(self)
        parameters, model = unpacked(state)
        self.__dict__.update(default_parameters(kind) | parameters)
        if model is not None:
            self._model = model

    def _outputs(self, X: ArrayLike, *head: Engine.Layer) -> Array:
        """The network's outputs, put through any further layers in `head`.

        The core notices NaN as it reads, so a plain array is searched for gaps only then.
        """
        model = self._fitted
        network = model.network
        if model.columns.encodings:
            return model.table_outputs(
                read(model.columns, *table_of(self, X, model.columns)), *head
            )
        try:
            return network.outputs(self._rows(X, finite=False), *head)
        except NotFinite:
            return network.outputs(self._rows(X), *head)

    def _rows(self, X: ArrayLike, finite: bool = True) -> Array:
        model = self._fitted
        return fitted_rows(self, model.columns, X, model.network.neutral_row, finite)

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
        network = self._fitted.network
        return network.input_map.apply(self._rows(X), network.dtype)
