"""The default fit: choose a kind of network on held-out rows, and train it on all rows."""

import math
import threading
from dataclasses import replace

import numpy as np

from ..._arrays import Array
from ..._models.fitted import FittedModel
from ..._models.rbf import RBFNetwork
from ..._models.targets import ROBUST_LOSSES
from .. import recipe
from ..data import Data, Dataset
from ..gradient.run import Callback
from ..options import RBFOptions, configure
from ..rbf import train_rbf
from ..resources import serial_blas
from .candidates import ByAdam, ByLeastSquares, Candidate, Linear, Problem
from .folds import Fold, stratified_folds, without_copies
from .race import Race

_FEWEST_ROWS = 5
_MOST_ENTRIES = 1 << 24
_AMPLE = 4, 100  # rows, times the search's sample and times the features: then the large one wins
_CLEAN = 0.25  # of a constant's loss
# Leads, in standard errors.
_TO_DROP, _TO_GROW, _TO_BE_LESS_SIMPLE = 2.5, 1.25, 0.5
_MOST_OUTPUT_SCALE = 30
_LEAST_SQUARES_UNITS, _LEAST_SQUARES_ROWS, _LEAST_SQUARES_FEATURES = 384, 400, 3


def search_and_train(
    data: Dataset,
    options: RBFOptions,
    validation: Data | None,
    rng: np.random.Generator,
    callback: Callback[RBFNetwork] | None = None,
) -> FittedModel[RBFNetwork]:
    """`validation` is the user's own held-out rows."""
    config = configure(options, data)
    setup = prepared(data, options, validation, rng) if options.leaves_a_choice else None
    if setup is None:
        return train_rbf(None, data, config, rng, callback, validation)
    with serial_blas(), np.errstate(all="ignore"):
        with Race(*setup, rng) as race:
            winner, gain = _choose(race, sure=validation is None)
        exhausted = None
        if not isinstance(winner, ByAdam) or (gain < 0.7 and options.max_iter is None):
            exhausted = race.score(winner).loss, data.n_rows

        def final(model: FittedModel[RBFNetwork]) -> FittedModel[RBFNetwork]:
            model = replace(model, history=replace(model.history, exhausted=exhausted))
            return with_gain(model, gain, race.constant)

        return final(winner.train(validation, rng, callback and (lambda now: callback(final(now)))))


def prepared(
    data: Dataset,
    options: RBFOptions,
    validation: Data | None,
    rng: np.random.Generator,
    always: bool = False,
) -> tuple[Problem, list[Fold]] | None:
    """None if the rows are too few to tell anything, or (unless `always`) too many to need it."""
    features = data.columns.n_encoded
    size = min(data.most_sampled_rows, max(_MOST_ENTRIES // features, 1000))
    if (
        not always
        and validation is None
        and data.n_rows > max(_AMPLE[0] * size, _AMPLE[1] * features)
    ):
        return None
    sample = without_copies(data.sample(size, rng))
    if validation is None:
        folds = stratified_folds(sample, rng) if sample.n_rows >= _FEWEST_ROWS else []
    else:
        folds = [Fold(np.arange(sample.n_rows), validation.counted(), None)]
    if not folds:
        return None
    return Problem(data, sample, options, threading.Event(), data.n_rows <= size), folds


def solved_candidates(problem: Problem) -> list[Candidate]:
    """Those that Adam doesn't train, as far as the options and the data allow them."""
    options, sample = problem.options, problem.sample
    if options.asks_for_adam:
        return []
    candidates: list[Candidate] = [Linear(problem)] if options.n_centers != 1 else []
    small = (
        sample.n_rows <= _LEAST_SQUARES_ROWS and sample.X.shape[1] <= recipe.MOST_MAPPED_FEATURES
    )
    if sample.targets.loss == "squared" and (small or sample.X.shape[1] <= _LEAST_SQUARES_FEATURES):
        count = min(options.n_centers or _LEAST_SQUARES_UNITS, problem.start.n_rows)
        if count <= _LEAST_SQUARES_UNITS:
            candidates.append(ByLeastSquares(problem, count))
    return candidates


def heavy_tailed_candidates(problem: Problem) -> list[Candidate]:
    """A robust loss scales the targets without their outliers. If those are not noise but follow
    the features, as with log-normal targets, only a network with larger outputs reaches them."""
    sample = problem.sample
    if sample.targets.loss not in ROBUST_LOSSES:
        return []
    scale = float(sample.target_matrix().std(axis=0).max())
    variant = recipe.MEDIUM._replace(
        name="heavy-tailed", output_scale=min(scale, _MOST_OUTPUT_SCALE)
    )
    return [ByAdam(problem, variant)] if scale > 2 else []


def _choose(race: Race, sure: bool) -> tuple[Candidate, float]:
    """Of candidates that do about equally well, the simplest.

    The large network takes longer than all the others together. So it is tried only if the medium
    one clearly gains from its size. If that leads too, the large one is taken untried.
    So it is on clean data, where it has little noise to overfit, and short trials understate it.
    """
    problem = race.problem
    solved, heavy_tailed = solved_candidates(problem), heavy_tailed_candidates(problem)
    small, medium, large = (ByAdam(problem, v) for v in (recipe.SMALL, recipe.MEDIUM, recipe.LARGE))
    if problem.options.n_centers is not None:
        small, medium = ByAdam(problem, recipe.SMALL._replace(decay=6.0)), large
    alive = [*solved[:1], small, *solved[1:], medium, *heavy_tailed]  # from the simplest
    while len(alive) > 1 and race.next_folds():
        race.run(alive)
        scores = {candidate: race.score(candidate) for candidate in alive}
        if medium in alive and small in alive and large not in alive:
            grows = scores[medium].lead_over(scores[small]) > _TO_GROW
            leads = all(
                scores[medium].lead_over(scores[rival]) > _TO_DROP
                for rival in solved + heavy_tailed
                if rival in alive
            )
            clean = scores[medium].loss < _CLEAN * race.constant_score().loss
            if (grows or clean) and leads and sure and race.belief(scores[medium]) > 0.999:
                return large, 1.0
            if grows or not sure:
                alive.append(large)
                race.run(alive)
                scores[large] = race.score(large)
        best = min(scores.values(), key=lambda score: score.loss)
        alive = [candidate for candidate in alive if best.lead_over(scores[candidate]) < _TO_DROP]
    winner = next(each for each in alive if best.lead_over(scores[each]) < _TO_BE_LESS_SIMPLE)
    return winner, scores[winner].gain * race.belief(scores[winner])


def with_gain(
    model: FittedModel[RBFNetwork], gain: float, constant: Array
) -> FittedModel[RBFNetwork]:
    """See `Score`."""
    if math.isclose(gain, 1):
        return model
    network, dtype = model.network, model.network.dtype
    bias = gain * network.bias + (1 - gain) * constant.reshape(np.shape(network.bias))
    scaled = replace(
        network, weights=(gain * network.weights).astype(dtype), bias=bias.astype(dtype)
    )
    return replace(model, network=scaled)
