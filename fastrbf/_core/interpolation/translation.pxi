# target[t] += M source[s] for many pairs of boxes that share the matrix M, up to a symmetry of
# the cube, which permutes an expansion's terms and changes their signs. Lanes run across pairs.
#
# Between distant boxes, M's entries fall away from its top left corner, and those too small to
# matter are skipped. Between a parent and a child, M is a product of sparse factors, one an axis.
# Uses team and arrays.

cdef enum:
    BATCH_PAIRS = 2 * LANES
    PIECE_PAIRS = 8 * BATCH_PAIRS
    BAND = 6  # rows of M at a time

BAND_ROWS = BAND


cdef struct Pair:
    idx target
    idx source
    idx symmetry


cdef struct Banded:
    const real* bands  # (bands, size, BAND)
    const real* tails  # (bands, size): the largest entry from that band and that column on
    const real* negligible  # for each source box, the size of the entries that may be skipped


cdef struct Factored:
    idx factors  # stacked, in compressed sparse rows
    const idx* starts
    const idx* columns
    const real* entries


cdef struct Translation:
    Banded banded
    Factored factored  # used if it has factors
    idx size
    const idx* places  # (symmetries, size): which term each row and column of M stands for
    const real* signs  # (symmetries, size)
    const Pair* pairs  # sorted by target
    idx pair_count
    idx terms  # of the expansions; M may have more, which count as 0
    const real* source
    real* target
    real* room
    idx room_size
    Span slab


cdef void gather_batch(
    const Translation* job, const Pair* pairs, idx count, real* batch, idx rows,
) noexcept nogil:
    cdef const real* source
    cdef const real* signs
    cdef const idx* places
    cdef idx terms = job.terms, lane, j
    for lane in range(count):
        source = job.source + pairs[lane].source * terms
        places = job.places + pairs[lane].symmetry * job.size
        signs = job.signs + pairs[lane].symmetry * job.size
        for j in range(rows):
            batch[j * BATCH_PAIRS + lane] = signs[j] * source[places[j]] if places[j] < terms else 0


cdef void scatter_batch(
    const Translation* job, const Pair* pairs, idx count, const real* batch, idx rows,
) noexcept nogil:
    cdef real* target
    cdef const real* signs
    cdef const idx* places
    cdef idx terms = job.terms, lane, j
    for lane in range(count):
        target = job.target + pairs[lane].target * terms
        places = job.places + pairs[lane].symmetry * job.size
        signs = job.signs + pairs[lane].symmetry * job.size
        for j in range(rows):
            if places[j] < terms:
                target[places[j]] += signs[j] * batch[j * BATCH_PAIRS + lane]


cdef inline void multiply_band(
    real* out, const real* band, const real* batch, idx depth,
) noexcept nogil:
    cdef vec total[2 * BAND]
    cdef vec left, right
    cdef idx j
    cdef int i
    for i in range(2 * BAND):
        total[i] = splat(0)
    for j in range(depth):
        left, right = load(batch + j * BATCH_PAIRS), load(batch + j * BATCH_PAIRS + LANES)
        for i in range(BAND):
            total[2 * i] += band[j * BAND + i] * left
            total[2 * i + 1] += band[j * BAND + i] * right
    for i in range(2 * BAND):
        store(out + i * LANES, total[i])


cdef void banded_batch(
    const Translation* job, const Pair* pairs, idx count, real* batch,
) noexcept nogil:
    cdef idx size = job.size, depth = 0, rows = 0, lane
    cdef real* products = batch + size * BATCH_PAIRS
    cdef const real* tails = job.banded.tails
    cdef real negligible = INFINITY
    for lane in range(count):
        negligible = min(negligible, job.banded.negligible[pairs[lane].source])
    while depth < size and tails[depth] > negligible:
        depth += 1
    gather_batch(job, pairs, count, batch, depth)
    while rows < size and tails[0] > negligible:
        while not tails[depth - 1] > negligible:
            depth -= 1
        multiply_band(products + rows * BATCH_PAIRS, job.banded.bands + rows * size, batch, depth)
        rows += BAND
        tails += size
    scatter_batch(job, pairs, count, products, min(rows, size))


