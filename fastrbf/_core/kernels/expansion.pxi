# Distances in many features, as |x - o|**2 + |c - o|**2 - 2 (x - o).(c - o) about an origin o
# among the centres. That takes one operation a feature, where a difference takes two. The terms
# cancel for two points that are much nearer to each other than to o, so such a pair is measured
# again by differences.
# Uses support and contract.

cdef enum:
    MIN_EXPANDED_UNITS = 128  # with fewer, subtracting the origin from x costs more than it saves
    MAX_EXPANDED_FEATURES = 4096
    PRODUCT_DEPTH = 128  # products are summed in runs of this many
    ORIGIN_SAMPLE = 16  # a power of two, so that whole numbers keep exact distances


cdef struct Origin:
    const real* at  # NULL if the distances are not to be expanded
    idx features
    real cancellation_threshold  # a distance below this share of the norms' sum is measured again


cdef struct Points:
    const real* given  # by rows
    idx pitch
    idx count
    real* moved  # less the origin; by rows, `row_room` apart, or as a block
    real* norms  # of the moved points, squared


cdef inline Points points_in(const Rows* rows, Span span, real* converted) noexcept nogil:
    """Point at the caller's rows if they need no conversion, and else at `converted`."""
    cdef Points points = Points(
        converted, row_room(rows.columns), span.stop - span.start, NULL, NULL
    )
    if lies_by_rows(rows):
        points.given = <const real*>(rows.data + span.start * rows.row_stride)
        points.pitch = rows.row_stride // <idx>sizeof(real)
    return points


cdef Points take_points(const Rows* rows, Span span, real* converted) noexcept nogil:
    """Like `points_in`, but also fills `converted` if it is needed."""
    if not lies_by_rows(rows):
        read_by_rows(converted, rows, span.start, span.stop - span.start)
    return points_in(rows, span, converted)


cdef inline real measure_pair(const real* a, const real* b, idx d, real* gaps) noexcept nogil:
    """|a - b|**2. Leaves a - b in `gaps`, unless that is NULL."""
    cdef vec totals[4]
    cdef vec gap
    cdef idx f, whole = d - d % (4 * LANES)
    cdef int v, width
    for v in range(4):
        totals[v] = splat(0)
    for f from 0 <= f < whole by 4 * LANES:
        for v in range(4):
            gap = load(a + f + v * LANES) - load(b + f + v * LANES)
            totals[v] += gap * gap
            if gaps != NULL:
                store(gaps + f + v * LANES, gap)
    for f from whole <= f < d by LANES:
        width = min(d - f, <idx>LANES)
        gap = load_first(a + f, width) - load_first(b + f, width)
        totals[0] += gap * gap
        if gaps != NULL:
            store(gaps + f, gap)
    return lane_sum((totals[0] + totals[1]) + (totals[2] + totals[3]))


cdef real direct_distance(const real* a, const real* b, idx d) noexcept nogil:
    return measure_pair(a, b, d, NULL)


cdef void move_points(Points points, Origin origin) noexcept nogil:
    """Fill in `moved`, by rows, and `norms`."""
    cdef idx i, room = row_room(origin.features)
    for i in range(points.count):
        points.norms[i] = measure_pair(
            points.given + i * points.pitch, origin.at, origin.features, points.moved + i * room
        )


cdef void move_into_block(real* block, idx pitch, Points points, Origin origin) noexcept nogil:
    cdef Rows moved = real_rows(points.moved, points.count, origin.features)
    moved.row_stride = row_room(origin.features) * sizeof(real)
    move_points(points, origin)
    read_block(block, pitch, &moved, 0, points.count)
    clear_spare_lanes(points.norms, 0, 1, points.count)


cdef real cancellation_threshold_for(idx d) noexcept:
    """The share of |x - o|**2 + |c - o|**2 above which an expanded distance is accurate enough.

    Its error is at most (roundings) * (unit roundoff) * (that sum), and must stay below the
    promised relative error: 1e-4 in float32 and 1e-12 in float64.
    """
    cdef idx in_product = PRODUCT_DEPTH + d // PRODUCT_DEPTH, in_norm = d // (4 * LANES)
    cdef idx elsewhere = 32  # in moving the points, and in the last sums
    cdef double rounding = 2.0 ** -24 / 1e-4 if sizeof(real) == 4 else 2.0 ** -53 / 1e-12
    return (in_product + in_norm + elsewhere) * rounding


