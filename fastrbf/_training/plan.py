"""An estimator's options once every "auto" is settled."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .._kernels.arguments import Array


class WarpStyle(NamedTuple):
    ramps: int
    tail: float  # a feature saturates this many deviations from its median
    floor: float  # its scale is at least this share of its range


class Regulation(NamedTuple):
    """How Adam holds back on noisy data, and lets go on clean data.

    The decay is multiplied by ``(10 * loss / loss of a constant model) ** power``. That is
    the least loss so far, from the end of the warm-up, so that a slow start is not taken for noise,
    to the share `until` of the epochs, before overfitting has lowered it.
    """

    power: float = 0.0
    until: float = 0.0
    smoothing: float = 0.0  # the share of each label that is spread over the classes


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What the solvers need."""

    solver: str
    dtype: np.dtype[Any]
    input_map: str | None
    learning_rate: float
    max_iter: int
    batch_size: int
    l2: float
    tol: float | None  # None: never stop for lack of progress
    patience: int
    validation_fraction: float | None  # None: no early stopping
    verbose: bool
    scheduled: bool = False  # warm up, then decay to 0
    resumes: bool = False  # go on from the fitted model's Adam state
    regulation: Regulation = field(default_factory=Regulation)
    class_shares: Array | None = None
    recent_loss: float | None = None  # of the model that training goes on from
    shuffle: bool = True
    betas: tuple[float, float] = (0.9, 0.99)
    epsilon: float = 1e-6
    max_evaluations: int = 2**31 - 1


@dataclass(frozen=True, kw_only=True)
class RBFPlan(Plan):
    n_centers: int
    centers: str | Array
    beta: Array | None  # a matrix that broadcasts to (units, mapped features)
    widths: str
    mapped_features: int
    warp: WarpStyle
    weighs_features: bool
    reach: float
    learn_centers: bool
    learn_widths: bool
    normalize: bool
    ridge: float | None  # None: by cross-validation
    interpolates: bool  # a unit at every row, and no ridge
    rates: dict[str, tuple[float, float]] = field(default_factory=dict)  # rate factor, decay