cdef void factored_batch(
    const Translation* job, const Pair* pairs, idx count, real* batch,
) noexcept nogil:
    cdef const Factored* matrix = &job.factored
    cdef real* products = batch + job.size * BATCH_PAIRS
    cdef const real* row
    cdef vec left, right
    cdef idx factor, i, at
    gather_batch(job, pairs, count, batch, job.size)
    for factor in range(matrix.factors):
        for i in range(job.size):
            left = right = splat(0)
            for at in range(
                matrix.starts[factor * job.size + i], matrix.starts[factor * job.size + i + 1]
            ):
                row = batch + matrix.columns[at] * BATCH_PAIRS
                left += matrix.entries[at] * load(row)
                right += matrix.entries[at] * load(row + LANES)
            store(products + i * BATCH_PAIRS, left)
            store(products + i * BATCH_PAIRS + LANES, right)
        batch, products = products, batch
    scatter_batch(job, pairs, count, batch, job.size)


cdef inline idx next_target(const Translation* job, idx at) noexcept nogil:
    """The first pair from `at` on that starts a target, so that no two pieces share one."""
    while 0 < at < job.pair_count and job.pairs[at].target == job.pairs[at - 1].target:
        at += 1
    return at


cdef void translation_task(void* raw, Team team) noexcept nogil:
    cdef const Translation* job = <Translation*>raw
    cdef real* batch = job.room + team.member * job.room_size
    cdef idx piece, first, count
    cdef Span pairs
    clear(batch, job.size * BATCH_PAIRS)
    while claim(team, job.slab, &piece):
        pairs = piece_of(Span(0, job.pair_count), piece, PIECE_PAIRS)
        pairs = Span(next_target(job, pairs.start), next_target(job, pairs.stop))
        for first from pairs.start <= first < pairs.stop by BATCH_PAIRS:
            count = min(pairs.stop - first, <idx>BATCH_PAIRS)
            if job.factored.factors:
                factored_batch(job, job.pairs + first, count, batch)
            else:
                banded_batch(job, job.pairs + first, count, batch)


cdef int run_translation(
    Translation* job, cnp.ndarray places, cnp.ndarray signs, cnp.ndarray pairs, cnp.ndarray source,
    cnp.ndarray target, double products,
) except -1:
    job.size = length_of(places, 1)
    job.places, job.signs = index_data(places, cnp.PyArray_SIZE(signs)), real_data(signs)
    job.pair_count = length_of(pairs, 0)
    job.pairs = <Pair*>index_data(pairs, 3 * job.pair_count)
    job.source, job.terms = real_data(source), length_of(source, 1)
    job.target = result_data(target, length_of(target, 0), job.terms)
    cdef idx pieces = ceil_div(job.pair_count, PIECE_PAIRS)
    cdef double work = PIECE_PAIRS * (products / LANES + 6 * job.size)
    cdef int threads = threads_for(pieces * work, pieces)
    cdef Scratch scratch = allocate(threads, (2 * job.size + BAND) * BATCH_PAIRS)
    job.room, job.room_size = scratch.data, scratch.part_size
    return run_pieces(translation_task, job, &job.slab, pieces, work, threads)


def interact(
    cnp.ndarray bands not None, cnp.ndarray tails not None, cnp.ndarray places not None,
    cnp.ndarray signs not None, cnp.ndarray pairs not None, cnp.ndarray source not None,
    cnp.ndarray negligible not None, cnp.ndarray target not None,
):
    """Apply a banded matrix to the rows (target, source, symmetry) of `pairs`."""
    cdef Translation job
    cdef idx size = length_of(places, 1), count = ceil_div(size, BAND)
    job.factored.factors = 0
    job.banded = Banded(
        sized_data(bands, count * size * BAND), sized_data(tails, count * size),
        sized_data(negligible, length_of(source, 0)),
    )
    run_translation(&job, places, signs, pairs, source, target, size * size / 4.0)


def shift(
    cnp.ndarray starts not None, cnp.ndarray columns not None, cnp.ndarray entries not None,
    cnp.ndarray places not None, cnp.ndarray signs not None, cnp.ndarray pairs not None,
    cnp.ndarray source not None, cnp.ndarray target not None,
):
    """The same for a product of sparse factors."""
    cdef Translation job
    cdef idx rows = length_of(starts, 0) - 1, count = length_of(entries, 0)
    job.factored = Factored(
        rows // length_of(places, 1), index_data(starts, rows + 1), index_data(columns, count),
        real_data(entries),
    )
    run_translation(&job, places, signs, pairs, source, target, 3.0 * count)
