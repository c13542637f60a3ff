# One system of all the points.
# Uses system and elimination.

cdef enum:
    LARGEST_SMALL_SYSTEM = 160


cdef int require_rank(idx rank, idx monomials, str advice) except -1:
    if rank < monomials:
        raise np.linalg.LinAlgError(
            "Singular matrix. The matrix of monomials evaluated at the data point coordinates "
            f"does not have full column rank ({rank}/{monomials}). {advice}"
        )
    return 0


cdef int require_regular(bint regular) except -1:
    if not regular:
        raise np.linalg.LinAlgError(
            "Singular matrix. Add `smoothing`, or change `epsilon` or `degree`."
        )
    return 0


cdef Scratch prepare_whole(System* system, const Problem* problem, bint with_matrix):
    cdef Scratch scratch = system_scratch(problem, problem.count, with_matrix, 1)
    cdef idx i
    lay_out(system, problem, problem.count, with_matrix, scratch.data)
    system.size = problem.count
    for i in range(problem.count):
        system.members[i] = i
    require_rank(
        prepare(system), problem.kernel.monomials,
        "The points lie on a line, a plane or a curve: drop a coordinate, or lower `degree`.",
    )
    return scratch


cdef cnp.ndarray copy_of(const real* data, idx rows, idx columns):
    cdef cnp.npy_intp[2] shape = [rows, columns]
    cdef cnp.ndarray result = new_result(2, shape)
    fetch(data_of(result), data, rows * columns)
    return result


def polynomial_frame(
    str basis, real beta, cnp.ndarray powers not None, cnp.ndarray points not None,
    cnp.ndarray smoothing not None,
):
    """The shift and scale of the polynomial's variables. Raises if the points don't fix it."""
    cdef cnp.ndarray values = zeros(length_of(points, 0), 0)
    cdef Problem problem = as_problem(as_kernel(basis, beta, powers), points, values, smoothing)
    cdef System system
    cdef Scratch _scratch = prepare_whole(&system, &problem, False)
    return copy_of(system.frame, 2, problem.kernel.ndim)


def solve_dense(
    str basis, real beta, cnp.ndarray powers not None, cnp.ndarray points not None,
    cnp.ndarray values not None, cnp.ndarray smoothing not None, cnp.ndarray allowed not None,
    solvers,
):
    """The weights, the polynomial, its frame, and the largest residual over its `allowed` size.

    A large reduced system goes to each of `solvers` until one returns True. They get the upper
    triangle of the matrix, and the right-hand sides as rows, which they replace by the solutions.
    """
    cdef Problem problem = as_problem(as_kernel(basis, beta, powers), points, values, smoothing)
    cdef idx columns = problem.columns, i
    cdef const real* limits = sized_data(allowed, columns)
    cdef bint small = problem.count - problem.kernel.monomials <= LARGEST_SMALL_SYSTEM
    cdef bint solved = False
    cdef System system
    cdef Scratch _scratch = prepare_whole(&system, &problem, small)
    cdef cnp.ndarray matrix, sides
    if small:
        solved = solve_small(&system)
    else:
        matrix = zeros(system.free + 1, system.free)[:system.free]  # with a row to spill into
        sides = zeros(columns, system.free)
        system.matrix, system.sides, system.pitch = data_of(matrix), data_of(sides), system.free
        for solver in solvers:
            with nogil:
                reduce_system(&system)
            solved = solver(matrix, sides)
            if solved:
                break
    require_regular(solved)
    cdef Surface surface = solved_surface(&system)
    cdef cnp.ndarray weights = zeros(problem.count, columns)
    for i in range(problem.count):
        fetch(data_of(weights) + system.members[i] * columns, system.weights + i * columns, columns)
    return (
        weights, copy_of(system.polynomial, problem.kernel.monomials, columns),
        copy_of(system.frame, 2, problem.kernel.ndim), largest_miss(&system, &surface, limits),
    )
