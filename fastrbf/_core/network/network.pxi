# Whole passes over an array: predictions, and the loss with its gradient.
# Uses support, kernels, contention, layers, splines, losses, chain and reparametrization.

cdef enum:
    MAX_REPARAMETRIZATIONS = 8
    SLAB_BLOCKS = 256  # a gradient sums this many blocks at most; slabs are summed in double
    PIECES_PER_THREAD = 16


@cython.final
@cython.freelist(2)
cdef class Targets:
    """What the outputs are compared with. `y` is read as (y - offset) * scale, if those are given.

    A row's loss is multiplied by its `sample_weight` and by `weight_scale`. `smoothing` is the
    share of each label that goes to each class; it changes the softmax's gradient, not the loss.
    """

    cdef object arrays
    cdef Rows y, weights
    cdef Loss loss
    cdef double weight_scale, quantile
    cdef const real[::1] smoothing
    cdef bint smoothed

    def __init__(
        self, cnp.ndarray y not None, loss, cnp.ndarray sample_weight=None, double weight_scale=1,
        cnp.ndarray offset=None, cnp.ndarray scale=None, const real[::1] smoothing=None,
        double quantile=0.5,
    ):
        self.quantile = quantile
        self.smoothing, self.smoothed = smoothing, smoothing is not None
        self.arrays = (y, sample_weight, offset, scale)
        self.loss, self.weight_scale = LOSSES[loss], weight_scale
        describe(&self.y, y)
        rescale(&self.y, offset, scale)
        describe_weights(&self.weights, sample_weight, self.y.count)


# A slab is cut into pieces, which go to whichever thread is free. Each piece has its own loss and
# gradient, and those are added in order, so that the sums repeat bit for bit.
cdef struct Summing:
    Sweep sweep
    Span slab
    idx pieces
    double* losses  # NULL if only predicting
    idx parameter_count
    double* totals  # NULL if there is one slab
    bint all_finite


cdef void clear_task(void* raw, Team team) noexcept nogil:
    cdef Summing* job = <Summing*>raw
    cdef Span mine = share(team, 0, job.parameter_count, CACHE_LINE)
    clear((<Chain>job.sweep.chain).spaces.gradient + mine.start, mine.stop - mine.start)


cdef void sweep_task(void* raw, Team team) noexcept nogil:
    cdef Summing* job = <Summing*>raw
    cdef Workspace* space = (<Chain>job.sweep.chain).spaces + team.member
    cdef idx piece, grain = LANES
    if job.pieces > (<Chain>job.sweep.chain).threads:
        grain = min((<Chain>job.sweep.chain).rows, <idx>(TILE_VECTORS * LANES))
    while claim(team, Span(0, job.pieces), &piece):
        if job.sweep.backward:
            (<Chain>job.sweep.chain).set_gradient(space, (<Chain>job.sweep.chain).gradient(piece))
            if space.steps.threads > 1:
                run_team(clear_task, job, space.steps.threads)
            else:
                clear(space.gradient, job.parameter_count)
        space.loss = 0
        sweep_rows(&job.sweep, part_of(job.slab, piece, job.pieces, grain), team)
        if job.losses != NULL:
            job.losses[piece] = space.loss
    if job.sweep.backward:
        barrier_wait(team)
        add_gradients(job, share(team, 0, job.parameter_count, CACHE_LINE))


cdef void add_gradients(const Summing* job, Span mine) noexcept nogil:
    cdef real* gradient = (<Chain>job.sweep.chain).gradient(0)
    cdef idx i
    for i in range(1, job.pieces):
        add_to(
            gradient + mine.start, (<Chain>job.sweep.chain).gradient(i) + mine.start,
            mine.stop - mine.start,
        )
    if job.totals != NULL:
        for i in range(mine.start, mine.stop):
            job.totals[i] += gradient[i]
            gradient[i] = job.totals[i]


