# The sums of row_sums.pxi for features that fill whole vectors. Their block is transposed, so that
# lanes run across features, and nothing needs folding.

cdef enum:
    PULL_SUMS = REGISTERS // 4 + 4  # vectors of sums that fit in the registers beside their centres
    STRETCH_SUMS = REGISTERS // 4


cdef inline idx room_by_rows(idx features) noexcept nogil:
    return row_room(features) if features >= LANES else 0


cdef const real* lay_by_rows(
    real* scratch, const real* x, idx features, idx rows, idx pitch,
) noexcept nogil:
    if features < LANES:
        return NULL
    write_block(scratch, room_by_rows(features), x, pitch, features - features % LANES, rows)
    return scratch


cdef inline void pull_tile(
    RowSums job, idx unit, idx feature, Moment moment, int units, int vectors,
) noexcept nogil:
    """Holds a few units' centres and sums in registers while the rows go by."""
    cdef vec center[PULL_SUMS]
    cdef vec first[PULL_SUMS]
    cdef vec second[PULL_SUMS]
    cdef vec x[2]
    cdef vec g, gap, pull
    cdef idx row, at, step = room_by_rows(job.features)
    cdef int j, v, i
    for j in range(units):
        for v in range(vectors):
            i, at = j * vectors + v, (unit + j) * job.features + feature + v * LANES
            center[i], first[i], second[i] = load_once(job.centers + at), splat(0), splat(0)
            prefetch_parameters(&job, at + (vectors + 1) * LANES - 1, moment)
    for row in range(job.rows):
        for v in range(vectors):
            x[v] = load_once(job.x_by_rows + row * step + feature + v * LANES)
        for j in range(units):
            g = splat(job.g[(unit + j) * job.pitch + row])
            for v in range(vectors):
                gap = x[v] - center[j * vectors + v]
                pull = g * gap
                first[j * vectors + v] += pull
                if moment == STRETCH:
                    second[j * vectors + v] += pull * gap
    for j in range(units):
        for v in range(vectors):
            i, at = j * vectors + v, (unit + j) * job.features + feature + v * LANES
            if moment == STRETCH:
                first[i] *= load(job.beta + at)
                store(job.second + at, load(job.second + at) - splat(0.5) * second[i])
            store(job.first + at, load(job.first + at) + first[i])


cdef inline void pull_column(
    const RowSums* job, idx feature, Moment moment, int vectors,
) noexcept nogil:
    cdef int units = (STRETCH_SUMS if moment == STRETCH else PULL_SUMS) // vectors
    cdef idx unit = 0
    while unit + units <= job.units:
        pull_tile(job[0], unit, feature, moment, units, vectors)
        unit += units
    while unit + 2 <= job.units:
        pull_tile(job[0], unit, feature, moment, 2, vectors)
        unit += 2
    if unit < job.units:
        pull_tile(job[0], unit, feature, moment, 1, vectors)


cdef inline void pull_by_rows(const RowSums* job, Moment moment) noexcept nogil:
    cdef idx feature = 0
    while feature + 2 * LANES <= job.features:
        pull_column(job, feature, moment, 2)
        feature += 2 * LANES
    if feature + LANES <= job.features:
        pull_column(job, feature, moment, 1)


cdef void sum_by_rows(const RowSums* job) noexcept nogil:
    if job.moment == OUTER:
        contract(
            Contraction(
                PRODUCT, job.rows, job.g, job.pitch, 1, job.x_by_rows, room_by_rows(job.features),
                NULL,
            ),
            Patch(job.first, job.features, job.units, job.features // LANES, True),
        )
    elif job.moment == PULL:
        pull_by_rows(job, PULL)
    else:
        pull_by_rows(job, STRETCH)
