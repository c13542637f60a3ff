# Many small systems, one for each row of a table of neighbours: the interpolants of `neighbors=`,
# and the stencils of the preconditioner.
# Uses team, sums, system, elimination and dense.

# An anchor lies far away, so it becomes a pivot only if the neighbours are nearly degenerate.
cdef real ANCHOR_PRIORITY = 1e-3


cdef struct Outcome:
    idx rank  # the lowest
    bint regular
    real miss  # the largest


cdef struct Neighborhoods:
    Problem problem
    int32_t* members  # (rows, size)
    idx rows
    idx size
    idx piece_rows
    const real* points  # where to evaluate, one a row
    bint gradient
    const real* allowed
    real* out
    Outcome* outcomes  # one a thread
    real* room
    idx room_size
    Span slab


cdef Outcome run_neighborhoods(Task task, Neighborhoods* job) except *:
    cdef double size = job.size
    cdef double work = size * size * (size / 3 + PAIR_WORK + 4 * job.problem.columns) / LANES
    job.piece_rows = clamp(<idx>(1e7 / work), 1, 64)
    cdef idx pieces = ceil_div(job.rows, job.piece_rows)
    cdef int threads = threads_for(job.rows * work, pieces), thread
    cdef Scratch scratch = system_scratch(&job.problem, job.size, True, threads)
    cdef Scratch outcomes = allocate(1, threads * sizeof(Outcome))
    cdef Outcome worst = Outcome(job.problem.kernel.monomials, True, 0)
    job.room, job.room_size, job.outcomes = scratch.data, scratch.part_size, <Outcome*>outcomes.data
    for thread in range(threads):
        job.outcomes[thread] = worst
    run_pieces(task, job, &job.slab, pieces, job.piece_rows * work, threads)
    for thread in range(threads):
        worst = worse(worst, job.outcomes[thread])
    return worst


cdef inline Outcome worse(Outcome a, Outcome b) noexcept nogil:
    return Outcome(min(a.rank, b.rank), a.regular and b.regular, max(a.miss, b.miss))


cdef int take_members(Neighborhoods* job, cnp.ndarray members) except -1:
    job.rows, job.size = length_of(members, 0), length_of(members, 1)
    job.members = <int32_t*>integer_data(members, sizeof(int32_t), job.rows * job.size)
    return 0


cdef void interpolate_task(void* raw, Team team) noexcept nogil:
    cdef const Neighborhoods* job = <Neighborhoods*>raw
    cdef idx ndim = job.problem.kernel.ndim, length = job.size * sizeof(int32_t), piece, stop
    cdef idx outputs = job.problem.columns * (ndim if job.gradient else 1)
    cdef Span rows, everything = Span(0, job.size)
    cdef Outcome outcome, worst = job.outcomes[team.member]
    cdef const int32_t* members
    cdef Surface surface
    cdef System system
    lay_out(&system, &job.problem, job.size, True, job.room + team.member * job.room_size)
    system.size = job.size
    while claim(team, job.slab, &piece):
        rows = piece_of(Span(0, job.rows), piece, job.piece_rows)
        while rows.start < rows.stop:
            # Points in a row that have the same neighbours share one solve.
            members, stop = job.members + rows.start * job.size, rows.start + 1
            while stop < rows.stop and memcmp(members, job.members + stop * job.size, length) == 0:
                stop += 1
            memcpy(system.members, members, length)
            outcome = Outcome(prepare(&system), False, 0)
            if outcome.rank == job.problem.kernel.monomials and solve_small(&system):
                surface = solved_surface(&system)
                outcome.regular, outcome.miss = True, largest_miss(&system, &surface, job.allowed)
                add_surface(
                    &surface, &everything, 1, job.points + rows.start * ndim, stop - rows.start,
                    job.out + rows.start * outputs, job.gradient, system.room,
                )
            worst, rows.start = worse(worst, outcome), stop
    job.outcomes[team.member] = worst


