# Functions of each entry alone.
# Uses support, basis and contract.

cdef enum Finish:
    KEEP
    ROOT
    BASIS  # basis(beta[0] * q)
    BASIS_BY_COLUMN  # basis(beta[column] * q)

cdef enum:
    PIECE_ENTRIES = 8192


cdef struct Entries:
    real* out  # may be q
    const real* q
    const real* beta
    idx rows
    idx columns
    idx out_pitch
    idx q_pitch


cdef inline void finish_vectors(
    Entries job, idx column, vec factor, int count, int lanes, Finish finish, Basis basis,
) noexcept nogil:
    cdef vec values[EXP_BATCH]
    cdef int i
    for i in range(count):
        values[i] = load_first(job.q + column + i * LANES, lanes)
        if finish == BASIS_BY_COLUMN:
            factor = load_first(job.beta + column + i * LANES, lanes)
        if finish != KEEP:
            values[i] = vsqrt(values[i]) if finish == ROOT else factor * values[i]
    if finish == BASIS or finish == BASIS_BY_COLUMN:
        basis_values(values, count, basis)
    for i in range(count):
        store_first(job.out + column + i * LANES, values[i], lanes)


cdef inline void finish_as(Entries job, Finish finish, Basis basis, int batch) noexcept nogil:
    cdef vec factor = splat(job.beta[0] if finish == BASIS else 0)
    cdef idx _row, column
    for _row in range(job.rows):
        column = 0
        while batch > 1 and column + batch * LANES <= job.columns:
            finish_vectors(job, column, factor, batch, LANES, finish, basis)
            column += batch * LANES
        while column + LANES <= job.columns:
            finish_vectors(job, column, factor, 1, LANES, finish, basis)
            column += LANES
        if column < job.columns:
            finish_vectors(job, column, factor, 1, job.columns - column, finish, basis)
        job.out += job.out_pitch
        job.q += job.q_pitch


cdef void finish_entries(Entries job, Finish finish, Basis basis) noexcept nogil:
    """The Gaussian has loops of its own; the other bases share one, and branch inside it."""
    if finish == KEEP:
        finish_as(job, KEEP, basis, 1)
    elif finish == ROOT:
        finish_as(job, ROOT, basis, 1)
    elif basis != GAUSSIAN:
        finish_as(job, finish, basis, EXP_BATCH)
    elif finish == BASIS:
        finish_as(job, BASIS, GAUSSIAN, EXP_BATCH)
    else:
        finish_as(job, BASIS_BY_COLUMN, GAUSSIAN, EXP_BATCH)


cdef inline void basis_of_rows(
    Patch out, const real* q, const real* beta, idx row, Basis basis,
) noexcept nogil:
    """A batch is taken across rows, so that it is full however few vectors each has."""
    cdef vec factors[EXP_BATCH]
    cdef vec values[EXP_BATCH]
    cdef idx at
    cdef int i
    for i in range(EXP_BATCH):
        factors[i] = splat(beta[row + i] if beta != NULL else 1)
    for at from row * out.pitch <= at < row * out.pitch + out.vectors * LANES by LANES:
        for i in range(EXP_BATCH):
            values[i] = factors[i] * load(q + at + i * out.pitch)
        basis_values(values, EXP_BATCH, basis)
        for i in range(EXP_BATCH):
            store(out.data + at + i * out.pitch, values[i])


cdef void basis_rows(Patch out, const real* q, const real* beta, Basis basis) noexcept nogil:
    """out[i] = basis(beta[i] * q[i]) for the rows of a block; beta is 1 if NULL."""
    cdef real factor
    cdef idx row = 0
    while row + EXP_BATCH <= out.rows:
        if basis == GAUSSIAN:
            basis_of_rows(out, q, beta, row, GAUSSIAN)
        else:
            basis_of_rows(out, q, beta, row, basis)
        row += EXP_BATCH
    for row in range(row, out.rows):
        factor = beta[row] if beta != NULL else 1
        finish_entries(
            Entries(
                out=out.data + row * out.pitch, q=q + row * out.pitch, beta=&factor, rows=1,
                columns=out.vectors * LANES, out_pitch=0, q_pitch=0,
            ),
            BASIS, basis,
        )


cdef inline bint backprop_basis_as(
    Patch g, const real* q, const real* h, const real* beta, real* grad_beta, Basis basis,
) noexcept nogil:
    cdef vec partials[PATCH_ROWS]
    cdef vec factor, distance, by_exponent, total, farthest, overall = splat(0)
    cdef idx i, at
    for i in range(g.rows):
        factor, total, farthest = splat(beta[i] if beta != NULL else 1), splat(0), splat(0)
        for at from i * g.pitch <= at < i * g.pitch + g.vectors * LANES by LANES:
            distance = load(q + at)
            farthest = vmax(distance, farthest)
            by_exponent = load(g.data + at) * (  # negated
                load(h + at) if basis == GAUSSIAN else -basis_slope(factor * distance, basis)
            )
            total += by_exponent * vmin(splat(REAL_MAX), distance)  # never 0 * infinity
            store(g.data + at, (by_exponent + by_exponent) * factor)
        partials[i], overall = total, vmax(farthest, overall)
    if beta != NULL:
        fold_into(grad_beta, partials, g.rows, -1, NULL)
    return lanes_above(overall, splat(REAL_MAX)) != 0


cdef bint backprop_basis(
    Patch g, const real* q, const real* h, const real* beta, real* grad_beta, Basis basis,
) noexcept nogil:
    """The backward step of `basis_rows`, which gave h, for at most PATCH_ROWS rows.

    Turns g from the gradient by h into -2 times that by q, and adds to `grad_beta` unless `beta` is
    NULL. Returns whether any q is infinite.
    """
    if basis != GAUSSIAN:
        return backprop_basis_as(g, q, h, beta, grad_beta, basis)
    if beta == NULL:
        return backprop_basis_as(g, q, h, NULL, NULL, GAUSSIAN)
    return backprop_basis_as(g, q, h, beta, grad_beta, GAUSSIAN)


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
        finish_entries(part, BASIS if shared else BASIS_BY_COLUMN, GAUSSIAN)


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
