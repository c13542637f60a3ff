"""The training rows, read as they are, and the passes that a solver asks of them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._kernels.arguments import Array
from .net import Net

_BLOCK_ENTRIES = 1 << 20
_ROWS_OF_A_MISSED_CLASS = 4


def row_blocks(n_rows: int, width: int, least: int = 1) -> Iterator[slice]:
    """Slices that bound the size of a temporary array with `width` columns."""
    step = max(_BLOCK_ENTRIES // max(width, 1), least)
    return (slice(start, start + step) for start in range(0, n_rows, step))


def moments(values: Array, weights: Array | None) -> tuple[Array, Array]:
    """The weighted mean and deviation of each column, in float64, at any offset and scale."""
    first = values[0 if weights is None else weights.argmax()].astype(np.float64)
    size = np.maximum(values.max(axis=0) - first, first - values.min(axis=0))
    size[size == 0] = 1

    def average(origin: Array, power: int) -> Array:
        total = np.zeros(values.shape[1])
        for rows in row_blocks(*values.shape):
            terms = ((values[rows] - origin) / size) ** power
            total += terms.sum(axis=0) if weights is None else weights[rows] @ terms
        return total / (len(values) if weights is None else weights.sum())

    mean = first + size * average(first, 1)
    return mean, size * np.sqrt(average(mean, 2))


@dataclass(frozen=True)
class Data:
    """Under the softmax loss `y` holds class indices; otherwise it has a column per output.

    The network is fitted to ``(y - target_offset) / target_scale``, where those are set.
    """

    X: Array
    y: Array
    loss: str
    n_outputs: int
    weights: Array | None = None
    target_offset: Array | None = None
    target_scale: Array | None = None

    @cached_property
    def n_rows(self) -> int:
        """How many rows count: those of zero weight do not."""
        return len(self.X) if self.weights is None else int(np.count_nonzero(self.weights))

    @cached_property
    def total_weight(self) -> float:
        return len(self.X) if self.weights is None else float(self.weights.sum())

    @property
    def labels(self) -> Array | None:
        """Each row's class, if it has just one."""
        return self.y if self.y.ndim == 1 else None

    def counted_rows(self) -> Array:
        return np.arange(len(self.X)) if self.weights is None else np.flatnonzero(self.weights)

    def take(self, rows: Array | slice) -> "Data":
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, X=self.X[rows], y=self.y[rows], weights=weights)

    def counted(self) -> "Data":
        return self if self.n_rows == len(self.X) else self.take(self.counted_rows())

    def sample(self, size: int, rng: np.random.Generator) -> "Data":
        """About `size` rows that count, with some of every class."""
        if self.n_rows <= size:
            return self.counted()
        rows = self.counted_rows()
        chosen = rows[np.sort(rng.choice(len(rows), size, replace=False))]
        if self.labels is not None:
            labels = self.labels[rows]
            missed = np.setdiff1d(np.arange(self.n_outputs), self.labels[chosen])
            extra = [rows[labels == label][:_ROWS_OF_A_MISSED_CLASS] for label in missed]
            chosen = np.concatenate([chosen, *extra])
        return self.take(chosen)

    def split(self, fraction: float, rng: np.random.Generator) -> tuple["Data", "Data"]:
        """A training part, in which the rest has no weight, and a stratified held-out part."""
        rows = rng.permutation(self.counted_rows())
        labels = np.zeros(len(rows), np.uint8) if self.labels is None else self.labels[rows]
        order = np.argsort(labels, kind="stable")
        rows, labels = rows[order], labels[order]
        # Evenly spaced through the classes, but never a class's first row, which may be its last.
        places = (np.arange(max(round(fraction * len(rows)), 1)) + 0.5) / fraction
        places = np.minimum(places.astype(np.intp), len(rows) - 1)
        places += labels[places] != labels[places - 1]
        places = places[(places > 0) & (places < len(rows))]
        held = np.unique(rows[places[labels[places] == labels[places - 1]]])
        if len(held) == 0:
            raise ValueError(
                f"early_stopping=True cannot hold out any of these {len(rows)} samples; turn it off"
            )
        weights = np.ones(len(self.X)) if self.weights is None else self.weights.copy()
        weights[held] = 0
        return replace(self, weights=weights), self.take(held)

    def target_matrix(self) -> Array:
        """What least squares aims at: scaled targets, or one-hot labels."""
        if self.loss == "softmax":
            return (self.y[:, None] == np.arange(self.n_outputs)).astype(np.float64)
        if self.target_offset is None:
            return self.y.astype(np.float64).reshape(len(self.y), -1)
        return (self.y - self.target_offset) / self.target_scale

    def targets(self, net: Net, weight_scale: float) -> Any:
        scale = None if self.target_scale is None else 1 / self.target_scale
        return net.engine.Targets(
            self.y, self.loss, self.weights, weight_scale, self.target_offset, scale
        )

    def mean_loss(self, net: Net, gradient: Array | None = None) -> float:
        """Also fills `gradient`, with the gradient by the layers' parameters."""
        return net.network.evaluate(self.X, self.targets(net, 1 / self.total_weight), gradient)

    @cached_property
    def _order(self) -> Array:
        return self.counted_rows()

    def adam_epoch(
        self, net: Net, adam: Any, batch_size: int, rates: Array, rng: np.random.Generator | None
    ) -> float:
        """One pass, shuffled if there is an `rng`; returns the mean loss on the way."""
        if rng is not None:
            rng.shuffle(self._order)
        targets = self.targets(net, self.n_rows / self.total_weight)
        return float(adam.epoch(self.X, targets, self._order, batch_size, rates)) / self.n_rows
