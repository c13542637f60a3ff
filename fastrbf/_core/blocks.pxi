# Between the caller's arrays, as they are, and blocks: block[feature * pitch + row].

cdef enum:
    PREFETCH_ROWS = 64


cdef struct Rows:
    const char* data
    idx count
    idx columns
    idx row_stride  # in bytes
    idx column_stride
    int kind  # NumPy's type number
    const idx* order  # if set, row i is the array's row order[i]
    const double* offset  # if set, a value is read as (value - offset[column]) * scale[column]
    const double* scale


ctypedef fused source:
    float
    double
    cnp.int8_t
    cnp.uint8_t
    cnp.int16_t
    cnp.uint16_t
    cnp.int32_t
    cnp.uint32_t
    cnp.int64_t
    cnp.uint64_t


cdef int describe(Rows* rows, cnp.ndarray array) except -1:
    """Point `rows` at a matrix, or at a vector taken as one column."""
    cdef int ndim = cnp.PyArray_NDIM(array)
    rows.kind = cnp.PyArray_TYPE(array)
    require(
        1 <= ndim <= 2 and rows.kind <= cnp.NPY_DOUBLE and cnp.PyArray_ISBEHAVED_RO(array),
        "the core reads aligned, native matrices of booleans, integers, float32 or float64",
    )
    if rows.kind == cnp.NPY_LONG or rows.kind == cnp.NPY_ULONG:
        rows.kind += 2 if sizeof(long) == 8 else -2  # to `long long` or `int`, whichever it is
    rows.data = <const char*>cnp.PyArray_DATA(array)
    rows.count = cnp.PyArray_DIM(array, 0)
    rows.row_stride = cnp.PyArray_STRIDE(array, 0)
    rows.columns = cnp.PyArray_DIM(array, 1) if ndim == 2 else 1
    rows.column_stride = cnp.PyArray_STRIDE(array, 1) if ndim == 2 else 0
    rows.order = NULL
    rows.offset = rows.scale = NULL
    return 0


cdef inline Rows real_rows(const real* data, idx count, idx columns) noexcept nogil:
    return Rows(
        <const char*>data, count, columns, columns * sizeof(real), sizeof(real), REAL_KIND,
        NULL, NULL, NULL,
    )


cdef inline idx pitch_for(idx vectors) noexcept nogil:
    """An odd number of vectors, so that a block's features spread over the cache's sets."""
    return (vectors | 1) * LANES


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


cdef void transpose_rows(real* block, idx pitch, const real** rows, idx columns) noexcept nogil:
    """block[f, r] = rows[r][f], for LANES rows."""
    cdef idx f = 0
    while f + LANES <= columns:
        store_transposed(block + f * pitch, pitch, LANES, LANES, rows, f)
        f += LANES
    if f < columns:
        store_transposed(block + f * pitch, pitch, columns - f, LANES, rows, f)


cdef inline real convert(const Rows* rows, source value, idx column, bint scaled) noexcept nogil:
    if scaled:
        return <real>((<double>value - rows.offset[column]) * rows.scale[column])
    return <real>value


cdef inline void read_vector(
    real* block, idx pitch, const Rows* rows, const source** lanes, bint scaled,
) noexcept nogil:
    """Fill one vector of every feature of a block, from the rows that start at `lanes`."""
    cdef real square[LANES * LANES]
    cdef const real* converted[LANES]
    cdef idx f, first, step = rows.column_stride // <idx>sizeof(source)
    cdef idx columns = rows.columns
    cdef int r, i
    if step == 1 and columns > 2 and rows.kind == REAL_KIND and not scaled:
        transpose_rows(block, pitch, <const real**>lanes, columns)
    elif step == 1 and columns >= LANES:
        for f from 0 <= f < columns by LANES:
            first = min(f, columns - LANES)  # the last square overlaps the one before
            for r in range(LANES):
                converted[r] = square + r * LANES
                for i in range(LANES):
                    square[r * LANES + i] = convert(rows, lanes[r][first + i], first + i, scaled)
            transpose_rows(block + first * pitch, pitch, converted, LANES)
    else:
        for f in range(columns):
            for r in range(LANES):
                block[f * pitch + r] = convert(rows, lanes[r][f * step], f, scaled)


