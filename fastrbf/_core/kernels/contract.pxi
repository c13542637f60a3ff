# out[i, lane] = sum over p of term(a[i, p], b[p, lane]): every product and every distance.
# The order of the sum depends on the depth alone, so an entry has the same bits on every path.
# Uses no other file.

cdef enum Term:
    PRODUCT  # a * b
    DISTANCE  # (b - a)**2
    DISTANCE_TIMES_A  # beta * (b - a)**2, with beta laid out like a
    DISTANCE_TIMES_B  # the same, with beta laid out like b

cdef enum:
    TILE_ROWS = 6
    TILE_VECTORS = REGISTERS // 8
    WIDEST_TILE = 8  # vectors, of one row
    PATCH_ROWS = 48
    LEAF_DEPTH = 512  # longer sums use pairwise summation, which limits their rounding error


cdef struct Contraction:
    Term term
    idx depth
    const real* a  # a[i, p] is at i * a_row + p * a_step
    idx a_row
    idx a_step
    const real* b  # b[p, lane] is at p * b_step + lane
    idx b_step
    const real* beta


cdef struct Patch:
    real* data
    idx pitch
    idx rows
    idx vectors
    bint add  # add to the data, rather than replace it


cdef inline void tile(
    Contraction job, Patch out, idx row, Term term, int rows, int vectors,
) noexcept nogil:
    """The register tile; its last three arguments are constants wherever it is inlined."""
    cdef vec total[TILE_ROWS * TILE_VECTORS]
    cdef vec b[WIDEST_TILE]
    cdef vec a, gap, scale
    cdef idx p, at
    cdef int i, v
    cdef real* target
    for i in range(rows):
        for v in range(vectors):
            total[i * vectors + v] = splat(0)
        if term == PRODUCT and out.add:
            prefetch(out.data + (row + i) * out.pitch + vectors * LANES - 1)
    for p in range(job.depth):
        for v in range(vectors):
            at = p * job.b_step + v * LANES
            b[v] = load_once(job.b + at) if rows > 1 else load(job.b + at)
        for i in range(rows):
            at = (row + i) * job.a_row + p * job.a_step
            a = splat(job.a[at])
            for v in range(vectors):
                gap = b[v] - a
                if term == PRODUCT:
                    total[i * vectors + v] += a * b[v]
                elif term == DISTANCE:
                    total[i * vectors + v] += gap * gap
                else:
                    scale = (
                        splat(job.beta[at]) if term == DISTANCE_TIMES_A
                        else load(job.beta + p * job.b_step + v * LANES)
                    )
                    total[i * vectors + v] += (scale * gap) * gap
    if out.add:
        for i in range(rows):
            for v in range(vectors):
                total[i * vectors + v] += load(out.data + (row + i) * out.pitch + v * LANES)
    for i in range(rows):
        target = out.data + (row + i) * out.pitch
        for v in range(vectors):
            store(target + v * LANES, total[i * vectors + v])


cdef inline void tile_column(Contraction job, Patch out, Term term, int vectors) noexcept nogil:
    cdef idx row = 0
    cdef int rows = 8 if vectors == 1 else TILE_ROWS  # eight sums in flight hide the latency
    if term != PRODUCT and term != DISTANCE and vectors == TILE_VECTORS:
        rows = 4  # beta needs registers too
    while row + rows <= out.rows:
        tile(job, out, row, term, rows, vectors)
        row += rows
    if rows > 4 and row + 4 <= out.rows:
        tile(job, out, row, term, 4, vectors)
        row += 4
    if out.rows - row == 3:
        tile(job, out, row, term, 3, vectors)
    elif out.rows - row == 2:
        tile(job, out, row, term, 2, vectors)
    elif out.rows - row == 1:
        tile(job, out, row, term, 1, vectors)


cdef inline void skip(Contraction* job, idx rows, idx depth, idx vectors) noexcept nogil:
    """Advance the operands by some rows of a, terms of the sum, and vectors of b."""
    cdef idx in_a = rows * job.a_row + depth * job.a_step
    cdef idx in_b = depth * job.b_step + vectors * LANES
    job.a += in_a
    job.b += in_b
    if job.term == DISTANCE_TIMES_A:
        job.beta += in_a
    elif job.term == DISTANCE_TIMES_B:
        job.beta += in_b


cdef inline void tile_patch(Contraction job, Patch out, Term term) noexcept nogil:
    cdef int done
    while out.vectors > 0:
        if out.rows == 1 and out.vectors >= WIDEST_TILE:
            tile(job, out, 0, term, 1, WIDEST_TILE)
            done = WIDEST_TILE
        elif out.rows == 2 and out.vectors >= WIDEST_TILE // 2:
            tile(job, out, 0, term, 2, WIDEST_TILE // 2)
            done = WIDEST_TILE // 2
        elif out.vectors >= TILE_VECTORS:
            tile_column(job, out, term, TILE_VECTORS)
            done = TILE_VECTORS
        elif out.vectors >= 2:
            tile_column(job, out, term, 2)
            done = 2
        else:
            tile_column(job, out, term, 1)
            done = 1
        skip(&job, 0, 0, done)
        out.data += done * LANES
        out.vectors -= done


cdef void contract_in_halves(Contraction job, Patch out) noexcept nogil:
    cdef vec total[PATCH_ROWS * TILE_VECTORS]
    cdef Contraction half
    cdef Patch part = Patch(<real*>total, TILE_VECTORS * LANES, 0, 0, False)
    cdef idx row, first, i, v
    cdef real* target
    for first from 0 <= first < out.vectors by TILE_VECTORS:
        for row from 0 <= row < out.rows by PATCH_ROWS:
            part.rows = min(out.rows - row, <idx>PATCH_ROWS)
            part.vectors = min(out.vectors - first, <idx>TILE_VECTORS)
            half = job
            half.depth = job.depth // 2
            skip(&half, row, 0, first)
            part.add = False
            contract(half, part)
            skip(&half, 0, half.depth, 0)
            half.depth = job.depth - half.depth
            part.add = True
            contract(half, part)
            for i in range(part.rows):
                for v in range(part.vectors):
                    target = out.data + (row + i) * out.pitch + (first + v) * LANES
                    if out.add:
                        total[i * TILE_VECTORS + v] += load(target)
                    store(target, total[i * TILE_VECTORS + v])


cdef void contract(Contraction job, Patch out) noexcept nogil:
    if job.depth > LEAF_DEPTH:
        contract_in_halves(job, out)
    elif job.term == PRODUCT:
        tile_patch(job, out, PRODUCT)
    elif job.term == DISTANCE:
        tile_patch(job, out, DISTANCE)
    elif job.term == DISTANCE_TIMES_A:
        tile_patch(job, out, DISTANCE_TIMES_A)
    else:
        tile_patch(job, out, DISTANCE_TIMES_B)
