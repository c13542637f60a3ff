"""The kinds of network that a search compares.

Each gives its outputs for the held-out rows of a fold, and trains its final model on all rows.
"""

import math
import threading
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import Protocol

import numpy as np

from ..._arrays import FLOAT64, Array
from ..._models.fitted import FittedModel
from ..._models.history import History
from ..._models.input_map import InputMap
from ..._models.rbf import RBFNetwork
from ..config import RBFConfig
from ..data import Data, Dataset
from ..gradient.adam import run_adam
from ..gradient.monitor import Monitor
from ..gradient.run import Callback
from ..linear.lstsq import with_best_width
from ..linear.ridge import fit_ridge
from ..options import RBFOptions, configure
from ..rbf import train_from, train_rbf, trainable
from ..recipe import Variant, sample_size
from ..start.maps import aimed, sorted_columns, warped_map
from ..start.rbf import place_units, unaimed_map
from . import linear
from .folds import Fold

RBFModel = FittedModel[RBFNetwork]
_LEAST_EPOCH_ROWS = 2000  # in a trial; shorter epochs spend their time in Python
_IDLE_UNITS = 16  # beside a linear model's, for training that goes on


@dataclass(frozen=True)
class Problem:
    """What all the candidates of a search share."""

    data: Dataset
    sample: Data  # the rows of the search, without copies
    options: RBFOptions
    stop: threading.Event
    covers_data: bool  # whether the sample has all the rows

    @cached_property
    def config(self) -> RBFConfig:
        return configure(replace(self.options, solver="adam"), self.sample)

    @cached_property
    def start(self) -> Data:
        """The rows that maps and centres are taken from."""
        size = sample_size(0, self.sample.columns.n_encoded)
        return self.sample.sample(size, np.random.default_rng(0))

    @cached_property
    def input_map(self) -> InputMap:
        return unaimed_map(self.data, self.start, self.config)


class Split:
    """A fold, with what its trials share."""

    def __init__(self, problem: Problem, fold: Fold, rng: np.random.Generator) -> None:
        self.fold, self.training = fold, problem.sample.take(fold.training)
        self.start = self.training.sample(problem.start.n_rows, rng)
        self.input_map = aimed(problem.input_map, self.start, True, rng)


class Candidate(Protocol):
    @property
    def name(self) -> str: ...

    def trial(self, split: Split, rng: np.random.Generator) -> Array:
        """The outputs for the held-out rows, of a model that was not fitted to them."""

    def train(
        self, held_out: Data | None, rng: np.random.Generator, callback: Callback[RBFNetwork] | None
    ) -> RBFModel: ...


