"""Estimators that a gradient solver trains: the run itself, and `partial_fit`."""

import zlib
from copy import deepcopy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.metaestimators import available_if

from .._training.data import Data
from .._training.monitor import AdamState, Monitor
from .._training.net import Net
from .._training.plan import Plan
from .._training.resources import serial_blas
from .._training.solvers import solve
from .._training.stream import Stream
from .base import Predictor
from .options import generator


def _uses_adam(estimator: "Trained") -> bool:
    if estimator.solver != "adam":
        raise AttributeError(f"partial_fit needs solver='adam', not {estimator.solver!r}")
    return True


class Trained(Predictor):
    """A subclass gives the plan, the starting network, and the attributes of a trained one."""

    solver: str
    warm_start: bool
    callback: Any
    random_state: Any
    loss_curve_: list[float]
    n_iter_: int
    _map_kind: str | None
    _adam: AdamState | None = None
    _stream: Stream | None = None

    def _plan(self, data: Data, stream_steps: int | None = None) -> Any:
        """For a whole fit, or for one pass over a batch of a stream after so many steps."""
        raise NotImplementedError

    def _sample(self, data: Data, plan: Any, rng: np.random.Generator) -> Data:
        return data

    def _net(self, data: Data, sample: Data, plan: Any, rng: np.random.Generator) -> Net:
        """From the fitted attributes if there are any, else from scratch."""
        raise NotImplementedError

    def _publish(self, net: Net, sample: Data) -> None:
        raise NotImplementedError

    def _continues(self) -> bool:
        return bool(self.warm_start) and self.__sklearn_is_fitted__()

    def _planned_options(self) -> dict[str, Any]:
        """Where training goes on, "auto" keeps the fitted model's map and precision."""
        options = self._options()
        if self.__sklearn_is_fitted__():
            if options["input_map"] not in ("auto", self._map_kind):
                raise ValueError(
                    f"input_map={options['input_map']!r} contradicts warm_start or partial_fit: "
                    f"the fitted model has input_map={self._map_kind!r}"
                )
            options["input_map"] = self._map_kind
            if options["dtype"] == "auto" and self._dtype == np.float64:
                options["dtype"] = "float64"  # its weights may need the digits
        return options

    def _fit(self, data: Data, plan: Plan | None = None) -> None:
        self._stream = None
        self._train(data, plan or self._plan(data), generator(self.random_state), self.callback)

    def _train(
        self, data: Data, plan: Plan, rng: np.random.Generator, callback: Any = None
    ) -> None:
        held_out = None
        if plan.validation_fraction is not None:
            data, held_out = data.split(plan.validation_fraction, rng)
        earlier = getattr(self, "loss_curve_", [])
        state = self._adam if plan.resumes else None

        def publish(monitor: Monitor) -> None:
            self._publish(monitor.net, sample)
            self._record(plan, earlier + monitor.losses)
            self._adam = deepcopy(monitor.adam)
            self.validation_loss_curve_ = monitor.held_out_losses.copy() if held_out else None

        def call_back(monitor: Monitor) -> bool:
            publish(monitor)
            return bool(callback(self))

        with serial_blas(), np.errstate(all="ignore"):
            sample = self._sample(data, plan, rng)
            net = self._net(data, sample, plan, rng)
            with Monitor(net, held_out, None if callback is None else call_back) as monitor:
                solve(net, data, monitor, rng, state)
            publish(monitor)

    def _record(self, plan: Plan, losses: list[float]) -> None:
        self._dtype, self._map_kind = plan.dtype, plan.input_map
        self.loss_curve_, self.loss_, self.n_iter_ = losses, losses[-1], len(losses)

    def _parameters(self) -> list[Any]:
        """The fitted attributes that a user may assign."""
        raise NotImplementedError

    def _checksum(self) -> int:
        return zlib.crc32(np.concatenate(self._parameters(), axis=None, dtype="<f8").data)

    def _starts_from_data(self) -> bool:
        """Whether a new network takes anything from its rows that training cannot change."""
        return True

    @available_if(_uses_adam)
    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Make one pass of Adam over these rows, going on from the optimiser's last state.

        A stream's first few thousand rows are kept in the model. Each time their number doubles,
        the model starts over from all of them, so that a small first batch decides nothing.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        classes : array-like, optional
            Every label of the stream. A classifier needs it in its first call.
        sample_weight : array-like of shape (n_samples,), optional

        Returns
        -------
        self
        """
        first = not self.__sklearn_is_fitted__()
        with self._fitting(afresh=first):
            self._declare_classes(classes)
            data = self._checked_data(X, y, sample_weight, reset=first)
            rng = generator(self.random_state)
            rng = np.random.default_rng([int(rng.integers(2**63)), self._steps])
            stream = self._stream
            if first and self._starts_from_data():
                stream = Stream.begin(data)
            elif stream is not None:
                # Starting over would undo what the user has assigned.
                stream = stream.extended(data) if stream.checksum == self._checksum() else None
            if stream is not None and stream.outgrown:
                data = self._start_over(stream, data, rng)
                stream = stream._replace(used=len(stream.X))
            plan = replace(
                self._plan(data, self._steps),
                max_iter=1, scheduled=False, resumes=True, validation_fraction=None, verbose=False,
            )  # fmt: skip
            self._train(data, plan, rng)
            self._stream = None
            if stream is not None and not stream.complete:
                self._stream = stream._replace(checksum=self._checksum())
            if self.callback is not None:
                self.callback(self)
        return self

    @property
    def _steps(self) -> int:
        return 0 if self._adam is None else int(self._adam.steps)

    def _start_over(self, stream: Stream, batch: Data, rng: np.random.Generator) -> Data:
        """A whole fit on the stream, off the record; returns `batch` with its target scaling."""
        curve, data = self.loss_curve_, self._rescaled(stream.like(batch))
        del self._input_map
        plan = replace(self._plan(data), resumes=False, validation_fraction=None, verbose=False)
        self._train(data, plan, rng)
        self.loss_curve_ = curve
        return replace(batch, target_offset=data.target_offset, target_scale=data.target_scale)
