# The kernels whose result is a whole (n, m) matrix.

cdef enum Finish:
    COPY
    ROOT
    DECAY  # exp(-q)
    DECAY_BY_LANE  # exp(-beta * q), with a beta for each lane

cdef enum:
    EXP_WORK = 16
    PACKED_BYTES = 1 << 22  # a thread's packed centres; more are done in several sweeps


cdef inline void finish_as(
    real* out, const real* q, const real* beta, real factor, idx count, Finish finish,
) noexcept nogil:
    cdef idx at = 0
    while at + LANES <= count:
        store(out + at, finished(q, beta, factor, at, LANES, finish))
        at += LANES
    if at < count:
        store_first(out + at, finished(q, beta, factor, at, count - at, finish), count - at)


cdef inline vec finished(
    const real* q, const real* beta, real factor, idx at, int width, Finish finish,
) noexcept nogil:
    cdef vec value = load_first(q + at, width)
    if finish == ROOT:
        return vsqrt(value)
    if finish == DECAY:
        return vexp(value * splat(-factor))
    if finish == DECAY_BY_LANE:
        return vexp(-value * load_first(beta + at, width))
    return value


cdef void finish_run(
    real* out, const real* q, const real* beta, real factor, idx count, Finish finish,
) noexcept nogil:
    """DECAY multiplies by `factor`, DECAY_BY_LANE by `beta`. `out` may be `q`."""
    if finish == COPY:
        finish_as(out, q, beta, factor, count, COPY)
    elif finish == ROOT:
        finish_as(out, q, beta, factor, count, ROOT)
    elif finish == DECAY:
        finish_as(out, q, beta, factor, count, DECAY)
    else:
        finish_as(out, q, beta, factor, count, DECAY_BY_LANE)


# Distances are symmetric, so either argument can be the one that is packed into panels and lies
# across the lanes, while the other streams past. It is the centres, unless they are very few.
cdef struct Pairwise:
    Rows packed
    Rows streamed
    Rows beta  # (m, 1) or (m, d)
    bint flipped  # X is the packed one
    Term term
    Finish finish
    real* out
    Span slab  # of the streamed rows
    bint share_packed  # the threads divide the packed rows, not the streamed ones
    idx panel_rows
    idx panel_size
    idx panels  # held at a time
    idx patch_rows
    idx stream_size
    void* scratch


cdef void pairwise_patch(
    const Pairwise* job, Contraction sums, real* patch, Span streamed, Span packed,
) noexcept nogil:
    cdef idx rows = streamed.stop - streamed.start, count = packed.stop - packed.start
    cdef idx i, pitch = sums.b_step
    cdef real factor = 1
    contract(sums, Patch(patch, pitch, rows, ceil_div(count, LANES), False))
    for i in range(rows):
        if job.flipped and job.term == DISTANCE and job.finish == DECAY:
            factor = sums.beta[i]
        finish_run(
            patch + i * pitch if job.flipped
            else job.out + (streamed.start + i) * job.packed.count + packed.start,
            patch + i * pitch, sums.beta, factor, count, job.finish,
        )
    if job.flipped:
        write_block(
            job.out + packed.start * job.streamed.count + streamed.start, job.streamed.count,
            patch, pitch, rows, count,
        )


