# The steps of a fast sum that touch points, in up to three dimensions: sorting them into boxes,
# and turning them into Chebyshev expansions and back.
#
# An expansion has a term for each product T_a(u) T_b(v) T_c(w) with a + b + c <= degree, in the
# box's own coordinates, which run from -1 to 1. The loops here meet the terms in lexicographic
# order, and `places` says where each is stored.
# Uses team and arrays.

cdef enum:
    HIGHEST_DEGREE = 32
    PIECE_BOXES = 4


def split_boxes(
    cnp.ndarray points not None, cnp.ndarray order not None, cnp.ndarray spans not None,
    cnp.ndarray centers not None,
):
    """Sort each span of `points`, and of `order`, by orthant; return the count in each orthant.

    The highest bit of an orthant's number is set above the box's centre along the first axis.
    """
    cdef idx count = length_of(points, 0), ndim = length_of(points, 1), boxes = length_of(spans, 0)
    require(1 <= ndim <= 3, "boxes have one to three dimensions")
    cdef real* x = result_data(points, count, ndim)
    cdef idx* indices = index_data(order, count)
    cdef const Span* span = <Span*>index_data(spans, 2 * boxes)
    cdef const real* center = sized_data(centers, boxes * ndim)
    cdef idx orthants = 1 << ndim, box, i, axis, orthant, size, at
    result = np.zeros((boxes, orthants), np.intp)
    cdef idx* counts = index_data(result, boxes * orthants)
    cdef idx starts[8]
    cdef Scratch scratch = allocate(1, count * (ndim + 2))
    cdef real* old_x = scratch.data
    cdef idx* old_indices = <idx*>(old_x + count * ndim)
    cdef unsigned char* codes = <unsigned char*>(old_indices + count)
    for box in range(boxes):
        size = span[box].stop - span[box].start
        fetch(old_x, x + span[box].start * ndim, size * ndim)
        memcpy(old_indices, indices + span[box].start, size * sizeof(idx))
        for i in range(size):
            orthant = 0
            for axis in range(ndim):
                orthant = 2 * orthant + (old_x[i * ndim + axis] >= center[box * ndim + axis])
            codes[i] = orthant
            counts[box * orthants + orthant] += 1
        at = span[box].start
        for orthant in range(orthants):
            starts[orthant] = at
            at += counts[box * orthants + orthant]
        for i in range(size):
            at = starts[codes[i]]
            starts[codes[i]] += 1
            indices[at] = old_indices[i]
            for axis in range(ndim):
                x[at * ndim + axis] = old_x[i * ndim + axis]
    return result


cdef struct Leaves:
    const real* points
    idx ndim
    const idx* leaves  # which of the level's boxes
    idx leaf_count
    const Span* spans
    const real* centers
    real half_side
    idx degree
    idx terms
    const idx* places
    real* expansions  # (boxes, terms)
    real* numbers  # one or `ndim` for each point: weights to read, or sums to add to
    bint gradient
    real* room
    idx room_size
    Span slab


cdef struct Chebyshev:
    # T_n at a vector of points along each of three axes. With fewer, the first ones hold T_0 alone.
    vec values[3][HIGHEST_DEGREE + 1]
    idx highest[3]


cdef void fill_chebyshev(
    Chebyshev* table, const Leaves* job, idx box, idx first, idx along,
) noexcept nogil:
    """Fill the table from point `first` on, with derivatives `along` one axis if that is not -1."""
    cdef real lanes[LANES]
    cdef idx unused = 3 - job.ndim, axis, lane, n, i
    cdef vec u, before, now
    cdef vec* values
    for axis in range(3):
        table.values[axis][0] = splat(1)
        table.highest[axis] = 0 if axis < unused else job.degree
    for axis in range(job.ndim):
        for lane in range(LANES):
            i = min(first + lane, job.spans[box].stop - 1)
            lanes[lane] = job.points[i * job.ndim + axis] - job.centers[box * job.ndim + axis]
        u, values = load(lanes) / splat(job.half_side), table.values[unused + axis]
        # T_n and U_n have the same recurrence, and the derivative of T_n is n U_(n-1).
        if axis == along:
            before, now, values[0] = splat(0), splat(1 / job.half_side), splat(0)
        else:
            before, now = splat(1), u
        for n in range(1, job.degree + 1):
            values[n] = <real>n * now if axis == along else now
            before, now = now, 2 * u * now - before


