# Solves small reduced systems, for which a call to LAPACK costs more than the arithmetic.
# Uses arrays and system.


cdef inline void update_rows(System* system, idx i, idx start, int vectors) noexcept nogil:
    """Subtract the rows before i from part of rows i and i + 1; `vectors` is a constant."""
    cdef vec total[2][4]
    cdef vec entries
    cdef idx pitch = system.pitch, p
    cdef real* rows = system.matrix + i * pitch + start
    cdef const real* earlier
    cdef int r, v
    for r in range(2):
        for v in range(vectors):
            total[r][v] = load(rows + r * pitch + v * LANES)
    for p in range(i):
        earlier = system.matrix + p * pitch
        for v in range(vectors):
            entries = load_once(earlier + start + v * LANES)
            for r in range(2):
                total[r][v] -= earlier[i + r] * entries
    for r in range(2):
        for v in range(vectors):
            store(rows + r * pitch + v * LANES, total[r][v])


cdef bint cholesky(System* system, bint regularize) noexcept nogil:
    """Replace the matrix by R, where R.T R is the matrix; False if it is not positive definite.

    The diagonal holds the reciprocals of R's. To `regularize` is to raise the diagonal by its
    rounding error, and to leave out a point that still depends on those before it.
    """
    cdef idx free = system.free, i, j, start
    cdef real* row
    cdef const real* above
    cdef real pivot, floor
    for i in range(free):
        row, start = system.matrix + i * system.pitch, i - i % LANES
        if i % 2:
            above = row - system.pitch
            subtract_multiple(row + start, above[i], above + start, free - start)
        else:
            for j from start <= j < free by 4 * LANES:
                if free - j > 2 * LANES:
                    update_rows(system, i, j, 4)
                else:
                    update_rows(system, i, j, 2)
        pivot = row[i]
        if regularize:
            floor = free * system.rounding[i]
            pivot = pivot + floor if pivot > 0 else (floor if i == free - 1 else INFINITY)
        elif not pivot > 0:
            return False
        pivot = 1 / sqrt(pivot)
        for j from start <= j < free by LANES:
            store(row + j, pivot * load(row + j))
        row[i] = pivot
    return True


cdef void back_substitute(const System* system, real* sides, idx count) noexcept nogil:
    """Solve with an upper triangle whose diagonal is stored as reciprocals."""
    cdef const real* row
    cdef real* side
    cdef idx pitch = system.pitch, i, j, c
    cdef real unknown
    for i in range(system.free - 1, -1, -1):
        row = system.matrix + i * pitch
        if count > 1:
            for c in range(count):
                side = sides + c * pitch
                side[i] = row[i] * (side[i] - dot(row + i + 1, side + i + 1, system.free - i - 1))
            continue
        # One side alone would wait for each dot product, so it goes by the matrix's columns.
        unknown = sides[i] = sides[i] * row[i]
        for j in range(i - 1, -1, -1):
            sides[j] -= unknown * system.matrix[j * pitch + i]


cdef void forward_substitute(const System* system) noexcept nogil:
    """Solve with the transpose of that triangle."""
    cdef const real* row
    cdef real* side
    cdef idx i, c
    for i in range(system.free):
        row = system.matrix + i * system.pitch
        for c in range(system.problem.columns):
            side = system.sides + c * system.pitch
            side[i] *= row[i]
            subtract_multiple(side + i + 1, side[i], row + i + 1, system.free - i - 1)


cdef bint eliminate(System* system) noexcept nogil:
    """Gaussian elimination with partial pivoting; False if the matrix is singular."""
    cdef idx free = system.free, pitch = system.pitch, i, j, c, best
    cdef real* matrix = system.matrix
    cdef real* row
    cdef real* side
    for i in range(free):
        for j in range(i):
            matrix[i * pitch + j] = matrix[j * pitch + i]
    for i in range(free):
        row, best = matrix + i * pitch, i
        for j in range(i + 1, free):
            if fabs(matrix[j * pitch + i]) > fabs(matrix[best * pitch + i]):
                best = j
        for j in range(i, free):
            row[j], matrix[best * pitch + j] = matrix[best * pitch + j], row[j]
        if row[i] == 0:
            return False
        row[i] = 1 / row[i]
        for j in range(i + 1, free):
            system.rows[j] = matrix[j * pitch + i] * row[i]
            subtract_multiple(matrix + j * pitch + i + 1, system.rows[j], row + i + 1, free - i - 1)
        for c in range(system.problem.columns):
            side = system.sides + c * pitch
            side[i], side[best] = side[best], side[i]
            subtract_multiple(side + i + 1, side[i], system.rows + i + 1, free - i - 1)
    return True


cdef bint solve_small(System* system) noexcept nogil:
    """Reduce and solve a prepared system; False if it is singular.

    A matrix is indefinite if the degree is too low or the smoothing negative, and rounding can
    make that of a flat basis so.
    """
    reduce_system(system)
    if cholesky(system, False):
        forward_substitute(system)
    else:
        reduce_system(system)
        if not eliminate(system):
            return False
    back_substitute(system, system.sides, system.problem.columns)
    return True
