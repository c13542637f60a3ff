"""Checks and converts the arguments of RBFInterpolator. The errors are worded as SciPy's are."""

import math
import warnings

import numpy as np
from numpy.typing import ArrayLike

from .._arrays import Array
from .._core import interpolation_loops
from .kernel import TRAITS, Floats


def _require_finite(array: Floats, name: str) -> None:
    if not interpolation_loops().all_finite(array):
        row = np.argwhere(~np.isfinite(array))[0, 0]
        raise ValueError(f"`{name}` must be finite, and row {row} has NaN or infinity.")


def _require_unmasked(array: ArrayLike, name: str) -> None:
    if isinstance(array, np.ma.MaskedArray) and np.ma.is_masked(array):
        raise ValueError(f"`{name}` has masked entries. Leave their rows out.")


def _as_real(coordinates: ArrayLike, name: str) -> Array:
    array = np.asarray(coordinates)
    if array.dtype.kind == "c":
        raise ValueError(f"`{name}` must be real. Give each of its parts a column.")
    return array


def as_points(y: ArrayLike) -> Floats:
    _require_unmasked(y, "y")
    points = np.array(_as_real(y, "y"), np.float64, order="C")
    if points.ndim != 2:
        raise ValueError("`y` must be a 2-dimensional array.")
    if not points.shape[1]:
        raise ValueError("`y` must have at least one column.")
    _require_finite(points, "y")
    return points


def as_values(d: ArrayLike, count: int) -> tuple[Floats, tuple[int, ...], bool]:
    """Real columns, the shape of one value, and whether pairs of columns are complex numbers."""
    _require_unmasked(d, "d")
    given = np.asarray(d)
    if given.shape[:1] != (count,):
        raise ValueError(f"Expected the first axis of `d` to have length {count}.")
    shape, is_complex = given.shape[1:], given.dtype.kind == "c"
    if 0 in shape:
        raise ValueError(f"`d` has shape {given.shape}, and so no values.")
    values = np.array(given, np.complex128 if is_complex else np.float64, order="C")
    values = values.reshape(count, math.prod(shape)).view(np.float64)
    _require_finite(values, "d")
    return values, shape, is_complex


def as_smoothing(smoothing: ArrayLike, count: int) -> Floats | None:
    """One number a point; None for "auto"."""
    if isinstance(smoothing, str):
        if smoothing != "auto":
            raise ValueError(f"`smoothing` must be 'auto' or numbers, not {smoothing!r}.")
        return None
    given = np.asarray(smoothing, np.float64)
    if given.shape not in ((), (count,)):
        raise ValueError(f"Expected `smoothing` to be a scalar or have shape ({count},).")
    result = np.empty(count)
    result[:] = given
    _require_finite(result, "smoothing")
    return result


def as_basis(kernel: str) -> str:
    basis = str(kernel).lower()
    if basis not in TRAITS:
        raise ValueError(f"`kernel` must be one of {list(TRAITS)}.")
    return basis


def as_epsilon(epsilon: float | None, basis: str) -> float:
    if epsilon is None:
        if TRAITS[basis].order is None:
            free = [name for name, traits in TRAITS.items() if traits.order is not None]
            raise ValueError(f"`epsilon` must be specified if `kernel` is not one of {free}.")
        return 1.0
    epsilon = float(epsilon)
    if not math.isfinite(epsilon * epsilon):
        raise ValueError(f"`epsilon` and its square must be finite, and it is {epsilon:g}.")
    return epsilon


def as_degree(degree: int | None, basis: str, for_auto: bool) -> int:
    least = TRAITS[basis].least_degree
    if degree is None:
        return max(least, 0)
    degree = int(degree)
    if degree < -1:
        raise ValueError("`degree` must be at least -1.")
    if for_auto and degree < least:
        raise ValueError(f"smoothing='auto' needs a `degree` of at least {least} for '{basis}'.")
    if -1 < degree < least:
        warnings.warn(
            f"`degree` should not be below {least} except -1 when `kernel` is '{basis}'. "
            "The equations may have no single solution, and `smoothing` may act oddly.",
            UserWarning,
            stacklevel=3,
        )
    return degree


def as_neighbors(neighbors: float | None, count: int) -> int | None:
    if neighbors is None:
        return None
    if not neighbors >= 1:
        raise ValueError(f"`neighbors` must be at least 1, not {neighbors}.")
    return int(min(neighbors, count))


def require_enough_points(count: int, ndim: int, degree: int) -> None:
    needed = max(1, math.comb(degree + ndim, ndim))
    if count < needed:
        raise ValueError(
            f"At least {needed} data points are required when `degree` is {degree} and the "
            f"number of dimensions is {ndim}."
        )


def as_tolerance(tol: float) -> float:
    if not 0 < tol < math.inf:
        raise ValueError(f"`tol` must be positive and finite, not {tol}.")
    return float(tol)


def as_queries(x: ArrayLike, ndim: int) -> Floats:
    queries = np.asarray(_as_real(x, "x"), np.float64, order="C")
    if queries.ndim != 2:
        raise ValueError("`x` must be a 2-dimensional array.")
    if queries.shape[1] != ndim:
        raise ValueError(f"Expected the second axis of `x` to have length {ndim}.")
    return queries if queries.flags.aligned else queries.copy()