@cython.final
@cython.freelist(2)
cdef class Network:
    """Layers in a row, that read X as (X - offset) * scale if those are given.

    Columns that have `splines` are read through those instead; the gradient by such an input is
    that by its spline's value.

    The flat vector has the layers' parameters in order, then those that only
    reparametrisations have. It is at least `least_size` long.
    """

    cdef tuple layers, reparametrizations
    cdef void* reparametrization_at[MAX_REPARAMETRIZATIONS]
    cdef idx reparametrization_count
    cdef bint anchored  # the last reparametrisation is AnchoredCenters, which has its own barrier
    cdef cnp.ndarray offset, scale
    cdef Splines splines
    cdef readonly idx inputs, outputs, parameter_count
    cdef idx sections
    cdef double work

    def __init__(
        self, tuple layers not None, cnp.ndarray offset=None, cnp.ndarray scale=None,
        tuple reparametrizations not None=(), idx least_size=0, Splines splines=None,
    ):
        cdef Layer layer
        cdef Reparametrization reparametrization
        require(len(layers) > 0, "a network needs a layer")
        require(len(reparametrizations) <= MAX_REPARAMETRIZATIONS, "too many reparametrisations")
        self.layers, self.offset, self.scale = layers, offset, scale
        self.reparametrizations = reparametrizations
        self.inputs = self.outputs = (<Layer?>layers[0]).inputs
        self.work, self.splines = 4.0 * self.inputs + 8, splines
        if splines is not None:
            splines.require_columns(self.inputs)
            self.work += 30.0 * LANES * splines.columns.shape[0]
        for layer in layers:
            require(layer.inputs == self.outputs, "a layer doesn't fit the one before it")
            layer.first_parameter = self.parameter_count
            self.outputs = layer.outputs
            self.parameter_count += layer.parameter_count
            self.sections = max(self.sections, layer.sections())
            self.work += layer.work
        self.parameter_count = max(self.parameter_count, least_size)
        for reparametrization in self.reparametrizations:
            self.parameter_count = max(self.parameter_count, reparametrization.flat_stop)
            self.reparametrization_at[self.reparametrization_count] = <void*>reparametrization
            self.reparametrization_count += 1
            self.anchored = isinstance(reparametrization, AnchoredCenters)

    cdef int start_sweep(self, Sweep* job, cnp.ndarray X, Targets targets) except -1:
        memset(job, 0, sizeof(Sweep))
        describe(&job.x, X)
        require(job.x.columns == self.inputs, "X doesn't fit the first layer")
        rescale(&job.x, self.offset, self.scale)
        if self.splines is not None:
            job.splines = <void*>self.splines
        if targets is not None:
            job.y, job.weights, job.quantile = targets.y, targets.weights, targets.quantile
            job.loss, job.weight_scale = targets.loss, targets.weight_scale
            require(
                job.y.count == job.x.count and (
                    job.y.columns == self.outputs
                    or (job.y.columns == 1 and job.loss == SOFTMAX_LOSS)
                ) and (self.outputs > 1 or job.loss != SOFTMAX_LOSS),
                "y doesn't fit X and the last layer",
            )
            if targets.smoothed:
                require(targets.smoothing.shape[0] == self.outputs, "smoothing doesn't fit y")
                job.smoothing = &targets.smoothing[0]
        return 0

    cdef Chain chain(
        self, idx rows, int threads, bint training, real* gradient, idx gradient_count=1,
        bint by_units=False, int layer_threads=1,
    ):
        cdef ThreadLayout layout = ThreadLayout(
            training=training, rows=rows, threads=threads, by_units=by_units,
            layer_threads=layer_threads, parameter_count=self.parameter_count,
            gradient_count=gradient_count, gradient=gradient,
        )
        cdef Chain chain = Chain.__new__(Chain)
        chain.build(self.layers, layout)
        return chain

    cdef idx pieces_for(self, idx vectors, int threads, bint training) noexcept:
        """Several pieces a thread balance the load, but each needs a gradient of its own."""
        if threads == 1:
            return 1
        cdef idx each = vectors // (threads * BLOCK_VECTORS)
        if training:
            each = min(each // 2, buffer_room(2 * threads, 0) // (self.parameter_count + 1))
        return threads * clamp(each, 1, PIECES_PER_THREAD)

    cdef double sweep(self, Summing* job, real* gradient) except? -1:
        """Send every row through, a slab at a time. Returns the loss."""
        cdef idx i, n = job.sweep.x.count, vectors = ceil_div(n, LANES)
        cdef double work = self.work * (2.5 if job.sweep.backward else 1), loss = 0
        cdef bint training = job.sweep.y.data != NULL
        cdef int threads = threads_for(vectors * work, max(vectors, self.sections))
        for layer in self.layers:
            (<Layer>layer).expect(n)
        cdef int layer_threads = 1
        if vectors < threads or (vectors <= BLOCK_VECTORS and self.sections >= 2 * threads):
            threads, layer_threads = 1, threads  # each reads only its share of the parameters
        job.pieces = self.pieces_for(vectors, threads, training)
        cdef Chain chain = self.chain(
            n, threads, training, gradient, job.pieces, False, layer_threads
        )
        cdef idx slab = min(
            slab_length(work / LANES, chain.threads, chain.rows),
            SLAB_BLOCKS * chain.rows * job.pieces if job.sweep.backward else n,
        )
        cdef Scratch losses
        cdef cnp.ndarray totals
        job.sweep.chain, job.parameter_count = <void*>chain, self.parameter_count
        job.losses = job.totals = NULL
        if training:
            losses = allocate(1, job.pieces * sizeof(double) // sizeof(real))
            job.losses = <double*>losses.data
        if job.sweep.backward and n > slab:
            totals = np.zeros(self.parameter_count)
            job.totals = <double*>cnp.PyArray_DATA(totals)
        job.slab.stop = 0
        while True:
            job.slab = Span(job.slab.stop, min(job.slab.stop + slab, n))
            run_watched(sweep_task, job, chain.threads, False)
            for i in range(job.pieces if training else 0):
                loss += job.losses[i]
            for i in range(chain.threads):
                job.all_finite &= chain.spaces[i].finite
            if job.slab.stop == n:
                return loss

    def predict(self, cnp.ndarray X not None, cnp.ndarray out not None):
        """Fill `out`. With an offset, returns False if a scaled input was NaN or infinite."""
        cdef Summing job
        self.start_sweep(&job.sweep, X, None)
        job.sweep.outputs = result_data(out, job.sweep.x.count, self.outputs)
        job.all_finite = True
        self.sweep(&job, NULL)
        return job.all_finite

    def evaluate(
        self, cnp.ndarray X not None, Targets targets not None, cnp.ndarray gradient=None,
        cnp.ndarray input_gradient=None,
    ):
        """The sum of the weighted losses. Fills the given gradients, by the layers' parameters."""
        cdef Summing job
        cdef real* flat = NULL
        self.start_sweep(&job.sweep, X, targets)
        job.sweep.backward = gradient is not None or input_gradient is not None
        if gradient is not None:
            flat = result_data(gradient, self.parameter_count, 1)
        if input_gradient is not None:
            job.sweep.input_gradient = result_data(input_gradient, job.sweep.x.count, self.inputs)
        return self.sweep(&job, flat)

    cdef void prepare_reparametrizations(
        self, const real* flat, Chain chain, Team team,
    ) noexcept nogil:
        cdef idx i
        for i in range(self.reparametrization_count):
            (<Reparametrization>self.reparametrization_at[i]).prepare(flat, chain, team)

    cdef void backprop_reparametrizations(
        self, const real* flat, Chain chain, Team team,
    ) noexcept nogil:
        cdef idx i
        for i in range(self.reparametrization_count - 1, -1, -1):
            (<Reparametrization>self.reparametrization_at[i]).backprop(flat, chain, team)

    def prepare(self, cnp.ndarray flat not None):
        """Bring the layers' parameters up to date with the flat vector."""
        cdef const real* values = result_data(flat, self.parameter_count, 1)
        if self.reparametrizations:
            self.prepare_reparametrizations(
                values, self.chain(INT_MAX, 1, False, NULL), SINGLE_THREAD
            )

    def backprop(self, cnp.ndarray flat not None, cnp.ndarray gradient not None):
        """Turn the gradient from `evaluate` into the gradient by the flat vector."""
        cdef const real* values = result_data(flat, self.parameter_count, 1)
        cdef real* by_flat = result_data(gradient, self.parameter_count, 1)
        if self.reparametrizations:
            self.backprop_reparametrizations(
                values, self.chain(INT_MAX, 1, True, by_flat), SINGLE_THREAD
            )
