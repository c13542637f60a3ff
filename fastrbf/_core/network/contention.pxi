# Beside busy processes, a team that meets at barriers mostly waits for a member that has lost its
# CPU. Such a team is noticed by how little of the time its first member runs. For a while, teams
# then use one CPU at a time, with the same results.
# Uses support.

cdef double WATCH_SECONDS = 0.03
cdef double RESTRAINT_SECONDS = 0.4
cdef double LEAST_RUNNING_SHARE = 0.55

# The GIL guards these.
cdef double watched = 0, running = 0, restrained_until = 0


cdef int run_watched(Task task, void* job, int threads, bint needs_all) except -1:
    """As `run_slab`. Unless the task `needs_all` its members, one gives the same result."""
    global watched, running, restrained_until
    if threads == 1:
        return run_slab(task, job, 1)
    cdef double start = machine.wall_seconds(), own = machine.thread_seconds()
    cdef bint restrained = start < restrained_until
    with nogil:
        run_team(task, job, 1 if restrained and not needs_all else threads, restrained)
        own = machine.thread_seconds() - own
        start = machine.wall_seconds() - start
    if not restrained:
        watched, running = watched + start, running + own
    if watched > WATCH_SECONDS:
        if running < LEAST_RUNNING_SHARE * watched:
            restrained_until = machine.wall_seconds() + RESTRAINT_SECONDS
        watched = running = 0
    return PyErr_CheckSignals()


def restrain(double seconds):
    """Use one CPU at a time for so long, as if the machine were busy."""
    global restrained_until
    restrained_until = machine.wall_seconds() + seconds
