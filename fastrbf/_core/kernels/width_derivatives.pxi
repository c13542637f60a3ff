# Products with the derivatives of a square basis matrix by its log-widths, which are never stored.
# Uses support and basis.
#
# The points z are already multiplied by sqrt(beta), so R[i, j] = basis(sum((z[i] - z[j])**2)), and
# its derivative by log(beta[f]) is D[f, i, j] = slope[i, j] * (z[i, f] - z[j, f])**2.
# Lanes run across i, and each piece of the job is one vector of those rows.

cdef enum:
    FEATURES_AT_ONCE = 4  # independent sums, which hide the wait for each addition


cdef struct WidthDerivatives:
    const real* points  # (features, rows)
    const real* triangle  # (rows, rows)
    const real* vectors  # (count, rows)
    real* out  # (1 + count, features, rows)
    idx rows
    idx features
    idx count
    Basis basis
    Span slab
    void* scratch  # for each thread, two vectors for each row


cdef inline void fill_slopes(
    const WidthDerivatives* job, real* slopes, idx first, int lanes,
) noexcept nogil:
    cdef idx f, j, n = job.rows
    cdef const real* column
    cdef vec own, gap
    clear(slopes, n * LANES)
    for f in range(job.features):
        column = job.points + f * n
        own = load_first(column + first, lanes)
        for j in range(n):
            gap = own - splat(column[j])
            store(slopes + j * LANES, load(slopes + j * LANES) + gap * gap)
    for j in range(n):
        store(slopes + j * LANES, basis_slope(load(slopes + j * LANES), job.basis))


cdef inline void sum_squared_gaps(
    const WidthDerivatives* job, real* out, const real* factors, idx terms, idx first, int lanes,
) noexcept nogil:
    """out[f, i] = the sum over j < terms of factors[j, i] * (z[i, f] - z[j, f])**2"""
    cdef const real* columns[FEATURES_AT_ONCE]
    cdef vec own[FEATURES_AT_ONCE]
    cdef vec totals[FEATURES_AT_ONCE]
    cdef vec gap
    cdef idx f, j
    cdef int at
    for f from 0 <= f < job.features by FEATURES_AT_ONCE:
        for at in range(FEATURES_AT_ONCE):
            columns[at] = job.points + min(f + at, job.features - 1) * job.rows
            own[at], totals[at] = load_first(columns[at] + first, lanes), splat(0)
        for j in range(terms):
            for at in range(FEATURES_AT_ONCE):
                gap = own[at] - splat(columns[at][j])
                totals[at] += gap * gap * load(factors + j * LANES)
        for at in range(FEATURES_AT_ONCE):
            if f + at < job.features:
                store_first(out + (f + at) * job.rows + first, totals[at], lanes)


cdef void width_derivatives_task(void* raw, Team team) noexcept nogil:
    cdef const WidthDerivatives* job = <WidthDerivatives*>raw
    cdef idx piece, first, j, v, n = job.rows
    cdef real* slopes = (<Scratch>job.scratch).part(team.member)
    cdef real* factors = slopes + n * LANES
    cdef int lanes
    cdef vec entry
    while claim(team, job.slab, &piece):
        first = piece * LANES
        lanes = min(n - first, <idx>LANES)
        fill_slopes(job, slopes, first, lanes)
        for j in range(first + lanes):
            entry = load_first(job.triangle + j * n + first, lanes)
            store(factors + j * LANES, entry * load(slopes + j * LANES))
        sum_squared_gaps(job, job.out, factors, first + lanes, first, lanes)
        for v in range(job.count):
            for j in range(n):
                entry = splat(job.vectors[v * n + j])
                store(factors + j * LANES, entry * load(slopes + j * LANES))
            sum_squared_gaps(job, job.out + (1 + v) * job.features * n, factors, n, first, lanes)


def width_derivatives(
    const real[:, ::1] points not None, const real[:, ::1] triangle not None,
    const real[:, ::1] vectors not None, str basis not None,
):
    """An array of shape (1 + len(vectors), features, rows), for `points` of (features, rows).

    Its first matrix holds the column sums of ``D[f] * triangle``, where `triangle` must be 0 below
    its diagonal. The others hold ``D[f] @ vector``.
    """
    cdef idx d = points.shape[0], n = points.shape[1], count = vectors.shape[0]
    require(d > 0 and n > 0 and count > 0, "points and vectors must not be empty")
    require(
        triangle.shape[0] == triangle.shape[1] == vectors.shape[1] == n,
        "triangle and vectors don't fit the points",
    )
    cdef cnp.npy_intp[3] shape = [1 + count, d, n]
    out = new_result(3, shape)
    cdef idx pieces = ceil_div(n, LANES)
    cdef double piece_work = n * (3.0 * d * (2 + count) + EXP_WORK)
    cdef int threads = threads_for(pieces * piece_work, pieces)
    cdef Scratch scratch = allocate(threads, 2 * n * LANES)
    cdef WidthDerivatives job = WidthDerivatives(
        points=&points[0, 0], triangle=&triangle[0, 0], vectors=&vectors[0, 0],
        out=result_data(out, (1 + count) * d, n), rows=n, features=d, count=count,
        basis=BASES[basis], slab=Span(0, 0), scratch=<void*>scratch,
    )
    run_pieces(width_derivatives_task, &job, &job.slab, pieces, piece_work, threads)
    return out
