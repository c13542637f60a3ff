# Builds the matrix between two boxes from the Chebyshev coefficients of the basis function of
# their difference, one axis at a time.
# Uses team and arrays.


cdef struct Extension:
    const real* partial  # (before, before, rest, count)
    const real* addition  # (degrees, degrees, count)
    const idx* exponents  # of each new term along the new axis
    const idx* parents  # the term that its other exponents make
    idx before
    idx after
    idx rest
    idx count
    idx degrees
    real* out  # (after, after, rest)
    Span slab


cdef void extension_task(void* raw, Team team) noexcept nogil:
    cdef const Extension* job = <Extension*>raw
    cdef const real* addition
    cdef const real* partial
    cdef idx i, j, r, first, entry, count = job.count
    while claim(team, job.slab, &i):
        for j in range(job.after):
            first = job.exponents[i] + job.exponents[j]  # T_n has no terms of a higher degree
            if first >= count:
                continue
            first -= first % LANES
            addition = job.addition + (job.exponents[i] * job.degrees + job.exponents[j]) * count
            entry = job.parents[i] * job.before + job.parents[j]
            partial = job.partial + entry * job.rest * count
            for r in range(job.rest):
                job.out[(i * job.after + j) * job.rest + r] = dot(
                    addition + first, partial + r * count + first, count - first
                )


def extend_operator(
    cnp.ndarray partial not None, cnp.ndarray addition not None, cnp.ndarray exponents not None,
    cnp.ndarray parents not None,
):
    """out[i, j] = partial[parents[i], parents[j]] @ addition[exponents[i], exponents[j]]."""
    cdef Extension job
    job.before, job.after = length_of(partial, 0), length_of(exponents, 0)
    job.degrees, job.count = length_of(addition, 0), length_of(addition, 2)
    job.rest = cnp.PyArray_SIZE(partial) // (job.before * job.before * job.count)
    job.partial, job.addition = real_data(partial), real_data(addition)
    job.exponents, job.parents = index_data(exponents, job.after), index_data(parents, job.after)
    cdef cnp.ndarray out = zeros(job.after, job.after * job.rest)
    job.out = data_of(out)
    cdef double work = job.after * job.rest * (16.0 + job.count // LANES)
    run_pieces(
        extension_task, &job, &job.slab, job.after, work, threads_for(job.after * work, job.after)
    )
    return out.reshape(job.after, job.after, job.rest)
