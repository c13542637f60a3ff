# Computes `RowSums`. Rows lie across the lanes, so each sum is first taken lane by lane; LANES such
# vectors then fold into one vector of sums.
# Uses support, contract, gradient_sums and by_rows.

cdef enum:
    SUM_UNITS = 3
    PARTIALS = SUM_UNITS * 32 + LANES


cdef struct SumShape:  # constants wherever `sum_tile` is inlined
    GradientKind kind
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
    cdef vec total, width_total, center, beta, gap, term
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
            total = partials[at] if shape.resume else splat(0)
            width_total = splat(0)
            if shape.kind != OUTER_PRODUCT:
                center = splat(centers[corner + j * row + f])
            if shape.kind == CENTER_AND_WIDTH_GRAD:
                beta = splat(betas[corner + j * row + f])
                if shape.resume:
                    width_total = partials[PARTIALS + at]
            for v in range(shape.vectors):
                gap = x[v] if shape.kind == OUTER_PRODUCT else x[v] - center
                term = g[j * shape.vectors + v] * gap
                total += term
                if shape.kind == CENTER_AND_WIDTH_GRAD:
                    width_total += term * gap
                if shape.with_dx:
                    dx[v] -= term * beta if shape.kind == CENTER_AND_WIDTH_GRAD else term
            partials[at] = total
            if shape.kind == CENTER_AND_WIDTH_GRAD:
                partials[PARTIALS + at] = width_total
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


cdef inline void sum_rows_as(
    const RowSums* job, idx first_feature, GradientKind kind, bint with_dx,
) noexcept nogil:
    cdef vec partials[2 * PARTIALS]
    cdef SumShape full = SumShape(kind, with_dx, SUM_UNITS, 0, False)
    cdef SumShape edge = SumShape(kind, with_dx, 1, 0, False)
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
                    prefetch_parameters(job, at + 7, kind)
                    prefetch_parameters(job, at + 15, kind)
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
                    job.grad + at, partials + j * width, run * width, 1,
                    job.beta + at if kind == CENTER_AND_WIDTH_GRAD else NULL,
                )
                if kind == CENTER_AND_WIDTH_GRAD:
                    fold_into(
                        job.grad_beta + at, partials + PARTIALS + j * width, run * width, -0.5, NULL
                    )
                j += run
            unit += units


cdef void sum_distant_rows(const RowSums* job) noexcept nogil:
    """The centres' sums where x - c may have overflowed: a pair whose g is 0 adds 0, not NaN."""
    cdef bint per_feature = job.kind == CENTER_AND_WIDTH_GRAD
    cdef vec g, gap, term, beta, total, width_total, zero = splat(0)
    cdef idx j, f, lane, at
    for j in range(job.units):
        for f in range(job.features):
            at, total, width_total = j * job.features + f, zero, zero
            beta = splat(job.beta[at] if per_feature else 1)
            for lane from 0 <= lane < job.rows by LANES:
                g = load(job.g + j * job.pitch + lane)
                gap = load(job.x + f * job.pitch + lane) - splat(job.centers[at])
                gap = if_equal(g, zero, zero, gap)
                term = g * gap * beta
                total += term
                width_total += g * gap * gap
                if job.dx != NULL:
                    store(job.dx + f * job.pitch + lane, load(job.dx + f * job.pitch + lane) - term)
            job.grad[at] += lane_sum(total)
            if per_feature:
                job.grad_beta[at] -= lane_sum(width_total) / 2


cdef void sum_rows(const RowSums* job) noexcept nogil:
    """Rows are summed up to the next multiple of LANES; the spare ones must add 0."""
    cdef idx done = 0
    if job.x_by_rows != NULL:
        sum_by_rows(job)
        done = job.features - job.features % LANES
    if job.kind == OUTER_PRODUCT:
        sum_rows_as(job, done, OUTER_PRODUCT, False)
    elif job.kind == CENTER_GRAD and job.dx == NULL:
        sum_rows_as(job, done, CENTER_GRAD, False)
    elif job.kind == CENTER_GRAD:
        sum_rows_as(job, done, CENTER_GRAD, True)
    elif job.dx == NULL:
        sum_rows_as(job, done, CENTER_AND_WIDTH_GRAD, False)
    else:
        sum_rows_as(job, done, CENTER_AND_WIDTH_GRAD, True)
