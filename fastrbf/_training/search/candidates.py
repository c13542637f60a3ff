"""The kinds of network that a search compares.

Each gives its outputs for the held-out rows of a fold, and trains its final model on all rows.
"""

import threading
from dataclasses import dataclass, replace
from functools import cached_property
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
from ..start.maps import LEAST_MARGIN, aimed, sorted_columns, standard_map, straight_map
from ..start.rbf import place_units, unaimed_map
from . import linear
from .folds import Fold

RBFModel = FittedModel[RBFNetwork]
_LEAST_EPOCH_ROWS = 2000  # in a trial; shorter epochs spend their time in Python
_IDLE_UNITS = 96  # beside a linear model's, for training that goes on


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
        # Its large weights cancel only among the rows, so it must level off at once beyond them.
        limits = np.array(problem.input_map.limits)
        limits[:, 2:] = limits[:, 2:].clip(max=LEAST_MARGIN)
        input_map = replace(problem.input_map, limits=limits)
        network = place_units(input_map, problem.data, problem.start, config, rng)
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
class Linear:
    """Ridge regression, or its like under another loss, such as logistic regression."""

    problem: Problem
    name: str = "linear"

    @cached_property
    def scaling(self) -> InputMap:
        return standard_map(self.problem.data.summary, None)

    @cached_property
    def fit(self) -> tuple[linear.Ridge, float]:
        """The ridge on the whole sample, and the penalty under the true loss."""
        sample = self.problem.sample
        ridge = linear.best_ridge(self.scaling.apply(sample.X, FLOAT64), sample)
        squared = sample.targets.loss == "squared"
        return ridge, ridge.strength if squared else ridge.penalty

    def _line(self, data: Dataset) -> linear.Line:
        (ridge, l2), sample = self.fit, self.problem.sample
        if sample.targets.loss != "squared":
            flat = linear.Line(np.zeros_like(ridge.line.slopes), sample.best_constant())
            return linear.refined(flat, self.scaling, data, l2)
        return ridge.line if data is sample else linear.refined(ridge.line, self.scaling, data, l2)

    def trial(self, split: Split, rng: np.random.Generator) -> Array:
        fold, sample = split.fold, self.problem.sample
        if fold.held_out_rows is not None and sample.targets.loss == "squared":
            return self.fit[0].left_out[fold.held_out_rows]  # these serve for every fold
        line = self._line(sample if fold.held_out_rows is None else split.training)
        return np.asarray(
            self.scaling.apply(fold.held_out.X, FLOAT64) @ line.slopes + line.intercepts
        )

    def train(
        self, held_out: Data | None, rng: np.random.Generator, callback: Callback[RBFNetwork] | None
    ) -> RBFModel:
        problem, config, start = self.problem, self.problem.config, self.problem.start
        line = self._line(problem.sample if problem.covers_data else problem.data)
        needed = 2 * min(len(line.intercepts), config.mapped_features)
        count = min(problem.options.n_centers or needed + _IDLE_UNITS, start.n_rows)
        straight = straight_map(self.scaling, problem.data.summary, sorted_columns(start.X), config)
        features = self.scaling.apply(start.X, FLOAT64)
        input_map = linear.directions_of(line, straight, features, count // 2)
        network = place_units(input_map, problem.data, start, replace(config, n_centers=count), rng)
        return _solved(linear.with_line(network, line, features), problem, callback)
