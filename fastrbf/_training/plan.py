"""An estimator's options once every "auto" is settled."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._kernels.arguments import Array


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
    ramps: int
    learn_centers: bool
    learn_widths: bool
    normalize: bool
    ridge: float | None  # None: by cross-validation
    jitter: float = 0.0
    rates: dict[str, tuple[float, float]] = field(default_factory=dict)  # rate factor, decay
