"""What runs on the workers: one chunk's rows, and the passes over them."""

import pickle
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from .._arrays import Array
from .._training.data import Data, total_loss
from .._training.summary import ColumnSummary


class Shard(NamedTuple):
    data: Data
    order: Array  # the rows that count, shuffled
    number: int


class Summary(NamedTuple):
    columns: ColumnSummary
    class_counts: Array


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
            return shard.data.pick(np.arange(start, stop))
        return shard.data.take(shard.order[(np.arange(start, stop) + shift) % count])


def make_shard(data: Data | None, number: int) -> Shard | None:
    if data is None or not data.n_rows:
        return None
    order = np.random.default_rng(number).permutation(data.counted_rows())
    return Shard(data, order.astype(np.min_scalar_type(len(data.X))), number)


def summarise(shard: Shard | None) -> Summary | None:
    return shard and Summary(shard.data.summary, shard.data.class_counts())


def pick(shard: Shard, places: Array, label: int | None) -> Data:
    return shard.data.pick(places, label)


def split_part(shard: Shard, seed: int, fraction: float, held_out: bool) -> Data | None:
    with suppress(ValueError):  # too few rows to spare one
        return shard.data.split(fraction, np.random.default_rng(seed))[held_out]
    return None if held_out else shard.data


def call(shards: list[Shard], pickled_function: bytes) -> object:
    return pickle.loads(pickled_function)([shard.data for shard in shards])


def evaluate(
    shards: list[Shard],
    pickled_parameters: bytes,
    flat: Array,
    weight_scale: float,
    backward: bool,
    batch: Batch | None,
) -> tuple[float, Array | None]:
    """The sum of the rows' weighted losses, and its gradient by the layers' parameters."""
    parameters = pickle.loads(pickled_parameters)  # a copy, as a worker's threads run side by side
    parameters.assign(flat)
    parts = [shard.data for shard in shards]
    if batch is not None:
        parts = [Data.joined([batch.of(shard) for shard in shards])]
    gradient = np.empty_like(flat) if backward else None
    return total_loss(parts, parameters, weight_scale, gradient), gradient
