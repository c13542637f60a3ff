# What is asked of the data before a fit. NumPy would take longer over these questions than a
# small problem takes to solve.
# Uses arrays.


def all_finite(cnp.ndarray values not None):
    cdef const real* data = real_data(values)
    cdef idx i
    for i in range(cnp.PyArray_SIZE(values)):
        if not isfinite(data[i]):
            return False
    return True


def longest_side(cnp.ndarray points not None):
    """The longest side of the points' bounding box."""
    cdef idx count = length_of(points, 0), ndim = length_of(points, 1), axis, i
    cdef const real* data = sized_data(points, count * ndim)
    cdef real low, high, longest = 0
    for axis in range(ndim):
        low, high = INFINITY, -INFINITY
        for i in range(count):
            low, high = min(low, data[i * ndim + axis]), max(high, data[i * ndim + axis])
        longest = max(longest, high - low)
    return longest


def allowed_errors(cnp.ndarray values not None, real tol):
    """For each column, `tol` standard deviations plus the rounding error of its largest value.

    A constant column is measured by its size, and a column of zeros by 1.
    """
    cdef idx count = length_of(values, 0), columns = length_of(values, 1), column, i
    cdef const real* data = sized_data(values, count * columns)
    cdef cnp.ndarray result = zeros(1, columns)
    cdef real largest, mean, variance, gap
    for column in range(columns):
        largest = mean = variance = 0
        for i in range(count):
            largest = max(largest, fabs(data[i * columns + column]))
        largest = largest or 1
        for i in range(count):
            mean += (data[i * columns + column] - data[column]) / largest
        for i in range(count):
            gap = (data[i * columns + column] - data[column]) / largest - mean / count
            variance += gap * gap / count
        data_of(result)[column] = largest * (tol * (sqrt(variance) or 1) + 16 * DBL_EPSILON)
    return result


cdef inline bint same_point(const real* a, const real* b, idx ndim) noexcept nogil:
    cdef idx axis
    for axis in range(ndim):
        if a[axis] != b[axis]:
            return False
    return True


def first_occurrences(cnp.ndarray points not None):
    """For each point, the index of the first that equals it; None if no point is repeated."""
    cdef cnp.npy_intp count = length_of(points, 0)
    cdef idx ndim = length_of(points, 1), slots = 2, i, axis, slot
    cdef const real* data = sized_data(points, count * ndim)
    while slots < 2 * count:
        slots *= 2
    cdef Scratch scratch = allocate(1, slots)
    cdef idx* table = <idx*>scratch.data  # a hash table with linear probing; -1 is an empty slot
    memset(table, -1, slots * sizeof(idx))
    cdef cnp.ndarray result = cnp.PyArray_EMPTY(1, &count, cnp.NPY_INTP, False)
    cdef idx* first = index_data(result, count)
    cdef bint repeated = False
    cdef uint64_t code, word = 0
    cdef real coordinate
    for i in range(count):
        code = 0
        for axis in range(ndim):
            coordinate = data[i * ndim + axis] + 0.0  # turns -0.0 into 0.0
            memcpy(&word, &coordinate, sizeof(word))
            code = (code ^ word ^ (word >> 32)) * 0x9E3779B97F4A7C15ULL
            code ^= code >> 32
        slot = code & (slots - 1)
        while table[slot] >= 0 and not same_point(data + table[slot] * ndim, data + i * ndim, ndim):
            slot = (slot + 1) & (slots - 1)
        if table[slot] < 0:
            table[slot] = i
        else:
            repeated = True
        first[i] = table[slot]
    return result if repeated else None
