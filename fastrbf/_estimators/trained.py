"""What the estimators that are trained in steps share: warm starts and `partial_fit`."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.metaestimators import available_if

from .._models.fitted import FittedModel
from .._models.network import Network
from .._training.data import Data, Dataset
from .base import Estimator, fitted
from .inputs import Task, declared_classes, has_no_weight, training_data
from .rules import Seed, generator


def _uses_adam(estimator: Trained[Any]) -> bool:
    if estimator.solver not in ("adam", "auto"):
        raise AttributeError(f"partial_fit needs solver='adam', not {estimator.solver!r}")
    return True


class Trained[N: Network](Estimator[N]):
    """A subclass turns its parameters into a task and a configuration, and calls training."""

    solver: str
    warm_start: bool
    random_state: Seed

    loss_curve_: list[float] = fitted("history.losses", lambda losses, _: list(losses))
    validation_loss_curve_: list[float] | None = fitted("history.held_out_losses")

    @property
    def loss_(self) -> float:
        return self.loss_curve_[-1]

    @property
    def n_iter_(self) -> int:
        return len(self.loss_curve_)

    def _task(self) -> Task:
        raise NotImplementedError

    def _resumed(self) -> FittedModel[N] | None:
        """The fitted model, if there is one, checked after whatever the user has assigned."""
        if self._model is not None:
            self._model.check()
        return self._model

    def _train(
        self,
        earlier: FittedModel[N] | None,
        data: Dataset,
        report: Callable[[FittedModel[N]], bool] | None,
    ) -> FittedModel[N]:
        raise NotImplementedError

    def _train_on_batch(
        self, earlier: FittedModel[N] | None, batch: Data, rng: np.random.Generator
    ) -> FittedModel[N]:
        raise NotImplementedError

    def _partial_fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, classes: object = None
    ) -> Self:
        self._check_parameters()
        task, earlier = self._task(), self._resumed()
        declared = declared_classes(classes, task, earlier) if task.classifies else None
        if earlier is not None and has_no_weight(sample_weight):
            return self
        batch = training_data(self, task, earlier, X, y, sample_weight, declared, stream=True)
        steps = earlier.history.adam.steps if earlier and earlier.history.adam else 0
        rng = np.random.default_rng([int(generator(self.random_state).integers(2**63)), steps])
        with self._reporting() as report:
            self._model = self._train_on_batch(earlier, batch, rng)
            if report is not None:
                report(self._model)
        return self


_PARTIAL_FIT = """Learn from one more batch of a stream, going on from the optimiser's last state.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        sample_weight : array-like of shape (n_samples,), optional
        classes : array-like, optional
            Every label of the stream. A classifier needs it in its first call; a regressor
            ignores it.

        Returns
        -------
        self
        """


class StreamClassifier(Trained[Any]):
    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        return self._partial_fit(X, y, sample_weight, classes)

    partial_fit.__doc__ = _PARTIAL_FIT
    partial_fit = available_if(_uses_adam)(partial_fit)


class StreamRegressor(Trained[Any]):
    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        classes: None = None,
    ) -> Self:
        return self._partial_fit(X, y, sample_weight)

    partial_fit.__doc__ = _PARTIAL_FIT
    partial_fit = available_if(_uses_adam)(partial_fit)
