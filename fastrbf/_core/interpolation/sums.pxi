# Evaluates s(x) = sum_j weights[j] * basis(beta * |x - centers[j]|**2) + polynomial(x), or its
# gradient, term by term. Lanes run across the points x.
# Uses team, basis and arrays.

cdef enum:
    CHUNK = 128  # centres whose basis values are held at a time
    PAIR_WORK = 24


cdef struct Kernel:
    Basis basis
    real beta
    idx ndim
    idx monomials
    const idx* powers  # (monomials, ndim)


cdef struct Surface:
    Kernel kernel
    idx columns
    const real* centers  # (centres, ndim)
    const real* weights  # (centres, columns)
    const real* polynomial  # (monomials, columns), in the variables (x - shift) / scale
    const real* frame  # shift and scale, (2, ndim)


cdef Kernel as_kernel(str basis, real beta, cnp.ndarray powers) except *:
    cdef idx monomials = length_of(powers, 0), ndim = length_of(powers, 1)
    return Kernel(BASES[basis], beta, ndim, monomials, index_data(powers, monomials * ndim))


cdef inline void apply_values(Basis basis, real* q, idx count) noexcept nogil:
    cdef vec batch[EXP_BATCH]
    cdef idx j = 0
    cdef int i
    while j + EXP_BATCH <= count:
        for i in range(EXP_BATCH):
            batch[i] = load(q + (j + i) * LANES)
        basis_values(batch, EXP_BATCH, basis)
        for i in range(EXP_BATCH):
            store(q + (j + i) * LANES, batch[i])
        j += EXP_BATCH
    for j in range(j, count):
        store(q + j * LANES, basis_value(load(q + j * LANES), basis))


cdef void apply_basis(Basis basis, real* q, idx count, bint slope) noexcept nogil:
    """Replace `count` vectors of q by the basis function, or by its derivative by q."""
    cdef idx j
    if slope:
        for j in range(count):
            store(q + j * LANES, basis_slope(load(q + j * LANES), basis))
    elif basis == THIN_PLATE_SPLINE:  # the usual one gets a loop without branches
        apply_values(THIN_PLATE_SPLINE, q, count)
    else:
        apply_values(basis, q, count)


cdef inline vec monomial(
    const idx* powers, idx ndim, const real* x, idx pitch, const real* frame, idx along,
) noexcept nogil:
    """One monomial at a vector of points, or its derivative `along` an axis if that is not -1."""
    cdef vec product = splat(1)
    cdef idx axis, _factor
    if along >= 0:
        product = splat(powers[along] / frame[ndim + along])
    for axis in range(ndim):
        for _factor in range(powers[axis] - (axis == along)):
            product *= (load(x + axis * pitch) - frame[axis]) / frame[ndim + axis]
    return product


cdef inline void distances_in(
    real* q, const real* x, const real* centers, idx count, real beta, idx ndim,
) noexcept nogil:
    cdef vec total, gap
    cdef idx j, axis
    for j in range(count):
        gap = load(x) - centers[j * ndim]
        total = gap * gap
        for axis in range(1, ndim):
            gap = load(x + axis * LANES) - centers[j * ndim + axis]
            total += gap * gap
        store(q + j * LANES, beta * total)


cdef inline void add_columns(
    real* totals, idx step, const real* terms, const real* weights, idx count, idx pitch, int width,
) noexcept nogil:
    """totals[c] += sum_j terms[j] * weights[j, c] for `width` columns, a constant that divides 4.

    Narrow blocks split each sum, so that four additions are always in flight.
    """
    cdef vec partial[4]
    cdef int parts = 4 // width, part, c
    cdef idx j = 0
    for c in range(4):
        partial[c] = splat(0)
    while j + parts <= count:
        for part in range(parts):
            for c in range(width):
                partial[part * width + c] += (
                    load(terms + (j + part) * LANES) * weights[(j + part) * pitch + c]
                )
        j += parts
    while j < count:
        for c in range(width):
            partial[c] += load(terms + j * LANES) * weights[j * pitch + c]
        j += 1
    for c in range(width):
        for part in range(1, parts):
            partial[c] += partial[part * width + c]
        store(totals + c * step, load(totals + c * step) + partial[c])


