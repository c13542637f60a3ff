"""A learned input map on a sparse matrix, in time that follows the stored entries.

All steps before the mix act on each feature alone. With f for those steps,
``f(X) @ mix = f(0) @ mix + (f(X) - f(0)) @ mix``, and the last matrix is as sparse as X.
"""

import numpy as np
from scipy.sparse import csc_array, csr_array

from .._arrays import Array, DType
from .input_map import InputMap, Splines

_MOST_DENSITY = 0.06  # above it, the core's dense product is quicker
_RUN = 64  # entries of one column that go through the core together


def suits(input_map: InputMap, matrix: csr_array) -> bool:
    """The clamp's limits keep f(0) small, so that the two terms cannot cancel."""
    rows, columns = matrix.shape
    is_clamped = input_map.mix is not None and input_map.limits is not None
    return is_clamped and matrix.nnz <= _MOST_DENSITY * rows * columns


def mapped(input_map: InputMap, matrix: csr_array, dtype: DType) -> Array:
    """Equal to `input_map.apply` on the dense rows, up to rounding."""
    entries = matrix.tocsc()
    entries.sum_duplicates()
    counts = np.diff(entries.indptr)
    runs = -(-counts // _RUN)
    at_zero = input_map.apply(np.zeros((1, len(counts))), dtype, mixed=False)[0]
    changes = np.zeros(0, dtype)
    if entries.nnz:
        # The core takes dense rows, so each run of entries becomes a column of its own.
        owners = np.repeat(np.arange(len(counts)), runs)
        shifts = (np.cumsum(runs) - runs) * _RUN - entries.indptr[:-1]
        places = np.arange(entries.nnz) + np.repeat(shifts, counts)
        packed = np.zeros((len(owners), _RUN))
        packed.ravel()[places] = entries.data
        warped = _for_features(input_map, owners).apply(packed.T, dtype, mixed=False)
        changes = (warped - at_zero[owners]).T.ravel()[places]
    mix = np.asarray(input_map.mix, dtype)
    out: Array = csc_array((changes, entries.indices, entries.indptr), entries.shape).tocsr() @ mix
    out += at_zero @ mix
    return out


def _for_features(input_map: InputMap, features: Array) -> InputMap:
    """The map of these features, which may repeat. Its mix is not meant to be used."""
    splines = input_map.splines
    if splines is not None:
        place = np.full(len(input_map.offset), -1)
        place[splines.columns] = np.arange(len(splines.columns))
        columns = np.flatnonzero(place[features] >= 0)
        knots = splines.knots[place[features[columns]]]
        splines = Splines(columns, knots) if len(columns) else None
    names = "offset", "scale", "warp_shapes", "warp_heights", "limits"
    taken = {name: getattr(input_map, name)[features] for name in names}
    return InputMap(input_map.name, **taken, mix=np.zeros((len(features), 1)), splines=splines)
