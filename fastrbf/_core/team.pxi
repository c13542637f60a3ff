# The one doorway to OpenMP. Work is counted in vector operations.

cdef double WORK_PER_THREAD = 1e5  # less than this is over before another thread has started
cdef double WORK_PER_SLAB = 4e8  # a thread's work between two looks for Ctrl-C

cdef int thread_cap = INT_MAX
cdef bint follow_affinity = True


cdef struct Team:
    int member
    int size
    machine.Barrier* barrier


cdef struct Span:
    idx start
    idx stop


cdef Team ALONE = Team(0, 1, NULL)


ctypedef void (*Task)(void* job, Team team) noexcept nogil


def cap_threads(cap):
    """Use at most `cap` threads and the CPUs we may run on; None leaves it to OpenMP alone."""
    global thread_cap, follow_affinity
    follow_affinity = cap is not None
    thread_cap = cap or INT_MAX


cpdef int max_threads() noexcept:
    cdef int threads = min(machine.omp_get_max_threads(), thread_cap)
    if threads > 1 and follow_affinity:
        return min(threads, machine.omp_get_num_procs())
    return threads


cdef int threads_for(double work, idx pieces) noexcept:
    cdef double useful = min(work / WORK_PER_THREAD, <double>pieces)
    return 1 if useful < 2 else <int>min(useful, <double>max_threads())


cdef idx slab_length(double work_per_item, int threads, idx multiple) noexcept:
    """How many items to do between two looks for Ctrl-C."""
    return round_up(<idx>(WORK_PER_SLAB / (work_per_item + 1)) + 1, multiple) * threads


cdef inline Span share(Team team, idx start, idx stop, idx grain) noexcept nogil:
    """This member's part of a range, in whole grains."""
    if team.size == 1:
        return Span(start, stop)
    cdef idx grains = ceil_div(stop - start, grain)
    return Span(
        min(stop, start + ceil_div(grains * team.member, team.size) * grain),
        min(stop, start + ceil_div(grains * (team.member + 1), team.size) * grain),
    )


cdef inline void wait_for(Team team) noexcept nogil:
    if team.size > 1:
        machine.pass_barrier(team.barrier, team.size)


cdef void run_member(Task task, void* job, Team team) noexcept nogil:
    # Subnormal results slow some CPUs many times over: flush them, in this call alone.
    cdef uint64_t mode = machine.float_mode()
    machine.set_float_mode(mode | machine.FLUSH_TO_ZERO)
    task(job, team)
    machine.set_float_mode(mode)


cdef void run_team(Task task, void* job, int threads) noexcept nogil:
    if threads == 1:
        run_member(task, job, ALONE)
        return
    cdef machine.Barrier barrier = machine.Barrier(0, 0)
    with parallel(num_threads=threads):
        run_member(
            task, job, Team(machine.omp_get_thread_num(), machine.omp_get_num_threads(), &barrier)
        )


cdef int run_slab(Task task, void* job, int threads) except -1:
    with nogil:
        run_team(task, job, threads)
    return PyErr_CheckSignals()
