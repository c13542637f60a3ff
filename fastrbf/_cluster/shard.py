"""What runs on the workers: one chunk's rows, and the passes over them."""

import pickle
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._kernels.arguments import Array
from .._training.data import Data
from .summary import Columns


class Shard(NamedTuple):
    data: Data
    order: Array  # the rows that count, shuffled
    number: int


class Summary(NamedTuple):
    n_rows: int
    columns: Columns
    class_counts: Array | None
    empty: Data  # the loss, and the targets' scaling


class Batch(NamedTuple):
    """Part `step` of `steps` of every shard. The parts differ with `seed`; None keeps row order."""

    step: int
    steps: int
    seed: int | None

    def of(self, shard: Shard) -> Data:
        count = len(shard.order)
        rng = np.random.default_rng([self.seed or 0, shard.number])
        # The phase spreads the rows of small shards over all the steps.
        phase, shift = int(rng.integers(self.steps)), int(rng.integers(count))
        start, stop = ((count * step + phase) // self.steps for step in (self.step, self.step + 1))
        if self.seed is None:
            return shard.data.take(shard.data.counted_rows()[start:stop])
        return shard.data.take(shard.order[(np.arange(start, stop) + shift) % count])


def make_shard(data: Data | None, number: int) -> Shard | None:
    if data is None:
        return None
    order = np.random.default_rng(number).permutation(data.counted_rows())
    return Shard(data, order.astype(np.min_scalar_type(len(data.X))), number)


def summarise(shard: Shard | None) -> Summary | None:
    if shard is None:
        return None
    data = shard.data.counted()
    counts = None if data.labels is None else np.bincount(data.labels, minlength=data.n_outputs + 1)
    return Summary(data.n_rows, Columns.of(data.X, data.weights), counts, data.take(np.arange(0)))


def pick(shard: Shard, places: Array, label: int | None = None) -> Data:
    """Those places among the rows that count, or among those of one class."""
    rows = shard.data.counted_rows()
    if label is not None:
        rows = rows[shard.data.y[rows] == label]
    return shard.data.take(rows[places])


def split_part(shard: Shard, seed: int, fraction: float, held_out: bool) -> Data | None:
    with suppress(ValueError):  # too few rows to spare one
        return shard.data.split(fraction, np.random.default_rng(seed))[held_out]
    return None if held_out else shard.data


def joined(parts: list[Data]) -> Data:
    weights = [np.ones(len(part.X)) if part.weights is None else part.weights for part in parts]
    return replace(
        parts[0],
        X=np.concatenate([part.X for part in parts]),
        y=np.concatenate([part.y for part in parts]),
        weights=None if all(part.weights is None for part in parts) else np.concatenate(weights),
    )


def call(shards: list[Shard], message: bytes) -> Any:
    function, arguments = pickle.loads(message)
    return function([shard.data for shard in shards], *arguments)


def evaluate(
    shards: list[Shard],
    pickled_net: bytes,
    flat: Array,
    weight_scale: float,
    backward: bool,
    batch: Batch | None,
) -> tuple[float, Array | None]:
    """The sum of the rows' weighted losses, and its gradient by the layers' parameters."""
    net = pickle.loads(pickled_net)  # a copy of its own, since a worker's threads run side by side
    net.assign(flat)
    parts = [shard.data for shard in shards]
    if batch is not None:
        parts = [joined([batch.of(shard) for shard in shards])]
    loss, total = 0.0, np.zeros(len(flat))
    gradient = np.empty_like(flat) if backward else None
    for part in parts:
        if len(part.X):
            loss += net.network.evaluate(part.X, part.targets(net, weight_scale), gradient)
            if gradient is not None:
                total += gradient
    return loss, total.astype(flat.dtype) if backward else None
