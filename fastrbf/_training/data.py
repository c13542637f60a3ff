"""The training rows, read as they are, and the passes that a solver asks of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._kernels.arguments import Array
from .net import Net
from .order import windows

_BLOCK_ENTRIES = 1 << 20
ROWS_OF_A_MISSED_CLASS = 4


def row_blocks(n_rows: int, width: int, least: int = 1) -> Iterator[slice]:
    """Slices that bound the size of a temporary array with `width` columns."""
    step = max(_BLOCK_ENTRIES // max(width, 1), least)
    return (slice(start, start + step) for start in range(0, n_rows, step))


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
            extra = [rows[labels == label][:ROWS_OF_A_MISSED_CLASS] for label in missed]
            chosen = np.concatenate([chosen, *extra])
        return self.take(chosen)

    def split(self, fraction: float, rng: np.random.Generator) -> tuple["Data", "Data"]:
        """A training part, in which the rest has no weight, and a stratified held-out part."""
        weights = np.ones(len(self.X)) if self.weights is None else self.weights.copy()
        labels = np.zeros(len(self.X), np.uint8) if self.labels is None else self.labels
        counted = weights > 0
        counts = np.bincount(labels[counted])
        # Rounding is carried from class to class, and each keeps a row to train on.
        quotas = np.diff(np.ceil(fraction * np.cumsum(counts)).astype(np.intp), prepend=0)
        parts = [
            rng.choice(np.flatnonzero(counted & (labels == label)), quota, replace=False)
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
        if self.loss == "softmax":
            return (self.y[:, None] == np.arange(self.n_outputs)).astype(np.float64)
        if self.target_offset is None:
            return self.y.astype(np.float64).reshape(len(self.y), -1)
        return np.asarray((self.y - self.target_offset) / self.target_scale)

    def per_place(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        """``function(parts, *arguments)`` for each place that holds rows; here there is one."""
        return [function([self], *arguments)]

    def targets(self, net: Net, weight_scale: float) -> Any:
        scale = None if self.target_scale is None else 1 / self.target_scale
        plan, smoothing = net.plan, None
        if plan.regulation.smoothing:
            smoothing = (plan.regulation.smoothing * plan.class_shares).astype(plan.dtype)
        return net.engine.Targets(
            self.y, self.loss, self.weights, weight_scale, self.target_offset, scale, smoothing
        )

    def mean_loss(self, net: Net, gradient: Array | None = None) -> float:
        """Also fills `gradient`, with the gradient by the layers' parameters."""
        # A weight of 0 would not cancel a loss that overflows.
        rows = self if self.n_rows == len(self.X) else self._counted_copy
        return float(
            net.network.evaluate(rows.X, rows.targets(net, 1 / self.total_weight), gradient)
        )

    @cached_property
    def _counted_copy(self) -> "Data":
        return self.counted()

    @cached_property
    def _counted_rows(self) -> Array:
        return self.counted_rows()

    def adam_epoch(
        self, net: Net, adam: Any, batch_size: int, rates: Array, rng: np.random.Generator | None
    ) -> float:
        """One pass, shuffled if there is an `rng`; returns the mean loss on the way."""
        targets = self.targets(net, self.n_rows / self.total_weight)
        loss = 0.0
        for places in windows(self.n_rows, batch_size, rng):
            rows = places if self.n_rows == len(self.X) else self._counted_rows[places]
            steps = -(-len(rows) // batch_size)
            loss += adam.epoch(self.X, targets, rows, batch_size, rates[:steps])
            rates = rates[steps:]
        return loss / self.n_rows
