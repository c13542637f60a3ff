# Statistics of each column, over the rows of positive weight. The extremes ignore NaN.
# Uses memory, team, blocks and rows.

cdef enum:
    STRIP_COLUMNS = 32
    STRIP_VECTORS = 7  # odd, for the reason given at `pitch_for`
    STRIP_ROWS = STRIP_VECTORS * LANES


cdef struct Statistics:  # lane by lane
    vec least
    vec greatest
    vec total
    vec squares


cdef void gather(
    Statistics* columns, const Rows* strip, const Rows* weights, Span rows,
) noexcept nogil:
    cdef real block[STRIP_COLUMNS * STRIP_ROWS]
    cdef real shares[STRIP_ROWS]
    cdef Statistics s
    cdef vec value, weight, zero = splat(0)
    cdef idx first, count, f, lane
    for first from rows.start <= first < rows.stop by STRIP_ROWS:
        count = min(rows.stop - first, <idx>STRIP_ROWS)
        read_block(block, STRIP_ROWS, strip, first, count)
        read_weights(shares, weights[0], 1, first, count)
        for f in range(strip.columns):
            s = columns[f]
            for lane from 0 <= lane < count by LANES:
                value, weight = load(block + f * STRIP_ROWS + lane), load(shares + lane)
                s.least = vmin(if_less(zero, weight, value, s.least), s.least)
                s.greatest = vmax(if_less(zero, weight, value, s.greatest), s.greatest)
                value = if_less(zero, weight, value, zero)
                s.total += weight * value
                s.squares += weight * value * value
            columns[f] = s


cdef void fold_statistics(real* out, idx pitch, Statistics s) noexcept nogil:
    cdef real least[LANES]
    cdef real greatest[LANES]
    cdef int i
    store(least, s.least)
    store(greatest, s.greatest)
    for i in range(1, LANES):
        least[0], greatest[0] = min(least[0], least[i]), max(greatest[0], greatest[i])
    out[0], out[pitch] = least[0], greatest[0]
    out[2 * pitch], out[3 * pitch] = lane_sum(s.total), lane_sum(s.squares)


def column_statistics(
    cnp.ndarray values not None, cnp.ndarray weights, cnp.ndarray offset=None,
    cnp.ndarray scale=None,
):
    """Of (values - offset) * scale: the least, the greatest, the sum and the sum of squares."""
    cdef Statistics columns[STRIP_COLUMNS]
    cdef Rows whole, strip, weight_rows
    cdef idx first, f, piece, piece_rows = STRIP_ROWS << 14
    describe(&whole, values)
    rescale(&whole, offset, scale)
    describe_weights(&weight_rows, weights, whole.count)
    result = np.empty((4, whole.columns), dtype)
    cdef real* out = result_data(result, 4, whole.columns)
    for first in range(0, whole.columns, STRIP_COLUMNS):
        strip = whole
        strip.data += first * whole.column_stride
        strip.columns = min(whole.columns - first, <idx>STRIP_COLUMNS)
        if offset is not None:
            strip.offset, strip.scale = whole.offset + first, whole.scale + first
        for f in range(strip.columns):
            columns[f] = Statistics(splat(INFINITY), splat(-INFINITY), splat(0), splat(0))
        for piece in range(ceil_div(whole.count, piece_rows)):
            with nogil:
                gather(
                    columns, &strip, &weight_rows, piece_of(Span(0, whole.count), piece, piece_rows)
                )
            PyErr_CheckSignals()
        for f in range(strip.columns):
            fold_statistics(out + first + f, whole.columns, columns[f])
    return result
