"""A damped Newton method within bounds, for a loss that is costly and rough with rounding."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from ..._arrays import Array

_MOST_STEPS = 60
_LEAST_GAIN = 0.1  # in log-likelihood, where a difference of 2 is barely significant
_LEAST_RADIUS, _FIRST_RADIUS, _MOST_RADIUS = 0.02, 2.0, 8.0
_HOPELESS = 10  # times the next step's gain: a search that is further behind gives up


class Quadratic(NamedTuple):
    """A loss near a point. Its curvature is about ``root @ root.T``."""

    loss: float
    gradient: Array
    root: Array


class Minimum(NamedTuple):
    point: Array
    loss: float


def minimize(
    function: Callable[[Array], Quadratic], start: Array, low: Array, high: Array, to_beat: float
) -> Minimum:
    """Levenberg and Marquardt's method, for parameters that are the logarithms of quantities.

    Each is damped in proportion to its own slope, which limits its step to about the radius however
    small that slope is. So a quantity that belongs at 0, such as an idle feature's beta, gets far
    down in a few steps. One that should rise takes Newton's step in the quantity itself, because
    near 0 the loss is flat in the logarithm, and the search would leave it there.
    """
    point, radius = start.clip(low, high), _FIRST_RADIUS
    here = function(point)
    for steps in range(_MOST_STEPS if here.loss < np.inf else 0):
        free = np.where(here.gradient > 0, point > low, point < high)
        slope = here.gradient * free
        reach: Array = np.where(slope > 0, radius, -math.expm1(radius))
        damping = slope / reach + 1e-9
        step = -_solve(here.root * free[:, None], damping, slope)
        gain = -float(slope @ step) / 2
        if gain < _LEAST_GAIN or (steps and here.loss - _HOPELESS * gain > to_beat):
            break
        step = np.minimum(step, np.log1p(np.abs(step)))
        trial = (point + step.clip(-radius, radius)).clip(low, high)
        there = function(trial)
        fall = here.loss - there.loss
        if fall > 0:
            point, here = trial, there
        if fall > gain:
            radius = min(2 * radius, _MOST_RADIUS)
        elif not fall > gain / 4:
            radius = min(radius, float(np.abs(step).max())) / 3
            if radius < _LEAST_RADIUS:
                break
    return Minimum(point, here.loss)


def _solve(root: Array, diagonal: Array, vector: Array) -> Array:
    """``(root @ root.T + diag(diagonal))^-1 @ vector``, by a system of root's shorter side."""
    scale = diagonal**-0.5
    root, vector = root * scale[:, None], vector * scale
    tall = len(root) > root.shape[1]
    matrix = blas.dsyrk(1.0, root.T, trans=not tall)
    # The second term keeps the matrix positive definite where rounding swallows the 1.
    matrix.T.ravel()[:: len(matrix) + 1] = matrix.diagonal() * (1 + 1e-12) + 1
    if tall:  # Woodbury's identity
        return np.asarray(scale * (vector - root @ lapack.dposv(matrix, vector @ root)[1]))
    return np.asarray(scale * lapack.dposv(matrix, vector)[1])
