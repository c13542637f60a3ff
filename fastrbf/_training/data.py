"""The training rows, read as they are, and the passes that training asks of them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Protocol, Self

import numpy as np
from scipy.special import entr, xlogy

from .._arrays import Array, aligned, row_blocks
from .._models.columns import Columns
from .._models.targets import ROBUST_LOSSES, Classes, Targets
from .config import SolverConfig
from .gradient.parameters import TrainableParameters
from .order import WINDOW_ROWS, windows
from .summary import ColumnSummary

if TYPE_CHECKING:
    from .._core.engine import Engine

ROWS_OF_A_MISSED_CLASS = 4
_SPARSE_WINDOW = 1 << 22  # entries that are dense at a time


class Dataset(Protocol):
    """Rows in memory (`Data`), or on Dask's workers. Rows of weight 0 count for nothing."""

    @property
    def columns(self) -> Columns: ...
    @property
    def targets(self) -> Targets: ...
    @property
    def n_rows(self) -> int: ...
    @property
    def total_weight(self) -> float: ...
    @property
    def summary(self) -> ColumnSummary: ...
    @property
    def most_sampled_rows(self) -> int: ...

    def sample(self, size: int, rng: np.random.Generator) -> Data:
        """About `size` rows in memory, with some of every class."""

    def split(self, fraction: float, rng: np.random.Generator) -> tuple[Self, Self]:
        """A training part, and a stratified held-out part."""

    def map_partitions[T](self, function: Callable[[list[Data]], T]) -> list[T]:
        """Call `function` wherever rows lie, with the rows that lie there."""

    def mean_loss(self, parameters: TrainableParameters, gradient: Array | None = None) -> float:
        """Also fills `gradient`, with the gradient by the layers' own parameters."""

    def paced(self, config: SolverConfig) -> SolverConfig:
        """Adam's configuration, suited to what a pass over these rows costs."""

    def adam_epoch(
        self,
        parameters: TrainableParameters,
        adam: Engine.Adam,
        config: SolverConfig,
        rates: Array,
        rng: np.random.Generator | None,
    ) -> float:
        """One pass, with a step for each rate; returns the mean loss. `rng` shuffles the rows."""


