# Rows in coordinates in which a given covariance is the identity.
# Uses support.

cdef void substitute_forward(real* block, const real* factor, idx d) noexcept nogil:
    """Solve factor @ z = x in place, for one vector of rows."""
    cdef idx i, j
    cdef vec rest
    for i in range(d):
        rest = load(block + i * LANES)
        for j in range(i):
            rest -= splat(factor[i * d + j]) * load(block + j * LANES)
        store(block + i * LANES, rest * splat(1 / factor[i * d + i]))


def whiten(cnp.ndarray X not None, cnp.ndarray origin not None, cnp.ndarray factor not None):
    """inv(factor) @ (x - origin) for each row x; `factor` is lower triangular.

    Returns None if any row is not finite.
    """
    cdef Rows rows
    describe(&rows, X)
    cdef idx first, count, n = rows.count, d = rows.columns
    require(cnp.PyArray_SIZE(factor) == d * d, "the factor doesn't fit X")
    ones, out = np.ones(d), np.empty((n, d), dtype)
    rescale(&rows, origin, ones)
    cdef const real* triangle = real_data(factor)
    cdef real* whitened = result_data(out, n, d)
    cdef Scratch block = allocate(1, d * LANES)
    cdef bint finite = True
    with nogil:
        for first from 0 <= first < n by LANES:
            count = min(n - first, <idx>LANES)
            read_block(block.data, LANES, &rows, first, count)
            substitute_forward(block.data, triangle, d)
            finite &= all_finite(block.data, LANES, d, 1)
            write_block(whitened + first * d, d, block.data, LANES, d, count)
    return out if finite else None
