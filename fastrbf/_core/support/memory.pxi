# Scratch memory, and the checks that stand between Python and raw pointers.
# Uses no other file.

cdef enum:
    CACHE_LINE = 64
    THREAD_BYTES = 1 << 22  # a larger buffer would fit no core's cache anyway
    TEAM_BYTES = 1 << 23
    GAP_BYTES = 1 << 15  # between threads' parts, so that a core doesn't prefetch its neighbour's


cdef inline idx ceil_div(idx a, idx b) noexcept nogil:
    return (a + b - 1) // b


cdef inline idx round_up(idx a, idx multiple) noexcept nogil:
    return ceil_div(a, multiple) * multiple


cdef inline idx clamp(idx value, idx low, idx high) noexcept nogil:
    return max(low, min(value, high))


cdef inline idx buffer_room(int threads, idx parameters) noexcept nogil:
    """How many numbers a thread may spend on a buffer that only saves time."""
    cdef idx share = TEAM_BYTES // sizeof(real) // threads
    return min(max(share, 2 * parameters), <idx>(THREAD_BYTES // sizeof(real)))


cdef int require(bint condition, str problem) except -1:
    if not condition:
        raise ValueError(problem)
    return 0


cdef real* result_data(cnp.ndarray out, idx rows, idx columns) except? NULL:
    require(
        cnp.PyArray_TYPE(out) == REAL_KIND and cnp.PyArray_ISCARRAY(out)
        and cnp.PyArray_SIZE(out) == rows * columns,
        "out has the wrong size, dtype or layout",
    )
    return <real*>cnp.PyArray_DATA(out)


cdef const real* real_data(cnp.ndarray array) except? NULL:
    require(
        cnp.PyArray_TYPE(array) == REAL_KIND and cnp.PyArray_ISCARRAY_RO(array),
        "an array has the wrong dtype or layout",
    )
    return <const real*>cnp.PyArray_DATA(array)


cdef cnp.ndarray new_result(int ndim, cnp.npy_intp* shape):
    """An empty array. A large one starts on a cache line, which halves the cost of its stores."""
    cdef cnp.npy_intp length = cnp.PyArray_OverflowMultiplyList(shape, ndim)
    if length < 1 << 14 or length > PY_SSIZE_T_MAX // 16:
        return cnp.PyArray_EMPTY(ndim, shape, REAL_KIND, False)
    length += CACHE_LINE // sizeof(real)
    cdef cnp.ndarray room = cnp.PyArray_EMPTY(1, &length, REAL_KIND, False)
    cdef cnp.ndarray result = cnp.PyArray_SimpleNewFromData(
        ndim, shape, REAL_KIND, next_line(cnp.PyArray_DATA(room))
    )
    cnp.set_array_base(result, room)
    return result


cdef inline void* next_line(void* address) noexcept:
    return <void*>((<size_t>address | (CACHE_LINE - 1)) + 1)


@cython.final
@cython.freelist(4)
cdef class Scratch:
    """Equal parts of uninitialised memory, one a thread, that share no cache line."""

    cdef void* allocation
    cdef real* data
    cdef idx part_size

    def __dealloc__(self):
        free(self.allocation)

    cdef inline real* part(self, idx number) noexcept nogil:
        return self.data + number * self.part_size


cdef Scratch allocate(idx parts, idx size):
    cdef Scratch scratch = Scratch.__new__(Scratch)
    scratch.part_size = round_up(size, CACHE_LINE) + (GAP_BYTES // sizeof(real) if parts > 1 else 0)
    cdef idx length = parts * scratch.part_size * sizeof(real) + CACHE_LINE
    scratch.allocation = malloc(length)
    if scratch.allocation == NULL:
        raise MemoryError(f"unable to allocate {length / 2.0 ** 20:,.0f} MiB of scratch memory")
    scratch.data = <real*>next_line(scratch.allocation)
    return scratch


cdef inline void clear(real* data, idx count) noexcept nogil:
    memset(data, 0, count * sizeof(real))


cdef inline void prefetch_bytes(const void* start, idx length) noexcept nogil:
    cdef idx at
    for at from 0 <= at < length by CACHE_LINE:
        prefetch(<const char*>start + at)


cdef inline void add_to(real* total, const real* part, idx count) noexcept nogil:
    cdef idx i
    for i in range(count):
        total[i] += part[i]
