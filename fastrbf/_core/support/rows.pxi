# Reads the caller's arrays, in any dtype and layout, into blocks.
# Uses memory and blocks.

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
    """Point `rows` at a matrix, or at a vector or a scalar taken as one column."""
    cdef int ndim = cnp.PyArray_NDIM(array)
    rows.kind = cnp.PyArray_TYPE(array)
    require(
        ndim <= 2 and rows.kind <= cnp.NPY_DOUBLE and cnp.PyArray_ISBEHAVED_RO(array),
        "the core reads aligned, native matrices of booleans, integers, float32 or float64",
    )
    if rows.kind == cnp.NPY_LONG or rows.kind == cnp.NPY_ULONG:
        rows.kind += 2 if sizeof(long) == 8 else -2  # to `long long` or `int`, whichever it is
    rows.data = <const char*>cnp.PyArray_DATA(array)
    rows.count = cnp.PyArray_DIM(array, 0) if ndim else 1
    rows.row_stride = cnp.PyArray_STRIDE(array, 0) if ndim else 0
    rows.columns = cnp.PyArray_DIM(array, 1) if ndim == 2 else 1
    rows.column_stride = cnp.PyArray_STRIDE(array, 1) if ndim == 2 else 0
    rows.order = NULL
    rows.offset = rows.scale = NULL
    return 0


cdef int rescale(Rows* rows, cnp.ndarray offset, cnp.ndarray scale) except -1:
    if offset is not None:
        rows.offset, rows.scale = per_column(offset, rows), per_column(scale, rows)
    return 0


cdef const double* per_column(cnp.ndarray values, const Rows* rows) except NULL:
    require(
        values is not None and cnp.PyArray_TYPE(values) == cnp.NPY_DOUBLE
        and cnp.PyArray_ISCARRAY_RO(values) and cnp.PyArray_SIZE(values) == rows.columns,
        "an offset or a scale is not one float64 for each column",
    )
    return <const double*>cnp.PyArray_DATA(values)


cdef int describe_weights(Rows* rows, cnp.ndarray weights, idx count) except -1:
    """Point `rows` at `count` sample weights. None, meaning all 1, leaves `rows.data` NULL."""
    rows.data = NULL
    if weights is not None:
        describe(rows, weights)
        require(rows.count == count and rows.columns == 1, "the weights don't fit their rows")
    return 0


cdef inline Rows real_rows(const real* data, idx count, idx columns) noexcept nogil:
    return Rows(
        data=<const char*>data, count=count, columns=columns, row_stride=columns * sizeof(real),
        column_stride=sizeof(real), kind=REAL_KIND, order=NULL, offset=NULL, scale=NULL,
    )


cdef inline bint lies_by_rows(const Rows* rows) noexcept nogil:
    """Whether each row is a run of numbers in the engine's precision."""
    return rows.kind == REAL_KIND and (rows.columns <= 1 or rows.column_stride == sizeof(real))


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


cdef inline void convert_run(real* out, const source* values, idx count) noexcept nogil:
    cdef idx i
    for i in range(count):
        out[i] = <real>values[i]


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
    cdef idx done = 0
    if stride == sizeof(source) and rows.order == NULL and rows.offset == NULL:
        done = count - count % LANES  # Fortran order, or one column: it is a block already
        for first in range(rows.columns):
            lanes[0] = <const source*>(rows.data + first * rows.column_stride) + start
            convert_run(block + first * pitch, lanes[0], done)
    for first from done <= first < count by LANES:
        if rows.order == NULL and first + LANES <= count:
            data = rows.data + (start + first) * stride
            for r in range(LANES):
                lanes[r] = <const source*>(data + r * stride)
            if stride <= 4 * CACHE_LINE:
                prefetch_bytes(data + PREFETCH_ROWS * stride, LANES * stride)
        else:
            for r in range(LANES):
                # Spare lanes repeat the last row, so they are finite wherever it is.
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


cdef void read_by_rows(real* out, const Rows* rows, idx start, idx count) noexcept nogil:
    """out[i * row_room + f] = rows[start + i, f], by reading a block of the transposed array."""
    cdef Rows transposed = Rows(
        data=rows.data + start * rows.row_stride, count=rows.columns, columns=count,
        row_stride=rows.column_stride, column_stride=rows.row_stride, kind=rows.kind, order=NULL,
        offset=NULL, scale=NULL,
    )
    read_block(out, row_room(rows.columns), &transposed, 0, rows.columns)


cdef void read_weights(
    real* weights, Rows rows, double scale, idx first, idx count,
) noexcept nogil:
    """weights[i] = scale * rows[first + i], and 0 in the last vector's spare lanes."""
    cdef double zero = 0
    cdef idx i
    if rows.data == NULL:
        for i in range(count):
            weights[i] = scale
    else:
        rows.offset, rows.scale = &zero, &scale
        read_block(weights, 0, &rows, first, count)
    clear_spare_lanes(weights, 0, 1, count)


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