cdef inline void prefetch_rows(const Rows* rows, idx first) noexcept nogil:
    """Ask for the start of LANES shuffled rows that a later block will read."""
    cdef idx row, length = min(rows.columns * rows.column_stride, <idx>(4 * CACHE_LINE))
    for row in range(first, min(first + LANES, rows.count)):
        prefetch_bytes(rows.data + rows.order[row] * rows.row_stride, max(length, 0) + 1)


cdef void read_as(
    const source* _kind, real* block, idx pitch, const Rows* rows, idx start, idx count,
) noexcept nogil:
    cdef const source* lanes[LANES]
    cdef const char* data
    cdef idx first, row, stride = rows.row_stride
    cdef int r
    if (
        rows.kind == REAL_KIND and rows.row_stride == sizeof(real) and rows.order == NULL
        and rows.offset == NULL and count % LANES == 0
    ):  # Fortran order, or one column: it is a block already
        for first in range(rows.columns):
            memcpy(
                block + first * pitch,
                rows.data + first * rows.column_stride + start * sizeof(real),
                count * sizeof(real),
            )
        return
    for first from 0 <= first < count by LANES:
        if rows.order == NULL and first + LANES <= count:
            data = rows.data + (start + first) * stride
            for r in range(LANES):
                lanes[r] = <const source*>(data + r * stride)
            if stride <= 4 * CACHE_LINE:
                prefetch_bytes(data + PREFETCH_ROWS * stride, LANES * stride)
        else:
            for r in range(LANES):
                # Spare lanes repeat the last row, so they can add no NaN that it doesn't.
                row = start + min(first + r, count - 1)
                if rows.order != NULL:
                    row = rows.order[row]
                lanes[r] = <const source*>(rows.data + row * stride)
        if rows.order != NULL:
            prefetch_rows(rows, start + first + PREFETCH_ROWS)
        if rows.offset != NULL:
            read_vector(block + first, pitch, rows, &lanes[0], True)
        else:
            read_vector(block + first, pitch, rows, &lanes[0], False)


cdef void read_block(real* block, idx pitch, const Rows* rows, idx start, idx count) noexcept nogil:
    if rows.kind == cnp.NPY_FLOAT:
        read_as(<const float*>NULL, block, pitch, rows, start, count)
    elif rows.kind == cnp.NPY_DOUBLE:
        read_as(<const double*>NULL, block, pitch, rows, start, count)
    elif rows.kind == cnp.NPY_LONGLONG:
        read_as(<const cnp.int64_t*>NULL, block, pitch, rows, start, count)
    elif rows.kind == cnp.NPY_ULONGLONG:
        read_as(<const cnp.uint64_t*>NULL, block, pitch, rows, start, count)
    elif rows.kind == cnp.NPY_INT:
        read_as(<const cnp.int32_t*>NULL, block, pitch, rows, start, count)
    elif rows.kind == cnp.NPY_UINT:
        read_as(<const cnp.uint32_t*>NULL, block, pitch, rows, start, count)
    elif rows.kind == cnp.NPY_SHORT:
        read_as(<const cnp.int16_t*>NULL, block, pitch, rows, start, count)
    elif rows.kind == cnp.NPY_USHORT:
        read_as(<const cnp.uint16_t*>NULL, block, pitch, rows, start, count)
    elif rows.kind == cnp.NPY_BYTE:
        read_as(<const cnp.int8_t*>NULL, block, pitch, rows, start, count)
    else:
        read_as(<const cnp.uint8_t*>NULL, block, pitch, rows, start, count)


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
    for f from 0 <= f < columns by LANES:
        width = min(columns - f, <idx>LANES)
        for i in range(LANES):
            features[i] = block + (f + min(i, width - 1)) * pitch
        for row from 0 <= row < count by LANES:
            store_transposed(
                out + row * out_pitch + f, out_pitch, min(count - row, <idx>LANES), width,
                features, row,
            )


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


def are_indices(cnp.ndarray values not None, idx count):
    """Whether a vector holds only whole numbers from 0 to `count` - 1."""
    cdef real block[1024]
    cdef Rows rows
    cdef idx first, i, length
    cdef bint valid = True
    describe(&rows, values)
    require(rows.columns == 1, "indices must be a vector")
    for first in range(0, rows.count, 1024):
        length = min(rows.count - first, <idx>1024)
        read_block(block, 0, &rows, first, length)
        for i in range(length):
            valid &= (0 <= block[i]) & (block[i] < count) & (block[i] == rint(block[i]))
    return valid
