# The interpolation equations of some of the points,
#
#     A w + P a = d,   P.T w = 0,   A = K + diag(smoothing),
#
# and their reduction to one symmetric system (Beatson, Light and Billings). As many points as
# there are monomials become *pivots*, and go last; the others are *free*. Row p of L holds the
# polynomial that is 1 at pivot p and 0 at the other pivots. Then w = [u, -L u] meets the
# constraint for every u, and
#
#     (A_ff - L.T U - U.T L) u = d_f - L.T d_p,   U = A_pf - A_pp L / 2.
#
# This matrix is positive definite if the polynomial has the degree that the basis needs.
# Uses arrays and sums.

cdef enum:
    SLACK = 4 * LANES  # room past the end of a row, so that loops need no remainder


cdef struct Problem:
    Kernel kernel
    idx count
    idx columns
    const real* points  # (count, ndim)
    const real* values  # (count, columns)
    const real* smoothing  # (count,)


cdef struct System:
    const Problem* problem
    idx size
    idx free
    int32_t* members  # indices of its points
    idx stride  # between the rows of the next four
    real* coordinates  # (ndim, size)
    real* lagrange  # L at all the points, then its coefficients: (monomials, size + monomials)
    real* strip  # the pivots' rows of A
    real* mixed  # U
    real* priority  # of each point, to become a pivot
    real* rows  # room for LANES rows
    real* rounding  # a bound on the rounding error of each diagonal entry of `matrix`
    real largest  # about the largest number that went into the matrix
    idx pitch  # between the rows of the next two
    real* matrix  # the upper triangle
    real* sides  # the right-hand sides, (columns, free); the solutions replace them
    real* centers  # from here on, as in a Surface
    real* weights
    real* polynomial
    real* frame
    real* fitted  # (size, columns)
    real* room


cdef Problem as_problem(
    Kernel kernel, cnp.ndarray points, cnp.ndarray values, cnp.ndarray smoothing,
) except *:
    cdef idx count = length_of(values, 0), columns = length_of(values, 1)
    require(count <= INT_MAX, "there are more than 2**31 - 1 points")
    return Problem(
        kernel, count, columns, sized_data(points, count * kernel.ndim),
        sized_data(values, count * columns), sized_data(smoothing, count),
    )


cdef idx lay_out(
    System* system, const Problem* problem, idx capacity, bint with_matrix, real* start,
) noexcept nogil:
    """Place the arrays of a system in memory from `start` on; return how many numbers they take."""
    cdef idx ndim = problem.kernel.ndim, monomials = problem.kernel.monomials
    cdef idx stride = round_up(capacity + monomials, LANES) + SLACK
    cdef real* room = start
    system.problem, system.stride, system.pitch = problem, stride, stride
    system.members = <int32_t*>carve(&room, capacity)
    system.coordinates = carve(&room, ndim * stride)
    system.lagrange = carve(&room, monomials * stride)
    system.strip = carve(&room, monomials * stride)
    system.mixed = carve(&room, monomials * stride)
    system.priority = carve(&room, stride)
    system.rows = carve(&room, LANES * stride)
    system.rounding = carve(&room, stride)
    system.matrix = carve(&room, with_matrix * (capacity + 1) * stride)
    system.sides = carve(&room, with_matrix * problem.columns * stride)
    system.centers = carve(&room, capacity * ndim)
    system.weights = carve(&room, capacity * problem.columns)
    system.polynomial = carve(&room, monomials * problem.columns)
    system.frame = carve(&room, 2 * ndim)
    system.fitted = carve(&room, capacity * problem.columns)
    system.room = carve(&room, evaluation_room(ndim, problem.columns))
    return room - start


cdef Scratch system_scratch(const Problem* problem, idx capacity, bint with_matrix, int threads):
    cdef System system
    cdef real origin  # only distances from it are used
    cdef idx size = lay_out(&system, problem, capacity, with_matrix, &origin), thread
    cdef Scratch scratch = allocate(threads, size)
    for thread in range(threads):
        clear(scratch.part(thread), size)
    return scratch


cdef void gather_coordinates(System* system) noexcept nogil:
    cdef idx ndim = system.problem.kernel.ndim, i, axis
    for i in range(system.size):
        for axis in range(ndim):
            system.coordinates[axis * system.stride + i] = system.centers[i * ndim + axis] = (
                system.problem.points[system.members[i] * ndim + axis]
            )


cdef real set_frame(System* system, idx count) noexcept nogil:
    """Map the bounding box of the first `count` points to [-1, 1] along each axis.

    Return the rounding error of the mapped coordinates.
    """
    cdef idx ndim = system.problem.kernel.ndim, i, axis
    cdef real low, high, error = DBL_EPSILON
    for axis in range(ndim):
        low, high = INFINITY, -INFINITY
        for i in range(count):
            low = min(low, system.coordinates[axis * system.stride + i])
            high = max(high, system.coordinates[axis * system.stride + i])
        system.frame[axis], system.frame[ndim + axis] = (low + high) / 2, (high - low) / 2 or 1
        if high > low:
            error = max(error, DBL_EPSILON * max(-low, high) / (high - low))
    return error


