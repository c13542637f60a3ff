# Mini-batch epochs with their updates, without the GIL.

cdef struct Group:  # a run of parameters that are trained alike
    idx start
    idx stop
    double rate  # times the step's rate
    double decay  # decoupled: p -= (the step's rate) * decay * p
    double l2  # coupled: gradient += l2 * p


cdef struct Update:  # the scalars of one step, bias correction folded in
    real rate
    real epsilon
    real keep
    real l2
    real beta_1
    real beta_2


cdef struct Epoch:
    Sweep sweep
    void* network
    real* flat
    real* mean
    real* square
    const Group* groups
    idx group_count
    const double* rates
    idx rows
    idx batch_size
    idx steps_before
    double beta_1
    double beta_2
    double epsilon
    Span steps


cdef inline void update_vector(
    const Epoch* job, Update u, const Workspace* spaces, int threads, idx at, int lanes,
) noexcept nogil:
    cdef vec value = load_first(job.flat + at, lanes), g = splat(u.l2) * value
    cdef int member
    for member in range(threads):
        g += load_first(spaces[member].gradient + at, lanes)
    cdef vec mean = g + splat(u.beta_1) * (load_first(job.mean + at, lanes) - g)
    cdef vec square = g * g + splat(u.beta_2) * (load_first(job.square + at, lanes) - g * g)
    store_first(job.mean + at, mean, lanes)
    store_first(job.square + at, square, lanes)
    store_first(
        job.flat + at,
        splat(u.keep) * value - splat(u.rate) * mean / (vsqrt(square) + splat(u.epsilon)), lanes,
    )


cdef void update(Epoch job, idx step, Team team) noexcept nogil:
    cdef const Workspace* spaces = (<Chain>job.sweep.chain).spaces
    cdef double time = job.steps_before + step + 1, rate = job.rates[step]
    cdef double root = sqrt(1 - pow(job.beta_2, time))
    cdef double correction = root / (1 - pow(job.beta_1, time))
    cdef Group group
    cdef Update u
    cdef Span mine
    cdef idx i
    for i in range(job.group_count):
        group = job.groups[i]
        u = Update(
            rate * group.rate * correction, job.epsilon * root, 1 - rate * group.decay, group.l2,
            job.beta_1, job.beta_2,
        )
        mine = share(team, group.start, group.stop, 4 * LANES)
        while mine.start + LANES <= mine.stop:
            update_vector(&job, u, spaces, team.size, mine.start, LANES)
            mine.start += LANES
        if mine.start < mine.stop:
            update_vector(&job, u, spaces, team.size, mine.start, mine.stop - mine.start)


cdef void epoch_task(void* raw, Team team) noexcept nogil:
    cdef Epoch* job = <Epoch*>raw
    cdef Sweep sweep = job.sweep
    cdef Workspace* space = (<Chain>sweep.chain).spaces + team.member
    cdef double loss = space.loss
    cdef idx step, count
    cdef Span rows
    for step in range(job.steps.start, job.steps.stop):
        rows = Span(step * job.batch_size, min((step + 1) * job.batch_size, job.rows))
        count = rows.stop - rows.start
        sweep.weight_scale = job.sweep.weight_scale / count
        sweep.seed = scramble(job.steps_before + step + 1)
        space.loss = 0
        clear(space.gradient, (<Network>job.network).parameter_count)
        sweep_rows(&sweep, rows, team)
        loss += space.loss * count
        (<Network>job.network).pull_back_links(job.flat, <Chain>sweep.chain, team)
        wait_for(team)
        update(job[0], step, team)
        wait_for(team)
        if (<Network>job.network).link_count:
            (<Network>job.network).prepare_links(job.flat, <Chain>sweep.chain, team)
            wait_for(team)
    space.loss = loss


def adam_epoch(
    Network network not None, cnp.ndarray X not None, Targets targets not None,
    const idx[::1] order not None, idx batch_size, const double[::1] rates not None, state,
):
    """A step on each batch of the rows `order`; returns the sum of the rows' weighted losses.

    `state` has `flat`, `mean`, `square`, `groups`, `steps`, `betas` and `epsilon`. The network must
    be prepared, and is left so.
    """
    cdef Epoch job
    cdef const Group[::1] groups = state.groups
    cdef idx i, size = network.parameter_count
    network.start_sweep(&job.sweep, X, targets)
    job.rows, job.batch_size = order.shape[0], batch_size
    require(
        job.rows > 0 and batch_size > 0 and groups.shape[0] > 0
        and rates.shape[0] == ceil_div(job.rows, batch_size),
        "an epoch needs rows, parameters, and a rate for each batch",
    )
    for i in range(job.rows):
        require(0 <= order[i] < job.sweep.x.count, "a row number is out of range")
    for i in range(groups.shape[0]):
        require(0 <= groups[i].start <= groups[i].stop <= size, "a group is out of range")
    flat, mean, square = state.flat, state.mean, state.square
    job.flat, job.mean = result_data(flat, size, 1), result_data(mean, size, 1)
    job.square = result_data(square, size, 1)
    job.groups, job.group_count, job.rates = &groups[0], groups.shape[0], &rates[0]
    job.steps_before, job.epsilon = state.steps, state.epsilon
    job.beta_1, job.beta_2 = state.betas
    job.sweep.x.order = job.sweep.y.order = job.sweep.weights.order = &order[0]
    job.sweep.x.count = job.sweep.y.count = job.sweep.weights.count = job.rows
    job.sweep.backward = True

    # The threads stay awake from step to step, so less work is worth sharing.
    cdef idx vectors = ceil_div(min(batch_size, job.rows), LANES)
    cdef double work = 2.5 * network.work * vectors
    cdef Chain chain = network.chain(
        vectors * LANES, threads_for(2 * work, vectors // 2), True, NULL
    )
    job.network, job.sweep.chain = <void*>network, <void*>chain
    cdef idx slab = slab_length(work + size, 1, 1)
    job.steps.stop = 0
    while job.steps.stop < rates.shape[0]:
        job.steps = Span(job.steps.stop, min(job.steps.stop + slab, rates.shape[0]))
        run_slab(epoch_task, &job, chain.threads)
    return sum([chain.spaces[i].loss for i in range(chain.threads)])
