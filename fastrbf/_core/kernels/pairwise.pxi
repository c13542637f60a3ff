# The kernels whose result is a whole (n, m) matrix.
# Uses support, basis, contract, expansion and elementwise.

cdef enum Storage:
    FULL
    # For rows against themselves, only the pairs on and above the diagonal are computed.
    MIRRORED  # each is written on both sides of the diagonal
    CONDENSED  # those above it are written end to end, as by SciPy's `pdist`

cdef enum:
    MIN_MIRRORED_FEATURES = 32  # with fewer, computing an entry is quicker than transposing it


# Distances are symmetric, so either argument can be the one that is packed into panels and lies
# across the lanes, while the other streams past. It is the centres, unless they are very few.
cdef struct Pairwise:
    Rows packed
    Rows streamed
    Rows beta  # (m, 1) or (m, d)
    bint flipped  # X is the packed one
    Term term
    Origin origin
    Finish finish
    Basis basis
    Storage storage
    real* out
    Span slab  # of the pieces; each is one patch of streamed rows in one sweep
    idx panel_rows
    idx pitch  # of a panel, and of a patch
    idx panel_size
    idx panels  # in a sweep
    idx patch_rows
    idx patches
    idx stream_size
    void* scratch


cdef inline bint is_needed(const Pairwise* job, Span streamed, Span packed) noexcept nogil:
    return job.storage == FULL or packed.stop > streamed.start


cdef void condense_patch(
    const Pairwise* job, Patch patch, Span streamed, Span packed,
) noexcept nogil:
    cdef idx row, first, n = job.packed.count
    for row in range(streamed.start, min(streamed.stop, packed.stop - 1)):
        first = max(packed.start, row + 1)
        finish_entries(
            Entries(
                out=job.out + row * (2 * n - row - 1) // 2 + first - row - 1,
                q=patch.data + (row - streamed.start) * patch.pitch + first - packed.start,
                beta=NULL, rows=1, columns=packed.stop - first, out_pitch=0, q_pitch=0,
            ),
            job.finish, job.basis,
        )


cdef void mirror_patch(const Pairwise* job, Patch patch, Span streamed, Span packed) noexcept nogil:
    """Write finished entries. Those below the diagonal are left to the patch that mirrors them."""
    cdef idx row, column, n = job.packed.count, count = packed.stop - packed.start
    cdef const real* line
    if packed.start >= streamed.stop:
        finish_entries(
            Entries(
                out=job.out + streamed.start * n + packed.start, q=patch.data, beta=NULL,
                rows=patch.rows, columns=count, out_pitch=n, q_pitch=patch.pitch,
            ),
            KEEP, job.basis,
        )
        write_block(
            job.out + packed.start * n + streamed.start, n, patch.data, patch.pitch, patch.rows,
            count,
        )
        return
    for row in range(streamed.start, streamed.stop):
        line = patch.data + (row - streamed.start) * patch.pitch - packed.start
        for column in range(max(packed.start, row), packed.stop):
            job.out[row * n + column] = job.out[column * n + row] = line[column]


cdef void finish_patch(
    const Pairwise* job, Patch patch, const real* beta, Span streamed, Span packed,
) noexcept nogil:
    """Take a patch of distances through the last function, and into the result."""
    cdef real one = 1
    if job.finish != BASIS_BY_COLUMN:
        beta = &one
    cdef Entries entries = Entries(
        out=patch.data, q=patch.data, beta=beta,
        rows=patch.rows, columns=packed.stop - packed.start, out_pitch=patch.pitch,
        q_pitch=patch.pitch,
    )
    if job.storage == CONDENSED:
        condense_patch(job, patch, streamed, packed)
    elif job.storage == MIRRORED:
        if job.finish != KEEP:
            finish_entries(entries, job.finish, job.basis)
        mirror_patch(job, patch, streamed, packed)
    else:
        entries.out_pitch = job.packed.count
        entries.out = job.out + streamed.start * entries.out_pitch + packed.start
        finish_entries(entries, job.finish, job.basis)


cdef void pairwise_patch(
    const Pairwise* job, Contraction sums, real* patch, Span streamed, Span packed,
) noexcept nogil:
    cdef idx rows = streamed.stop - streamed.start, m = job.packed.count
    # The result is written in the last step, whose arithmetic then hides the wait for memory.
    cdef idx direct = 0
    if job.finish == KEEP and job.storage == FULL:
        direct = (packed.stop - packed.start) // LANES
        contract(sums, Patch(job.out + streamed.start * m + packed.start, m, rows, direct, False))
    packed.start += direct * LANES
    cdef Patch rest = Patch(
        patch, sums.b_step, rows, ceil_div(packed.stop - packed.start, LANES), False
    )
    if rest.vectors:
        skip(&sums, 0, 0, direct)
        contract(sums, rest)
        finish_patch(job, rest, sums.beta, streamed, packed)