cdef void pairwise_sweep(
    const Pairwise* job, real* panels, Span streamed, Span packed,
) noexcept nogil:
    """Pack some panels, and stream rows past them."""
    cdef idx d = job.packed.columns, pitch = pitch_for(job.panel_rows // LANES)
    cdef real* patch = panels + job.panels * job.panel_size
    cdef real* stream = patch + job.patch_rows * pitch
    cdef real* panel = panels
    cdef bint as_it_is = job.stream_size == 0
    cdef Contraction sums = Contraction(job.term, d, stream, 1, 0, NULL, pitch, NULL)
    cdef Span rows = Span(0, streamed.start), columns = Span(0, packed.start)
    while columns.stop < packed.stop:
        columns = Span(columns.stop, min(columns.stop + job.panel_rows, packed.stop))
        read_block(panel, pitch, &job.packed, columns.start, columns.stop - columns.start)
        if job.beta.columns and not job.flipped:
            read_block(
                panel + d * pitch, pitch, &job.beta, columns.start, columns.stop - columns.start
            )
        panel += job.panel_size
    while rows.stop < streamed.stop:
        rows = Span(rows.stop, min(rows.stop + job.patch_rows, streamed.stop))
        if as_it_is:
            sums.a = <const real*>(job.streamed.data + rows.start * job.streamed.row_stride)
            sums.a_row = job.streamed.row_stride // <idx>sizeof(real)
            sums.a_step = 1
        else:
            sums.a_step = round_up(rows.stop - rows.start, LANES)
            read_block(stream, sums.a_step, &job.streamed, rows.start, rows.stop - rows.start)
            if job.beta.columns and job.flipped:
                sums.beta = stream + d * sums.a_step
                read_block(
                    <real*>sums.beta, sums.a_step, &job.beta, rows.start, rows.stop - rows.start
                )
        sums.b = panels
        columns.stop = packed.start
        while columns.stop < packed.stop:
            columns = Span(columns.stop, min(columns.stop + job.panel_rows, packed.stop))
            if not job.flipped:
                sums.beta = sums.b + d * pitch
            pairwise_patch(job, sums, patch, rows, columns)
            sums.b += job.panel_size


cdef void pairwise_task(void* raw, Team team) noexcept nogil:
    cdef const Pairwise* job = <Pairwise*>raw
    cdef Span streamed = job.slab, packed = Span(0, job.packed.count)
    if job.share_packed:
        packed = share(team, packed.start, packed.stop, LANES)
    else:
        streamed = share(team, streamed.start, streamed.stop, TILE_ROWS)
    cdef Span sweep = Span(0, packed.start)
    while sweep.stop < packed.stop:
        sweep = Span(sweep.stop, min(sweep.stop + job.panels * job.panel_rows, packed.stop))
        pairwise_sweep(job, (<Scratch>job.scratch).part(team.member), streamed, sweep)


cdef int describe_beta(Rows* beta, cnp.ndarray array, idx m, idx d) except -1:
    describe(beta, array)
    require(beta.count in (1, m) and beta.columns in (1, d), "beta doesn't fit the centres")
    if beta.count == 1:
        beta.row_stride = 0
    return 0


cdef idx plan_scratch(Pairwise* job) noexcept:
    """Choose the sizes of the panels and patches; returns the scratch that a thread needs."""
    cdef idx d = job.packed.columns
    cdef idx vectors = min(ceil_div(job.packed.count, LANES), 32 if d <= 16 else 8)
    cdef idx depth = d + (0 if job.flipped else job.beta.columns)
    vectors = clamp(PACKED_BYTES // sizeof(vec) // (depth + 1), 1, vectors)
    job.panel_rows = vectors * LANES
    job.panel_size = depth * pitch_for(vectors)
    job.patch_rows = min(12 if vectors > 8 else PATCH_ROWS, job.streamed.count)
    job.panels = 1
    if job.streamed.count > job.patch_rows:
        job.panels = clamp(
            PACKED_BYTES // sizeof(real) // (job.panel_size + 1),
            1, ceil_div(job.packed.count, job.panel_rows),
        )
    job.stream_size = 0
    if (
        job.streamed.kind != REAL_KIND or (d > 1 and job.streamed.column_stride != sizeof(real))
        or (job.flipped and job.beta.columns)
    ):
        job.patch_rows = min(job.patch_rows, max(PACKED_BYTES // sizeof(real) // (d + 1), 16))
        job.stream_size = (d + job.beta.columns + 1) * round_up(job.patch_rows, LANES)
    return job.panels * job.panel_size + job.patch_rows * pitch_for(vectors) + job.stream_size


def pairwise(
    cnp.ndarray X not None, cnp.ndarray centers not None, cnp.ndarray beta,
    cnp.ndarray out not None, bint root=False,
):
    """Fill `out` with squared distances, their roots, or (given `beta`) Gaussians."""
    cdef Pairwise job
    describe(&job.streamed, X)
    describe(&job.packed, centers)
    cdef idx n = job.streamed.count, m = job.packed.count, d = job.packed.columns
    require(job.streamed.columns == d, "X and centers differ in their number of features")
    job.out = result_data(out, n, m)
    if n == 0 or m == 0:
        return
    job.flipped = 2 * m <= LANES < n
    if job.flipped:
        job.packed, job.streamed = job.streamed, job.packed
    job.term = DISTANCE
    job.finish = ROOT if root else COPY
    job.beta.columns = 0
    if beta is not None:
        describe_beta(&job.beta, beta, m, d)
        job.finish = DECAY
        if job.beta.columns != 1:
            job.term = DISTANCE_TIMES_A if job.flipped else DISTANCE_TIMES_B
        elif not job.flipped:
            job.finish = DECAY_BY_LANE

    cdef idx vectors = ceil_div(job.packed.count, LANES), rows = job.streamed.count
    cdef double row_work = vectors * (2.0 * d + (EXP_WORK if job.finish != COPY else 0) + 8)
    job.share_packed = rows < min(job.packed.count, <idx>256)
    cdef int threads = threads_for(
        (rows + 4) * row_work, vectors if job.share_packed else rows // TILE_ROWS
    )
    cdef Scratch scratch = allocate(threads, plan_scratch(&job))
    job.scratch = <void*>scratch
    cdef idx slab = slab_length(row_work, threads, TILE_ROWS)
    job.slab.stop = 0
    while job.slab.stop < rows:
        job.slab = Span(job.slab.stop, min(job.slab.stop + slab, rows))
        run_slab(pairwise_task, &job, threads)


cdef struct Gaussian:
    const real* q
    const real* beta
    real* out
    idx columns  # 1 if beta is shared
    Span slab


cdef void gaussian_task(void* raw, Team team) noexcept nogil:
    cdef const Gaussian* job = <Gaussian*>raw
    cdef Span mine = share(team, job.slab.start, job.slab.stop, CACHE_LINE)
    cdef idx at = mine.start, column = at % job.columns, count
    if job.columns == 1:
        finish_run(job.out + at, job.q + at, NULL, job.beta[0], mine.stop - at, DECAY)
        return
    while at < mine.stop:
        count = min(job.columns - column, mine.stop - at)
        finish_run(job.out + at, job.q + at, job.beta + column, 1, count, DECAY_BY_LANE)
        at += count
        column = 0


def gaussian(cnp.ndarray q not None, const real[::1] beta not None, cnp.ndarray out not None):
    """out = exp(-beta * q) for C arrays of any shape, with `beta` repeated along them."""
    cdef idx size = cnp.PyArray_SIZE(q)
    cdef real* result = result_data(out, size, 1)
    if size == 0:
        return
    require(
        cnp.PyArray_TYPE(q) == REAL_KIND and cnp.PyArray_ISCARRAY_RO(q) and beta.shape[0] > 0,
        "q has the wrong dtype or layout, or beta is empty",
    )
    cdef Gaussian job = Gaussian(
        <const real*>cnp.PyArray_DATA(q), &beta[0], result, beta.shape[0], Span(0, 0)
    )
    cdef double work = 2.0 * EXP_WORK / LANES
    cdef int threads = threads_for(size * work, size)
    cdef idx slab = slab_length(work, threads, CACHE_LINE)
    while job.slab.stop < size:
        job.slab = Span(job.slab.stop, min(job.slab.stop + slab, size))
        run_slab(gaussian_task, &job, threads)
