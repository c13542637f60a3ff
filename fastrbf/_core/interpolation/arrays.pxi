# Raw pointers into NumPy arrays and scratch memory, and sums over short runs of numbers.
# Uses memory.


cdef inline idx length_of(cnp.ndarray array, int axis) except -1:
    require(axis < cnp.PyArray_NDIM(array), "an array has too few dimensions")
    return cnp.PyArray_DIM(array, axis)


cdef const real* sized_data(cnp.ndarray array, idx size) except? NULL:
    require(cnp.PyArray_SIZE(array) == size, "an array has the wrong size")
    return real_data(array)


cdef void* integer_data(cnp.ndarray array, size_t width, idx size) except? NULL:
    require(
        cnp.PyArray_ISSIGNED(array) and <size_t>cnp.PyArray_ITEMSIZE(array) == width
        and cnp.PyArray_ISCARRAY_RO(array) and cnp.PyArray_SIZE(array) == size,
        "an array of indices has the wrong size, dtype or layout",
    )
    return cnp.PyArray_DATA(array)


cdef inline idx* index_data(cnp.ndarray array, idx size) except? NULL:
    return <idx*>integer_data(array, sizeof(idx), size)


cdef cnp.ndarray zeros(idx rows, idx columns):
    cdef cnp.npy_intp[2] shape = [rows, columns]
    return cnp.PyArray_ZEROS(2, shape, REAL_KIND, False)


cdef inline real* data_of(cnp.ndarray array) noexcept:
    return <real*>cnp.PyArray_DATA(array)


cdef inline real* carve(real** room, idx count) noexcept nogil:
    """Take `count` numbers, rounded up to whole vectors, from the front of scratch memory."""
    cdef real* start = room[0]
    room[0] += round_up(count, LANES)
    return start


cdef inline void fetch(real* out, const real* source, idx count) noexcept nogil:
    memcpy(out, source, count * sizeof(real))


cdef inline real lane_sum(vec v) noexcept nogil:
    cdef real lanes[LANES]
    cdef real total = 0
    cdef int i
    store(lanes, v)
    for i in range(LANES):
        total += lanes[i]
    return total


cdef inline real dot(const real* a, const real* b, idx count) noexcept nogil:
    cdef vec total = splat(0)
    cdef idx i, whole = count - count % LANES
    for i from 0 <= i < whole by LANES:
        total += load(a + i) * load(b + i)
    if whole < count:
        total += load_first(a + whole, count - whole) * load_first(b + whole, count - whole)
    return lane_sum(total)


cdef inline void subtract_multiple(real* out, real factor, const real* a, idx count) noexcept nogil:
    """out -= factor * a, in whole vectors: both need room for a vector past `count`."""
    cdef idx i
    for i from 0 <= i < count by LANES:
        store(out + i, load(out + i) - factor * load(a + i))