cdef void fill_monomials(System* system) noexcept nogil:
    cdef const Kernel* kernel = &system.problem.kernel
    cdef real* row
    cdef idx p, i
    for p in range(kernel.monomials):
        row = system.lagrange + p * system.stride
        for i from 0 <= i < system.size by LANES:
            store(row + i, monomial(
                kernel.powers + p * kernel.ndim, kernel.ndim, system.coordinates + i,
                system.stride, system.frame, -1,
            ))
        clear(row + system.size, kernel.monomials + LANES)
        row[system.size + p] = 1


cdef void swap_points(System* system, idx i, idx j) noexcept nogil:
    cdef real* row
    cdef idx p
    system.members[i], system.members[j] = system.members[j], system.members[i]
    system.priority[i], system.priority[j] = system.priority[j], system.priority[i]
    for p in range(system.problem.kernel.monomials):
        row = system.lagrange + p * system.stride
        row[i], row[j] = row[j], row[i]


cdef idx choose_pivots(System* system, real negligible) noexcept nogil:
    """Turn the monomials into L by Gauss-Jordan elimination; return the rank of P."""
    cdef idx monomials = system.problem.kernel.monomials, length = system.size + monomials
    cdef idx rank = 0, p, other, i, best
    cdef real* row
    cdef real* target
    cdef real pivot, score, top, largest
    system.free = system.size - monomials
    for p in range(monomials):
        row = system.lagrange + p * system.stride
        best, top, largest = 0, 0, 0
        for i in range(system.size):
            largest, score = max(largest, fabs(row[i])), fabs(row[i]) * system.priority[i]
            if score > top:
                best, top = i, score
        if top == 0 or (p > 0 and largest <= negligible):
            continue
        rank += 1
        pivot = row[best]
        for i from 0 <= i < length by LANES:
            store(row + i, load(row + i) / splat(pivot))
        for other in range(monomials):
            target = system.lagrange + other * system.stride
            if other != p:
                subtract_multiple(target, target[best], row, length)
        if system.free >= 0:
            swap_points(system, best, system.free + p)
    return rank


cdef inline real pivot_priority(const System* system, idx i) noexcept nogil:
    """A pivot's smoothing enters every equation, so a large one would round the others away."""
    return 1 / (1 + fabs(system.problem.smoothing[system.members[i]]))


cdef idx prepare(System* system) noexcept nogil:
    """Choose the frame and the pivots of the system's members; return the rank of P."""
    cdef idx i
    gather_coordinates(system)
    cdef real error = set_frame(system, system.size)
    fill_monomials(system)
    for i in range(system.size):
        system.priority[i] = pivot_priority(system, i)
    return choose_pivots(system, 64 * error)


cdef inline void distance_rows(
    const System* system, Span rows, Span columns, real* out, idx pitch, idx ndim,
) noexcept nogil:
    cdef const real* coordinates
    cdef real beta = system.problem.kernel.beta
    cdef idx stride = system.stride, i, j, axis
    cdef const real* first = system.coordinates
    cdef vec total, gap
    for i in range(rows.start, rows.stop):
        for j from columns.start <= j < columns.stop by LANES:
            total = splat(0)
            for axis in range(ndim):
                coordinates = first + axis * stride
                gap = load(coordinates + j) - coordinates[i]
                total += gap * gap
            store(out + (i - rows.start) * pitch + j - columns.start, beta * total)


