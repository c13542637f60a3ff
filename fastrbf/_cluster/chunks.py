"""Chunks that are computed once and held, and functions sent to them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import dask
from dask.base import get_scheduler


@dataclass(frozen=True)
class Chunks:
    """Futures on a `distributed` cluster. Other schedulers keep nothing, so there, the values.

    Nothing is scattered: the scheduler can make again whatever a lost worker held.
    """

    items: list[Any]
    client: Any
    threads: dict[str, int]  # of each worker

    @classmethod
    def hold(cls, delayed: Sequence[Any]) -> Chunks:
        client = getattr(get_scheduler(), "__self__", None)
        if not hasattr(client, "who_has"):
            return cls(list(dask.compute(*delayed)), None, {})
        return cls(client.compute(list(delayed)), client, client.nthreads())  # type: ignore[union-attr]

    def share(self, message: bytes) -> Any:
        """An argument that travels to each worker once, however many calls take it."""
        return message if self.client is None else self.client.submit(bytes, message, pure=False)

    def map(self, function: Callable[..., Any], *each: Sequence[Any]) -> Chunks:
        """Hold ``function(chunk, ...)``; the other sequences have an argument for each chunk."""
        if self.client is None:
            return Chunks(list(map(function, self.items, *each, strict=True)), None, {})
        futures = self.client.map(function, self.items, *each, pure=False)
        return Chunks(futures, self.client, self.threads)

    def gather(self) -> list[Any]:
        return self.items if self.client is None else list(self.client.gather(self.items))

    def per_worker(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        """``function(chunks, *arguments)`` for each group of chunks that lie together."""
        if self.client is None:
            return [function(self.items, *arguments)]
        # Asked each time, since chunks turn up elsewhere after a worker is lost.
        holders, by_worker = self.client.who_has(self.items), defaultdict(list)
        for future in self.items:
            by_worker[min(holders.get(future.key) or [str(future.key)])].append(future)
        tasks = [
            self.client.submit(function, futures[thread::threads], *arguments, pure=False)
            for worker, futures in by_worker.items()
            for threads in [min(self.threads.get(worker, 1), len(futures))]
            for thread in range(threads)
        ]
        return list(self.client.gather(tasks))
