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
from ._models.smoother import beta_of
from ._training.linear.greedy import select_greedily

__all__ = ["Network", "newgrnn", "newpnn", "newrb", "newrbe"]

_RULES = {"spread": SPREAD, "goal": NON_NEGATIVE, "MN": NONE | COUNT}


class Network:
    """A fitted network: ``net(P)`` has a row per output and a column per sample.

    Attributes
    ----------
    estimator
        The fitted scikit-learn estimator, which takes a row per sample.
    """

    def __init__(self, estimator: Any, n_outputs: int) -> None:
        self.estimator, self.n_outputs = estimator, n_outputs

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


def newrb(
    P: ArrayLike,
    T: ArrayLike,
    goal: float = 0.0,
    spread: float = 1.0,
    MN: Any = None,
    DF: int | None = None,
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
    DF : ignored
        MATLAB's display frequency.

    Returns
    -------
    Network
    """
    if isinstance(MN, float) and (np.inf == MN or MN.is_integer()):  # as MATLAB writes counts
        MN = None if np.inf == MN else int(MN)
    X, y = _pairs(P, T, "newrb", goal=goal, spread=spread, MN=MN)
    chosen = select_greedily(X, y, beta_of(spread), MN or len(X), goal=goal)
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
    return _least_squares(*_pairs(P, T, "newrbe", spread=spread), "all", spread)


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