cdef void add_terms(
    real* totals, idx step, const real* terms, const real* weights, idx count, idx columns,
) noexcept nogil:
    cdef idx c = 0
    while c + 4 <= columns:
        add_columns(totals + c * step, step, terms, weights + c, count, columns, 4)
        c += 4
    if c + 2 <= columns:
        add_columns(totals + c * step, step, terms, weights + c, count, columns, 2)
        c += 2
    if c < columns:
        add_columns(totals + c * step, step, terms, weights + c, count, columns, 1)


cdef void add_centers(
    const Surface* surface, Span span, const real* x, real* totals, bint gradient,
) noexcept nogil:
    """Add a run of centres' terms at the vector of points `x`, (ndim, LANES)."""
    cdef vec q_room[CHUNK]
    cdef vec slope_room[CHUNK]
    cdef real* q = <real*>q_room
    cdef real* slopes = <real*>slope_room
    cdef idx ndim = surface.kernel.ndim, columns = surface.columns, first, count, axis, j
    cdef real beta = surface.kernel.beta
    cdef const real* centers
    cdef const real* weights
    cdef vec gap
    for first from span.start <= first < span.stop by CHUNK:
        count = min(span.stop - first, <idx>CHUNK)
        centers, weights = surface.centers + first * ndim, surface.weights + first * columns
        if ndim == 2:
            distances_in(q, x, centers, count, beta, 2)
        elif ndim == 3:
            distances_in(q, x, centers, count, beta, 3)
        else:
            distances_in(q, x, centers, count, beta, ndim)
        apply_basis(surface.kernel.basis, q, count, gradient)
        if not gradient:
            add_terms(totals, LANES, q, weights, count, columns)
            continue
        for axis in range(ndim):
            for j in range(count):
                gap = load(x + axis * LANES) - centers[j * ndim + axis]
                store(slopes + j * LANES, load(q + j * LANES) * (2 * beta * gap))
            add_terms(totals + axis * LANES, ndim * LANES, slopes, weights, count, columns)


cdef void add_polynomial(
    const Surface* surface, const real* x, real* totals, bint gradient,
) noexcept nogil:
    cdef idx ndim = surface.kernel.ndim, outputs = ndim if gradient else 1, p, axis, c
    cdef real* total
    cdef vec term
    for p in range(surface.kernel.monomials):
        for axis in range(outputs):
            term = monomial(
                surface.kernel.powers + p * ndim, ndim, x, LANES, surface.frame,
                axis if gradient else -1,
            )
            for c in range(surface.columns):
                total = totals + (c * outputs + axis) * LANES
                store(total, load(total) + term * surface.polynomial[p * surface.columns + c])


cdef inline idx evaluation_room(idx ndim, idx columns) noexcept nogil:
    return (ndim + ndim * columns) * LANES


cdef void add_surface(
    const Surface* surface, const Span* runs, idx run_count, const real* points, idx count,
    real* out, bint gradient, real* room,
) noexcept nogil:
    """Add the polynomial and some runs of centres to `out`, (count, columns[, ndim])."""
    cdef idx ndim = surface.kernel.ndim, outputs = surface.columns * (ndim if gradient else 1)
    cdef real* x = room
    cdef real* totals = room + ndim * LANES
    cdef idx first, lane, axis, run, c
    for first from 0 <= first < count by LANES:
        for lane in range(LANES):
            for axis in range(ndim):
                x[axis * LANES + lane] = points[min(first + lane, count - 1) * ndim + axis]
        clear(totals, outputs * LANES)
        for run in range(run_count):
            add_centers(surface, runs[run], x, totals, gradient)
        add_polynomial(surface, x, totals, gradient)
        for lane in range(min(count - first, <idx>LANES)):
            for c in range(outputs):
                out[(first + lane) * outputs + c] += totals[c * LANES + lane]


cdef struct Sums:
    Surface surface
    const real* points
    idx count
    real* out
    bint gradient
    const Span* runs  # of centres
    const Span* pieces  # for each piece its points, then its runs; NULL for everything with all
    idx piece_points
    real* room
    idx room_size
    Span slab


