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

_MOST_LOG_G = 15.0
_CLOSE = 2.0  # in log-likelihood
# With more features than this, and fewer points than this for each, their widths can overfit.
_FEW_FEATURES, _POINTS_PER_WIDTH = 10, 20


class Choice(NamedTuple):
    loss: float
    basis: str
    parameters: Array  # those of `Likelihood`


def best_choice(likelihood: Likelihood, bases: tuple[str, ...]) -> Choice:
    choice = _best_widths(likelihood, bases)
    thinned = without_crowds(likelihood, choice.basis, choice.parameters)
    if thinned is None:
        return choice
    return _best_basis(thinned, bases, [choice.parameters, *starts(thinned, bases[0])])


def _best_widths(likelihood: Likelihood, bases: tuple[str, ...]) -> Choice:
    """Many features get one width, unless their own widths gain more than chance would give.

    That is log(features) for each one in use: Foster and George's risk inflation criterion.
    """
    d, n = likelihood.n_widths, sum(len(block.noise) for block in likelihood.blocks)
    separate = _best_basis(likelihood, bases, starts(likelihood, bases[0]))
    if d <= max(_FEW_FEATURES, n / _POINTS_PER_WIDTH):
        return separate
    one_width = replace(likelihood, n_widths=1)
    shared = _best_basis(one_width, bases, starts(one_width, bases[0]))
    beta = np.exp(separate.parameters[:d])
    if separate.loss + np.count_nonzero(beta > beta.mean() / 10) * math.log(d) < shared.loss:
        return separate
    return shared._replace(parameters=np.pad(shared.parameters, (d - 1, 0), "edge"))


def _best_basis(likelihood: Likelihood, bases: tuple[str, ...], points: list[Array]) -> Choice:
    """`bases` go from smooth to rough, and each after the first starts where the last one ended.

    The likelihood has one peak along the smoothness, so the search ends once it clearly falls.
    That fails where no noise may take up a jump, so an exact fit tries them all.
    """
    d = likelihood.n_widths
    low, high = np.full((len(points[0]), 2), LOG_BETA_RANGE).T
    low[d:], high[d:] = math.log(likelihood.jitter / 100), _MOST_LOG_G
    best = Choice(math.inf, bases[0], points[0])
    for basis in bases:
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
