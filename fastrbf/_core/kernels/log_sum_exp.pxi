# The logarithm of a sum of Gaussians, with exponents in base 2, which is quicker. For a row so far
# from the centres that terms which matter would underflow, the sum is taken as
# 2**-least * sum(w * 2**-(q - least)), where `least` is the row's smallest q.
# Uses support and basis.

cdef enum:
    SUM_ROWS = EXP_BATCH * LANES  # of X, in one piece of work
    SUM_RUN = 512  # terms are added in runs of this many, which limits the rounding error
    VANISHING_EXPONENT = 1024  # 2**-q is 0 beyond this, in both precisions


cdef struct LogSumExp:
    Rows x
    const real* centers  # (center_count, x.columns)
    const real* weights  # (center_count,)
    idx center_count
    real* out
    void* scratch  # a block of x for each thread
    Span slab


cdef inline void measure_to_center(
    vec* q, const real* block, const real* center, idx d, int vectors,
) noexcept nogil:
    cdef vec gap
    cdef idx f
    cdef int v
    for v in range(vectors):
        gap = load(block + v * LANES) - splat(center[0])
        q[v] = gap * gap
    for f in range(1, d):
        for v in range(vectors):
            gap = load(block + f * SUM_ROWS + v * LANES) - splat(center[f])
            q[v] += gap * gap


cdef inline void sum_gaussians(
    vec* total, const LogSumExp* job, const real* block, const vec* shift, int vectors,
) noexcept nogil:
    """total = sum of w * 2**-(q - shift); `shift` is 0 if NULL."""
    cdef vec terms[EXP_BATCH]
    cdef vec run[EXP_BATCH]
    cdef idx first, j, d = job.x.columns
    cdef int v
    for v in range(vectors):
        total[v] = splat(0)
    for first from 0 <= first < job.center_count by SUM_RUN:
        for v in range(vectors):
            run[v] = splat(0)
        for j in range(first, min(first + SUM_RUN, job.center_count)):
            measure_to_center(terms, block, job.centers + j * d, d, vectors)
            for v in range(vectors if shift != NULL else 0):
                terms[v] -= shift[v]
            vexp2_minus(terms, vectors)
            for v in range(vectors):
                run[v] += splat(job.weights[j]) * terms[v]
        for v in range(vectors):
            total[v] += run[v]


cdef inline void least_distances(
    vec* least, const LogSumExp* job, const real* block, int vectors,
) noexcept nogil:
    """At most the largest finite number, so that it can be subtracted from any q."""
    cdef vec q[EXP_BATCH]
    cdef idx j, d = job.x.columns
    cdef int v
    for v in range(vectors):
        least[v] = splat(REAL_MAX)
    for j in range(job.center_count):
        measure_to_center(q, block, job.centers + j * d, d, vectors)
        for v in range(vectors):
            least[v] = vmin(q[v], least[v])


cdef inline bint all_terms_vanish(const vec* least, int vectors) noexcept nogil:
    cdef vec smallest = least[0]
    cdef int v
    for v in range(1, vectors):
        smallest = vmin(least[v], smallest)
    return lanes_above(smallest, splat(VANISHING_EXPONENT)) == (1 << LANES) - 1


cdef inline bint log_sum_exp_block(
    const LogSumExp* job, real* block, Span rows, int vectors, bint expect_far,
) noexcept nogil:
    """Returns whether any row needed a shift. `expect_far` changes the work but not the result."""
    cdef vec total[EXP_BATCH]
    cdef vec shift[EXP_BATCH]
    # Beside a sum above this, all the terms that can underflow are less than a rounding error.
    cdef vec safe = splat(1e20 * job.center_count / REAL_MAX), zero = splat(0)
    cdef int v, far = 0
    read_block(block, SUM_ROWS, &job.x, rows.start, rows.stop - rows.start)
    for v in range(vectors):
        total[v] = shift[v] = zero
    if expect_far:
        least_distances(shift, job, block, vectors)
    if not all_terms_vanish(shift, vectors):
        sum_gaussians(total, job, block, NULL, vectors)
    for v in range(vectors):
        far |= lanes_above(safe, total[v])
    if far and not expect_far:
        least_distances(shift, job, block, vectors)
    for v in range(vectors):
        shift[v] = if_less(total[v], safe, shift[v], zero)
    if far:
        sum_gaussians(total, job, block, shift, vectors)
    for v in range(vectors):
        store_first(
            job.out + rows.start + v * LANES,
            if_equal(total[v], zero, splat(-INFINITY), vlog(total[v]) - splat(M_LN2) * shift[v]),
            min(rows.stop - rows.start - v * LANES, <idx>LANES),
        )
    return far != 0


cdef void log_sum_exp_task(void* raw, Team team) noexcept nogil:
    cdef const LogSumExp* job = <LogSumExp*>raw
    cdef real* block = (<Scratch>job.scratch).part(team.member)
    cdef idx piece, lane
    cdef Span rows
    cdef bint far = False
    while claim(team, job.slab, &piece):
        rows = piece_of(Span(0, job.x.count), piece, SUM_ROWS)
        if rows.stop - rows.start > SUM_ROWS - LANES:
            far = log_sum_exp_block(job, block, rows, EXP_BATCH, far)
        else:
            for lane in range(ceil_div(rows.stop - rows.start, LANES)):
                far = log_sum_exp_block(job, block, piece_of(rows, lane, LANES), 1, far)


def log_sum_exp(cnp.ndarray X not None, cnp.ndarray centers not None, cnp.ndarray weights not None):
    """log(sum over j of weights[j] * 2**-(|x - centers[j]|**2)) for each row x.

    The weights are positive, normal numbers of at most 1.
    """
    cdef LogSumExp job
    describe(&job.x, X)
    cdef idx n = job.x.count, d = job.x.columns, m = cnp.PyArray_SIZE(weights)
    require(d > 0 and cnp.PyArray_SIZE(centers) == m * d, "the centres don't fit X and the weights")
    job.centers, job.weights, job.center_count = real_data(centers), real_data(weights), m
    out = np.empty(n, dtype)
    job.out = result_data(out, n, 1)
    cdef idx pieces = ceil_div(n, SUM_ROWS)
    cdef double piece_work = EXP_BATCH * (m + 2.0) * (2 * d + EXP_WORK)
    cdef int threads = threads_for(pieces * piece_work, pieces)
    cdef Scratch scratch = allocate(threads, d * SUM_ROWS)
    job.scratch = <void*>scratch
    run_pieces(log_sum_exp_task, &job, &job.slab, pieces, piece_work, threads)
    return out
