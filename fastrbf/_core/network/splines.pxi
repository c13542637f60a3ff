# Cubic splines of single columns. They read the caller's values in float64, so they keep the
# detail that a column would lose to one offset and scale in float32.
# Uses support.

cdef inline double read_value(const Rows* rows, idx row, idx column) noexcept nogil:
    cdef const char* at = rows.data + column * rows.column_stride + rows.row_stride * (
        row if rows.order == NULL else rows.order[row]
    )
    if rows.kind == cnp.NPY_DOUBLE:
        return (<const double*>at)[0]
    if rows.kind == cnp.NPY_FLOAT:
        return (<const float*>at)[0]
    if rows.kind == cnp.NPY_LONGLONG:
        return (<const cnp.int64_t*>at)[0]
    if rows.kind == cnp.NPY_ULONGLONG:
        return (<const cnp.uint64_t*>at)[0]
    if rows.kind == cnp.NPY_INT:
        return (<const cnp.int32_t*>at)[0]
    if rows.kind == cnp.NPY_UINT:
        return (<const cnp.uint32_t*>at)[0]
    if rows.kind == cnp.NPY_SHORT:
        return (<const cnp.int16_t*>at)[0]
    if rows.kind == cnp.NPY_USHORT:
        return (<const cnp.uint16_t*>at)[0]
    if rows.kind == cnp.NPY_BYTE:
        return (<const cnp.int8_t*>at)[0]
    return (<const cnp.uint8_t*>at)[0]


cdef inline double hermite(const double* x, idx knots, double at, bint slope) noexcept nogil:
    """The spline's value, or its slope. The knots' values follow `x`, and then their slopes."""
    cdef bint inside = x[0] <= at < x[knots - 1]
    cdef idx half, left = knots
    while left > 1:  # a binary search without branches, for the last knot not above `at`
        half = left // 2
        x += half * (x[half] <= at)
        left -= half
    cdef const double* y = x + knots
    cdef const double* s = y + knots
    if not inside:
        return s[0] if slope else y[0] + s[0] * (at - x[0])
    cdef double width = x[1] - x[0], t = (at - x[0]) / width, rise = y[1] - y[0]
    cdef double start = s[0] * width, end = s[1] * width
    cdef double square = 3 * rise - 2 * start - end, cube = start + end - 2 * rise
    if slope:
        return (start + t * (2 * square + 3 * t * cube)) / width
    return y[0] + t * (start + t * (square + t * cube))


@cython.final
cdef class Splines:
    """Column `columns[i]` goes through the cubic Hermite spline of `knots[i]`.

    Its three rows are the knots' places, values and slopes. The last knot may be repeated to fill
    them. Beyond its knots a spline goes straight on.
    """

    cdef const cnp.int64_t[::1] columns
    cdef const double[:, :, ::1] knots

    def __init__(
        self, const cnp.int64_t[::1] columns not None, const double[:, :, ::1] knots not None
    ):
        require(
            knots.shape[0] == columns.shape[0] and knots.shape[1] == 3 and knots.shape[2] > 0,
            "the knots don't fit their columns",
        )
        self.columns, self.knots = columns, knots

    cdef int require_columns(self, idx count) except -1:
        cdef idx i
        for i in range(self.columns.shape[0]):
            require(0 <= self.columns[i] < count, "a spline's column is out of range")
        return 0

    cdef inline double at(self, idx i, const Rows* rows, idx row, bint slope) noexcept nogil:
        cdef double value = read_value(rows, row, self.columns[i])
        return hermite(&self.knots[i, 0, 0], self.knots.shape[2], value, slope)

    cdef void read(
        self, real* block, idx pitch, const Rows* rows, idx first, idx count,
    ) noexcept nogil:
        """Overwrite these columns of a block. Spare lanes repeat the last row."""
        cdef idx i, row
        cdef real* line
        for i in range(self.columns.shape[0]):
            line = block + self.columns[i] * pitch
            for row in range(count):
                line[row] = self.at(i, rows, first + row, False)
            for row in range(count, round_up(count, LANES)):
                line[row] = line[count - 1]

    def evaluate(self, cnp.ndarray X not None, bint slopes=False):
        """A column for each spline, of its values or its slopes at the rows of X."""
        cdef Rows rows
        cdef idx i, row
        describe(&rows, X)
        self.require_columns(rows.columns)
        result = np.empty((rows.count, self.columns.shape[0]))
        cdef double[:, ::1] out = result
        with nogil:
            for row in range(rows.count):
                for i in range(self.columns.shape[0]):
                    out[row, i] = self.at(i, &rows, row, slopes)
        return result