cdef Scratch choose_origin(Origin* origin, Rows centers):
    """The mean of a few centres; or none, if many pairs of those would be measured twice.

    It depends on the centres alone, so that a row's result doesn't depend on the other rows.
    Returns the memory that holds it.
    """
    cdef real norms[ORIGIN_SAMPLE]
    cdef idx f, i, j, cancelled = 0, d = centers.columns
    # Some CPUs with AVX-512 subtract for free, and there the fixed costs must be small.
    cdef idx least = 256 if sizeof(vec) == 64 else 64
    origin.at = NULL
    if centers.count < MIN_EXPANDED_UNITS or not least <= d <= MAX_EXPANDED_FEATURES:
        return None
    cdef Scratch memory = allocate(1, d + ORIGIN_SAMPLE * row_room(d))
    cdef real* at = memory.data
    cdef real threshold = cancellation_threshold_for(d)
    centers.row_stride *= (centers.count - 1) // (ORIGIN_SAMPLE - 1)
    cdef Points sample = take_points(&centers, Span(0, ORIGIN_SAMPLE), at + d)
    memcpy(at, sample.given, d * sizeof(real))
    for i in range(1, ORIGIN_SAMPLE):
        for f in range(d):
            at[f] += (sample.given[i * sample.pitch + f] - sample.given[f]) / ORIGIN_SAMPLE
    for i in range(ORIGIN_SAMPLE):
        norms[i] = direct_distance(sample.given + i * sample.pitch, at, d)
    for i in range(ORIGIN_SAMPLE):
        j = (i + 1 + i % 7) % ORIGIN_SAMPLE  # uneven gaps, in case the centres are in some order
        cancelled += not threshold * (norms[i] + norms[j]) < direct_distance(
            sample.given + i * sample.pitch, sample.given + j * sample.pitch, d
        )
    if cancelled > 1:
        return None
    origin[0] = Origin(at, d, threshold)
    return memory


cdef inline int cancelled_lanes(vec distances, vec norms, Origin origin) noexcept nogil:
    """A bit for each lane to measure again; also those with NaN, infinity or near underflow."""
    cdef vec least = norms * splat(origin.cancellation_threshold) + splat(1e10 / REAL_MAX)
    return ~lanes_above(distances, least) & ((1 << LANES) - 1)


cdef void measure_again(
    real* line, const real* point, vec norm, const Points* lanes, Origin origin,
) noexcept nogil:
    """Replace the distances from one point that have cancelled by sums of squared differences."""
    cdef idx first, lane
    cdef int cancelled
    for first from 0 <= first < lanes.count by LANES:
        cancelled = cancelled_lanes(load(line + first), norm + load(lanes.norms + first), origin)
        for lane in range(first, min(first + LANES, lanes.count) if cancelled else first):
            if cancelled >> (lane - first) & 1:
                line[lane] = direct_distance(
                    point, lanes.given + lane * lanes.pitch, origin.features
                )


cdef void expand(Patch out, Points rows, Points lanes, Origin origin) noexcept nogil:
    """out[i, lane] = |rows[i] - lanes[lane]|**2, where `lanes.moved` is a block of out's pitch."""
    cdef idx i, first, d = origin.features
    cdef Contraction products = Contraction(
        term=PRODUCT, depth=0, a=rows.moved, a_row=row_room(d), a_step=1, b=lanes.moved,
        b_step=out.pitch, beta=NULL,
    )
    cdef real* line
    cdef vec norm, norms, distances
    cdef int any_cancelled
    for first from 0 <= first < d by PRODUCT_DEPTH:
        products.depth, out.add = min(d - first, <idx>PRODUCT_DEPTH), first > 0
        contract(products, out)
        skip(&products, 0, PRODUCT_DEPTH, 0)
    for i in range(rows.count):
        line, norm, any_cancelled = out.data + i * out.pitch, splat(rows.norms[i]), 0
        for first from 0 <= first < lanes.count by LANES:
            norms = norm + load(lanes.norms + first)
            distances = norms - splat(2) * load(line + first)
            store(line + first, distances)
            any_cancelled |= cancelled_lanes(distances, norms, origin)
        if any_cancelled:
            measure_again(line, rows.given + i * rows.pitch, norm, &lanes, origin)
