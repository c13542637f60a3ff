# The kernels whose result is a whole (n, m) matrix.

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
    Span slab  # of the pieces; each is one patch of streamed rows in one sweep
    idx panel_rows
    idx panel_size
    idx panels  # in a sweep
    idx patch_rows
    idx patches
    idx stream_size
    void* scratch


cdef void pairwise_patch(
    const Pairwise* job, Contraction sums, real* patch, Span streamed, Span packed,
) noexcept nogil:
    cdef idx rows = streamed.stop - streamed.start, count = packed.stop - packed.start
    cdef idx m = job.packed.count, pitch = sums.b_step
    cdef real* out = job.out + streamed.start * m + packed.start
    cdef real one = 1
    cdef const real* beta = sums.third if job.finish == DECAY_BY_COLUMN else &one
    # The result is written in the last step, whose arithmetic then hides the wait for memory.
    cdef idx direct = count // LANES if job.finish == KEEP else 0
    contract(sums, Patch(out, m, rows, direct, False))
    count -= direct * LANES
    if count:
        skip(&sums, 0, 0, direct)
        contract(sums, Patch(patch, pitch, rows, ceil_div(count, LANES), False))
        finish_entries(
            Entries(out + direct * LANES, patch, beta, rows, count, m, pitch), job.finish
        )


cdef void flipped_patch(
    const Pairwise* job, Contraction sums, real* patch, Span streamed, Span packed,
) noexcept nogil:
    cdef idx units = streamed.stop - streamed.start, count = packed.stop - packed.start
    cdef idx m = job.streamed.count, pitch = sums.b_step
    cdef Patch block = Patch(patch, pitch, units, ceil_div(count, LANES), False)
    contract(sums, block)
    if job.finish == DECAY:
        decay_rows(block, patch, sums.third if job.term == DISTANCE else NULL)
    elif job.finish == ROOT:
        finish_entries(Entries(patch, patch, NULL, units, count, pitch, pitch), ROOT)
    write_block(job.out + packed.start * m + streamed.start, m, patch, pitch, units, count)