cdef void moments_task(void* raw, Team team) noexcept nogil:
    cdef const Leaves* job = <Leaves*>raw
    cdef real* totals = job.room + team.member * job.room_size
    cdef real* total
    cdef Chebyshev table
    cdef idx piece, leaf, box, first, a, b, c
    cdef Span leaves, span
    cdef vec weights, product
    while claim(team, job.slab, &piece):
        leaves = piece_of(Span(0, job.leaf_count), piece, PIECE_BOXES)
        for leaf in range(leaves.start, leaves.stop):
            box = job.leaves[leaf]
            span = job.spans[box]
            clear(totals, job.terms * LANES)
            for first from span.start <= first < span.stop by LANES:
                fill_chebyshev(&table, job, box, first, -1)
                weights = load_first(job.numbers + first, min(span.stop - first, <idx>LANES))
                total = totals
                for a in range(table.highest[0] + 1):
                    for b in range(min(table.highest[1], job.degree - a) + 1):
                        product = weights * table.values[0][a] * table.values[1][b]
                        for c in range(job.degree - a - b + 1):
                            store(total, load(total) + product * table.values[2][c])
                            total += LANES
            for c in range(job.terms):
                job.expansions[box * job.terms + job.places[c]] = lane_sum(load(totals + c * LANES))


cdef inline vec chebyshev_sum(const Chebyshev* table, const real* terms, idx degree) noexcept nogil:
    cdef vec total = splat(0), inner
    cdef idx a, b, c
    for a in range(table.highest[0] + 1):
        for b in range(min(table.highest[1], degree - a) + 1):
            inner = splat(0)
            for c in range(degree - a - b + 1):
                inner += terms[c] * table.values[2][c]
            terms += degree - a - b + 1
            total += inner * table.values[0][a] * table.values[1][b]
    return total


cdef void far_field_task(void* raw, Team team) noexcept nogil:
    cdef const Leaves* job = <Leaves*>raw
    cdef real* terms = job.room + team.member * job.room_size
    cdef real lanes[LANES]
    cdef Chebyshev table
    cdef idx outputs = job.ndim if job.gradient else 1, piece, leaf, box, first, axis, i
    cdef Span leaves, span
    while claim(team, job.slab, &piece):
        leaves = piece_of(Span(0, job.leaf_count), piece, PIECE_BOXES)
        for leaf in range(leaves.start, leaves.stop):
            box = job.leaves[leaf]
            span = job.spans[box]
            for i in range(job.terms):
                terms[i] = job.expansions[box * job.terms + job.places[i]]
            for first from span.start <= first < span.stop by LANES:
                for axis in range(outputs):
                    fill_chebyshev(&table, job, box, first, axis if job.gradient else -1)
                    store(lanes, chebyshev_sum(&table, terms, job.degree))
                    for i in range(min(span.stop - first, <idx>LANES)):
                        job.numbers[(first + i) * outputs + axis] += lanes[i]


cdef int run_leaves(
    Task task, cnp.ndarray points, level, idx degree, cnp.ndarray places, cnp.ndarray expansions,
    cnp.ndarray numbers, bint gradient,
) except -1:
    cdef Leaves job
    cdef cnp.ndarray leaves = level.leaves, spans = level.spans, centers = level.centers
    cdef idx count = length_of(points, 0), boxes = length_of(spans, 0)
    job.points, job.ndim = real_data(points), length_of(points, 1)
    require(1 <= job.ndim <= 3 and 0 <= degree <= HIGHEST_DEGREE, "the expansion is too large")
    job.leaf_count = length_of(leaves, 0)
    job.leaves, job.spans = index_data(leaves, job.leaf_count), <Span*>index_data(spans, 2 * boxes)
    job.centers, job.half_side = sized_data(centers, boxes * job.ndim), level.half_side
    job.degree, job.terms, job.gradient = degree, length_of(places, 0), gradient
    job.places = index_data(places, job.terms)
    job.expansions = result_data(expansions, boxes, job.terms)
    job.numbers = <real*>sized_data(numbers, count * (job.ndim if gradient else 1))
    cdef idx pieces = ceil_div(job.leaf_count, PIECE_BOXES)
    cdef double work = PIECE_BOXES * (<double>count / boxes / LANES + 2) * 3 * job.terms
    cdef int threads = threads_for(pieces * work, pieces)
    cdef Scratch scratch = allocate(threads, job.terms * LANES)
    job.room, job.room_size = scratch.data, scratch.part_size
    return run_pieces(task, &job, &job.slab, pieces, work, threads)


def set_moments(
    cnp.ndarray points not None, level, idx degree, cnp.ndarray places not None,
    cnp.ndarray weights not None, cnp.ndarray moments not None,
):
    """Set the moments of the level's leaves: each term, summed over their points with weights."""
    run_leaves(moments_task, points, level, degree, places, moments, weights, False)


def add_far_field(
    cnp.ndarray points not None, level, idx degree, cnp.ndarray places not None,
    cnp.ndarray expansions not None, bint gradient, cnp.ndarray out not None,
):
    """Add the expansions of the level's leaves, or their gradients, at their points to `out`."""
    run_leaves(far_field_task, points, level, degree, places, expansions, out, gradient)
