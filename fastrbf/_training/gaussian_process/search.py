"""The search for the basis, the widths and the noise."""

import math
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from ..._arrays import Array
from .blocks import without_crowds
from .likelihood import Likelihood
from .newton import minimize
from .starts import LOG_BETA_RANGE, starts

_MOST_LOG_G, _MOST_LOG_VARIANCE = 15.0, 30.0
_CLOSE = 2.0  # in log-likelihood
# With more features than this, and fewer points than this for each, their widths can overfit.
_FEW_FEATURES, _POINTS_PER_WIDTH = 10, 20


class Choice(NamedTuple):
    loss: float
    basis: str
    parameters: Array  # those of `Likelihood`


class Space(NamedTuple):
    """Where to search."""

    bases: tuple[str, ...]  # from smooth to rough
    most_log_beta: float = LOG_BETA_RANGE[1]
    least_rough_log_beta: Array | float = LOG_BETA_RANGE[0]  # for "matern12"


def best_choice(likelihood: Likelihood, space: Space) -> Choice:
    choice = _best_widths(likelihood, space)
    thinned = without_crowds(likelihood, choice.basis, choice.parameters)
    if thinned is None:
        return choice
    return _best_basis(thinned, space, choice.parameters)


def exact_space(likelihood: Likelihood, bases: tuple[str, ...]) -> Space:
    """For an exact fit, widths like those that Gaussian units have if noise is allowed for.

    Two close points with different targets would otherwise decide the widths alone: with units
    that reach no other point, or by switching off features that matter. The surface would sag to
    the mean. Within these bounds it takes the roughest basis instead, which follows any jump.
    """
    blocks = [block._replace(noise=np.ones_like(block.noise)) for block in likelihood.blocks]
    data = replace(likelihood.data, noise=np.ones_like(likelihood.data.noise))
    noisy = _best_widths(replace(likelihood, data=data, blocks=blocks), Space(("gaussian",)))
    log_beta = noisy.parameters[: likelihood.n_widths]
    return Space(bases, max(log_beta.max() + 1, 0), np.minimum(log_beta, 0) - 3)


def _best_widths(likelihood: Likelihood, space: Space) -> Choice:
    """Many features get one width, unless their own widths gain more than chance would give.

    That is log(features) for each one in use: Foster and George's risk inflation criterion.
    """
    d, n = likelihood.n_widths, sum(len(block.noise) for block in likelihood.blocks)
    separate = _best_basis(likelihood, space)
    if d <= max(_FEW_FEATURES, n / _POINTS_PER_WIDTH):
        return separate
    one_range = space._replace(least_rough_log_beta=np.min(space.least_rough_log_beta))
    shared = _best_basis(replace(likelihood, n_widths=1), one_range)
    beta = np.exp(separate.parameters[:d])
    if separate.loss + np.count_nonzero(beta > beta.mean() / 10) * math.log(d) < shared.loss:
        return separate
    return shared._replace(parameters=np.pad(shared.parameters, (d - 1, 0), "edge"))


def _best_basis(likelihood: Likelihood, space: Space, *more_starts: Array) -> Choice:
    """Each basis after the first starts where the last one ended.

    The likelihood has one peak along the smoothness, so the search ends once it clearly falls.
    That fails where no noise may take up a jump, so an exact fit tries them all.
    """
    d, bases = likelihood.n_widths, space.bases
    points = [*more_starts, *starts(likelihood, bases[0])]
    low, high = np.full((len(points[0]), 2), LOG_BETA_RANGE).T
    high[:d] = space.most_log_beta
    low[d:], high[d:] = math.log(likelihood.jitter / 100), _MOST_LOG_G
    if (known := likelihood.log_known_noises) is not None:
        low[d:], high[d:] = known - _MOST_LOG_VARIANCE, known + _MOST_LOG_G
    best = Choice(math.inf, bases[0], points[0])
    for basis in bases:
        if basis == "matern12":
            low[:d] = space.least_rough_log_beta
        loss, ends = partial(likelihood.evaluate, basis), []
        for start in points:
            ends.append(minimize(loss, start, low, high, best.loss + _CLOSE))
            if ends[-1].loss < best.loss:
                best = Choice(ends[-1].loss, basis, ends[-1].point)
        end = min(ends, key=attrgetter("loss"))
        if end.loss > best.loss + _CLOSE and not likelihood.data.is_exact:
            break
        # A rougher basis needs wider units, and may explain what looked like noise.
        points = [end.point - 1]
    return best