@dataclass(frozen=True)
class Data:
    """`y` holds class indices if each row has one class, and otherwise has a column per output."""

    X: Array
    y: Array
    weights: Array | None
    columns: Columns
    targets: Targets
    most_sampled_rows: ClassVar[int] = 25_000  # for a search

    def __setstate__(self, state: dict[str, object]) -> None:
        self.__dict__.update((name, aligned(value)) for name, value in state.items())

    @cached_property
    def n_rows(self) -> int:
        return len(self.X) if self.weights is None else int(np.count_nonzero(self.weights))

    @cached_property
    def total_weight(self) -> float:
        return len(self.X) if self.weights is None else float(self.weights.sum())

    @cached_property
    def summary(self) -> ColumnSummary:
        parts = self.dense_parts()
        return ColumnSummary.merged([ColumnSummary.of(part.X, part.weights) for part in parts])

    def dense_parts(self) -> Iterable[Data]:
        """The rows in place, or sparse ones a block at a time."""
        if isinstance(self.X, np.ndarray):
            return (self,)
        parts = (self.take(block) for block in row_blocks(*self.X.shape, least=64))
        return (part for part in parts if part.n_rows)

    @property
    def labels(self) -> Array | None:
        """Each row's class, if it has just one."""
        return self.y if self.y.ndim == 1 else None

    @property
    def row_weights(self) -> Array:
        return np.ones(len(self.X)) if self.weights is None else self.weights

    def counted_rows(self) -> Array:
        return np.arange(len(self.X)) if self.weights is None else np.flatnonzero(self.weights)

    def take(self, rows: Array | slice) -> Data:
        weights = None if self.weights is None else self.weights[rows]
        return Data(self.X[rows], self.y[rows], weights, self.columns, self.targets)

    def counted(self) -> Data:
        """In memory, as an array."""
        whole = self.n_rows == len(self.X) and isinstance(self.X, np.ndarray)
        return self if whole else self._counted_copy

    @cached_property
    def _counted_copy(self) -> Data:
        return self.take(self.counted_rows())

    @staticmethod
    def joined(parts: list[Data]) -> Data:
        plain = all(part.weights is None for part in parts)
        return replace(
            parts[0],
            X=np.concatenate([part.X for part in parts]),
            y=np.concatenate([part.y for part in parts]),
            weights=None if plain else np.concatenate([part.row_weights for part in parts]),
        )

    def sample(self, size: int, rng: np.random.Generator) -> Data:
        if self.n_rows <= size:
            return self.counted()
        return draw(self.class_counts(), self.pick, size, rng)

    def class_counts(self) -> Array:
        """Of the rows that count. Rows without a single class are all of class 0."""
        if self.labels is None:
            return np.array([self.n_rows])
        labels = self.labels if self.weights is None else self.labels[self.weights > 0]
        return np.bincount(labels, minlength=self.targets.n_outputs + 1)

    def pick(self, places: Array, label: int | None = None) -> Data:
        """The rows at those places among the rows that count, or among those of one class."""
        if self.weights is None and label is None:
            return self.take(places)
        rows = self.counted_rows()
        return self.take((rows if label is None else rows[self.y[rows] == label])[places])

    def split(self, fraction: float, rng: np.random.Generator) -> tuple[Data, Data]:
        """The training part is not a copy: in it the held-out rows have no weight."""
        weights, counts = self.row_weights.copy(), self.class_counts()
        labels = 0 if self.labels is None else self.labels
        # Rounding is carried from class to class, and each keeps a row to train on.
        quotas = np.diff(np.ceil(fraction * np.cumsum(counts)).astype(np.intp), prepend=0)
        parts = [
            rng.choice(np.flatnonzero((weights > 0) & (labels == label)), quota, replace=False)
            for label, quota in enumerate(np.minimum(quotas, counts - 1))
            if quota > 0
        ]
        if not parts:
            raise ValueError(
                f"early_stopping=True with validation_fraction={fraction} holds out none of these "
                f"{self.n_rows} samples"
            )
        held = np.sort(np.concatenate(parts))
        weights[held] = 0
        return replace(self, weights=weights), self.take(held)

    def target_matrix(self) -> Array:
        """What least squares aims at: scaled targets, or one-hot labels."""
        if not isinstance(self.targets, Classes):
            return np.asarray((self.y - self.targets.offset) / self.targets.scale)
        if self.targets.loss == "softmax":
            return (self.y[:, None] == np.arange(self.targets.n_outputs)).astype(np.float64)
        return self.y.astype(np.float64).reshape(len(self.y), -1)

    def class_shares(self) -> Array:
        """With one more row of each class, so that none is unseen."""
        totals = np.bincount(self.y, self.weights, self.targets.n_outputs)
        totals = totals + totals.sum() / len(self.y)
        return np.asarray(totals / totals.sum())

    def best_constant(self) -> Array:
        """The outputs of least loss for a network that ignores X."""
        if isinstance(self.targets, Classes):
            return np.log(self.class_shares())
        y, weights = self.target_matrix(), self.row_weights
        if self.targets.loss in ROBUST_LOSSES:
            order = np.argsort(y, axis=0)
            below = np.cumsum(weights[order], axis=0) < self.targets.quantile * self.total_weight
            return np.take_along_axis(y, order, 0)[below.sum(axis=0), np.arange(y.shape[1])]
        mean: Array = weights @ y / self.total_weight
        return np.log(np.maximum(mean, 1e-6)) if self.targets.loss == "poisson" else mean

    def losses(self, outputs: Array) -> Array:
        """Of each row, under an RBF network's loss. The core gives only their sum."""
        if isinstance(self.targets, Classes):
            shifted = outputs - outputs.max(axis=1, keepdims=True)
            own = np.take_along_axis(shifted, self.y[:, None].astype(np.intp), 1)[:, 0]
            return np.asarray(np.log(np.exp(shifted).sum(axis=1)) - own)
        y, loss = self.target_matrix(), self.targets.loss
        if loss == "poisson":
            parts = np.exp(outputs) - y + xlogy(y, y) - y * outputs
        elif loss == "quantile":
            parts = (outputs - y) * ((outputs > y) - self.targets.quantile)
        else:
            parts = np.abs(outputs - y) if loss == "absolute" else (outputs - y) ** 2 / 2
        return np.asarray(parts.sum(axis=1))

    def constant_loss(self) -> float:
        """About the mean loss of the best constant."""
        if self.targets.loss == "softmax":
            return max(float(entr(self.class_shares()).sum()), 1e-12)
        if self.targets.loss == "squared":  # the targets are standardised
            return self.targets.n_outputs / 2
        outputs = np.broadcast_to(self.best_constant(), self.y.shape)
        return max(float(np.average(self.losses(outputs), weights=self.weights)), 1e-3)

    def map_partitions[T](self, function: Callable[[list[Data]], T]) -> list[T]:
        return [function([self])]

    def core_targets(
        self, engine: Engine, weight_scale: float, smoothing: Array | None = None
    ) -> Engine.Targets:
        targets, offset, scale, quantile = self.targets, None, None, 0.5
        if not isinstance(targets, Classes):
            quantile = targets.quantile
            offset = np.ascontiguousarray(targets.offset, np.float64)
            scale = 1 / np.ascontiguousarray(targets.scale, np.float64)
        return engine.Targets(
            self.y, targets.loss, self.weights, weight_scale, offset, scale, smoothing, quantile
        )

    def loss(
        self, parameters: TrainableParameters, weight_scale: float, gradient: Array | None = None
    ) -> float:
        """The sum of the rows' losses, each times its weight and `weight_scale`."""
        if not isinstance(self.X, np.ndarray):
            return total_loss(self.dense_parts(), parameters, weight_scale, gradient)
        rows = self.counted()  # a weight of 0 would not cancel a loss that overflows
        targets = rows.core_targets(parameters.engine, weight_scale, parameters.smoothing)
        return parameters.network.evaluate(rows.X, targets, gradient)

    def mean_loss(self, parameters: TrainableParameters, gradient: Array | None = None) -> float:
        return self.loss(parameters, 1 / self.total_weight, gradient)

    def paced(self, config: SolverConfig) -> SolverConfig:
        return config

    @cached_property
    def _visited_rows(self) -> Array | None:
        return None if self.n_rows == len(self.X) else self.counted_rows()

    def adam_epoch(
        self,
        parameters: TrainableParameters,
        adam: Engine.Adam,
        config: SolverConfig,
        rates: Array,
        rng: np.random.Generator | None,
    ) -> float:
        weight_scale, batch_size = self.n_rows / self.total_weight, config.batch_size
        sparse, loss = not isinstance(self.X, np.ndarray), 0.0
        most_rows = _SPARSE_WINDOW // self.X.shape[1] + 1 if sparse else WINDOW_ROWS
        for places in windows(self.n_rows, batch_size, rng, most_rows):
            rows = places if self._visited_rows is None else self._visited_rows[places]
            part, rows = (self.take(rows), np.arange(len(rows))) if sparse else (self, rows)
            targets = part.core_targets(parameters.engine, weight_scale, parameters.smoothing)
            steps = -(-len(rows) // batch_size)
            loss += adam.epoch(part.X, targets, rows, batch_size, rates[:steps])
            rates = rates[steps:]
        return loss / self.n_rows


def total_loss(
    parts: Iterable[Data],
    parameters: TrainableParameters,
    weight_scale: float,
    gradient: Array | None,
) -> float:
    """The sum of `Data.loss` over the parts, and of its gradient."""
    loss, total = 0.0, np.zeros(len(parameters.flat))
    for part in parts:
        if len(part.X):
            loss += part.loss(parameters, weight_scale, gradient)
            if gradient is not None:
                total += gradient
    if gradient is not None:
        gradient[:] = total
    return loss


def draw(
    class_counts: Array,
    pick: Callable[[Array, int | None], Data],
    size: int,
    rng: np.random.Generator,
) -> Data:
    """`size` rows at random, and a few of each class that those miss. `pick` is as `Data.pick`."""
    parts = [pick(np.sort(rng.choice(class_counts.sum(), size, replace=False)), None)]
    if parts[0].labels is not None:
        for label in np.setdiff1d(np.flatnonzero(class_counts), parts[0].labels).tolist():
            parts.append(pick(np.arange(min(ROWS_OF_A_MISSED_CLASS, class_counts[label])), label))
    return parts[0] if len(parts) == 1 else Data.joined(parts)
