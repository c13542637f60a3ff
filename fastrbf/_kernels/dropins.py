"""Replacements for SciPy's and scikit-learn's pairwise functions.

Each takes the calls that the core covers and hands every other call, untouched, to the original.
Malformed calls go the same way, so the errors are the original's own and follow its version.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from fastrbf._core import engines
from fastrbf._kernels.arguments import real_array

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

_FLOAT32 = np.dtype(np.float32)
_FLOAT64 = np.dtype(np.float64)
_CORE_DTYPES = frozenset(np.dtype(code) for code in "?bBhHiIlLqQfd")

# SciPy's names for the two covered metrics, and whether each takes the square root.
_TAKES_ROOT = {
    **dict.fromkeys(["euclidean", "euclid", "eu", "e"], True),
    **dict.fromkeys(["sqeuclidean", "sqeuclid", "sqe"], False),
}

_LARGEST = {dtype: float(np.finfo(dtype).max) for dtype in (_FLOAT32, _FLOAT64)}
_LARGEST_MASK = 1 << 16


def cdist(
    XA: ArrayLike,
    XB: ArrayLike,
    metric: str | Callable[..., float] = "euclidean",
    *,
    out: NDArray[Any] | None = None,
    **kwargs: Any,
) -> NDArray[Any]:
    """Distances from every row of `XA` to every row of `XB`.

    Replaces `scipy.spatial.distance.cdist`.

    Parameters
    ----------
    XA : array-like of shape (n, d)
    XB : array-like of shape (m, d)
    metric : str or callable, default "euclidean"
        ``"euclidean"``, ``"sqeuclidean"`` and SciPy's short names for them run on the compiled
        core. SciPy computes any other metric.
    out : ndarray of shape (n, m), optional
        A C-contiguous float64 array to fill.
    **kwargs
        Options of the metric, such as the weights ``w``. With any of them, SciPy does the work.

    Returns
    -------
    ndarray of shape (n, m)
        Computed and returned in float64, also for float32 input.

    See Also
    --------
    sqdist : Keeps float32 input in float32, which is quicker.

    Examples
    --------
    >>> cdist([[0, 0]], [[3, 4], [5, 12]])
    array([[ 5., 13.]])
    """
    root = _TAKES_ROOT.get(metric.lower()) if isinstance(metric, str) and not kwargs else None
    if root is not None:
        A, B = _scipy_matrix(XA), _scipy_matrix(XB)
        if A is not None and B is not None and A.shape[1] == B.shape[1]:
            if out is None:
                return _pairwise(A, B, None, np.empty((len(A), len(B))), root)
            if _can_fill(out, A, B):
                return _pairwise(A, B, None, out, root)

    from scipy.spatial import distance

    result: NDArray[Any] = distance.cdist(XA, XB, metric, out=out, **kwargs)
    return result


def euclidean_distances(
    X: ArrayLike,
    Y: ArrayLike | None = None,
    *,
    Y_norm_squared: ArrayLike | None = None,
    squared: bool = False,
    X_norm_squared: ArrayLike | None = None,
) -> NDArray[Any]:
    """Euclidean distances from every row of `X` to every row of `Y`.

    Replaces `sklearn.metrics.pairwise.euclidean_distances`. It sums squared differences, so close
    points keep their distance however far they lie from the origin.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
        Finite and not empty. scikit-learn does the work for sparse input.
    Y : array-like or sparse matrix of shape (m, d), optional
        `X` if left out.
    Y_norm_squared : array-like, optional
        Squared lengths of the rows of `Y`. The core has no use for them: if they are given,
        scikit-learn does the work.
    squared : bool, default False
        Whether to leave out the square root.
    X_norm_squared : array-like, optional
        Like `Y_norm_squared`, for `X`.

    Returns
    -------
    ndarray of shape (n, m)
        float32 if `X` and `Y` both are, else float64.

    Examples
    --------
    >>> euclidean_distances([[1e8]], [[1e8 + 1]])
    array([[1.]])
    """
    if X_norm_squared is None and Y_norm_squared is None and isinstance(squared, (bool, np.bool_)):
        pair = _sklearn_pair(X, Y)
        if pair is not None:
            A, B, dtype = pair
            return _pairwise(A, B, None, np.empty((len(A), len(B)), dtype), not squared)

    from sklearn.metrics import pairwise

    result: NDArray[Any] = pairwise.euclidean_distances(
        X, Y, Y_norm_squared=Y_norm_squared, squared=squared, X_norm_squared=X_norm_squared
    )
    return result


def rbf_kernel(
    X: ArrayLike, Y: ArrayLike | None = None, gamma: float | None = None
) -> NDArray[Any]:
    """The Gaussian kernel ``exp(-gamma * |x - y|**2)`` for every row of `X` and of `Y`.

    Replaces `sklearn.metrics.pairwise.rbf_kernel`.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
        Finite and not empty. scikit-learn does the work for sparse input.
    Y : array-like or sparse matrix of shape (m, d), optional
        `X` if left out.
    gamma : float, optional
        Finite and not negative; ``1 / d`` if left out.

    Returns
    -------
    ndarray of shape (n, m)
        float32 if `X` and `Y` both are, else float64.

    See Also
    --------
    activations : Also takes a width per unit or per feature.

    Examples
    --------
    >>> rbf_kernel([[0.0], [1.0]], gamma=np.log(2))
    array([[1. , 0.5],
           [0.5, 1. ]])
    """
    if gamma is None or isinstance(gamma, (float, int, np.floating, np.integer)):
        pair = _sklearn_pair(X, Y)
        if pair is not None:
            A, B, dtype = pair
            beta = 1 / A.shape[1] if gamma is None else float(gamma)
            if 0 <= beta <= _LARGEST[dtype]:
                out = np.empty((len(A), len(B)), dtype)
                return _pairwise(A, B, np.array(beta, dtype, ndmin=2), out, False)

    from sklearn.metrics import pairwise

    result: NDArray[Any] = pairwise.rbf_kernel(X, Y, gamma)
    return result


def _pairwise(
    A: NDArray[Any], B: NDArray[Any], beta: NDArray[Any] | None, out: NDArray[Any], root: bool
) -> NDArray[Any]:
    engines[out.dtype].pairwise(A, B, beta, out, root)
    return out


def _scipy_matrix(value: Any) -> NDArray[Any] | None:
    """Return `value` as a matrix for the core, or None to leave it to SciPy."""
    try:
        array = np.asarray(value)
    except (TypeError, ValueError):
        return None
    if array.ndim != 2:
        return None
    if array.dtype in _CORE_DTYPES:
        return array
    # SciPy refuses objects, and answers in long double when given it.
    if array.dtype.kind in "iuf" and array.dtype.char != "g":
        return array.astype(_FLOAT64)
    return None


def _can_fill(out: object, A: NDArray[Any], B: NDArray[Any]) -> bool:
    """Tell whether the core may write the distances straight into `out`."""
    return (
        isinstance(out, np.ndarray)
        and out.dtype == _FLOAT64
        and out.shape == (len(A), len(B))
        and out.flags.carray  # C-contiguous, aligned and writeable
        and not np.may_share_memory(out, A)
        and not np.may_share_memory(out, B)
    )


def _sklearn_pair(X: Any, Y: Any) -> tuple[NDArray[Any], NDArray[Any], np.dtype[Any]] | None:
    """Return both matrices and the result's dtype, or None to leave them to scikit-learn."""
    A = _sklearn_matrix(X)
    if A is None:
        return None
    B = A if Y is None or Y is X else _sklearn_matrix(Y)
    if B is None or A.shape[1] != B.shape[1]:
        return None
    return A, B, _FLOAT32 if A.dtype == _FLOAT32 and B.dtype == _FLOAT32 else _FLOAT64


def _sklearn_matrix(value: Any) -> NDArray[Any] | None:
    """Return `value` as a finite, non-empty matrix for the core, or None if it isn't one."""
    array = value
    if type(value) is not np.ndarray or value.dtype not in _CORE_DTYPES:
        # scikit-learn refuses np.matrix, and may answer other libraries' arrays in their own type.
        covered = isinstance(value, (np.ndarray, list, tuple)) or hasattr(value, "columns")
        if not covered or isinstance(value, np.matrix):
            return None
        try:
            array = np.asarray(value)
            if array.dtype not in _CORE_DTYPES:
                # To scikit-learn only native float32 is float32.
                array = real_array(array, "X").astype(_FLOAT64, copy=False)
        except (TypeError, ValueError):
            return None
    return array if array.ndim == 2 and array.size and _all_finite(array) else None


def _all_finite(array: NDArray[Any]) -> bool:
    if array.size <= _LARGEST_MASK:
        # Counting has less overhead than ndarray.all.
        return bool(np.count_nonzero(np.isfinite(array)) == array.size)
    # The extremes show any NaN or infinity without a mask as large as the input.
    return math.isfinite(array.min()) and math.isfinite(array.max())
