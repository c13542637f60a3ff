# Mini-batch epochs of Adam (Kingma and Ba, 2015), with the decoupled weight decay of AdamW
# (Loshchilov and Hutter, 2019), without the GIL.
# Uses support, kernels, layers, radial, chain and network.

cdef struct Group:  # a run of parameters that are trained alike
    idx start
    idx stop
    idx units  # if it has an equal part for each of the last layer's units; else 0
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
    Span slab  # of the rows; it can end within a batch


cdef inline void update_vector(
    const Epoch* job, Update u, const Workspace* spaces, Span contributors, idx at, int lanes,
) noexcept nogil:
    cdef vec value = load_first(job.flat + at, lanes), g = splat(u.l2) * value
    cdef idx member
    for member in range(contributors.start, contributors.stop):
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
    # As in scikit-learn, a short last batch's penalty is divided by its own size.
    cdef double l2_factor = 1
    if job.rows:
        l2_factor = max(job.batch_size / <double>(job.rows - step * job.batch_size), 1.0)
    cdef Group group
    cdef Update u
    cdef Span mine, contributors
    cdef idx i, width
    for i in range(job.group_count):
        group = job.groups[i]
        u = Update(
            rate=rate * group.rate * correction, epsilon=job.epsilon * root,
            keep=1 - rate * group.decay, l2=group.l2 * l2_factor, beta_1=job.beta_1,
            beta_2=job.beta_2,
        )
        if group.units:
            width = (group.stop - group.start) // group.units
            mine = share(team, group.start, group.stop, width * LANES)
            contributors = (<Chain>job.sweep.chain).contributors(team)
        else:
            mine, contributors = share(team, group.start, group.stop, LANES), Span(0, team.size)
        while mine.start + LANES <= mine.stop:
            update_vector(&job, u, spaces, contributors, mine.start, LANES)
            mine.start += LANES
        if mine.start < mine.stop:
            update_vector(&job, u, spaces, contributors, mine.start, mine.stop - mine.start)


cdef void apply_gradient(const Epoch* job, idx step, Team team) noexcept nogil:
    (<Network>job.network).backprop_reparametrizations(job.flat, <Chain>job.sweep.chain, team)
    barrier_wait(team)
    update(job[0], step, team)
    barrier_wait(team)
    if (<Network>job.network).reparametrization_count:
        (<Network>job.network).prepare_reparametrizations(job.flat, <Chain>job.sweep.chain, team)
        # By units, a member reads no widths or centres but those that it has just made.
        if not ((<Chain>job.sweep.chain).by_units and (<Network>job.network).anchored):
            barrier_wait(team)


cdef void step_task(void* raw, Team team) noexcept nogil:
    apply_gradient(<Epoch*>raw, 0, team)


cdef void epoch_task(void* raw, Team team) noexcept nogil:
    cdef Epoch* job = <Epoch*>raw
    cdef Sweep sweep = job.sweep
    cdef Workspace* space = (<Chain>sweep.chain).spaces + team.member
    cdef double loss = space.loss
    cdef idx step
    cdef Span batch, rows = Span(0, job.slab.start)
    (<Chain>sweep.chain).join(team)
    while rows.stop < job.slab.stop:
        step = rows.stop // job.batch_size
        batch = piece_of(Span(0, job.rows), step, job.batch_size)
        rows = Span(rows.stop, min(batch.stop, job.slab.stop))
        sweep.weight_scale = job.sweep.weight_scale / (batch.stop - batch.start)
        space.loss = 0
        if rows.start == batch.start:
            clear(space.gradient, (<Network>job.network).parameter_count)
        sweep_rows(
            &sweep,
            rows if (<Chain>sweep.chain).by_units else share(team, rows.start, rows.stop, LANES),
            team,
        )
        loss += space.loss * (batch.stop - batch.start)
        if rows.stop == batch.stop:
            apply_gradient(job, step, team)
    space.loss = loss


