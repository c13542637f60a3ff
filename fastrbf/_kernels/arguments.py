"""Turns the kernels' arguments into arrays that the core can read, or says what is wrong."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core import engines
from .._core.arrays import is_readable, shared_precision

if TYPE_CHECKING:
    from .._core.engine import Engine

Array = NDArray[Any]

FLOAT32 = np.dtype(np.float32)
FLOAT64 = np.dtype(np.float64)
# Type codes, because where long double is double its dtype compares equal to float64.
_READABLE = "?bBhHiIlLqQfd"
_BASES = engines[64].BASES


def real_array(value: ArrayLike, name: str) -> Array:
    """`value` as an aligned array of a dtype that the core reads; not a copy if it is one."""
    if is_readable(value):
        return value
    if hasattr(value, "toarray"):
        raise TypeError(f"{name} is a sparse matrix; it must be dense: pass {name}.toarray()")
    if isinstance(value, np.ma.MaskedArray) and value.mask.any():
        raise ValueError(f"{name} has masked entries; fill or drop them first")
    try:
        array = np.asarray(value)
        if array.dtype.kind == "O" and not any(
            item is None or isinstance(item, str | bytes | complex) for item in array.flat
        ):
            array = array.astype(FLOAT64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a rectangular array of real numbers: {error}") from error
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} has dtype {array.dtype}; it must hold real numbers")
    code = array.dtype.char if array.dtype.char in _READABLE else "d"
    # The view sets the type code even where NumPy sees no need to convert.
    return np.require(array, code, "A").view(code)


def as_points(X: Any, centers: Any) -> tuple[Array, Array, Engine]:
    """Two matrices with the same features, and the engine of their precision."""
    bits = shared_precision(X, centers)
    if not bits:
        X, centers = real_array(X, "X"), real_array(centers, "centers")
        bits = shared_precision(X, centers)
    if not bits:
        raise ValueError(
            f"X has shape {X.shape} and centers has shape {centers.shape}; they must be "
            "2-D, (n, d) and (m, d), with the same number of features d"
        )
    return X, centers, engines[bits]


def beta_matrix(beta: Any) -> Array:
    """A scalar or a vector is one column."""
    array = np.asarray(beta)
    return array if array.ndim == 2 else array.reshape(-1, 1)


def radial_layer(
    engine: Engine,
    centers: Array,
    beta: Any,
    weights: Array | None,
    bias: Any,
    normalize: bool = False,
    basis: str = "gaussian",
) -> Engine.Radial:
    """The core's layer, for parameters in their public shapes; with no weights, the units alone."""
    return engine.fixed_radial(centers, beta, weights, bias, normalize, basis)


def as_beta(beta: Any, centers: Array) -> Array:
    array: Array = beta if is_readable(beta) else real_array(beta, "beta")
    if array.ndim > 1 or (array.ndim and len(array) != len(centers)):
        check_beta_shape(array.shape, *centers.shape)
    return array


def check_beta_shape(shape: tuple[int, ...], m: int, d: int) -> None:
    if shape not in ((), (m,), (m, d), (1, d), (m, 1), (1, 1)):
        raise ValueError(
            f"beta has shape {shape}; it must be a scalar, ({m},) for a width per unit, or "
            f"(1, {d}) or ({m}, {d}) for widths per feature"
        )


def check_basis(basis: str) -> None:
    if not isinstance(basis, str) or basis not in _BASES:
        names = ", ".join(map(repr, _BASES))
        raise ValueError(f"basis is {basis!r}; it must be one of {names}")


def as_readout(weights: Any, bias: Any, m: int) -> tuple[Array, Array]:
    """The weights, and a bias that is shaped like one row of the output."""
    if not is_readable(weights):
        weights = real_array(weights, "weights")
    if not 1 <= weights.ndim <= 2 or len(weights) != m:
        raise ValueError(
            f"weights has shape {weights.shape}; it must be ({m},) or ({m}, k): a row per centre"
        )
    row = weights.shape[1:]
    if not is_readable(bias):
        bias = np.zeros(row) if bias is None else real_array(bias, "bias")
    if bias.shape != row:
        if bias.ndim:
            raise ValueError(
                f"bias has shape {bias.shape}; it must be a scalar or {row}, one row of the output"
            )
        bias = np.full(row, bias)
    return weights, bias


def check_out(out: Array, shape: tuple[int, ...], dtype: np.dtype[Any], **inputs: Array) -> None:
    """Refuse an `out` that the core cannot fill, or whose filling would change an input."""
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out is a {type(out).__name__}; it must be a NumPy array")
    if out.shape != shape:
        raise ValueError(f"out has shape {out.shape}; it must be {shape}")
    if out.dtype != dtype:
        raise TypeError(f"out has dtype {out.dtype}; for these arguments it must be {dtype}")
    if not out.flags.carray or not out.flags.writeable:
        raise ValueError("out is read-only, strided or unaligned; it must be a writable C array")
    for name, array in inputs.items():
        if np.shares_memory(out, array):
            raise ValueError(f"out overlaps {name}; it must have memory of its own")


def as_targets(y: ArrayLike, loss: str, n: int, row: tuple[int, ...]) -> Array:
    """`y` for `loss`, where the outputs have the shape (n, *row)."""
    if not isinstance(loss, str) or loss not in ("softmax", "logistic", "squared"):
        raise ValueError(f"loss is {loss!r}; it must be 'softmax', 'logistic' or 'squared'")
    y = real_array(y, "y")
    if loss == "softmax":
        if not row or row[0] < 2:
            raise ValueError(
                "loss='softmax' needs weights with two or more columns, and these have "
                f"{row[0] if row else 1}; for one output use loss='logistic'"
            )
        if y.shape == (n,):
            return _as_class_indices(y, row[0])
    if y.shape != (n, *row):
        indices = f", or ({n},) class indices" if loss == "softmax" else ""
        raise ValueError(f"y has shape {y.shape}; it must be {(n, *row)} like the outputs{indices}")
    if loss == "logistic" and y.size and (y.min() < 0 or y.max() > 1):
        raise ValueError(
            f"y runs from {y.min()} to {y.max()}; for loss='logistic' it must lie in [0, 1]"
        )
    return y


def _as_class_indices(y: Array, k: int) -> Array:
    if not engines[64].are_indices(y, k):
        raise ValueError(
            f"y runs from {y.min()} to {y.max()}; class indices must be whole numbers "
            f"from 0 to {k - 1}"
        )
    return y


def as_sample_weight(sample_weight: ArrayLike | None, n: int) -> tuple[Array | None, float]:
    """The weights, and the factor that makes a sum over rows their weighted mean."""
    if sample_weight is None:
        return None, 1 / max(n, 1)
    weights = real_array(sample_weight, "sample_weight")
    if weights.shape != (n,):
        raise ValueError(f"sample_weight has shape {weights.shape}; it must be ({n},)")
    if n == 0:
        return None, 1.0
    total = float(weights.sum(dtype=FLOAT64))
    if weights.min() < 0 or total == 0:
        raise ValueError(
            f"sample_weight runs from {weights.min()} to {weights.max()}; it must not be "
            "negative, or zero throughout"
        )
    return weights, 1 / total