cdef void pack_panels(const Pairwise* job, real* panel, Span packed) noexcept nogil:
    cdef idx first, count, d = job.packed.columns, pitch = pitch_for(job.panel_rows // LANES)
    for first from packed.start <= first < packed.stop by job.panel_rows:
        count = min(job.panel_rows, packed.stop - first)
        read_block(panel, pitch, &job.packed, first, count)
        if job.beta.columns and not job.flipped:
            read_block(panel + d * pitch, pitch, &job.beta, first, count)
        panel += job.panel_size


cdef void stream_past(const Pairwise* job, real* panels, Span rows, Span packed) noexcept nogil:
    cdef idx first, d = job.packed.columns, pitch = pitch_for(job.panel_rows // LANES)
    cdef real* patch = panels + job.panels * job.panel_size
    cdef real* stream = patch + job.patch_rows * pitch
    cdef Contraction sums = Contraction(job.term, d, stream, 1, 0, panels, pitch, NULL)
    cdef Span columns
    if job.stream_size == 0:
        sums.a = <const real*>(job.streamed.data + rows.start * job.streamed.row_stride)
        sums.a_row, sums.a_step = job.streamed.row_stride // <idx>sizeof(real), 1
    else:
        sums.a_step = round_up(rows.stop - rows.start, LANES)
        read_block(stream, sums.a_step, &job.streamed, rows.start, rows.stop - rows.start)
        if job.beta.columns and job.flipped:
            sums.third = stream + d * sums.a_step
            read_block(
                <real*>sums.third, sums.a_step, &job.beta, rows.start, rows.stop - rows.start
            )
    for first from packed.start <= first < packed.stop by job.panel_rows:
        columns = Span(first, min(first + job.panel_rows, packed.stop))
        if job.flipped:
            flipped_patch(job, sums, patch, rows, columns)
        else:
            sums.third = sums.b + d * pitch
            pairwise_patch(job, sums, patch, rows, columns)
        sums.b += job.panel_size


cdef void pairwise_task(void* raw, Team team) noexcept nogil:
    cdef const Pairwise* job = <Pairwise*>raw
    cdef real* panels = (<Scratch>job.scratch).part(team.member)
    cdef idx piece, sweep = -1
    cdef Span packed, rows
    while claim(team, job.slab, &piece):
        if sweep != piece // job.patches:
            sweep = piece // job.patches
            packed = piece_of(Span(0, job.packed.count), sweep, job.panels * job.panel_rows)
            pack_panels(job, panels, packed)
        rows = piece_of(Span(0, job.streamed.count), piece % job.patches, job.patch_rows)
        stream_past(job, panels, rows, packed)


cdef int describe_beta(Rows* beta, cnp.ndarray array, idx m, idx d) except -1:
    describe(beta, array)
    require(beta.count in (1, m) and beta.columns in (1, d), "beta doesn't fit the centres")
    if beta.count == 1:
        beta.row_stride = 0
    return 0


cdef idx plan_scratch(Pairwise* job, idx room) noexcept:
    """Size the panels and patches, to about `room` numbers each; returns a thread's scratch."""
    cdef idx d = job.packed.columns
    cdef idx most = 32 if d <= 16 and not job.flipped else 8
    cdef idx vectors = min(ceil_div(job.packed.count, LANES), most)
    cdef idx depth = d + (0 if job.flipped else job.beta.columns)
    vectors = clamp(room // LANES // (depth + 1), 1, vectors)
    job.panel_rows = vectors * LANES
    job.panel_size = depth * pitch_for(vectors)
    job.patch_rows = min(12 if vectors > 8 else PATCH_ROWS, job.streamed.count)
    job.panels = 1
    if job.streamed.count >= 256:  # else they are soon read again, and a panel stays in cache
        job.panels = clamp(
            room // (job.panel_size + 1), 1, ceil_div(job.packed.count, job.panel_rows)
        )
    job.stream_size = 0
    if (
        job.streamed.kind != REAL_KIND or (d > 1 and job.streamed.column_stride != sizeof(real))
        or (job.flipped and job.beta.columns)
    ):
        job.patch_rows = min(job.patch_rows, max(room // (d + 1), <idx>LANES))
        job.stream_size = (d + job.beta.columns + 1) * round_up(job.patch_rows, LANES)
    job.patches = ceil_div(job.streamed.count, job.patch_rows)
    return job.panels * job.panel_size + job.patch_rows * pitch_for(vectors) + job.stream_size


def pairwise(
    cnp.ndarray X not None, cnp.ndarray centers not None, cnp.ndarray beta,
    cnp.ndarray out=None, bint root=False,
):
    """Squared distances, their roots, or (given `beta`) Gaussians."""
    cdef Pairwise job
    describe(&job.streamed, X)
    describe(&job.packed, centers)
    cdef idx n = job.streamed.count, m = job.packed.count, d = job.packed.columns
    require(job.streamed.columns == d, "X and centers differ in their number of features")
    cdef cnp.npy_intp[2] shape = [n, m]
    if out is None:
        out = new_result(2, shape)
    job.out = result_data(out, n, m)
    if n == 0 or m == 0:
        return out
    job.flipped = 2 * m <= LANES < n
    if job.flipped:
        job.packed, job.streamed = job.streamed, job.packed
    job.term = DISTANCE
    job.finish = ROOT if root else KEEP
    job.beta.columns = 0
    if beta is not None:
        describe_beta(&job.beta, beta, m, d)
        job.finish = DECAY
        if job.beta.columns != 1:
            job.term = DISTANCE_TIMES_A if job.flipped else DISTANCE_TIMES_B
        elif not job.flipped:
            job.finish = DECAY_BY_COLUMN

    cdef double work = (
        (job.streamed.count + 4.0) * ceil_div(job.packed.count, LANES)
        * (2.0 * d + (EXP_WORK if job.finish != KEEP else 0) + 8)
    )
    cdef int threads = threads_for(work, n * m)
    cdef idx size = plan_scratch(&job, buffer_room(threads, m * d))
    cdef idx pieces = job.patches * ceil_div(job.packed.count, job.panels * job.panel_rows)
    threads = min(<idx>threads, pieces)
    cdef Scratch scratch = allocate(threads, size)
    job.scratch = <void*>scratch
    run_pieces(pairwise_task, &job, &job.slab, pieces, work / pieces, threads)
    return out
