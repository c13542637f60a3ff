"""The `Dataset` of rows that stay on the workers."""

import math
import pickle
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._arrays import Array
from .._models.columns import Columns
from .._models.targets import Targets
from .._training.config import SolverConfig
from .._training.data import Data, draw
from .._training.gradient.parameters import TrainableParameters
from .._training.recipe import sample_size
from .._training.summary import ColumnSummary
from . import shard
from .chunks import Chunks

if TYPE_CHECKING:
    from .._core.engine import Engine

_GUIDE_BATCH = 256
_LEAST_ROUNDS = 450


class _Budget(NamedTuple):
    rounds: int  # in all of max_iter: automatic batches grow to keep within it
    steps_per_round: int  # at most: the further the parameters move, the less the sample can tell


def _budget(config: SolverConfig) -> _Budget:
    """At a constant rate, as an MLP has, steps are short, and a fit mostly stops early."""
    return _Budget(_LEAST_ROUNDS, 12) if config.scheduled else _Budget(2400, 32)


class ClusterData:
    def __init__(self, chunks: Chunks, columns: Columns, targets: Targets, if_empty: str) -> None:
        shards = chunks.map(shard.make_shard, range(len(chunks.items)))
        summaries: list[shard.Summary | None] = shards.map(shard.summarise).gather()
        kept = [item for item, summary in zip(shards.items, summaries, strict=True) if summary]
        if not kept:
            raise ValueError(if_empty)
        self.shards, self.columns, self.targets = replace(shards, items=kept), columns, targets
        self.summary = ColumnSummary.merged([summary.columns for summary in summaries if summary])
        self._counts = np.array([summary.class_counts for summary in summaries if summary])
        self.n_rows, self.total_weight = int(self._counts.sum()), float(self.summary.weight)
        self.most_sampled_rows = sample_size(0, columns.n_encoded)
        self._shared: tuple[TrainableParameters, object] | None = None
        self._guide: Data | None = None

    def sample(self, size: int, rng: np.random.Generator) -> Data:
        """The very rows that `Data.sample` would draw. They are kept, to guide Adam."""
        if self.n_rows <= size:
            self._guide = self._pick(np.arange(self.n_rows), None)
        else:
            self._guide = draw(self._counts.sum(axis=0), self._pick, size, rng)
        return self._guide

    def _pick(self, places: Array, label: int | None) -> Data:
        """As `Data.pick`, for sorted `places` that count through all the shards."""
        sizes = self._counts.sum(axis=1) if label is None else self._counts[:, label]
        stops = np.cumsum(sizes)
        pieces = np.split(places, np.searchsorted(places, stops[:-1]))
        wanted = [i for i, piece in enumerate(pieces) if len(piece)]
        holders = replace(self.shards, items=[self.shards.items[i] for i in wanted])
        within = [pieces[i] - (stops[i] - sizes[i]) for i in wanted]
        return Data.joined(holders.map(partial(shard.pick, label=label), within).gather())

    def split(self, fraction: float, rng: np.random.Generator) -> tuple[ClusterData, ClusterData]:
        """Each shard holds out a stratified part of its own rows."""
        seeds = rng.integers(2**63, size=len(self.shards.items)).tolist()

        def part(held_out: bool) -> ClusterData:
            take = partial(shard.split_part, fraction=fraction, held_out=held_out)
            complaint = "early_stopping=True cannot hold out any rows of chunks this small"
            return ClusterData(self.shards.map(take, seeds), self.columns, self.targets, complaint)

        return part(False), part(True)

    def map_partitions[T](self, function: Callable[[list[Data]], T]) -> list[T]:
        return self.shards.per_worker(shard.call, self.shards.share(pickle.dumps(function)))

    def _round(
        self,
        parameters: TrainableParameters,
        weight_scale: float,
        gradient: Array | None,
        batch: shard.Batch | None,
    ) -> float:
        if self._shared is None or self._shared[0] is not parameters:
            self._shared = parameters, self.shards.share(pickle.dumps(parameters))
        arguments = self._shared[1], parameters.flat, weight_scale, gradient is not None, batch
        losses, gradients = zip(*self.shards.per_worker(shard.evaluate, *arguments), strict=True)
        if gradient is not None:
            gradient[:] = np.sum(gradients, axis=0, dtype=np.float64)
        return float(sum(losses))

    def mean_loss(self, parameters: TrainableParameters, gradient: Array | None = None) -> float:
        return self._round(parameters, 1 / self.total_weight, gradient, None)

    def paced(self, config: SolverConfig) -> SolverConfig:
        """Fewer, larger batches if need be, under about the same regularisation."""
        budget = _budget(config)
        steps = math.ceil(budget.rounds / config.max_iter) * budget.steps_per_round
        batch_size = math.ceil(self.n_rows / steps)
        if (growth := batch_size / config.batch_size) <= 1 or not config.may_grow_batch:
            return config
        # The L2 penalty is divided by the batch's weight, and the decay acts once a step.
        return replace(
            config, batch_size=batch_size, l2=config.l2 * growth, decay=config.decay * growth**0.5
        )

    def adam_epoch(
        self,
        parameters: TrainableParameters,
        adam: Engine.Adam,
        config: SolverConfig,
        rates: Array,
        rng: np.random.Generator | None,
    ) -> float:
        """A round on an equal part of every shard for each few steps.

        Between rounds the sample tells how the round's gradient has changed, as in Johnson and
        Zhang's SVRG: ``g(now) = g_round(then) + g_sample(now) - g_sample(then)``.
        """
        least = math.ceil(len(rates) / _budget(config).steps_per_round)
        rounds = min(max(least, math.ceil(_LEAST_ROUNDS / config.max_iter)), len(rates))
        seed = None if rng is None else int(rng.integers(2**63))
        draws = np.random.default_rng([seed or 0, adam.steps])
        if self._guide is None and rounds < len(rates):
            self.sample(sample_size(0, self.columns.n_encoded), draws)
        earlier = pickle.loads(pickle.dumps(parameters))
        gradient, now, then = (np.empty_like(parameters.flat) for _ in range(3))
        loss = 0.0
        for number, run in enumerate(np.array_split(rates, rounds)):
            batch = shard.Batch(number, rounds, seed)
            loss += self._round(parameters, rounds / self.total_weight, gradient, batch)
            earlier.assign(parameters.flat)
            adam.step(gradient.copy(), run[0])
            for rate in run[1:]:
                assert self._guide is not None
                rows = self._guide.take(draws.integers(self._guide.n_rows, size=_GUIDE_BATCH))
                rows.mean_loss(parameters, now)
                rows.mean_loss(earlier, then)
                adam.step(gradient + now - then, rate)
        return loss / rounds
