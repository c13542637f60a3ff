"""What training is told to do: an estimator's parameters, once every "auto" is settled."""

from dataclasses import dataclass
from typing import NamedTuple

from .._arrays import Array, DType


class WarpStyle(NamedTuple):
    ramps: int
    tail: float  # a feature saturates this many deviations from its median
    floor: float  # its scale is at least this share of its range
    crowding: float = 12  # a feature gets a spline if it is this many times denser than normal


class AdaptiveDecay(NamedTuple):
    """More weight decay on noisy data, and less on clean data.

    The decay is multiplied by ``(10 * loss / loss of a constant model) ** power``. The loss is the
    least so far. It is followed from the end of the warm-up, so that a slow start is not taken for
    noise, to the share `until` of the epochs, before overfitting has lowered it.
    """

    power: float
    until: float


class Pace(NamedTuple):
    """Factors on Adam's learning rate and on its decay, for one part of the parameters."""

    rate: float = 1.0
    decay: float = 0.0


@dataclass(frozen=True, kw_only=True)
class SolverConfig:
    name: str
    dtype: DType
    learning_rate: float
    max_iter: int
    batch_size: int
    tol: float | None  # None: never stop for lack of progress
    patience: float
    validation_fraction: float | None = None  # None: no early stopping
    verbose: bool = False
    may_grow_batch: bool = False
    l2: float = 0.0  # the loss gains l2 * sum(weights**2) / (2 * total weight of the rows)
    decay: float = 0.0  # Adam's decoupled weight decay (Loshchilov and Hutter)
    adaptive_decay: AdaptiveDecay | None = None
    label_smoothing: float = 0.0  # the share of each label that is spread over the classes
    scheduled: bool = False  # the rate warms up, and then falls to 0
    resumes: bool = True  # go on from the model's Adam state
    shuffle: bool = True
    betas: tuple[float, float] = (0.9, 0.99)
    epsilon: float = 1e-6
    max_evaluations: int = 2**31 - 1


@dataclass(frozen=True, kw_only=True)
class RBFConfig:
    solver: SolverConfig
    input_map: str | None  # "auto" is the standard map with splines
    mapped_features: int
    warp: WarpStyle
    weighs_features: bool
    n_centers: int
    most_centers: int  # that a stream may grow to
    centers: str | Array
    beta: Array | None  # a matrix that broadcasts to (units, mapped features)
    widths: str
    reach: float  # a unit starts wide enough to reach this share of the centres
    may_slow_down: bool  # whether the learning rate is automatic
    learn_centers: bool
    learn_widths: bool
    normalize: bool
    ridge: float | None  # under least squares; None: by cross-validation
    by_likelihood: bool  # a unit at every row, fitted as a Gaussian process
    paces: dict[str, Pace]

    @property
    def keeps_every_row(self) -> bool:
        return isinstance(self.centers, str) and self.centers == "all"


@dataclass(frozen=True, kw_only=True)
class MLPConfig:
    solver: SolverConfig
    input_map: str | None
    hidden_layer_sizes: list[int]
    activation: str
