# Sums over a block's rows, which is across lanes: every parameter's gradient.
# Each sum is first taken lane by lane; LANES such vectors then fold into one vector of sums.

cdef enum Moment:
    OUTER  # first[j, f] += sum of g[j] * x[f]
    PULL  # first[j, f] += sum of t, where t = g[j] * (x[f] - c[j, f]);  dx[f] -= t
    STRETCH  # first += beta * sum of t;  second -= sum of t * (x - c) / 2;  dx -= beta * t

cdef enum:
    SUM_UNITS = 3
    PARTIALS = SUM_UNITS * 32 + LANES


cdef struct RowSums:
    Moment moment
    idx units
    idx features
    idx rows
    idx pitch
    const real* g
    const real* x
    const real* x_by_rows  # from `lay_by_rows`, or NULL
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
    int vectors
    bint resume  # the partial sums already hold earlier vectors


cdef inline void sum_tile(
    const RowSums* job, idx unit, idx lane, Span features, vec* partials, SumShape shape,
) noexcept nogil:
    """Holds a few units' g in registers while the features go by."""
    cdef vec g[SUM_UNITS * TILE_VECTORS]
    cdef vec x[TILE_VECTORS]
    cdef vec dx[TILE_VECTORS]
    cdef vec first, second, center, beta, gap, pull
    cdef idx f, at, pitch = job.pitch, row = job.features, width = features.stop - features.start
    cdef idx corner = unit * row + features.start
    cdef const real* x_at = job.x + features.start * pitch + lane
    cdef real* dx_at = job.dx + features.start * pitch + lane if shape.with_dx else NULL
    cdef const real* centers = job.centers
    cdef const real* betas = job.beta
    cdef int j, v
    for j in range(shape.units):
        for v in range(shape.vectors):
            g[j * shape.vectors + v] = load_once(job.g + (unit + j) * pitch + lane + v * LANES)
    for f in range(width):
        for v in range(shape.vectors):
            x[v] = load_once(x_at + f * pitch + v * LANES)
            if shape.with_dx:
                dx[v] = load(dx_at + f * pitch + v * LANES)
        for j in range(shape.units):
            at = j * width + f
            first = partials[at] if shape.resume else splat(0)
            second = splat(0)
            if shape.moment != OUTER:
                center = splat(centers[corner + j * row + f])
            if shape.moment == STRETCH:
                beta = splat(betas[corner + j * row + f])
                if shape.resume:
                    second = partials[PARTIALS + at]
            for v in range(shape.vectors):
                gap = x[v] if shape.moment == OUTER else x[v] - center
                pull = g[j * shape.vectors + v] * gap
                first += pull
                if shape.moment == STRETCH:
                    second += pull * gap
                if shape.with_dx:
                    dx[v] -= pull * beta if shape.moment == STRETCH else pull
            partials[at] = first
            if shape.moment == STRETCH:
                partials[PARTIALS + at] = second
        if shape.with_dx:
            for v in range(shape.vectors):
                store(dx_at + f * pitch + v * LANES, dx[v])


cdef inline idx sum_widest_tile(
    const RowSums* job, idx unit, idx lane, Span features, vec* partials, SumShape shape,
) noexcept nogil:
    """Returns how many lanes it took."""
    if job.rows - lane > (TILE_VECTORS - 1) * LANES:
        shape.vectors = TILE_VECTORS
        sum_tile(job, unit, lane, features, partials, shape)
    elif job.rows - lane > LANES and shape.units > 1:
        shape.vectors = 2
        sum_tile(job, unit, lane, features, partials, shape)
    else:
        shape.vectors = 1
        sum_tile(job, unit, lane, features, partials, shape)
    return shape.vectors * LANES


cdef inline void sum_strip(
    const RowSums* job, idx unit, Span features, vec* partials, SumShape shape,
) noexcept nogil:
    cdef idx lane
    shape.resume = False
    lane = sum_widest_tile(job, unit, 0, features, partials, shape)
    shape.resume = True
    while lane < job.rows:
        lane += sum_widest_tile(job, unit, lane, features, partials, shape)


cdef inline void prefetch_parameters(const RowSums* job, idx at, Moment moment) noexcept nogil:
    """A unit's next features are far from the last ones used, and the CPU doesn't foresee them."""
    prefetch(job.first + at)
    if moment != OUTER:
        prefetch(job.centers + at)
    if moment == STRETCH:
        prefetch(job.beta + at)
        prefetch(job.second + at)


cdef inline void sum_rows_as(
    const RowSums* job, idx first_feature, Moment moment, bint with_dx,
) noexcept nogil:
    cdef vec partials[2 * PARTIALS]
    cdef SumShape full = SumShape(moment, with_dx, SUM_UNITS, 0, False)
    cdef SumShape edge = SumShape(moment, with_dx, 1, 0, False)
    cdef Span features = Span(0, first_feature)
    cdef idx unit, units, j, width, run, at, batch
    while features.stop < job.features:
        features.start = features.stop
        features.stop = job.features if job.features - features.start <= 32 else features.start + 16
        width = features.stop - features.start
        batch = SUM_UNITS * (32 // width)  # enough units to fill the folds
        unit = 0
        while unit < job.units:
            units = min(batch, job.units - unit)
            if features.stop < job.features:
                for j in range(unit, unit + units):
                    at = j * job.features + features.stop
                    prefetch_parameters(job, at + 7, moment)
                    prefetch_parameters(job, at + 15, moment)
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
    """Rows are summed up to the next multiple of LANES; the spare ones must add 0."""
    cdef idx done = 0
    if job.x_by_rows != NULL:
        sum_by_rows(job)
        done = job.features - job.features % LANES
    if job.moment == OUTER:
        sum_rows_as(job, done, OUTER, False)
    elif job.moment == PULL and job.dx == NULL:
        sum_rows_as(job, done, PULL, False)
    elif job.moment == PULL:
        sum_rows_as(job, done, PULL, True)
    elif job.dx == NULL:
        sum_rows_as(job, done, STRETCH, False)
    else:
        sum_rows_as(job, done, STRETCH, True)