@dataclass(frozen=True, eq=False)
class ByAdam:
    problem: Problem
    variant: Variant

    @property
    def name(self) -> str:
        return self.variant.name

    def _config(self, data: Dataset, options: RBFOptions) -> RBFConfig:
        return configure(replace(options, solver="adam"), data, variant=self.variant)

    def trial(self, split: Split, rng: np.random.Generator) -> Array:
        data, options, stop = split.training, self.problem.options, self.problem.stop
        # A trial runs its automatic course, unless the user asks for a shorter one.
        config = self._config(data, replace(options, max_iter=None, tol=None, early_stopping=False))
        epochs = min(config.solver.max_iter, options.max_iter or config.solver.max_iter)
        input_map = split.input_map
        if self.variant.ranks:
            input_map = aimed(unaimed_map(data, split.start, config), split.start, True, rng)
        network = place_units(input_map, data, split.start, config, rng)
        if (repeats := min(_LEAST_EPOCH_ROWS // data.n_rows, epochs // 12)) > 1:
            data, epochs = (
                data.take(np.tile(np.arange(data.n_rows), repeats)),
                round(epochs / repeats),
            )
        solver = replace(config.solver, max_iter=epochs, verbose=False)
        parameters = trainable(network, split.start, config)
        with Monitor(parameters, solver, callback=lambda _: stop.is_set()) as monitor:
            run_adam(data, split.start, monitor, History(), rng)
        return parameters.export().outputs(split.fold.held_out.X)

    def train(
        self, held_out: Data | None, rng: np.random.Generator, callback: Callback[RBFNetwork] | None
    ) -> RBFModel:
        data = self.problem.data
        config = self._config(data, self.problem.options)
        return train_rbf(None, data, config, rng, callback, held_out)


def _solved(
    network: RBFNetwork, problem: Problem, callback: Callback[RBFNetwork] | None
) -> RBFModel:
    """The model of a network that needs no further training, in the form of the others."""
    config = problem.config
    solver = replace(config.solver, name="lstsq", max_iter=1, label_smoothing=0.0)
    history, rng = History(delicate=True), np.random.default_rng(0)
    return train_from(
        network, history, replace(config, solver=solver), rng,
        data=problem.data, sample=problem.start, held_out=None, callback=callback,
    )  # fmt: skip


@dataclass(frozen=True, eq=False)
class ByLeastSquares:
    """Many units of one width, which suits a few precise rows or a rapidly varying curve."""

    problem: Problem
    n_centers: int
    name: str = "least squares"

    @cached_property
    def network(self) -> RBFNetwork:
        problem, rng = self.problem, np.random.default_rng(0)
        config = replace(problem.config, n_centers=self.n_centers, widths="shared", reach=0.125)
        network = place_units(problem.input_map, problem.data, problem.start, config, rng)
        return with_best_width(network, problem.sample, None, rng)

    def trial(self, split: Split, rng: np.random.Generator) -> Array:
        return fit_ridge(self.network, split.training, None).outputs(split.fold.held_out.X)

    def train(
        self, held_out: Data | None, rng: np.random.Generator, callback: Callback[RBFNetwork] | None
    ) -> RBFModel:
        problem = self.problem
        data = problem.sample if problem.covers_data else problem.data
        network = fit_ridge(self.network, data, None)
        beta = np.broadcast_to(network.beta, network.mapped_centers.shape)
        return _solved(replace(network, beta=beta), problem, callback)


@dataclass(frozen=True, eq=False)
class ByRidge:
    """A linear model. Its leave-one-out outputs serve for every fold."""

    problem: Problem
    name: str = "linear"

    @cached_property
    def input_map(self) -> InputMap:
        """Its warp begins as the identity, with no tails."""
        config, start = self.problem.config, self.problem.start
        style = config.warp._replace(tail=1e6, floor=0.0, crowding=math.inf)
        return warped_map(
            self.problem.data.summary, sorted_columns(start.X), style, config.mapped_features,
            config.solver.dtype,
        )  # fmt: skip

    def _features(self, X: Array) -> Array:
        return self.input_map.apply(X, FLOAT64, mixed=False)

    @cached_property
    def fit(self) -> tuple[linear.Ridge, Array, Array]:
        """The ridge, and the gains and shifts that suit its outputs to the loss."""
        sample = self.problem.sample
        ridge = linear.best_ridge(self._features(sample.X), sample)
        return ridge, *linear.link(ridge.left_out, sample, sample.best_constant())

    def trial(self, split: Split, rng: np.random.Generator) -> Array:
        (ridge, gains, shifts), fold = self.fit, split.fold
        if fold.held_out_rows is not None:
            return np.asarray(ridge.left_out[fold.held_out_rows] * gains + shifts)
        outputs = self._features(fold.held_out.X) @ ridge.line.slopes + ridge.line.intercepts
        return np.asarray(outputs * gains + shifts)

    def train(
        self, held_out: Data | None, rng: np.random.Generator, callback: Callback[RBFNetwork] | None
    ) -> RBFModel:
        problem, (ridge, gains, shifts) = self.problem, self.fit
        line, start = ridge.line, problem.start
        if not problem.covers_data:
            parts = problem.data.map_partitions(partial(linear.moments, input_map=self.input_map))
            line = linear.line_of(reduce(np.add, parts), len(line.slopes), ridge.strength)
        line = linear.Line(line.slopes * gains, line.intercepts * gains + shifts)
        needed = 2 * min(len(gains), problem.config.mapped_features)
        count = problem.options.n_centers or needed + _IDLE_UNITS
        config = replace(problem.config, n_centers=min(count, start.n_rows))
        features = self._features(start.X)
        input_map = linear.directions_of(line, self.input_map, features, config.n_centers // 2)
        network = place_units(input_map, problem.data, start, config, rng)
        return _solved(linear.with_line(network, line, features), problem, callback)
