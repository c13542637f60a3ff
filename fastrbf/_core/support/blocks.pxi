# A block holds rows feature by feature: block[feature * pitch + row], so each lane is one row.
# This file transposes blocks, and sums across their lanes.
# Uses memory.

cdef inline idx pitch_for(idx vectors) noexcept nogil:
    """An odd number of vectors, so that a block's features spread over the cache's sets."""
    return (vectors | 1) * LANES


cdef inline idx row_room(idx features) noexcept nogil:
    """The distance between rows in a transposed block, block[row * row_room + feature]."""
    return pitch_for(ceil_div(features, LANES))


cdef inline void transpose_stage(vec* square, int stage) noexcept nogil:
    cdef vec before[LANES]
    cdef int i
    if stage < LANES:
        for i in range(LANES):
            before[i] = square[i]
        for i in range(LANES // 2):
            square[i] = evens(before[2 * i], before[2 * i + 1], stage)
            square[i + LANES // 2] = odds(before[2 * i], before[2 * i + 1], stage)


cdef inline void transpose(vec* square) noexcept nogil:
    transpose_stage(square, 1)
    transpose_stage(square, 2)
    transpose_stage(square, 4)
    transpose_stage(square, 8)


cdef inline void store_transposed(
    real* out, idx out_pitch, int out_rows, int out_columns, const real** rows, idx first,
) noexcept nogil:
    """out[i, j] = rows[j][first + i], for a square of at most LANES by LANES."""
    cdef vec square[LANES]
    cdef int i
    for i in range(LANES):
        square[i] = load_first(rows[i] + first, out_rows)
    transpose(square)
    for i in range(LANES):
        if i < out_rows:
            store_first(out + i * out_pitch, square[i], out_columns)


cdef inline void transpose_rows(
    real* block, idx pitch, const real** rows, idx columns,
) noexcept nogil:
    """block[f, r] = rows[r][f], for LANES rows."""
    cdef idx f = 0
    while f + LANES <= columns:
        store_transposed(block + f * pitch, pitch, LANES, LANES, rows, f)
        f += LANES
    if f < columns:
        store_transposed(block + f * pitch, pitch, columns - f, LANES, rows, f)


cdef inline void write_narrow_block(
    real* out, const real* block, idx pitch, int columns, idx count,
) noexcept nogil:
    """For contiguous rows shorter than a vector. Each store's excess is overwritten by the next."""
    cdef const real* features[LANES]
    cdef idx row = 0
    cdef int i
    for i in range(LANES):
        features[i] = block + min(i, columns - 1) * pitch
    while (count - row - LANES + 1) * columns >= LANES:
        store_transposed(out + row * columns, columns, LANES, LANES, features, row)
        row += LANES
    for row in range(row, count):
        for i in range(columns):
            out[row * columns + i] = features[i][row]


cdef void write_block(
    real* out, idx out_pitch, const real* block, idx pitch, idx columns, idx count,
) noexcept nogil:
    """out[row, column] = block[column, row]"""
    cdef const real* features[LANES]
    cdef idx f, row
    cdef int i, width
    if out_pitch == 1:
        memcpy(out, block, count * columns * sizeof(real))
        return
    if columns <= 2:
        for f in range(columns):
            for row in range(count):
                out[row * out_pitch + f] = block[f * pitch + row]
        return
    if columns == out_pitch < LANES:
        write_narrow_block(out, block, pitch, columns, count)
        return
    for f from 0 <= f < columns by LANES:
        width = min(columns - f, <idx>LANES)
        for i in range(LANES):
            features[i] = block + (f + min(i, width - 1)) * pitch
        for row from 0 <= row < count by LANES:
            store_transposed(
                out + row * out_pitch + f, out_pitch, min(count - row, <idx>LANES), width, features,
                row,
            )


cdef inline void clear_spare_lanes(real* block, idx pitch, idx columns, idx count) noexcept nogil:
    cdef idx f
    for f in range(columns if count % LANES else 0):
        clear(block + f * pitch + count, LANES - count % LANES)


cdef bint all_finite(const real* block, idx pitch, idx columns, idx vectors) noexcept nogil:
    cdef vec probe = splat(0)
    cdef idx f, v
    for f in range(columns):
        for v in range(vectors):
            probe = vmax(probe, if_less(
                vabs(load(block + f * pitch + v * LANES)), splat(REAL_MAX), splat(0), splat(1)
            ))
    return lane_sum(probe) == 0


cdef inline double lane_sum(vec v) noexcept nogil:
    cdef real lanes[LANES]
    cdef double total = 0
    cdef int i
    store(lanes, v)
    for i in range(LANES):
        total += lanes[i]
    return total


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
