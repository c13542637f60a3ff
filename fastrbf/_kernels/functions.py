"""The kernels. ``n`` rows, ``d`` features, ``m`` units, ``k`` outputs."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._core import engines
from .._core.arrays import split
from .arguments import (
    FLOAT32,
    FLOAT64,
    Array,
    as_beta,
    as_points,
    as_readout,
    as_sample_weight,
    as_targets,
    check_basis,
    check_out,
    real_array,
)

if TYPE_CHECKING:
    from .._core.engine import Engine


class Gradients(NamedTuple):
    """Gradients by a network's arguments, each shaped like its argument.

    Attributes
    ----------
    inputs : ndarray of shape (n, d), or None from `loss_and_grad`
    centers : ndarray of shape (m, d)
    beta : ndarray
        By ``beta`` itself, not its logarithm.
    weights : ndarray of shape (m,) or (m, k)
    bias : ndarray
        Shaped like one row of the output, whether or not a bias was given.
    """

    inputs: Array | None
    centers: Array
    beta: Array
    weights: Array
    bias: Array


def sqdist(X: ArrayLike, centers: ArrayLike, *, out: Array | None = None) -> Array:
    """Squared Euclidean distances, accurate wherever the data lie.

    Parameters
    ----------
    X : array-like of shape (n, d)
    centers : array-like of shape (m, d)
    out : ndarray of shape (n, m), optional
        A C-contiguous array of the result's dtype, to be filled.

    Returns
    -------
    ndarray of shape (n, m)
        ``D[i, j] = sum((X[i] - centers[j]) ** 2)``; float32 if both arguments are, else float64.
    """
    X, centers, engine = as_points(X, centers)
    if out is not None:
        check_out(out, (len(X), len(centers)), engine.dtype, X=X, centers=centers)
    return engine.pairwise(X, centers, None, out)


def gaussian(sq_distances: ArrayLike, beta: ArrayLike, *, out: Array | None = None) -> Array:
    """``exp(-beta * sq_distances)``.

    Parameters
    ----------
    sq_distances : array-like of shape (..., m)
    beta : scalar or array-like of shape (m,)
    out : ndarray, optional
        A C-contiguous array like the result, to be filled; or `sq_distances` itself.

    Returns
    -------
    ndarray shaped like `sq_distances`
        float32 if `sq_distances` is, else float64.
    """
    q = real_array(sq_distances, "sq_distances")
    beta = real_array(beta, "beta")
    engine = engines[32 if q.dtype == FLOAT32 else 64]
    dtype = engine.dtype
    if beta.ndim and beta.shape != q.shape[-1:]:
        raise ValueError(
            f"beta has shape {beta.shape}; it must be a scalar or {q.shape[-1:]}, "
            "one for each column of sq_distances"
        )
    if out is not None:
        in_place = isinstance(out, np.ndarray) and out.__array_interface__ == q.__array_interface__
        if in_place and out.dtype == dtype and out.flags.writeable and not out.flags.c_contiguous:
            out[...] = gaussian(q, beta)
            return out
        check_out(out, q.shape, dtype, beta=beta, **({} if in_place else {"sq_distances": q}))
    if q.dtype != dtype or not q.flags.c_contiguous:
        out = np.empty(q.shape, dtype) if out is None else out
        np.copyto(out, q)
        q = out
    return engine.gaussian(q, np.ascontiguousarray(beta, dtype), out)


def activations(
    X: ArrayLike,
    centers: ArrayLike,
    beta: ArrayLike,
    *,
    basis: str = "gaussian",
    out: Array | None = None,
) -> Array:
    """The radial units' values.

    Parameters
    ----------
    X : array-like of shape (n, d)
    centers : array-like of shape (m, d)
    beta : scalar or array-like
        ``(m,)`` is a width per unit, ``(1, d)`` per feature, ``(m, d)`` per unit and feature.
    basis : str, default "gaussian"
        The function of ``q = sum(beta * (x - c) ** 2)``, with ``r = sqrt(q)``:

        - ``"gaussian"``: ``exp(-q)``
        - ``"matern12"``: ``exp(-r)``
        - ``"matern32"``: ``(1 + s) exp(-s)``, where ``s = sqrt(3) r``
        - ``"matern52"``: ``(1 + s + s**2 / 3) exp(-s)``, where ``s = sqrt(5) r``
        - ``"inverse_quadratic"``: ``1 / (1 + q)``
        - ``"inverse_multiquadric"``: ``1 / sqrt(1 + q)``
        - ``"multiquadric"``: ``-sqrt(1 + q)``
        - ``"linear"``: ``-r``
        - ``"thin_plate_spline"``: ``q log(r)``, and 0 at 0
        - ``"cubic"``: ``r**3``
        - ``"quintic"``: ``-r**5``
    out : ndarray of shape (n, m), optional
        A C-contiguous array of the result's dtype, to be filled.

    Returns
    -------
    ndarray of shape (n, m)
        ``H[i, j] = basis(sum(beta[j] * (X[i] - centers[j]) ** 2))``; float32 if `X` and `centers`
        both are, else float64.
    """
    X, centers, engine = as_points(X, centers)
    beta = as_beta(beta, centers)
    check_basis(basis)
    if out is not None:
        check_out(out, (len(X), len(centers)), engine.dtype, X=X, centers=centers, beta=beta)
    return engine.pairwise(X, centers, beta, out, False, basis)


def _check_network(
    X: ArrayLike,
    centers: ArrayLike,
    beta: ArrayLike,
    weights: ArrayLike,
    bias: ArrayLike | None,
    basis: str,
) -> tuple[Engine, Array, Array, Array, Array, Array]:
    """The engine, and the arguments that `forward`, `backward` and `loss_and_grad` share."""
    X, centers, engine = as_points(X, centers)
    beta = as_beta(beta, centers)
    weights, bias = as_readout(weights, bias, len(centers))
    check_basis(basis)
    return engine, X, centers, beta, weights, bias


def differentiate(
    engine: Engine,
    X: Array,
    centers: Array,
    beta: Array,
    weights: Array | None,
    bias: Array | None,
    basis: str,
    targets: Engine.Targets,
    by_inputs: bool,
) -> tuple[float, Gradients]:
    """The loss and its gradients, for checked arguments.

    Without weights and bias, the outputs are the activations, and those two gradients are empty.
    """
    network = engine.Network((engine.fixed_radial(centers, beta, weights, bias, False, basis),))
    flat = np.empty(network.parameter_count, engine.dtype)
    inputs = np.empty(X.shape, engine.dtype) if by_inputs else None
    loss = network.evaluate(X, targets, flat, inputs)
    shared = beta.ndim == 0 or len(beta) != len(centers)  # the core has widths for each unit
    by_centers, by_beta, by_weights, by_bias = split(
        flat,
        centers.shape,
        (len(centers), beta.size) if shared else beta.shape,
        (0,) if weights is None else weights.shape,
        (0,) if bias is None else bias.shape,
    )
    if shared:
        by_beta = by_beta.sum(axis=0, dtype=FLOAT64).astype(engine.dtype).reshape(beta.shape)
    return loss, Gradients(inputs, by_centers, by_beta, by_weights, by_bias)


def forward(
    X: ArrayLike,
    centers: ArrayLike,
    beta: ArrayLike,
    weights: ArrayLike,
    bias: ArrayLike | None = None,
    *,
    basis: str = "gaussian",
) -> Array:
    """``activations(X, centers, beta) @ weights + bias``, without storing the activations.

    Parameters
    ----------
    X, centers, beta, basis
        As for `activations`.
    weights : array-like of shape (m,) or (m, k)
    bias : scalar or array-like of shape (k,), optional

    Returns
    -------
    ndarray of shape (n,) or (n, k)
    """
    engine, X, centers, beta, weights, bias = _check_network(X, centers, beta, weights, bias, basis)
    out = np.empty((len(X), *bias.shape), engine.dtype)
    layer = engine.fixed_radial(centers, beta, weights, bias, False, basis)
    engine.Network((layer,)).predict(X, out)
    return out


def backward(
    X: ArrayLike,
    centers: ArrayLike,
    beta: ArrayLike,
    weights: ArrayLike,
    grad_output: ArrayLike,
    *,
    basis: str = "gaussian",
) -> Gradients:
    """Backpropagate `grad_output` through `forward`.

    Parameters
    ----------
    X, centers, beta, weights, basis
        As for `forward`.
    grad_output : array-like shaped like the result of `forward`

    Returns
    -------
    Gradients
        Of ``sum(forward(X, centers, beta, weights) * grad_output)``, by the inputs too.
    """
    engine, X, centers, beta, weights, bias = _check_network(X, centers, beta, weights, None, basis)
    grad_output = real_array(grad_output, "grad_output")
    if grad_output.shape != (len(X), *bias.shape):
        raise ValueError(
            f"grad_output has shape {grad_output.shape}; it must be "
            f"{(len(X), *bias.shape)} like the outputs"
        )
    targets = engine.Targets(grad_output, "linear")
    return differentiate(engine, X, centers, beta, weights, bias, basis, targets, True)[1]


def loss_and_grad(
    X: ArrayLike,
    y: ArrayLike,
    centers: ArrayLike,
    beta: ArrayLike,
    weights: ArrayLike,
    bias: ArrayLike | None = None,
    *,
    loss: str = "softmax",
    sample_weight: ArrayLike | None = None,
    basis: str = "gaussian",
) -> tuple[float, Gradients]:
    """The mean loss of `forward`'s outputs and its gradients, in one pass.

    Parameters
    ----------
    X, centers, beta, weights, bias, basis
        As for `forward`.
    y : array-like
        Shaped like the outputs; for ``"softmax"`` it may also be ``(n,)`` class indices.
    loss : {"softmax", "logistic", "squared"}
        With ``z`` a row's outputs: ``-sum(y * log(softmax(z)))``,
        ``sum(log(1 + exp(z)) - y * z)`` or ``sum((z - y) ** 2) / 2``.
    sample_weight : array-like of shape (n,), optional
        Makes the mean a weighted one.

    Returns
    -------
    loss : float
        NaN if there are no rows; the gradients are then 0.
    gradients : Gradients
        Its ``inputs`` is None.
    """
    engine, X, centers, beta, weights, bias = _check_network(X, centers, beta, weights, bias, basis)
    n = len(X)
    sample_weight, scale = as_sample_weight(sample_weight, n)
    targets = engine.Targets(as_targets(y, loss, n, bias.shape), loss, sample_weight, scale)
    value, gradients = differentiate(engine, X, centers, beta, weights, bias, basis, targets, False)
    return value if n else math.nan, gradients


def grid_centers(X: ArrayLike, n_centers: int) -> Array:
    """Centres spaced evenly from each feature's minimum towards its maximum.

    Parameters
    ----------
    X : array-like of shape (n, d)
    n_centers : int

    Returns
    -------
    ndarray of shape (n_centers, d)
        Row ``i`` is ``X.min(0) + i * (X.max(0) - X.min(0)) / n_centers``; float32 if `X` is.
    """
    X = real_array(X, "X")
    if X.ndim != 2 or len(X) == 0:
        raise ValueError(f"X has shape {X.shape}; it must be 2-D with at least one row")
    if isinstance(n_centers, bool) or not isinstance(n_centers, int | np.integer):
        raise TypeError(f"n_centers is {n_centers!r}; it must be an integer")
    if n_centers < 1:
        raise ValueError(f"n_centers is {n_centers}; it must be at least 1")
    low, high = X.min(axis=0).astype(FLOAT64), X.max(axis=0).astype(FLOAT64)
    grid: Array = low + np.arange(n_centers)[:, None] * (high - low) / n_centers
    return grid.astype(FLOAT32) if X.dtype == FLOAT32 else grid