cdef void flipped_patch(
    const Pairwise* job, Contraction sums, real* patch, Span streamed, Span packed,
) noexcept nogil:
    cdef idx units = streamed.stop - streamed.start, count = packed.stop - packed.start
    cdef idx m = job.streamed.count, pitch = sums.b_step
    cdef Patch block = Patch(patch, pitch, units, ceil_div(count, LANES), False)
    contract(sums, block)
    if job.finish == BASIS:
        basis_rows(block, patch, sums.beta if job.term == DISTANCE else NULL, job.basis)
    elif job.finish == ROOT:
        finish_entries(Entries(patch, patch, NULL, units, count, pitch, pitch), ROOT, job.basis)
    write_block(job.out + packed.start * m + streamed.start, m, patch, pitch, units, count)


# A thread's scratch is its panels, a patch, and room for streamed rows. A panel has the features,
# then any beta; if they are moved to an origin, then the norms, and any converted centres by rows.

cdef inline real* norms_in(const Pairwise* job, real* panel) noexcept nogil:
    return panel + (job.packed.columns + 1) * job.pitch


cdef inline real* patch_after(const Pairwise* job, real* panels) noexcept nogil:
    return panels + job.panels * job.panel_size


cdef inline real* stream_after(const Pairwise* job, real* panels) noexcept nogil:
    return patch_after(job, panels) + job.patch_rows * job.pitch