cdef class Adam:
    """The optimiser of a network's flat vector. The network must be prepared, and is left so."""

    cdef Epoch job
    cdef Network network
    cdef tuple arrays
    cdef const Group[::1] groups

    def __init__(
        self, Network network not None, cnp.ndarray flat not None, cnp.ndarray mean not None,
        cnp.ndarray square not None, const Group[::1] groups not None, size_t steps, betas,
        double epsilon,
    ):
        cdef idx i, size = network.parameter_count
        require(groups.shape[0] > 0, "there is nothing to train")
        for i in range(groups.shape[0]):
            require(
                0 <= groups[i].start and groups[i].stop <= size
                and 0 <= groups[i].units <= groups[i].stop - groups[i].start,
                "a group is out of range",
            )
        self.network, self.arrays, self.groups = network, (flat, mean, square), groups
        self.job.network = <void*>network
        self.job.flat, self.job.mean = result_data(flat, size, 1), result_data(mean, size, 1)
        self.job.square = result_data(square, size, 1)
        self.job.groups, self.job.group_count = &groups[0], groups.shape[0]
        self.job.steps_before, self.job.epsilon = steps, epsilon
        self.job.beta_1, self.job.beta_2 = betas

    @property
    def steps(self):
        return self.job.steps_before

    cdef Chain chain(self, idx vectors, double work):
        """Choose whether the threads divide a batch's rows or the last layer's units.

        Dividing the units exchanges few numbers between cores, but every thread repeats the other
        layers. Threads stay awake between steps, so half the usual work is worth sharing.
        """
        cdef Layer last = self.network.layers[len(self.network.layers) - 1]
        cdef int threads = threads_for(2 * work, last.divisible_units() // CHUNK)
        cdef bint by_units = (
            threads > 1 and 4 * threads * (self.network.work - last.work) < last.work
        )
        if not by_units:
            threads = threads_for(2 * work, vectors // 2)
        return self.network.chain(vectors * LANES, threads, True, NULL, threads, by_units)

    def step(self, cnp.ndarray gradient not None, double rate):
        """One update from a gradient that `Network.evaluate` gave elsewhere."""
        cdef Epoch job = self.job
        cdef Chain chain = self.network.chain(
            INT_MAX, 1, True, result_data(gradient, self.network.parameter_count, 1)
        )
        job.sweep.chain, job.rates = <void*>chain, &rate
        run_slab(step_task, &job, 1)
        self.job.steps_before += 1

    def epoch(
        self, cnp.ndarray X not None, Targets targets not None, const idx[::1] order not None,
        idx batch_size, const double[::1] rates not None,
    ):
        """A step on each batch of the rows `order`; returns the sum of their weighted losses."""
        cdef Epoch job = self.job
        cdef idx i
        self.network.start_sweep(&job.sweep, X, targets)
        job.rows, job.batch_size = order.shape[0], batch_size
        require(
            job.rows > 0 and batch_size > 0 and rates.shape[0] == ceil_div(job.rows, batch_size),
            "an epoch needs rows, and a rate for each batch",
        )
        for i in range(job.rows):
            require(0 <= order[i] < job.sweep.x.count, "a row number is out of range")
        job.sweep.x.order = job.sweep.y.order = job.sweep.weights.order = &order[0]
        job.sweep.x.count = job.sweep.y.count = job.sweep.weights.count = job.rows
        job.sweep.backward, job.rates = True, &rates[0]

        cdef idx vectors = ceil_div(min(batch_size, job.rows), LANES)
        cdef double work = 2.5 * self.network.work * vectors
        cdef Chain chain = self.chain(vectors, work)
        job.sweep.chain = <void*>chain
        cdef idx slab = batch_size * slab_length(
            work + EXP_WORK * self.network.parameter_count / LANES, 1, 1
        )
        if work > WORK_PER_SLAB * chain.threads:
            slab = slab_length(work / (vectors * LANES), chain.threads, chain.rows)
        job.slab.stop = 0
        while job.slab.stop < job.rows:
            job.slab = Span(job.slab.stop, min(job.slab.stop + slab, job.rows))
            run_watched(epoch_task, &job, chain.threads, True)
        self.job.steps_before += rates.shape[0]
        return sum([chain.spaces[i].loss for i in range(1 if chain.by_units else chain.threads)])