cdef void sums_task(void* raw, Team team) noexcept nogil:
    cdef const Sums* job = <Sums*>raw
    cdef idx ndim = job.surface.kernel.ndim, piece
    cdef idx outputs = job.surface.columns * (ndim if job.gradient else 1)
    cdef Span points, runs = Span(0, 1)
    while claim(team, job.slab, &piece):
        if job.pieces == NULL:
            points = piece_of(Span(0, job.count), piece, job.piece_points)
        else:
            points, runs = job.pieces[2 * piece], job.pieces[2 * piece + 1]
        add_surface(
            &job.surface, job.runs + runs.start, runs.stop - runs.start,
            job.points + points.start * ndim, points.stop - points.start,
            job.out + points.start * outputs, job.gradient, job.room + team.member * job.room_size,
        )


cdef Surface as_surface(Kernel kernel, cnp.ndarray centers, cnp.ndarray weights) except *:
    cdef idx count = length_of(weights, 0), columns = length_of(weights, 1)
    return Surface(
        kernel, columns, sized_data(centers, count * kernel.ndim),
        sized_data(weights, count * columns), NULL, NULL,
    )


cdef int run_sums(Sums* job, idx pieces, double pairs) except -1:
    cdef idx ndim = job.surface.kernel.ndim, columns = job.surface.columns
    cdef double work = pairs / LANES * (PAIR_WORK + ndim + columns * (ndim if job.gradient else 1))
    cdef int threads = threads_for(work, pieces)
    cdef Scratch scratch = allocate(threads, evaluation_room(ndim, columns))
    job.room, job.room_size = scratch.data, scratch.part_size
    return run_pieces(sums_task, job, &job.slab, pieces, work / max(pieces, 1), threads)


def evaluate(
    str basis, real beta, cnp.ndarray powers not None, cnp.ndarray centers not None,
    cnp.ndarray weights not None, cnp.ndarray polynomial not None, cnp.ndarray frame not None,
    cnp.ndarray points not None, bint gradient,
):
    """The surface at `points`, (points, columns), or its gradient, (points, columns * ndim)."""
    cdef Sums job
    cdef Span everything = Span(0, length_of(centers, 0))
    job.surface = as_surface(as_kernel(basis, beta, powers), centers, weights)
    cdef idx ndim = job.surface.kernel.ndim, columns = job.surface.columns
    job.surface.polynomial = sized_data(polynomial, job.surface.kernel.monomials * columns)
    job.surface.frame = sized_data(frame, 2 * ndim)
    job.count = length_of(points, 0)
    job.points = sized_data(points, job.count * ndim)
    cdef cnp.ndarray out = zeros(job.count, columns * (ndim if gradient else 1))
    job.out, job.gradient, job.runs, job.pieces = data_of(out), gradient, &everything, NULL
    cdef idx terms = everything.stop + job.surface.kernel.monomials + 1
    job.piece_points = round_up(ceil_div(1 << 15, terms), LANES)
    run_sums(&job, ceil_div(job.count, job.piece_points), <double>job.count * terms)
    return out


def add_near_field(
    str basis, real beta, cnp.ndarray centers not None, cnp.ndarray weights not None,
    cnp.ndarray points not None, cnp.ndarray pieces not None, cnp.ndarray runs not None,
    double pairs, bint gradient, cnp.ndarray out not None,
):
    """Add the terms of chosen centres at chosen points, `pairs` terms in all, to `out`.

    A row of `runs` is a range of centres. A row of `pieces` is a range of points, which no other
    piece has, and then the range of the runs that they meet.
    """
    cdef Sums job
    cdef idx ndim = length_of(points, 1), count = length_of(pieces, 0)
    job.surface = as_surface(Kernel(BASES[basis], beta, ndim, 0, NULL), centers, weights)
    job.count, job.points, job.gradient = length_of(points, 0), real_data(points), gradient
    job.out = result_data(out, job.count, job.surface.columns * (ndim if gradient else 1))
    job.runs = <Span*>index_data(runs, 2 * length_of(runs, 0))
    job.pieces = <Span*>index_data(pieces, 4 * count)
    run_sums(&job, count, pairs)
