"""Rows on the workers, behind the interface that training expects of `Data`."""

import pickle
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._kernels.arguments import Array
from .._training.data import ROWS_OF_A_MISSED_CLASS, Data
from .._training.net import Net
from .._training.recipe import sample_size
from . import shard
from .chunks import Chunks
from .summary import Columns

_GUIDE_BATCH = 256


class ClusterData:
    """`X` stands for all rows before an input map, which reads only their moments or range.

    Its first two rows have the exact moments. The last two, of negligible weight, have the range.
    """

    weights = np.array([1.0, 1.0, 1e-300, 1e-300])

    def __init__(self, chunks: Chunks, if_empty: str) -> None:
        shards = chunks.map(shard.make_shard, range(len(chunks.items)))
        summaries = shards.map(shard.summarise).gather()
        kept = [item for item, summary in zip(shards.items, summaries, strict=True) if summary]
        if not kept:
            raise ValueError(if_empty)
        self.shards = replace(shards, items=kept)
        self._summaries: list[shard.Summary] = list(filter(None, summaries))
        columns = Columns.merged([summary.columns for summary in self._summaries])
        empty = self._summaries[0].empty
        self._shared: tuple[Net, Any] | None = None
        self._guide: Data | None = None
        self.rounds_per_epoch = 1
        self.n_rows = sum(summary.n_rows for summary in self._summaries)
        self.total_weight = float(columns.weight)
        self.loss, self.n_outputs = empty.loss, empty.n_outputs
        self.extremes = np.array([columns.low, columns.high])
        self.X = np.vstack([columns.stand_in(), self.extremes])

    def sample(self, size: int, rng: np.random.Generator) -> Data:
        """The very rows that `Data.sample` would draw. They are kept, to guide Adam."""
        self._guide = self._draw(size, rng)
        return self._guide

    def _draw(self, size: int, rng: np.random.Generator) -> Data:
        sizes = [summary.n_rows for summary in self._summaries]
        if self.n_rows <= size:
            return self._fetch(np.arange(self.n_rows), sizes)
        parts = [self._fetch(np.sort(rng.choice(self.n_rows, size, replace=False)), sizes)]
        if parts[0].labels is not None:
            counts = np.array([summary.class_counts for summary in self._summaries])
            for label in np.setdiff1d(np.flatnonzero(counts.any(axis=0)), parts[0].labels):
                places = np.arange(min(ROWS_OF_A_MISSED_CLASS, counts[:, label].sum()))
                parts.append(self._fetch(places, counts[:, label].tolist(), label))
        return shard.joined(parts)

    def _fetch(self, places: Array, sizes: list[int], label: int | None = None) -> Data:
        """`places` are sorted, and count through shards of these `sizes`."""
        stops = np.cumsum(sizes)
        pieces = np.split(places, np.searchsorted(places, stops[:-1]))
        wanted = [i for i, piece in enumerate(pieces) if len(piece)]
        holders = replace(self.shards, items=[self.shards.items[i] for i in wanted])
        within = [pieces[i] - (stops[i] - sizes[i]) for i in wanted]
        return shard.joined(holders.map(partial(shard.pick, label=label), within).gather())

    def split(
        self, fraction: float, rng: np.random.Generator
    ) -> tuple["ClusterData", "ClusterData"]:
        """Each shard holds out a stratified part of its own rows."""
        seeds = rng.integers(2**63, size=len(self.shards.items)).tolist()

        def part(held_out: bool) -> ClusterData:
            take = partial(shard.split_part, fraction=fraction, held_out=held_out)
            complaint = "early_stopping=True cannot hold out any rows of chunks this small"
            data = ClusterData(self.shards.map(take, seeds), complaint)
            data.rounds_per_epoch = self.rounds_per_epoch
            return data

        return part(False), part(True)

    def per_place(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        """``function(parts, *arguments)`` on each worker."""
        message = self.shards.share(pickle.dumps((function, arguments)))
        return self.shards.per_worker(shard.call, message)

    def _round(
        self, net: Net, weight_scale: float, gradient: Array | None, batch: shard.Batch | None
    ) -> float:
        if self._shared is None or self._shared[0] is not net:
            self._shared = net, self.shards.share(pickle.dumps(net))
        answers = self.shards.per_worker(
            shard.evaluate, self._shared[1], net.flat, weight_scale, gradient is not None, batch
        )
        losses, gradients = zip(*answers, strict=True)
        if gradient is not None:
            gradient[:] = np.sum(gradients, axis=0, dtype=np.float64)
        return float(sum(losses))

    def mean_loss(self, net: Net, gradient: Array | None = None) -> float:
        """Also fills `gradient`, with the gradient by the layers' parameters."""
        return self._round(net, 1 / self.total_weight, gradient, None)

    def adam_epoch(
        self, net: Net, adam: Any, batch_size: int, rates: Array, rng: np.random.Generator | None
    ) -> float:
        """A step for each rate, and a round on an equal part of every shard for each few steps.

        Between rounds the sample tells how the round's gradient has changed, as in SVRG:
        ``g(now) = g_round(then) + g_sample(now) - g_sample(then)``.
        """
        rounds = min(self.rounds_per_epoch, len(rates))
        seed = None if rng is None else int(rng.integers(2**63))
        draws = np.random.default_rng([seed or 0, adam.steps])
        if self._guide is None and rounds < len(rates):
            self.sample(sample_size(0, self.X.shape[1]), draws)
        earlier = pickle.loads(pickle.dumps(net))
        gradient, now, then = (np.empty_like(net.flat) for _ in range(3))
        loss = 0.0
        for number, run in enumerate(np.array_split(rates, rounds)):
            batch = shard.Batch(number, rounds, seed)
            loss += self._round(net, rounds / self.total_weight, gradient, batch)
            earlier.assign(net.flat)
            adam.step(gradient.copy(), run[0])
            for rate in run[1:]:
                assert self._guide is not None
                rows = self._guide.take(draws.integers(self._guide.n_rows, size=_GUIDE_BATCH))
                rows.mean_loss(net, now)
                rows.mean_loss(earlier, then)
                adam.step(gradient + now - then, rate)
        return loss / rounds
