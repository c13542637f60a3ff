# Sums over a block's rows, which is across lanes: every parameter's gradient.
# Each sum is first taken lane by lane; LANES such vectors then fold into one vector of sums.

cdef enum Moment:
    OUTER  # first[j, f] += sum of g[j] * x[f]
    PULL  # first[j, f] += sum of t, where t = g[j] * (x[f] - c[j, f]);  dx[f] -= t
    STRETCH  # first += beta * sum of t;  second -= sum of t * (x - c) / 2;  dx -= beta * t

cdef enum:
    SUM_UNITS = 2 + REGISTERS // 16
    SUM_FEATURES = 4
    PARTIALS = SUM_UNITS * 32 + LANES


cdef struct RowSums:
    Moment moment
    idx units
    idx features
    idx vectors
    idx pitch
    const real* g
    const real* x
    real* dx  # may be NULL
    const real* centers  # this and what follows are (units, features)
    const real* beta
    real* first
    real* second


cdef inline void fold_stage(vec* sums, int stage) noexcept nogil:
    cdef int i
    for i in range(LANES // (2 * stage)):
        sums[i] = (
            evens(sums[2 * i], sums[2 * i + 1], stage) + odds(sums[2 * i], sums[2 * i + 1], stage)
        )


cdef inline void fold_into(
    real* target, const vec* partials, idx count, real factor, const real* factors,
) noexcept nogil:
    """target[i] += factor * (the sum of partials[i]'s lanes); `factors[i]` if that is given.

    Reads `partials` up to the next multiple of LANES.
    """
    cdef vec sums[LANES]
    cdef vec scale = splat(factor)
    cdef idx first
    cdef int i, width
    for first from 0 <= first < count by LANES:
        for i in range(LANES):
            sums[i] = partials[first + i]
        fold_stage(sums, 1)
        fold_stage(sums, 2)
        fold_stage(sums, 4)
        fold_stage(sums, 8)
        width = min(count - first, <idx>LANES)
        if factors != NULL:
            scale = load_first(factors + first, width)
        store_first(target + first, load_first(target + first, width) + scale * sums[0], width)


cdef void add_row_totals(
    real* target, const real* block, idx count, idx pitch, idx vectors,
) noexcept nogil:
    cdef vec partials[LANES]
    cdef vec total
    cdef idx first, i, v, width
    for first from 0 <= first < count by LANES:
        width = min(count - first, <idx>LANES)
        for i in range(width):
            total = splat(0)
            for v in range(vectors):
                total += load(block + (first + i) * pitch + v * LANES)
            partials[i] = total
        fold_into(target + first, partials, width, 1, NULL)


cdef struct SumShape:  # constants wherever `sum_tile` is inlined
    Moment moment
    bint with_dx
    int units
    int features


cdef inline void sum_tile(
    const RowSums* job, idx unit, idx feature, vec* partials, idx partial_pitch, SumShape shape,
) noexcept nogil:
    cdef vec first[SUM_UNITS * SUM_FEATURES]
    cdef vec second[SUM_UNITS * SUM_FEATURES]
    cdef vec center[SUM_UNITS * SUM_FEATURES]
    cdef vec x[SUM_FEATURES]
    cdef vec dx[SUM_FEATURES]
    cdef vec g, gap, pull
    cdef idx lane, pitch = job.pitch, width = job.features, corner = unit * width + feature
    cdef const real* g_at = job.g + unit * pitch
    cdef const real* x_at = job.x + feature * pitch
    cdef const real* beta = job.beta
    cdef real* dx_at = job.dx + feature * pitch if shape.with_dx else NULL
    cdef int j, f, at
    for j in range(shape.units):
        for f in range(shape.features):
            at = j * shape.features + f
            first[at] = splat(0)
            second[at] = splat(0)
            if shape.moment != OUTER:
                center[at] = splat(job.centers[corner + j * width + f])
    for lane from 0 <= lane < job.vectors * LANES by LANES:
        for f in range(shape.features):
            x[f] = load(x_at + f * pitch + lane)
            if shape.with_dx:
                dx[f] = load(dx_at + f * pitch + lane)
        for j in range(shape.units):
            g = load(g_at + j * pitch + lane)
            for f in range(shape.features):
                at = j * shape.features + f
                if shape.moment == OUTER:
                    first[at] += g * x[f]
                    continue
                gap = x[f] - center[at]
                pull = g * gap
                first[at] += pull
                if shape.moment == STRETCH:
                    second[at] += pull * gap
                    if shape.with_dx:
                        dx[f] -= pull * splat(beta[corner + j * width + f])
                elif shape.with_dx:
                    dx[f] -= pull
        if shape.with_dx:
            for f in range(shape.features):
                store(dx_at + f * pitch + lane, dx[f])
    for j in range(shape.units):
        for f in range(shape.features):
            partials[j * partial_pitch + f] = first[j * shape.features + f]
            if shape.moment == STRETCH:
                partials[PARTIALS + j * partial_pitch + f] = second[j * shape.features + f]


cdef inline void sum_strip(
    const RowSums* job, idx unit, Span features, vec* partials, SumShape shape,
) noexcept nogil:
    cdef idx f = 0, width = features.stop - features.start
    while f + shape.features <= width:
        sum_tile(job, unit, features.start + f, partials + f, width, shape)
        f += shape.features
    if shape.features > 2 and f + 2 <= width:
        shape.features = 2
        sum_tile(job, unit, features.start + f, partials + f, width, shape)
        f += 2
    if shape.features > 1 and f < width:
        shape.features = 1
        sum_tile(job, unit, features.start + f, partials + f, width, shape)


cdef inline void sum_rows_as(const RowSums* job, Moment moment, bint with_dx) noexcept nogil:
    cdef vec partials[2 * PARTIALS]
    cdef int tile_features = SUM_FEATURES if moment == OUTER else 2
    if moment == STRETCH and REGISTERS < 32:
        tile_features = 1
    cdef SumShape full = SumShape(moment, with_dx, SUM_UNITS, tile_features)
    cdef SumShape edge = SumShape(moment, with_dx, 1, tile_features)
    cdef Span features = Span(0, 0)
    cdef idx unit, units, j, width, run, at, batch
    while features.stop < job.features:
        features.start = features.stop
        features.stop = job.features if job.features - features.start <= 32 else features.start + 16
        width = features.stop - features.start
        batch = SUM_UNITS * max(16 // width, 1)  # enough units to fill the folds
        unit = 0
        while unit < job.units:
            units = min(batch, job.units - unit)
            j = 0
            while j + SUM_UNITS <= units:
                sum_strip(job, unit + j, features, partials + j * width, full)
                j += SUM_UNITS
            while j < units:
                sum_strip(job, unit + j, features, partials + j * width, edge)
                j += 1
            # Whole rows of the target lie end to end, and fold in one run.
            run = units if width == job.features else 1
            j = 0
            while j < units:
                at = (unit + j) * job.features + features.start
                fold_into(
                    job.first + at, partials + j * width, run * width, 1,
                    job.beta + at if moment == STRETCH else NULL,
                )
                if moment == STRETCH:
                    fold_into(
                        job.second + at, partials + PARTIALS + j * width, run * width, -0.5, NULL
                    )
                j += run
            unit += units


cdef void sum_rows(const RowSums* job) noexcept nogil:
    if job.moment == OUTER:
        sum_rows_as(job, OUTER, False)
    elif job.moment == PULL and job.dx == NULL:
        sum_rows_as(job, PULL, False)
    elif job.moment == PULL:
        sum_rows_as(job, PULL, True)
    elif job.dx == NULL:
        sum_rows_as(job, STRETCH, False)
    else:
        sum_rows_as(job, STRETCH, True)
