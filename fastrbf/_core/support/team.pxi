# Runs a task on a team of OpenMP threads, and divides work among them. Work is counted in vector
# operations. A long job is cut into slabs, and Ctrl-C is checked after each.
# Uses memory.

cdef double WORK_PER_THREAD = 1e5  # a smaller job ends before another thread has woken up
cdef double WORK_PER_SLAB = 4e8  # about a thread's work between two looks for Ctrl-C

cdef enum:
    MAX_SHARES = 64

cdef int thread_cap = INT_MAX
cdef bint follow_affinity = True


cdef struct Team:
    int member
    int size
    machine.Barrier* barrier
    machine.Tally* tallies  # for each member's share of the pieces, how many are taken


cdef struct Span:
    idx start
    idx stop


cdef Team SINGLE_THREAD = Team(0, 1, NULL, NULL)


ctypedef void (*Task)(void* job, Team team) noexcept nogil


def cap_threads(cap):
    """Use at most `cap` threads and the CPUs we may run on; None leaves it to OpenMP alone."""
    global thread_cap, follow_affinity
    follow_affinity = cap is not None
    thread_cap = cap or INT_MAX


cpdef int max_threads() noexcept:
    cdef int threads = min(machine.omp_get_max_threads(), machine.omp_get_thread_limit())
    threads = min(threads, thread_cap)
    if threads > 1 and follow_affinity:
        return min(threads, machine.omp_get_num_procs())
    return threads


cdef int threads_for(double work, idx pieces) noexcept:
    cdef double useful = min(work / WORK_PER_THREAD, <double>pieces)
    return 1 if useful < 2 else <int>min(useful, <double>max_threads())


cdef idx slab_length(double work_per_item, int threads, idx multiple) noexcept:
    """How many items to do between two looks for Ctrl-C."""
    return round_up(<idx>(WORK_PER_SLAB / (work_per_item + 1)) + 1, multiple) * threads


cdef inline Span part_of(Span whole, idx number, idx parts, idx grain) noexcept nogil:
    """Part `number` of `parts` near-equal ones, whose lengths are multiples of `grain`."""
    if parts == 1:
        return whole
    cdef idx grains = ceil_div(whole.stop - whole.start, grain)
    return Span(
        min(whole.stop, whole.start + ceil_div(grains * number, parts) * grain),
        min(whole.stop, whole.start + ceil_div(grains * (number + 1), parts) * grain),
    )


cdef inline Span piece_of(Span whole, idx number, idx length) noexcept nogil:
    """Piece `number`, when `whole` is cut into pieces of `length`; the last may be shorter."""
    return Span(whole.start + number * length, min(whole.start + (number + 1) * length, whole.stop))


cdef inline Span share(Team team, idx start, idx stop, idx grain) noexcept nogil:
    return part_of(Span(start, stop), team.member, team.size, grain)


cdef inline bint claim(Team team, Span pieces, idx* piece) noexcept nogil:
    """Work stealing: set `piece` to one that no member has taken, or return False if none is left.

    A member works through its own share, which its cache may still hold. Then it takes from the
    far end of the others', so that a slow or late core holds nobody up. The counters are reset
    only by `run_team`, so all calls within one task must pass the same `pieces`.
    """
    cdef int turn, owner, shares = min(team.size, <int>MAX_SHARES)
    cdef machine.Tally* tally
    cdef uint64_t taken  # from the front in the low half, from the back in the high half
    cdef Span part
    for turn in range(shares):
        owner = (team.member + turn) % shares
        part, tally = part_of(pieces, owner, shares, 1), team.tallies + owner
        if untaken(part, machine.peek(tally)):
            taken = machine.take(tally, <uint64_t>1 << (32 if turn else 0))
            if untaken(part, taken):
                piece[0] = part.stop - 1 - (taken >> 32) if turn else part.start + <uint32_t>taken
                return True
    return False


cdef inline bint untaken(Span part, uint64_t taken) noexcept nogil:
    return <idx>(<uint32_t>taken + (taken >> 32)) < part.stop - part.start


cdef inline void barrier_wait(Team team) noexcept nogil:
    if team.size > 1:
        machine.pass_barrier(team.barrier, team.size)


cdef void run_member(Task task, void* job, Team team) noexcept nogil:
    # Subnormal results slow some CPUs many times over: flush them, in this call alone.
    cdef uint64_t mode = machine.float_mode()
    machine.set_float_mode(mode | machine.FLUSH_TO_ZERO)
    if team.barrier != NULL:
        machine.join_barrier(team.barrier)
    task(job, team)
    if team.barrier != NULL:
        machine.leave_barrier(team.barrier)
    machine.set_float_mode(mode)


cdef void run_team(Task task, void* job, int threads, bint in_turns=False) noexcept nogil:
    cdef machine.Barrier barrier
    cdef machine.Tally tallies[MAX_SHARES]
    cdef int i
    for i in range(min(threads, <int>MAX_SHARES)):
        tallies[i].taken = 0
    if threads == 1:
        run_member(task, job, Team(0, 1, NULL, &tallies[0]))
        return
    machine.open_barrier(&barrier, in_turns)
    with parallel(num_threads=threads):
        run_member(task, job, Team(
            machine.omp_get_thread_num(), machine.omp_get_num_threads(), &barrier, &tallies[0]
        ))
    machine.close_barrier(&barrier)


cdef int run_slab(Task task, void* job, int threads) except -1:
    with nogil:
        run_team(task, job, threads)
    return PyErr_CheckSignals()


cdef int run_pieces(
    Task task, void* job, Span* slab, idx pieces, double piece_work, int threads
) except -1:
    """Run the task on one slab of pieces after another. `slab` points to the job's own field."""
    cdef idx length = slab_length(piece_work, threads, 1)
    slab.stop = 0
    while slab.stop < pieces:
        slab[0] = Span(slab.stop, min(slab.stop + length, pieces))
        run_slab(task, job, threads)
    return 0
