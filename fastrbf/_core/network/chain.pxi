# Takes one block through the layers and back, and lays out the memory for that.
# Uses support, layers, splines and losses.

cdef enum:
    BLOCK_VECTORS = 8


cdef struct Workspace:  # one thread's
    Step* steps  # one a layer, and a last one whose x is the network's output
    real* targets
    real* weights
    real* gradient
    double loss
    bint finite  # whether every input so far was finite
    char padding[CACHE_LINE]


cdef struct ThreadLayout:
    bint training
    idx rows  # that are shared out at a time
    int threads  # that share the rows
    bint by_units  # if set, each thread takes every row, and a share of the last layer's units
    int layer_threads  # that share a layer's units
    idx parameter_count
    idx gradient_count  # one for each thread, or more
    real* gradient  # the first, if the caller has a place for it


@cython.final
@cython.freelist(2)
cdef class Chain:
    """Layers, and for each thread the blocks that lie between them. The caller keeps the layers."""

    cdef Scratch bookkeeping, blocks, gradients
    cdef void** layers
    cdef Workspace* spaces
    cdef real* given_gradient
    cdef idx depth, rows, pitch, room
    cdef int threads
    cdef bint by_units

    cdef inline idx width(self, idx boundary) noexcept nogil:
        if boundary == self.depth:
            return (<Layer>self.layers[boundary - 1]).outputs
        return (<Layer>self.layers[boundary]).inputs

    cdef int build(self, tuple layers, ThreadLayout layout) except -1:
        cdef idx i, widths = 1
        self.depth, self.threads, self.by_units = len(layers), layout.threads, layout.by_units
        cdef idx steps_each = self.depth + 2  # one spare, to prevent false sharing between threads
        self.bookkeeping = allocate(1, ceil_div(
            self.threads * (sizeof(Workspace) + steps_each * sizeof(Step))
            + self.depth * sizeof(void*), sizeof(real),
        ))
        self.spaces = <Workspace*>self.bookkeeping.data
        self.layers = <void**>(self.spaces + self.threads)
        for i in range(self.depth):
            self.layers[i] = <void*>layers[i]
            widths += (<Layer>self.layers[i]).inputs + (<Layer>self.layers[i]).outputs

        cdef idx vectors = ceil_div(layout.rows, LANES * (1 if self.by_units else self.threads))
        self.room = buffer_room(self.threads, layout.parameter_count)
        vectors = clamp(min(self.room // LANES // widths, vectors), 1, BLOCK_VECTORS)
        self.rows, self.pitch = vectors * LANES, pitch_for(vectors)
        cdef idx given = layout.gradient != NULL
        self.given_gradient = layout.gradient
        if layout.training and layout.gradient_count > given:
            self.gradients = allocate(layout.gradient_count - given, layout.parameter_count)
        for i in range(self.threads):
            self.spaces[i].steps = <Step*>(self.layers + self.depth) + i * steps_each
            self.spaces[i].loss, self.spaces[i].finite = 0, True
            self.spaces[i].gradient = self.gradient(i) if layout.training else NULL
        cdef idx size = self.lay_out(self.spaces, self.bookkeeping.data, layout)  # only to measure
        self.blocks = allocate(self.threads, size)
        for i in range(self.threads):
            self.lay_out(self.spaces + i, self.blocks.part(i), layout)
        return 0

    cdef inline real* gradient(self, idx number) noexcept nogil:
        if self.given_gradient == NULL:
            return self.gradients.part(number)
        return self.gradients.part(number - 1) if number else self.given_gradient

    cdef void set_gradient(self, Workspace* space, real* gradient) noexcept nogil:
        """Make a thread's backward steps add to `gradient` from now on."""
        cdef idx i
        space.gradient = gradient
        for i in range(self.depth):
            space.steps[i].gradient = gradient + (<Layer>self.layers[i]).first_parameter

    cdef void join(self, Team team) noexcept nogil:
        """Each member calls this before it sweeps by units."""
        cdef Step* last = self.spaces[team.member].steps + self.depth - 1
        if self.by_units:
            last.partners, last.partner_stride = team, self.blocks.part_size

    cdef inline Span contributors(self, Team team) noexcept nogil:
        """The threads whose gradients must be added for this member's share of the units.

        When threads divide the units, the other threads' entries for those units are 0.
        """
        return Span(team.member, team.member + 1) if self.by_units else Span(0, team.size)

    cdef inline Span own_units(self, idx units, Team team) noexcept nogil:
        """The units for which this member's own gradient can be other than 0."""
        return share(team if self.by_units else SINGLE_THREAD, 0, units, LANES)

    cdef idx lay_out(self, Workspace* space, real* base, ThreadLayout layout) noexcept:
        """Point the steps into the memory at `base`; returns how much of it they take."""
        cdef Step step = Step(
            rows=0, vectors=0, pitch=self.pitch, x=NULL, y=NULL, dx=NULL, dy=NULL, scratch=NULL,
            room=self.room, gradient=NULL, threads=layout.layer_threads, partners=SINGLE_THREAD,
            partner_stride=0, first_block=True, last_block=True,
        )
        cdef idx i, used = 0
        for i in range(self.depth + 1):
            step.x = base + used
            step.dx = step.x + self.width(i) * self.pitch if layout.training else NULL
            used += (2 if layout.training else 1) * self.width(i) * self.pitch
            if i > 0:
                space.steps[i - 1].y, space.steps[i - 1].dy = step.x, step.dx
            if i < self.depth:
                step.scratch = base + used
                if layout.training:
                    step.gradient = space.gradient + (<Layer>self.layers[i]).first_parameter
                used += (<Layer>self.layers[i]).scratch_rows(&step) * self.pitch
            space.steps[i] = step
        space.targets = base + used
        space.weights = space.targets + self.width(self.depth) * self.pitch
        return used + (self.width(self.depth) + 1) * self.pitch

    cdef void forward(self, Workspace* space, Span layers, idx count) noexcept nogil:
        cdef idx i
        for i in range(layers.start, layers.stop):
            space.steps[i].rows, space.steps[i].vectors = count, ceil_div(count, LANES)
            (<Layer>self.layers[i]).forward(&space.steps[i])

    cdef void backward(
        self, Workspace* space, Span layers, idx count, bint to_inputs,
    ) noexcept nogil:
        cdef Step step
        cdef idx i
        while not to_inputs and layers.start < layers.stop - 1 and (
            (<Layer>self.layers[layers.start]).parameter_count == 0
        ):
            layers.start += 1
        for i in range(layers.stop - 1, layers.start - 1, -1):
            step = space.steps[i]
            step.rows, step.vectors = count, ceil_div(count, LANES)
            if i == layers.start and not to_inputs:
                step.dx = NULL
            (<Layer>self.layers[i]).backward(&step)


cdef struct Sweep:  # what to do with each row
    void* chain
    Rows x
    void* splines  # NULL if there are none
    Rows y  # its data are NULL if there is no loss to compute
    Rows weights
    double weight_scale
    Loss loss
    real quantile
    const real* smoothing  # see `Targets`
    bint backward
    real* outputs  # this and the next are written if they are set
    real* input_gradient


cdef void sweep_block(const Sweep* job, Workspace* space, idx first, idx count) noexcept nogil:
    cdef idx depth = (<Chain>job.chain).depth, pitch = (<Chain>job.chain).pitch
    cdef idx d = job.x.columns, k = (<Chain>job.chain).width(depth)
    cdef idx vectors = ceil_div(count, LANES)
    cdef Step* last = space.steps + depth
    read_block(space.steps.x, pitch, &job.x, first, count)
    if job.splines != NULL:
        (<Splines>job.splines).read(space.steps.x, pitch, &job.x, first, count)
    if job.x.offset != NULL and job.outputs != NULL:
        space.finite &= all_finite(space.steps.x, pitch, d, vectors)
    (<Chain>job.chain).forward(space, Span(0, depth), count)
    if job.outputs != NULL:
        write_block(job.outputs + first * k, k, last.x, pitch, k, count)
    if job.y.data == NULL:
        return
    read_block(space.targets, pitch, &job.y, first, count)
    clear_spare_lanes(space.targets, pitch, job.y.columns, count)  # 0 * inf would be NaN
    read_weights(space.weights, job.weights, job.weight_scale, first, count)
    space.loss += block_loss(
        Outputs(
            count=k, pitch=pitch, z=last.x, y=space.targets, y_is_index=job.y.columns != k,
            smoothing=job.smoothing, quantile=job.quantile, dz=last.dx,
        ),
        space.weights, vectors, job.loss,
    )
    if job.backward:
        (<Chain>job.chain).backward(space, Span(0, depth), count, job.input_gradient != NULL)
    if job.input_gradient != NULL:
        write_block(job.input_gradient + first * d, d, space.steps.dx, pitch, d, count)


cdef void sweep_rows(const Sweep* job, Span rows, Team team) noexcept nogil:
    """The one row loop. By units, every member must bring the same rows."""
    cdef Workspace* space = (<Chain>job.chain).spaces + team.member
    cdef idx i, count, first = rows.start
    while rows.start < rows.stop:
        count = min((<Chain>job.chain).rows, rows.stop - rows.start)
        for i in range((<Chain>job.chain).depth):
            space.steps[i].first_block = rows.start == first
            space.steps[i].last_block = rows.start + count == rows.stop
        sweep_block(job, space, rows.start, count)
        rows.start += count
        if (<Chain>job.chain).by_units and rows.start < rows.stop:
            barrier_wait(team)  # for the partners to have read this block's sums