cdef void pack_moved(const Pairwise* job, real* panel, Span packed, real* spare) noexcept nogil:
    """A vector of centres at a time, which stays in the first-level cache."""
    cdef idx lane, room = row_room(job.packed.columns)
    cdef real* norms = norms_in(job, panel)
    cdef Points points
    for lane from 0 <= lane < packed.stop - packed.start by LANES:
        points = take_points(
            &job.packed, piece_of(packed, lane // LANES, LANES), norms + job.pitch + lane * room
        )
        points.moved, points.norms = spare, norms + lane
        move_into_block(panel + lane, job.pitch, points, job.origin)


cdef void pack_panels(const Pairwise* job, real* panels, Span packed) noexcept nogil:
    cdef idx first, count, d = job.packed.columns
    cdef real* panel = panels
    for first from packed.start <= first < packed.stop by job.panel_rows:
        count = min(job.panel_rows, packed.stop - first)
        if job.origin.at == NULL:
            read_block(panel, job.pitch, &job.packed, first, count)
        else:
            pack_moved(job, panel, Span(first, first + count), stream_after(job, panels))
        if job.beta.columns and not job.flipped:
            read_block(panel + d * job.pitch, job.pitch, &job.beta, first, count)
        panel += job.panel_size


cdef void stream_expanded(const Pairwise* job, real* panel, Span rows, Span packed) noexcept nogil:
    cdef real norms[PATCH_ROWS]
    cdef idx first, d = job.packed.columns
    cdef real* moved = stream_after(job, panel)
    cdef Points x = take_points(&job.streamed, rows, moved + job.patch_rows * row_room(d))
    cdef Points centers
    cdef Patch patch = Patch(patch_after(job, panel), job.pitch, x.count, 0, False)
    cdef Span columns
    x.moved, x.norms = moved, &norms[0]
    move_points(x, job.origin)
    for first from packed.start <= first < packed.stop by job.panel_rows:
        columns = Span(first, min(first + job.panel_rows, packed.stop))
        centers = points_in(&job.packed, columns, norms_in(job, panel) + job.pitch)
        centers.moved, centers.norms = panel, norms_in(job, panel)
        patch.vectors = ceil_div(centers.count, LANES)
        if is_needed(job, rows, columns):
            expand(patch, x, centers, job.origin)
            finish_patch(job, patch, panel + d * job.pitch, rows, columns)
        panel += job.panel_size


cdef void stream_past(const Pairwise* job, real* panels, Span rows, Span packed) noexcept nogil:
    cdef idx first, d = job.packed.columns, pitch = job.pitch
    cdef real* patch = patch_after(job, panels)
    cdef real* stream = stream_after(job, panels)
    cdef Contraction sums = Contraction(
        term=job.term, depth=d, a=stream, a_row=1, a_step=0, b=panels, b_step=pitch, beta=NULL
    )
    cdef Span columns
    if job.stream_size == 0:
        sums.a = <const real*>(job.streamed.data + rows.start * job.streamed.row_stride)
        sums.a_row, sums.a_step = job.streamed.row_stride // <idx>sizeof(real), 1
    else:
        sums.a_step = round_up(rows.stop - rows.start, LANES)
        read_block(stream, sums.a_step, &job.streamed, rows.start, rows.stop - rows.start)
        if job.beta.columns and job.flipped:
            sums.beta = stream + d * sums.a_step
            read_block(
                <real*>sums.beta, sums.a_step, &job.beta, rows.start, rows.stop - rows.start
            )
    for first from packed.start <= first < packed.stop by job.panel_rows:
        columns = Span(first, min(first + job.panel_rows, packed.stop))
        if job.flipped:
            flipped_patch(job, sums, patch, rows, columns)
        elif is_needed(job, rows, columns):
            sums.beta = sums.b + d * pitch
            pairwise_patch(job, sums, patch, rows, columns)
        sums.b += job.panel_size


cdef void pairwise_task(void* raw, Team team) noexcept nogil:
    cdef const Pairwise* job = <Pairwise*>raw
    cdef real* panels = (<Scratch>job.scratch).part(team.member)
    cdef idx piece, sweep = -1
    cdef Span packed, rows
    while claim(team, job.slab, &piece):
        packed = piece_of(
            Span(0, job.packed.count), piece // job.patches, job.panels * job.panel_rows
        )
        rows = piece_of(Span(0, job.streamed.count), piece % job.patches, job.patch_rows)
        if not is_needed(job, rows, packed):
            continue
        if sweep != piece // job.patches:
            sweep = piece // job.patches
            pack_panels(job, panels, packed)
        if job.origin.at == NULL:
            stream_past(job, panels, rows, packed)
        else:
            stream_expanded(job, panels, rows, packed)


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
    if job.origin.at != NULL:
        depth = d + 2 + (0 if lies_by_rows(&job.packed) else row_room(d))
    vectors = clamp(room // LANES // (depth + 1), 1, vectors)
    job.panel_rows, job.pitch = vectors * LANES, pitch_for(vectors)
    job.panel_size = depth * job.pitch
    job.patch_rows = min(12 if vectors > 8 else PATCH_ROWS, job.streamed.count)
    job.panels = 1
    if job.streamed.count >= 256:  # with fewer rows, one panel at a time stays in cache
        job.panels = clamp(
            room // (job.panel_size + 1), 1, ceil_div(job.packed.count, job.panel_rows)
        )
    job.stream_size = 0
    if job.origin.at != NULL:
        job.stream_size = 2 * row_room(d) * round_up(job.patch_rows, LANES)
    elif not lies_by_rows(&job.streamed) or (job.flipped and job.beta.columns):
        job.patch_rows = min(job.patch_rows, max(room // (d + 1), <idx>LANES))
        job.stream_size = (d + job.beta.columns + 1) * round_up(job.patch_rows, LANES)
    job.patches = ceil_div(job.streamed.count, job.patch_rows)
    return job.panels * job.panel_size + job.patch_rows * job.pitch + job.stream_size


cdef int run_pairwise(Pairwise* job) except -1:
    cdef idx n = job.streamed.count, m = job.packed.count, d = job.packed.columns
    job.origin.at = NULL
    cdef bint expandable = job.term == DISTANCE and not job.flipped
    _origin_memory = choose_origin(&job.origin, job.packed) if expandable else None

    cdef double work = (
        (n + 4.0) * ceil_div(m, LANES) * (2.0 * d + (EXP_WORK if job.finish != KEEP else 0) + 8)
    )
    cdef int threads = threads_for(work if job.storage == FULL else work / 2, n * m)
    cdef idx size = plan_scratch(job, buffer_room(threads, (n if job.flipped else m) * d))
    cdef idx pieces = job.patches * ceil_div(m, job.panels * job.panel_rows)
    threads = min(<idx>threads, pieces)
    cdef Scratch scratch = allocate(threads, size)
    job.scratch = <void*>scratch
    return run_pieces(pairwise_task, job, &job.slab, pieces, work / pieces, threads)


cdef inline bint are_same(const Rows* a, const Rows* b) noexcept:
    return (
        a.data == b.data and a.count == b.count and a.kind == b.kind
        and a.row_stride == b.row_stride and a.column_stride == b.column_stride
    )


def pairwise(
    cnp.ndarray X not None, cnp.ndarray centers not None, cnp.ndarray beta,
    cnp.ndarray out=None, bint root=False, str basis="gaussian",
):
    """Squared distances, their roots, or (given `beta`) the basis function's values."""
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
    job.term, job.basis, job.finish = DISTANCE, GAUSSIAN, ROOT if root else KEEP
    job.beta.columns = job.beta.row_stride = 0
    if beta is not None:
        describe_beta(&job.beta, beta, m, d)
        job.finish, job.basis = BASIS, BASES[basis]
        if job.beta.columns != 1:
            job.term = DISTANCE_TIMES_A if job.flipped else DISTANCE_TIMES_B
        elif not job.flipped:
            job.finish = BASIS_BY_COLUMN
    cdef bint symmetric = are_same(&job.packed, &job.streamed) and job.beta.row_stride == 0
    job.storage = MIRRORED if symmetric and d >= MIN_MIRRORED_FEATURES and n > PATCH_ROWS else FULL
    run_pairwise(&job)
    return out


def condensed_distances(cnp.ndarray X not None, cnp.ndarray out, bint root):
    """The squared distances, or their roots, between each row and each later one."""
    cdef Pairwise job
    describe(&job.streamed, X)
    cdef cnp.npy_intp pairs = <object>job.streamed.count * (job.streamed.count - 1) // 2
    if out is None:
        out = new_result(1, &pairs)
    job.out = result_data(out, pairs, 1)
    job.packed, job.flipped, job.storage = job.streamed, False, CONDENSED
    job.term, job.basis, job.finish = DISTANCE, GAUSSIAN, ROOT if root else KEEP
    job.beta.columns = 0
    if pairs:
        run_pairwise(&job)
    return out