cdef void basis_rows(
    const System* system, Span rows, Span columns, real* out, idx pitch,
) noexcept nogil:
    """A block of K. `pitch` is the number of columns, rounded up to whole vectors."""
    cdef const Kernel* kernel = &system.problem.kernel
    if kernel.ndim == 2:
        distance_rows(system, rows, columns, out, pitch, 2)
    else:
        distance_rows(system, rows, columns, out, pitch, kernel.ndim)
    apply_basis(kernel.basis, out, (rows.stop - rows.start) * pitch // LANES, False)


cdef void fill_strip(System* system) noexcept nogil:
    """The pivots' rows of A, and U."""
    cdef idx monomials = system.problem.kernel.monomials, free = system.free, p, other, j
    cdef real* strip
    cdef real* mixed
    cdef vec largest = splat(0)
    cdef idx length = round_up(system.size, LANES)
    for p in range(monomials):
        strip, mixed = system.strip + p * system.stride, system.mixed + p * system.stride
        basis_rows(system, Span(free + p, free + p + 1), Span(0, length), strip, length)
        strip[free + p] += system.problem.smoothing[system.members[free + p]]
        for j from 0 <= j < system.size by LANES:
            store(mixed + j, load(strip + j))
            largest = vmax(largest, vabs(load_first(strip + j, min(system.size - j, <idx>LANES))))
        for other in range(monomials):
            subtract_multiple(
                mixed, strip[free + other] / 2, system.lagrange + other * system.stride, free
            )
    system.largest = lane_sum(largest)


cdef inline void reduce_row(
    System* system, idx i, idx start, const real* entries, idx monomials,
) noexcept nogil:
    """From row i of K, given from column `start` on. It may spill into the next row's start."""
    cdef idx free = system.free, stride = system.stride, j, p
    cdef const real* lagrange = system.lagrange
    cdef const real* mixed = system.mixed
    cdef real* row = system.matrix + i * system.pitch
    cdef real size = fabs(entries[i - start])
    cdef vec total
    for j from start <= j < free by LANES:
        total = load(entries + j - start)
        for p in range(monomials):
            total -= (
                lagrange[p * stride + i] * load(mixed + p * stride + j)
                + mixed[p * stride + i] * load(lagrange + p * stride + j)
            )
        store(row + j, total)
    system.largest = max(system.largest, size, fabs(entries[free - 1 - start]), fabs(row[i]))
    row[i] += system.problem.smoothing[system.members[i]]
    for p in range(monomials):
        size += 2 * fabs(lagrange[p * stride + i] * system.strip[p * stride + i])
    system.rounding[i] = DBL_EPSILON * (size + fabs(row[i]))


cdef void reduce_system(System* system) noexcept nogil:
    """Fill the matrix and the right-hand sides of the reduced system."""
    cdef const Problem* problem = system.problem
    cdef idx monomials = problem.kernel.monomials, free = system.free, start, stop, pitch, i, p, c
    cdef real* row = system.rows
    cdef real value
    gather_coordinates(system)
    fill_strip(system)
    for start from 0 <= start < free by LANES:
        stop, pitch = min(start + LANES, free), round_up(free - start, LANES)
        basis_rows(system, Span(start, stop), Span(start, free), system.rows, pitch)
        for i in range(start, stop):
            if monomials == 3:
                reduce_row(system, i, start, system.rows + (i - start) * pitch, 3)
            else:
                reduce_row(system, i, start, system.rows + (i - start) * pitch, monomials)
    for c in range(problem.columns):
        for i in range(free):
            row[i] = problem.values[system.members[i] * problem.columns + c]
        for p in range(monomials):
            value = problem.values[system.members[free + p] * problem.columns + c]
            subtract_multiple(row, value, system.lagrange + p * system.stride, free)
        fetch(system.sides + c * system.pitch, row, free)


cdef void complete_weights(const System* system, real* weights) noexcept nogil:
    """Append the pivots' weights to those of the free points."""
    cdef idx p
    for p in range(system.problem.kernel.monomials):
        weights[system.free + p] = -dot(system.lagrange + p * system.stride, weights, system.free)


cdef Surface solved_surface(System* system) noexcept nogil:
    """The surface that the solutions of the reduced system stand for."""
    cdef const Problem* problem = system.problem
    cdef idx monomials = problem.kernel.monomials, columns = problem.columns, c, p, i
    cdef real rest
    clear(system.polynomial, monomials * columns)
    for c in range(columns):
        fetch(system.rows, system.sides + c * system.pitch, system.free)
        complete_weights(system, system.rows)
        for i in range(system.size):
            system.weights[i * columns + c] = system.rows[i]
        # The polynomial takes, at each pivot, what the basis functions leave.
        for p in range(monomials):
            rest = problem.values[system.members[system.free + p] * columns + c]
            rest -= dot(system.strip + p * system.stride, system.rows, system.size)
            for i in range(monomials):
                system.polynomial[i * columns + c] += (
                    rest * system.lagrange[p * system.stride + system.size + i]
                )
    return Surface(
        problem.kernel, columns, system.centers, system.weights, system.polynomial, system.frame
    )


cdef real largest_miss(System* system, const Surface* surface, const real* allowed) noexcept nogil:
    """The largest residual of the equations, as a multiple of its column's allowed error.

    A stable solver leaves residuals about as large as the rounding errors of the sums. Where
    those are far below what is allowed, the sums are not worth computing, and the result is 0.
    """
    cdef const Problem* problem = system.problem
    cdef idx columns = problem.columns, c, i, member
    cdef Span everything = Span(0, system.size)
    cdef real total, residual, miss = 0
    cdef bint doubtful = False
    for c in range(columns):
        total = 0
        for i in range(system.size):
            total += fabs(system.weights[i * columns + c])
        doubtful |= not 100 * DBL_EPSILON * total * system.largest < allowed[c]
    if not doubtful:
        return 0
    clear(system.fitted, system.size * columns)
    add_surface(
        surface, &everything, 1, system.centers, system.size, system.fitted, False, system.room
    )
    for i in range(system.size):
        member = system.members[i]
        for c in range(columns):
            residual = problem.values[member * columns + c] - system.fitted[i * columns + c]
            residual -= problem.smoothing[member] * system.weights[i * columns + c]
            miss = max(miss, fabs(residual) / allowed[c]) if isfinite(residual) else INFINITY
    return miss
