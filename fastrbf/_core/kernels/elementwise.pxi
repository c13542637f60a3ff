# Functions of each entry alone.
# Uses support and contract.

cdef enum Finish:
    KEEP
    ROOT
    GAUSSIAN  # exp(-beta[0] * q)
    GAUSSIAN_BY_COLUMN  # exp(-beta[column] * q)

cdef enum:
    EXP_WORK = 16
    PIECE_ENTRIES = 8192


cdef struct Entries:
    real* out  # may be q
    const real* q
    const real* beta
    idx rows
    idx columns
    idx out_pitch
    idx q_pitch


cdef inline void finish_vector(
    Entries job, idx column, vec factor, int lanes, Finish finish,
) noexcept nogil:
    cdef vec value = load_first(job.q + column, lanes)
    if finish == GAUSSIAN_BY_COLUMN:
        factor = load_first(job.beta + column, lanes)
    if finish != KEEP:
        value = vsqrt(value) if finish == ROOT else vexp(-factor * value)
    store_first(job.out + column, value, lanes)


cdef inline void finish_as(Entries job, Finish finish) noexcept nogil:
    cdef vec factor = splat(job.beta[0] if finish == GAUSSIAN else 0)
    cdef idx _row, column, whole = job.columns - job.columns % LANES
    for _row in range(job.rows):
        for column from 0 <= column < whole by LANES:
            finish_vector(job, column, factor, LANES, finish)
        if whole < job.columns:
            finish_vector(job, whole, factor, job.columns - whole, finish)
        job.out += job.out_pitch
        job.q += job.q_pitch


cdef void finish_entries(Entries job, Finish finish) noexcept nogil:
    if finish == KEEP:
        finish_as(job, KEEP)
    elif finish == ROOT:
        finish_as(job, ROOT)
    elif finish == GAUSSIAN:
        finish_as(job, GAUSSIAN)
    else:
        finish_as(job, GAUSSIAN_BY_COLUMN)


cdef void gaussian_rows(Patch out, const real* q, const real* beta) noexcept nogil:
    """out[i] = exp(-beta[i] * q[i]) for the rows of a block; beta is 1 if NULL."""
    cdef idx i, at
    cdef vec factor
    for i in range(out.rows):
        factor = splat(-beta[i] if beta != NULL else -1)
        for at from i * out.pitch <= at < i * out.pitch + out.vectors * LANES by LANES:
            store(out.data + at, vexp(factor * load(q + at)))


cdef void exponentiate_run(real* values, idx count) noexcept nogil:
    cdef idx at
    cdef int lanes
    for at from 0 <= at < count by LANES:
        lanes = min(count - at, <idx>LANES)
        store_first(values + at, vexp(load_first(values + at, lanes)), lanes)


cdef struct GaussianJob:
    Entries entries  # of the whole array
    idx piece_rows
    Span slab


cdef void gaussian_task(void* raw, Team team) noexcept nogil:
    cdef const GaussianJob* job = <GaussianJob*>raw
    cdef bint shared = job.entries.columns == 1
    cdef Entries part
    cdef Span rows
    cdef idx piece
    while claim(team, job.slab, &piece):
        part, rows = job.entries, piece_of(Span(0, job.entries.rows), piece, job.piece_rows)
        part.out += rows.start * part.out_pitch
        part.q += rows.start * part.q_pitch
        part.rows = rows.stop - rows.start
        if shared:
            part.rows, part.columns = 1, part.rows
        finish_entries(part, GAUSSIAN if shared else GAUSSIAN_BY_COLUMN)


def gaussian(cnp.ndarray q not None, cnp.ndarray beta not None, cnp.ndarray out):
    """exp(-beta * q) for a C array of any shape, with `beta` repeated along it."""
    cdef idx size = cnp.PyArray_SIZE(q), columns = cnp.PyArray_SIZE(beta)
    if out is None:
        out = new_result(cnp.PyArray_NDIM(q), cnp.PyArray_DIMS(q))
    cdef real* result = result_data(out, size, 1)
    if size == 0:
        return out
    require(columns > 0 and size % columns == 0, "beta doesn't fit q")
    cdef idx rows = size // columns
    cdef GaussianJob job = GaussianJob(
        Entries(
            out=result, q=real_data(q), beta=real_data(beta), rows=rows, columns=columns,
            out_pitch=columns, q_pitch=columns,
        ),
        ceil_div(PIECE_ENTRIES, columns), Span(0, 0),
    )
    cdef double work = 2.0 * EXP_WORK * columns / LANES
    cdef idx pieces = ceil_div(rows, job.piece_rows)
    run_pieces(
        gaussian_task, &job, &job.slab, pieces, job.piece_rows * work,
        threads_for(rows * work, pieces),
    )
    return out
