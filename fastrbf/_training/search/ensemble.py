"""An ensemble: weigh unlike candidates on held-out rows, and train those that help on all rows."""

from collections import Counter

import numpy as np

from ..._arrays import FLOAT64, Array
from ..._models.fitted import FittedModel
from ..._models.mixture import Mixture, outputs_for, predictions
from .. import recipe
from ..data import Data
from ..options import RBFOptions, configure
from ..rbf import train_rbf
from ..resources import serial_blas
from .candidates import ByAdam, Candidate, RBFModel
from .choice import heavy_tailed_candidates, prepared, solved_candidates, with_gain
from .race import Race

_USUAL_MEMBERS = 6
_TO_DROP = 2.5  # standard errors behind the best candidate


def train_ensemble(
    data: Data,
    options: RBFOptions,
    n_members: int | None,
    validation: Data | None,
    rng: np.random.Generator,
) -> FittedModel[Mixture]:
    count = n_members or _USUAL_MEMBERS
    seeds = rng.integers(2**63, size=count).tolist()
    setup = prepared(data, options, validation, rng, always=True)
    with serial_blas(), np.errstate(all="ignore"):
        if setup is None:  # too few rows to compare anything
            config = configure(options, data)
            members = [train_rbf(None, data, config, np.random.default_rng(s)) for s in seeds]
            return _mixture(members, np.full(count, 1 / count))
        with Race(*setup, rng) as race:
            picks, gains = _picks(race, count)
            # A candidate that has nothing random in it is trained once, whatever its weight.
            votes = Counter(each for each in picks if not isinstance(each, ByAdam))
            shares: list[tuple[Candidate, int]] = [
                (each, 1) for each in picks if isinstance(each, ByAdam)
            ]
            shares += [(each, 1) for each in votes.elements()] if n_members else votes.items()

            def train(task: tuple[Candidate, int]) -> RBFModel:
                model = task[0].train(None, np.random.default_rng(task[1]), None)
                race.report(task[0].name)
                return with_gain(model, gains[task[0]], race.constant)

            race.expect(len(shares))
            members = race.map(
                train, [(each, seed) for (each, _), seed in zip(shares, seeds, strict=False)]
            )
    return _mixture(members, np.array([share for _, share in shares]) / count)


def _picks(race: Race, count: int) -> tuple[list[Candidate], dict[Candidate, float]]:
    """`count` candidates, some of them several times, and the gain of each."""
    problem = race.problem
    alive = solved_candidates(problem) + heavy_tailed_candidates(problem)
    alive += [ByAdam(problem, each) for each in recipe.ENSEMBLE]
    picks: list[Candidate] = []
    while race.next_folds():
        race.run(alive)
        scores = {candidate: race.score(candidate) for candidate in alive}
        gains = {each: score.gain * race.belief(score) for each, score in scores.items()}
        picks = _forward_selection(race, gains, count)
        best = min(scores.values(), key=lambda score: score.loss)
        alive = [each for each in alive if each in picks or best.lead_over(scores[each]) < _TO_DROP]
    return sorted(picks, key=list(race.outputs).index), gains  # the slowest first


def _forward_selection(race: Race, gains: dict[Candidate, float], count: int) -> list[Candidate]:
    """Add the candidate that lowers the mean's loss most, again and again (Caruana, 2004)."""
    rows = race.held_out()
    loss, weights = rows.targets.loss, rows.row_weights
    predicted = {
        each: predictions(race.calibrated(each, gain), loss) for each, gain in gains.items()
    }
    picks: list[Candidate] = []
    total = np.zeros(())

    def loss_with(candidate: Candidate) -> float:
        mean = (total + predicted[candidate]) / (len(picks) + 1)
        return float(np.nan_to_num(weights @ rows.losses(outputs_for(mean, loss)), nan=np.inf))

    while len(picks) < count:
        picks.append(min(predicted, key=loss_with))
        total = total + predicted[picks[-1]]
    return picks


def _mixture(members: list[RBFModel], weights: Array) -> FittedModel[Mixture]:
    first = members[0]
    mixture = Mixture(
        first.network.input_map,
        FLOAT64,
        tuple(member.network for member in members),
        tuple(member.history for member in members),
        weights,
        first.targets.loss,
    )
    importances = weights @ np.array([member.importances for member in members])
    return FittedModel(first.columns, mixture, first.targets, importances=importances)
