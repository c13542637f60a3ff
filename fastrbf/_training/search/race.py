"""Runs candidates on folds, a thread each, and compares them on the same held-out rows."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import expit

from ..._arrays import Array
from ..._core import cpu, engines
from ..._models.targets import ROBUST_LOSSES
from ..data import Data
from .candidates import Candidate, Linear, Problem, Split
from .folds import Fold

if TYPE_CHECKING:
    from tqdm import tqdm

_FOLDS_AT_ONCE = 2  # not the number of threads, on which the result must not depend
_GAINS: tuple[float, ...] = (0.2, 0.4, 0.6, 0.8, 0.9, 1.0)
# Label smoothing leaves logits a little too small, and a linear model's penalty far too small.
_SHARPENING, _LINEAR_SHARPENING = (1.15, 1.3), (1.3, 1.7, 2.5, 4.0, 6.0, 10.0)
_PRIOR_LOG_ODDS = 3.0  # against the best of several candidates being better than a constant


class Score(NamedTuple):
    """`gain` draws the outputs towards the best constant: ``constant + gain * (z - constant)``."""

    losses: Array  # of each held-out row, times its share of their weight
    gain: float

    @property
    def loss(self) -> float:
        return float(self.losses.sum())

    def lead_over(self, other: Score) -> float:
        """By how many standard errors its loss is lower, as in a paired t-test."""
        differences = other.losses - self.losses
        error = np.sqrt(len(differences)) * differences.std()
        return float(differences.sum() / max(error, 1e-300))


@contextmanager
def one_thread_each[A, B](
    problem: Problem,
) -> Iterator[Callable[[Callable[[A], B], Iterable[A]], list[B]]]:
    """A `map` whose calls run side by side. Each is serial, so no barrier ties the threads."""
    pool = ThreadPoolExecutor(engines[64].max_threads(), initializer=_become_serial)
    try:
        yield lambda function, items: list(pool.map(function, items))
    except BaseException:
        problem.stop.set()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _become_serial() -> None:
    cpu.limit_threads(1)
    np.seterr(all="ignore")


class Race(ExitStack):
    """Each candidate's held-out outputs, on the folds run so far. A context manager."""

    def __init__(self, problem: Problem, folds: list[Fold], rng: np.random.Generator) -> None:
        super().__init__()
        self.problem, self.folds, self.seed = problem, folds, int(rng.integers(2**63))
        self.splits: list[Split] = []
        self.outputs: dict[Candidate, list[Array]] = {}
        self.bar: tqdm[None] | None = None
        self.map = self.enter_context(one_thread_each(problem))
        if problem.options.verbose:
            from tqdm import auto

            self.bar = self.enter_context(auto.tqdm(desc="search", total=0, unit="network"))

    def expect(self, networks: int) -> None:
        if self.bar is not None:
            self.bar.total += networks

    def report(self, name: str) -> None:
        if self.bar is not None:
            self.bar.set_postfix_str(name, refresh=False)
            self.bar.update()

    def _generator(self, fold: int, name: str) -> np.random.Generator:
        return np.random.default_rng([self.seed, fold, *name.encode()])

    def next_folds(self) -> bool:
        """Take in the next folds, if any are left."""
        numbers = range(len(self.splits), min(len(self.splits) + _FOLDS_AT_ONCE, len(self.folds)))
        self.splits += self.map(
            lambda i: Split(self.problem, self.folds[i], self._generator(i, "")), numbers
        )
        return bool(numbers)

    def run(self, candidates: list[Candidate]) -> None:
        """Bring the candidates up to the present folds. The last, the slowest, starts first."""

        def trial(task: tuple[Candidate, int]) -> Array:
            candidate, fold = task
            outputs = candidate.trial(self.splits[fold], self._generator(fold, candidate.name))
            self.report(candidate.name)
            return outputs.astype(np.float64)

        tasks = [
            (candidate, fold)
            for candidate in reversed(candidates)
            for fold in range(len(self.outputs.setdefault(candidate, [])), len(self.splits))
        ]
        self.expect(len(tasks))
        for (candidate, _), outputs in zip(tasks, self.map(trial, tasks), strict=True):
            self.outputs[candidate].append(outputs)

    @cached_property
    def constant(self) -> Array:
        return self.problem.sample.best_constant()

    def held_out(self) -> Data:
        """With no features, which are not needed."""
        parts = [split.fold.held_out for split in self.splits]
        return Data.joined([Data(p.X[:, :0], p.y, p.weights, p.columns, p.targets) for p in parts])

    def calibrated(self, candidate: Candidate, gain: float) -> Array:
        return np.asarray(
            self.constant + gain * (np.vstack(self.outputs[candidate]) - self.constant)
        )

    def score(self, candidate: Candidate) -> Score:
        """At the gain of least loss."""
        rows = self.held_out()
        shares, gains = rows.row_weights / rows.total_weight, _GAINS
        if rows.labels is not None:
            gains += _LINEAR_SHARPENING if isinstance(candidate, Linear) else _SHARPENING

        def at(gain: float) -> tuple[float, Score]:
            outputs = self.calibrated(candidate, gain)
            losses = np.nan_to_num(rows.losses(outputs), nan=1e100, posinf=1e100)
            # As in Laplace's rule of succession, one more row is taken to go against the model.
            doubt = 0 if rows.labels is None else shares @ np.ptp(outputs, axis=1) / len(shares)
            return float(shares @ losses + doubt / 2), Score(shares * losses, gain)

        return min(map(at, gains), key=lambda pair: pair[0])[1]

    def constant_score(self) -> Score:
        rows = self.held_out()
        outputs = np.broadcast_to(self.constant, (len(rows.X), len(self.constant)))
        return Score(rows.row_weights / rows.total_weight * rows.losses(outputs), 0.0)

    def belief(self, score: Score) -> float:
        """The probability that a lead over the best constant is real, from the likelihood ratio.

        On a few rows, one of several candidates often seems to predict by chance.
        """
        rows, constant = self.held_out(), self.constant_score()
        by_row = constant.loss - score.loss
        if rows.targets.loss in ROBUST_LOSSES:  # outliers cancel only row by row
            by_row = max(score.lead_over(constant), 0) ** 2 / 2 / len(rows.X)
        elif rows.labels is None:  # the likelihood of normal residuals of unknown size
            by_row = np.log((constant.loss + 1e-300) / (score.loss + 1e-300)) / 2
        return float(expit(by_row * self.problem.sample.n_rows - _PRIOR_LOG_ODDS))
