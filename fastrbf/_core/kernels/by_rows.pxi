# Computes `RowSums` for the features that fill whole vectors. Their block is transposed, so that
# lanes run across features, and no sum across lanes is needed.
# Uses support, contract and gradient_sums.

cdef enum:
    CENTER_SUMS = REGISTERS // 4 + 4  # as many as fit in the registers beside their centres
    WIDTH_SUMS = REGISTERS // 4


cdef inline idx room_by_rows(idx features) noexcept nogil:
    return row_room(features) if features >= LANES else 0


cdef const real* lay_by_rows(
    real* scratch, const real* x, idx features, idx rows, idx pitch,
) noexcept nogil:
    """Transpose the features of x that fill whole vectors into `scratch`; NULL if none do."""
    if features < LANES:
        return NULL
    write_block(scratch, room_by_rows(features), x, pitch, features - features % LANES, rows)
    return scratch


cdef inline void center_grad_tile(
    RowSums job, idx unit, idx feature, GradientKind kind, int units, int vectors,
) noexcept nogil:
    """Holds a few units' centres and sums in registers while the rows go by."""
    cdef vec center[CENTER_SUMS]
    cdef vec total[CENTER_SUMS]
    cdef vec width_total[CENTER_SUMS]
    cdef vec x[2]
    cdef vec g, gap, term
    cdef idx row, at, step = room_by_rows(job.features)
    cdef int j, v, i
    for j in range(units):
        for v in range(vectors):
            i, at = j * vectors + v, (unit + j) * job.features + feature + v * LANES
            center[i], total[i], width_total[i] = load_once(job.centers + at), splat(0), splat(0)
            prefetch_parameters(&job, at + (vectors + 1) * LANES - 1, kind)
    for row in range(job.rows):
        for v in range(vectors):
            x[v] = load_once(job.x_by_rows + row * step + feature + v * LANES)
        for j in range(units):
            g = splat(job.g[(unit + j) * job.pitch + row])
            for v in range(vectors):
                gap = x[v] - center[j * vectors + v]
                term = g * gap
                total[j * vectors + v] += term
                if kind == CENTER_AND_WIDTH_GRAD:
                    width_total[j * vectors + v] += term * gap
    for j in range(units):
        for v in range(vectors):
            i, at = j * vectors + v, (unit + j) * job.features + feature + v * LANES
            if kind == CENTER_AND_WIDTH_GRAD:
                total[i] *= load(job.beta + at)
                store(job.grad_beta + at, load(job.grad_beta + at) - splat(0.5) * width_total[i])
            store(job.grad + at, load(job.grad + at) + total[i])


cdef inline void center_grad_column(
    const RowSums* job, idx feature, GradientKind kind, int vectors,
) noexcept nogil:
    cdef int units = (WIDTH_SUMS if kind == CENTER_AND_WIDTH_GRAD else CENTER_SUMS) // vectors
    cdef idx unit = 0
    while unit + units <= job.units:
        center_grad_tile(job[0], unit, feature, kind, units, vectors)
        unit += units
    while unit + 2 <= job.units:
        center_grad_tile(job[0], unit, feature, kind, 2, vectors)
        unit += 2
    if unit < job.units:
        center_grad_tile(job[0], unit, feature, kind, 1, vectors)


cdef inline void center_grad_by_rows(const RowSums* job, GradientKind kind) noexcept nogil:
    cdef idx feature = 0
    while feature + 2 * LANES <= job.features:
        center_grad_column(job, feature, kind, 2)
        feature += 2 * LANES
    if feature + LANES <= job.features:
        center_grad_column(job, feature, kind, 1)


cdef void sum_by_rows(const RowSums* job) noexcept nogil:
    if job.kind == OUTER_PRODUCT:
        contract(
            Contraction(
                term=PRODUCT, depth=job.rows, a=job.g, a_row=job.pitch, a_step=1, b=job.x_by_rows,
                b_step=room_by_rows(job.features), beta=NULL,
            ),
            Patch(job.grad, job.features, job.units, job.features // LANES, True),
        )
    elif job.kind == CENTER_GRAD:
        center_grad_by_rows(job, CENTER_GRAD)
    else:
        center_grad_by_rows(job, CENTER_AND_WIDTH_GRAD)
