"""Replacements for SciPy's and scikit-learn's pairwise functions.

Each takes the calls that the core covers and hands every other call, untouched, to the original.
Malformed calls go the same way, so the errors are the original's own and follow its version.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core import engines
from .._core.arrays import is_readable, shared_precision
from .arguments import FLOAT64, real_array

# SciPy's names for the two covered metrics, and whether each takes the square root.
_TAKES_ROOT = {
    **dict.fromkeys(["euclidean", "euclid", "eu", "e"], True),
    **dict.fromkeys(["sqeuclidean", "sqeuclid", "sqe"], False),
}

_LARGEST = {32: float(np.finfo(np.float32).max), 64: float(np.finfo(np.float64).max)}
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
    root = _takes_root(metric, kwargs)
    if root is not None:
        A = _scipy_matrix(XA)
        B = A if XB is XA else _scipy_matrix(XB)
        if shared_precision(A, B) and (out is None or _can_fill(out, (len(A), len(B)), A, B)):
            return engines[64].pairwise(A, B, None, out, root)

    from scipy.spatial import distance

    result: NDArray[Any] = distance.cdist(XA, XB, metric, out=out, **kwargs)
    return result


def pdist(
    X: ArrayLike,
    metric: str | Callable[..., float] = "euclidean",
    *,
    out: NDArray[Any] | None = None,
    **kwargs: Any,
) -> NDArray[Any]:
    """Distances between the rows of `X`, each pair once.

    Replaces `scipy.spatial.distance.pdist`. No square matrix is formed.

    Parameters
    ----------
    X : array-like of shape (n, d)
    metric, **kwargs
        As for `cdist`.
    out : ndarray of shape (n * (n - 1) // 2,), optional
        A contiguous float64 array to fill.

    Returns
    -------
    ndarray of shape (n * (n - 1) // 2,)
        Row 0 against rows 1, 2, ..., then row 1 against rows 2, 3, ..., in float64.

    Examples
    --------
    >>> pdist([[0, 0], [3, 4], [3, 0]])
    array([5., 3., 4.])
    """
    root = _takes_root(metric, kwargs)
    if root is not None:
        A = _scipy_matrix(X)
        if shared_precision(A, A) and (out is None or _can_fill(out, (math.comb(len(A), 2),), A)):
            return engines[64].condensed_distances(A, out, root)

    from scipy.spatial import distance

    result: NDArray[Any] = distance.pdist(X, metric, out=out, **kwargs)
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

    Replaces `sklearn.metrics.pairwise.euclidean_distances`. Close points keep their distance
    however far they lie from the origin.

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
        A, B = _sklearn_pair(X, Y)
        if bits := shared_precision(A, B):
            return engines[bits].pairwise(A, B, None, None, not squared)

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
        A, B = _sklearn_pair(X, Y)
        if bits := shared_precision(A, B):
            beta = 1 / A.shape[1] if gamma is None else float(gamma)
            if 0 <= beta <= _LARGEST[bits]:
                return engines[bits].pairwise(A, B, np.array([beta]))

    from sklearn.metrics import pairwise

    result: NDArray[Any] = pairwise.rbf_kernel(X, Y, gamma)
    return result


def _takes_root(metric: object, options: dict[str, Any]) -> bool | None:
    """Tell whether the metric is the root of the squared distance; None if it is SciPy's job."""
    return _TAKES_ROOT.get(metric.lower()) if isinstance(metric, str) and not options else None


def _scipy_matrix(value: Any) -> Any:
    """Return `value` as an array for the core, or None to leave it to SciPy."""
    if is_readable(value):
        return value
    try:
        array = np.asarray(value)
    except TypeError, ValueError:
        return None
    # SciPy refuses objects, and answers in long double when given it.
    covered = array.dtype.kind in "biuf" and array.dtype.char != "g"
    return real_array(array, "XA") if covered else None


def _can_fill(out: object, shape: tuple[int, ...], *inputs: NDArray[Any]) -> bool:
    """Tell whether the core may write the distances straight into `out`."""
    return (
        isinstance(out, np.ndarray)
        and out.dtype == FLOAT64
        and out.shape == shape
        and out.flags.carray  # C-contiguous, aligned and writeable
        and not any(np.may_share_memory(out, array) for array in inputs)
    )


def _sklearn_pair(X: Any, Y: Any) -> tuple[Any, Any]:
    A = _sklearn_matrix(X)
    return A, A if Y is None or Y is X else _sklearn_matrix(Y)


def _sklearn_matrix(value: Any) -> NDArray[Any] | None:
    """Return `value` as a finite, non-empty array for the core, or None if it isn't one."""
    array = value
    if not is_readable(value):
        # scikit-learn refuses np.matrix, and may answer other libraries' arrays in their own type.
        covered = isinstance(value, (np.ndarray, list, tuple)) or hasattr(value, "columns")
        if not covered or isinstance(value, np.matrix):
            return None
        try:
            given = np.asarray(value)
            array = real_array(given, "X")
        except TypeError, ValueError:
            return None
        if not given.dtype.isnative:  # to scikit-learn only native float32 is float32
            array = array.astype(FLOAT64)
    return array if array.size and _all_finite(array) else None


def _all_finite(array: NDArray[Any]) -> bool:
    if array.size <= _LARGEST_MASK:
        # Counting has less overhead than ndarray.all.
        return bool(np.count_nonzero(np.isfinite(array)) == array.size)
    # The extremes show any NaN or infinity without a mask as large as the input.
    return math.isfinite(array.min()) and math.isfinite(array.max())