def interpolate_locally(
    str basis, real beta, cnp.ndarray powers not None, cnp.ndarray centers not None,
    cnp.ndarray values not None, cnp.ndarray smoothing not None, cnp.ndarray allowed not None,
    cnp.ndarray members not None, cnp.ndarray points not None, bint gradient,
):
    """At each point, the interpolant of the centres in its row of `members`, or the gradient.

    Also return the largest residual of any of the systems, over its `allowed` size.
    """
    cdef Neighborhoods job
    job.problem = as_problem(as_kernel(basis, beta, powers), centers, values, smoothing)
    take_members(&job, members)
    cdef idx ndim = job.problem.kernel.ndim
    cdef cnp.ndarray out = zeros(job.rows, job.problem.columns * (ndim if gradient else 1))
    job.points, job.gradient, job.out = sized_data(points, job.rows * ndim), gradient, data_of(out)
    job.allowed = sized_data(allowed, job.problem.columns)
    cdef Outcome outcome = run_neighborhoods(interpolate_task, &job)
    require_rank(
        outcome.rank, job.problem.kernel.monomials,
        "The nearest points lie on a line, a plane or a curve: raise `neighbors`, leave it out, "
        "or lower `degree`.",
    )
    require_regular(outcome.regular)
    return out, outcome.miss


cdef void prepare_stencil(System* system) noexcept nogil:
    """Choose pivots among members that are a point, its neighbours, and then the anchors.

    The point itself becomes the last free one.
    """
    cdef idx ndim = system.problem.kernel.ndim, monomials = system.problem.kernel.monomials
    cdef idx near = system.size - monomials, i, p
    cdef int32_t own = system.members[0]
    cdef real size = 0
    gather_coordinates(system)
    set_frame(system, near if near > 1 else system.size)
    # The same scale along each axis, or rounding errors across a line would look like a spread.
    for i in range(near):
        for p in range(ndim):
            size = max(size, fabs(system.centers[i * ndim + p] - system.centers[p]))
    for i in range(ndim):
        system.frame[ndim + i] = size or system.frame[ndim + i]
    fill_monomials(system)
    for i in range(system.size):
        size = 1
        for p in range(monomials):
            size = max(size, fabs(system.lagrange[p * system.stride + i]))
        system.priority[i] = (pivot_priority(system, i) if i < near else ANCHOR_PRIORITY) / size
    system.priority[0] = 0
    choose_pivots(system, 0)
    for i in range(system.size):
        if system.members[i] == own:
            swap_points(system, i, system.free - 1)
            return


cdef void stencil_task(void* raw, Team team) noexcept nogil:
    cdef const Neighborhoods* job = <Neighborhoods*>raw
    cdef idx piece, row, i
    cdef int32_t* members
    cdef real* stencil
    cdef Span rows
    cdef System system
    lay_out(&system, &job.problem, job.size, True, job.room + team.member * job.room_size)
    while claim(team, job.slab, &piece):
        rows = piece_of(Span(0, job.rows), piece, job.piece_rows)
        for row in range(rows.start, rows.stop):
            members, stencil = job.members + row * job.size, job.out + row * job.size
            system.size = 0
            for i in range(job.size):
                if members[i] >= 0:
                    system.members[system.size] = members[i]
                    system.size += 1
                members[i] = 0
            prepare_stencil(&system)
            reduce_system(&system)
            cholesky(&system, True)
            stencil[system.free - 1] = 1
            back_substitute(&system, stencil, 1)
            complete_weights(&system, stencil)
            memcpy(members, system.members, system.size * sizeof(int32_t))


def stencils(
    str basis, real beta, cnp.ndarray powers not None, cnp.ndarray points not None,
    cnp.ndarray smoothing not None, cnp.ndarray members not None,
):
    """For each row of `members`, the weights z of the interpolant that is 0 at all but the first.

    They are scaled so that z A z = 1. A row lists a point, its neighbours, and as many anchors as
    there are monomials, with -1 in unused places. It is reordered to match z.
    """
    cdef Neighborhoods job
    cdef cnp.ndarray values = zeros(length_of(points, 0), 0)
    job.problem = as_problem(as_kernel(basis, beta, powers), points, values, smoothing)
    take_members(&job, members)
    cdef cnp.ndarray out = zeros(job.rows, job.size)
    job.out = data_of(out)
    run_neighborhoods(stencil_task, &job)
    return out
