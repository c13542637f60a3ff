"""MATLAB's radial networks, with its argument order, defaults and layout.

``P`` has a column per sample and is not scaled. A unit gives 0.5 at the distance ``spread``.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._estimators.memory_based import GRNNRegressor, PNNClassifier
from ._estimators.rbf import RBFRegressor
from ._estimators.rules import COUNT, NON_NEGATIVE, NONE, SPREAD, check_parameters
from ._kernels.arguments import Array, real_array
from ._kernels.functions import activations
from ._models.smoother import beta_of
from ._training.gaussian_process.fit import CannotInterpolate
from ._training.linear.greedy import select_greedily

__all__ = ["Network", "newgrnn", "newpnn", "newrb", "newrbe", "sim"]

_RULES = {"spread": SPREAD, "goal": NON_NEGATIVE, "MN": NONE | COUNT, "DF": NONE | COUNT}


class Network:
    """A fitted network: ``net(P)`` has a row per output and a column per sample.

    `IW`, `LW` and `b` are MATLAB's cell arrays, as read-only arrays of objects, counted from 0.
    With ``a = exp(-(dist(IW[0, 0], P) * b[0]) ** 2)``, `newrb` and `newrbe` give
    ``LW[1, 0] @ a + b[1]``. `newgrnn` gives ``LW[1, 0] @ a / a.sum(0)``, and `newpnn` marks the
    largest row of ``LW[1, 0] @ a``.

    Attributes
    ----------
    IW : ndarray of shape (2, 1)
        ``IW[0, 0]`` has the centres, shaped (units, inputs).
    LW : ndarray of shape (2, 2)
        ``LW[1, 0]`` has the output weights, shaped (outputs, units).
    b : ndarray of shape (2,)
        ``b[0]`` is ``sqrt(log(2)) / spread``, shaped (units, 1). ``b[1]`` is the output bias,
        shaped (outputs, 1); it is empty for `newgrnn` and `newpnn`.
    estimator
        The fitted scikit-learn estimator, which takes a row per sample.
    """

    def __init__(self, estimator: Any, n_outputs: int) -> None:
        self.estimator, self.n_outputs = estimator, n_outputs

    @property
    def IW(self) -> Array:
        return _cells(self.estimator.centers_, None).reshape(2, 1)

    @property
    def LW(self) -> Array:
        model = self.estimator
        if isinstance(model, PNNClassifier):
            weights = model.weights_ @ np.eye(self.n_outputs)[model.classes_]
        else:
            weights = model.weights_ * model.target_scale_
        if isinstance(model, GRNNRegressor):  # its normalised activations sum to 1
            weights = weights + self._bias()
        return _cells(None, None, weights.T, None).reshape(2, 2)

    @property
    def b(self) -> Array:
        widths = np.broadcast_to(np.sqrt(self.estimator.beta_), len(self.estimator.centers_))
        has_bias = isinstance(self.estimator, RBFRegressor)
        return _cells(widths[:, None], self._bias()[:, None] if has_bias else None)

    def _bias(self) -> Array:
        """In the units of the targets."""
        model = self.estimator
        return np.asarray(model.bias_ * model.target_scale_ + model.target_offset_)

    def __call__(self, P: ArrayLike) -> Array:
        """Simulate the network. A vector is a row of samples, or one sample of several inputs."""
        inputs = self.estimator.n_features_in_
        X = _samples(P, "P")
        if np.ndim(P) == 1 and inputs > 1:
            X = X.T
        if X.shape[1] != inputs:
            raise ValueError(
                f"P has shape {np.shape(P)}; it must have {inputs} rows, one per input"
            )
        predicted: Array = self.estimator.predict(X)
        if isinstance(self.estimator, PNNClassifier):
            return (np.arange(self.n_outputs)[:, None] == predicted).astype(np.float64)
        return predicted.T


def sim(net: Network, P: ArrayLike) -> Array:
    """Simulate a network; the same as ``net(P)``.

    Parameters
    ----------
    net : Network
    P : array-like of shape (inputs, samples)

    Returns
    -------
    ndarray of shape (outputs, samples)
    """
    if not isinstance(net, Network):
        raise TypeError(f"net is a {type(net).__name__}; it must be a Network, as from newrb")
    return net(P)


def _cells(*matrices: Array | None) -> Array:
    """Copies, with ``[]`` for None. They are read-only, since a change would not reach the net."""
    cells = np.empty(len(matrices), object)
    for i, matrix in enumerate(matrices):
        cells[i] = np.empty((0, 0)) if matrix is None else np.array(matrix)
        cells[i].flags.writeable = False
    cells.flags.writeable = False
    return cells


def _samples(matrix: Any, name: str) -> Array:
    """A row per sample."""
    array = real_array(matrix.toarray() if hasattr(matrix, "toarray") else matrix, name)
    if array.ndim > 2 or array.size == 0 or not np.isfinite(array).all():
        raise ValueError(
            f"{name} has shape {array.shape}; it must be a finite matrix with a column per sample"
        )
    return np.atleast_2d(array).T.astype(np.float64)


def _pairs(P: ArrayLike, T: ArrayLike, caller: str, **options: Any) -> tuple[Array, Array]:
    check_parameters(caller, options, _RULES)
    X, y = _samples(P, "P"), _samples(T, "T")
    if len(X) != len(y):
        raise ValueError(f"P has {len(X)} columns and T has {len(y)}; both need one per sample")
    return X, y


def _least_squares(X: Array, y: Array, centers: Array | str, spread: float) -> Network:
    model = RBFRegressor(
        centers=centers, beta=beta_of(spread), input_map=None, solver="lstsq", alpha=0
    )
    return Network(model.fit(X, y), y.shape[1])


def _count(value: Any) -> Any:
    """MATLAB writes counts as doubles, and no limit as Inf."""
    if isinstance(value, float) and (value == np.inf or value.is_integer()):
        return None if value == np.inf else int(value)
    return value


def _print_errors(hidden: Array, y: Array, step: int) -> None:
    """Print the least-squares error with the first 0, `step`, 2 `step`, ... columns of `hidden`."""
    units = hidden.shape[1]
    # Below row j, the last columns of R hold the part of y that the first j + 1 columns leave.
    R = np.asarray(np.linalg.qr(np.column_stack([np.ones(len(y)), hidden, y]), mode="r"))
    parts = R[:, units + 1 :]
    for count in range(0, units + 1, step):
        print(f"NEWRB, neurons = {count}, MSE = {np.sum(parts[count + 1 :] ** 2) / y.size:g}")


def newrb(
    P: ArrayLike,
    T: ArrayLike,
    goal: float = 0.0,
    spread: float = 1.0,
    MN: Any = None,
    DF: Any = None,
) -> Network:
    """Add units one at a time, each at the sample that lowers the error most.

    Parameters
    ----------
    P : array-like of shape (inputs, samples)
    T : array-like of shape (outputs, samples)
    goal : float, default 0
        Stop at this mean squared error, or when no further unit is independent of the others.
    spread : float, default 1
    MN : int, optional
        The most units; by default, the number of samples.
    DF : int, optional
        Print the mean squared error after every `DF` units. By default nothing is printed.

    Returns
    -------
    Network
    """
    MN, DF = _count(MN), _count(DF)
    X, y = _pairs(P, T, "newrb", goal=goal, spread=spread, MN=MN, DF=DF)
    chosen = select_greedily(X, y, beta_of(spread), MN or len(X), goal=goal)
    if DF:
        _print_errors(activations(X, X[chosen], beta_of(spread)), y, DF)
    return _least_squares(X, y, X[chosen], spread)


def newrbe(P: ArrayLike, T: ArrayLike, spread: float = 1.0) -> Network:
    """A unit at every sample, and weights that pass through the targets.

    With the bias there is one unknown too many. The bias is taken as the mean target, and samples
    that repeat share their weight and get their mean target. If the units are too alike to pass
    through, the result is the least-squares solution with the smallest weights.

    Parameters
    ----------
    P : array-like of shape (inputs, samples)
    T : array-like of shape (outputs, samples)
    spread : float, default 1

    Returns
    -------
    Network
    """
    X, y = _pairs(P, T, "newrbe", spread=spread)
    try:
        return _least_squares(X, y, "all", spread)
    except CannotInterpolate:
        return _least_squares(X, y, X, spread)


def newpnn(P: ArrayLike, T: ArrayLike, spread: float = 0.1) -> Network:
    """A probabilistic network: the class with the largest sum of activations wins.

    Parameters
    ----------
    P : array-like of shape (inputs, samples)
    T : array-like or sparse matrix of shape (classes, samples)
        One-hot.
    spread : float, default 0.1

    Returns
    -------
    Network
        Its answers are one-hot too. Its estimator's labels are the rows of `T`, from 0.
    """
    X, y = _pairs(P, T, "newpnn", spread=spread)
    if not (((y == 0) | (y == 1)).all() and (y.sum(axis=1) == 1).all()):
        raise ValueError("T must be one-hot, with a row per class: np.eye(n_classes)[:, labels]")
    if np.count_nonzero(y.any(axis=0)) < 2:
        raise ValueError("T has samples of only one class; it needs at least two")
    return Network(PNNClassifier(spread, input_map=None).fit(X, y.argmax(axis=1)), y.shape[1])


def newgrnn(P: ArrayLike, T: ArrayLike, spread: float = 1.0) -> Network:
    """A general regression network: ``sum(t * a) / sum(a)`` over the samples' activations ``a``.

    Parameters
    ----------
    P : array-like of shape (inputs, samples)
    T : array-like of shape (outputs, samples)
    spread : float, default 1

    Returns
    -------
    Network
    """
    X, y = _pairs(P, T, "newgrnn", spread=spread)
    return Network(GRNNRegressor(spread, input_map=None).fit(X, y), y.shape[1])
