# Radial units and their linear output, fused: a chunk of units stays in the first-level cache.
# Uses support, kernels, layers and expanded_units.

cdef enum:
    CHUNK = PATCH_ROWS
    SECTION = 32 * CHUNK  # units are summed in sections, in one order for any number of threads


cdef struct Chunk:
    idx first
    idx units
    real* q  # squared distances; with per-feature widths, whole exponents
    real* h  # activations
    real* g  # gradients by q


cdef struct Sections:
    void* layer
    const Step* step
    bint backward
    const real* x_by_rows
    const real* dy_by_rows


@cython.final
cdef class Radial(Layer):
    """y = h @ weights + bias, where h[j] = basis(sum over f of beta[j, f] * (x[f] - c[j, f])**2).

    `beta` is (m, 1) or (m, d). With `normalize`, a Gaussian h is divided by its sum; it is then
    computed as exp(least - exponent), so that it cannot vanish far from the centres.

    If `weights` and `bias` are None, y is h itself.

    With `fixed` the centres will not change, and so distances from them may be expanded.

    The scratch rows are: the running sums (k outputs, the sum of h, the least exponent); the
    same, or dx, for each section in flight; x and dy by rows; a chunk for each thread; q and h,
    if they are kept; any expansion's.
    """

    cdef tuple arrays
    cdef const real* centers
    cdef const real* beta
    cdef const real* weights
    cdef const real* bias
    cdef idx units, beta_columns, section_rows
    cdef idx k  # the columns of the weights
    cdef bint per_feature, normalize, has_weights
    cdef Basis basis
    cdef ExpandedUnits expanded

    def __init__(
        self, cnp.ndarray centers not None, cnp.ndarray beta not None, cnp.ndarray weights,
        cnp.ndarray bias, bint normalize=False, bint fixed=False, str basis="gaussian",
    ):
        require(centers.ndim == beta.ndim == 2, "the centres and beta must be matrices")
        self.units, self.inputs = centers.shape[0], centers.shape[1]
        self.beta_columns, self.outputs = beta.shape[1], self.units
        require(
            beta.shape[0] == self.units and self.beta_columns in (1, self.inputs),
            "beta doesn't fit the centres",
        )
        self.arrays = (centers, beta, weights, bias)
        self.centers, self.beta = real_data(centers), real_data(beta)
        self.basis, self.has_weights = BASES[basis], weights is not None
        if self.has_weights:
            require(
                weights.ndim == 2 and weights.shape[0] == self.units
                and bias is not None and weights.shape[1] == cnp.PyArray_SIZE(bias),
                "the weights don't fit the centres and the bias",
            )
            self.weights, self.bias = real_data(weights), real_data(bias)
            self.outputs = self.k = weights.shape[1]
        require(
            not normalize or (self.basis == GAUSSIAN and self.has_weights),
            "only Gaussian units with weights can be normalised",
        )
        self.per_feature, self.normalize = self.beta_columns != 1, normalize
        if fixed and not self.per_feature:
            self.expanded = ExpandedUnits.of(self.centers, self.units, self.inputs)
        self.section_rows = max(self.k + 2, self.inputs if self.units > SECTION else 0)
        self.parameter_count = self.units * (self.inputs + self.beta_columns + self.k) + self.k
        self.work = 2.0 * self.units * (self.inputs + self.beta_columns + self.k + EXP_WORK)

    cdef int expect(self, idx rows) except -1:
        return 0 if self.expanded is None else self.expanded.expect(rows)

    cdef idx sections(self) noexcept nogil:
        return max(ceil_div(self.units, SECTION), 1)

    cdef idx divisible_units(self) noexcept nogil:
        return self.units * (self.units <= SECTION and self.has_weights and not self.normalize)

    cdef inline Span section_units(self, const Step* step, idx section) noexcept nogil:
        return share(
            step.partners, section * SECTION, min((section + 1) * SECTION, self.units), LANES
        )

    cdef inline bint stores_activations(self, const Step* step) noexcept nogil:
        """Whether to store q and h for the backward step, rather than compute them again.

        They are stored if they fit the buffer, or take no more memory than the centres do.
        """
        return 2 * self.units * step.pitch <= step.room or 2 * step.pitch < self.inputs

    cdef inline idx rows_of_sums(self, const Step* step) noexcept nogil:
        return (1 + (self.sections() if step.threads > 1 else 1)) * self.section_rows

    cdef inline idx rows_before_chunks(self, const Step* step) noexcept nogil:
        if step.gradient == NULL:
            return self.rows_of_sums(step)
        return self.rows_of_sums(step) + room_by_rows(self.k) + room_by_rows(self.inputs)

    cdef inline idx own_rows(self, const Step* step) noexcept nogil:
        cdef idx kept = 2 * self.units * (step.gradient != NULL and self.stores_activations(step))
        return self.rows_before_chunks(step) + 3 * CHUNK * step.threads + kept

    cdef idx scratch_rows(self, const Step* step) noexcept nogil:
        return self.own_rows(step) + (0 if self.expanded is None else self.expanded.rows(step))

    cdef inline Step for_expansion(self, const Step* step) noexcept nogil:
        cdef Step rest = step[0]
        rest.scratch += self.own_rows(step) * step.pitch
        return rest

    cdef inline real* section_sums(self, const Step* step, idx section) noexcept nogil:
        cdef idx place = 1 + (section if step.threads > 1 else 0)
        return step.scratch + place * self.section_rows * step.pitch

    cdef inline Chunk chunk_at(
        self, const Step* step, idx first, idx stop, int member,
    ) noexcept nogil:
        cdef real* chunks = step.scratch + self.rows_before_chunks(step) * step.pitch
        cdef real* own = chunks + 3 * CHUNK * member * step.pitch
        cdef Chunk chunk = Chunk(first, min(stop - first, <idx>CHUNK), own, own, own)
        if step.gradient != NULL:
            chunk.q = own + CHUNK * step.pitch
            if self.stores_activations(step):
                chunk.q = chunks + (3 * CHUNK * step.threads + 2 * first) * step.pitch
            chunk.h = chunk.q + chunk.units * step.pitch
        if not self.has_weights:
            chunk.h = step.y + first * step.pitch
            if step.gradient != NULL:
                chunk.g = step.dy + first * step.pitch
        return chunk

    cdef inline void prefetch_next_chunk(self, const Step* step, const real* table) noexcept nogil:
        """With few rows, a pass over many units would mostly wait for their parameters."""
        if step.vectors == 1 and self.units > SECTION and self.inputs <= 64:
            prefetch_bytes(table + CHUNK * self.inputs, CHUNK * self.inputs * sizeof(real))

    cdef void measure(self, const Step* step, Chunk chunk, int member) noexcept nogil:
        cdef idx at = chunk.first * self.inputs
        cdef Patch out = Patch(chunk.q, step.pitch, chunk.units, step.vectors, False)
        self.prefetch_next_chunk(step, self.centers + at)
        if self.expanded is not None:
            self.expanded.measure(self.for_expansion(step), out, chunk.first, member)
            return
        contract(
            Contraction(
                term=DISTANCE_TIMES_A if self.per_feature else DISTANCE, depth=self.inputs,
                a=self.centers + at, a_row=self.inputs, a_step=1, b=step.x, b_step=step.pitch,
                beta=self.beta + chunk.first * self.beta_columns,
            ),
            out,
        )

    cdef void activate(
        self, const Step* step, Chunk chunk, real* sums, bint accumulate,
    ) noexcept nogil:
        """With `accumulate`, a normalised layer also brings its running sums up to date."""
        cdef idx lane
        if self.normalize:
            for lane from 0 <= lane < step.vectors * LANES by LANES:
                self.activate_relative(chunk, lane, step.pitch, sums + lane, accumulate)
        elif step.rows == 1:
            self.activate_one_row(chunk, step.pitch)
        else:
            basis_rows(
                Patch(chunk.h, step.pitch, chunk.units, step.vectors, False), chunk.q,
                <const real*>NULL if self.per_feature else self.beta + chunk.first, self.basis,
            )

    cdef inline void activate_one_row(self, Chunk chunk, idx pitch) noexcept nogil:
        """One row would fill one lane, so here the lanes run across the units."""
        cdef real line[CHUNK]
        cdef real one = 1
        cdef const real* beta = <const real*>&one if self.per_feature else self.beta + chunk.first
        cdef idx j
        for j in range(chunk.units):
            line[j] = chunk.q[j * pitch]
        finish_entries(
            Entries(&line[0], &line[0], beta, 1, chunk.units, 0, 0),
            BASIS if self.per_feature else BASIS_BY_COLUMN, self.basis,
        )
        for j in range(chunk.units):
            store(chunk.h + j * pitch, splat(line[j]))

    cdef inline void activate_relative(
        self, Chunk chunk, idx lane, idx pitch, real* sums, bint accumulate,
    ) noexcept nogil:
        cdef real* total = sums + self.k * pitch
        cdef real* h = chunk.h + lane
        cdef const real* beta = self.beta + chunk.first
        cdef bint per_feature = self.per_feature
        cdef vec value, least = splat(REAL_MAX), other = least, added = splat(0)
        cdef idx j
        for j in range(chunk.units):
            value = load(chunk.q + j * pitch + lane) * splat(1 if per_feature else beta[j])
            value = vmin(splat(REAL_MAX), value)  # finite, so that two can be subtracted
            store(h + j * pitch, value)
            least, other = other, vmin(least, value)  # two chains hide the latency
        if accumulate:
            self.lower_least(sums, pitch, vmin(least, other))
        least = load(total + pitch)
        for j in range(chunk.units):
            value = vexp(least - load(h + j * pitch))
            store(h + j * pitch, value)
            added += value
        if accumulate:
            store(total, load(total) + added)

    cdef inline void lower_least(self, real* sums, idx pitch, vec candidate) noexcept nogil:
        """Online softmax: when the least exponent falls by t, scale the running sums by exp(-t)."""
        cdef real* least = sums + (self.k + 1) * pitch
        cdef vec lower = vmin(candidate, load(least)), ratio = vexp(lower - load(least))
        cdef idx o
        for o in range(self.k + 1):
            store(sums + o * pitch, load(sums + o * pitch) * ratio)
        store(least, lower)

    cdef void forward_section(self, const Step* step, idx section, int member) noexcept nogil:
        cdef real* sums = step.scratch if section == 0 else self.section_sums(step, section)
        cdef real* total = sums + self.k * step.pitch
        cdef idx first, lane, pitch = step.pitch, lanes = step.vectors * LANES
        cdef Span units = self.section_units(step, section)
        cdef Chunk chunk
        clear(sums, (self.k + 1) * pitch)
        if self.normalize:
            for lane from 0 <= lane < lanes by LANES:
                store(total + pitch + lane, splat(REAL_MAX))
        for first from units.start <= first < units.stop by CHUNK:
            chunk = self.chunk_at(step, first, units.stop, member)
            self.measure(step, chunk, member)
            self.activate(step, chunk, sums, True)
            if self.has_weights:
                multiply(
                    sums, self.weights + first * self.k, chunk.units, self.k, chunk.h, step, True
                )

    cdef void backward_section(self, const Sections* job, idx section, int member) noexcept nogil:
        cdef const Step* step = job.step
        cdef idx first, d = self.inputs, k = self.k
        cdef Span units = self.section_units(step, section)
        cdef real* by_beta = step.gradient + self.units * d
        cdef real* by_weights = by_beta + self.units * self.beta_columns
        cdef Chunk chunk
        cdef bint overflowed
        cdef RowSums sums = RowSums(
            kind=CENTER_AND_WIDTH_GRAD if self.per_feature else CENTER_GRAD, units=0, features=d,
            rows=step.rows, pitch=step.pitch, g=NULL, x=step.x, x_by_rows=job.x_by_rows,
            centers=NULL, beta=NULL, dx=step.dx, grad=NULL, grad_beta=NULL,
        )
        if step.dx != NULL:
            if section > 0:
                sums.dx = self.section_sums(step, section)
            clear(sums.dx, d * step.pitch)
        if self.expanded is not None and step.first_block:
            self.expanded.start_center_grad(self.for_expansion(step), units)
        for first from units.start <= first < units.stop by CHUNK:
            chunk = self.chunk_at(step, first, units.stop, member)
            self.prefetch_next_chunk(step, step.gradient + first * d)
            if not self.stores_activations(step):
                self.measure(step, chunk, member)
            if not self.stores_activations(step) or self.normalize:
                self.activate(step, chunk, step.scratch, False)
            if self.has_weights:
                multiply_back(
                    chunk.g, by_weights + first * k, self.weights + first * k, chunk.units, k,
                    chunk.h, job.dy_by_rows, step,
                )
            overflowed = self.backprop_activation(step, chunk, by_beta)
            sums.units, sums.g = chunk.units, chunk.g
            sums.centers, sums.grad = self.centers + first * d, step.gradient + first * d
            if self.per_feature:
                sums.beta, sums.grad_beta = self.beta + first * d, by_beta + first * d
            if overflowed:
                sum_distant_rows(&sums)
            elif self.expanded is not None:
                self.expanded.add_center_grad(
                    self.for_expansion(step), sums, chunk.g, chunk.q, first, member
                )
            else:
                sum_rows(&sums)
        if self.expanded is not None and step.last_block:
            self.expanded.finish_center_grad(self.for_expansion(step), units)

    cdef bint backprop_activation(
        self, const Step* step, Chunk chunk, real* by_beta,
    ) noexcept nogil:
        """Turn chunk.g from the gradient by h into -2 times the gradient by q.

        With a width per unit, also add the gradient by beta. Returns whether any q is infinite.
        """
        cdef Patch g = Patch(chunk.g, step.pitch, chunk.units, step.vectors, False)
        if self.normalize:
            self.backprop_normalization(step, chunk)
        if self.per_feature:
            return backprop_basis(g, chunk.q, chunk.h, NULL, NULL, self.basis)
        return backprop_basis(
            g, chunk.q, chunk.h, self.beta + chunk.first, by_beta + chunk.first, self.basis
        )

    cdef inline void backprop_normalization(self, const Step* step, Chunk chunk) noexcept nogil:
        """Subtract the term that all units share. A capped exponent has no gradient."""
        cdef const real* shared_grad = step.scratch + self.k * step.pitch
        cdef idx j, lane, at
        cdef vec beta, g
        for j in range(chunk.units):
            beta = splat(1 if self.per_feature else self.beta[chunk.first + j])
            for lane from 0 <= lane < step.vectors * LANES by LANES:
                at = j * step.pitch + lane
                g = load(chunk.g + at) - load(shared_grad + lane)
                g = if_less(splat(REAL_MAX), beta * load(chunk.q + at), splat(0), g)
                store(chunk.g + at, g)

    cdef void merge_section(self, const Step* step, idx section, bint backward) noexcept nogil:
        cdef real* sums = self.section_sums(step, section)
        cdef idx lane, pitch = step.pitch, least = (self.k + 1) * pitch
        if backward:
            if step.dx != NULL:
                add_to(step.dx, sums, self.inputs * pitch)
            return
        if self.normalize:
            for lane from 0 <= lane < step.vectors * LANES by LANES:
                self.lower_least(step.scratch + lane, pitch, load(sums + least + lane))
                self.lower_least(sums + lane, pitch, load(step.scratch + least + lane))
        add_to(step.scratch, sums, least)

    cdef void run_section(self, const Sections* job, idx section, int member) noexcept nogil:
        if job.backward:
            self.backward_section(job, section, member)
        else:
            self.forward_section(job.step, section, member)

    cdef void run_sections(self, const Step* step, bint backward) noexcept nogil:
        cdef Sections job = Sections(<void*>self, step, backward, NULL, NULL)
        cdef real* room = step.scratch + self.rows_of_sums(step) * step.pitch
        cdef idx section
        if backward:
            job.dy_by_rows = lay_by_rows(room, step.dy, self.k, step.rows, step.pitch)
            room += room_by_rows(self.k) * step.pitch
        if backward and step.dx == NULL and self.units > TILE_ROWS and self.expanded is None:
            job.x_by_rows = lay_by_rows(room, step.x, self.inputs, step.rows, step.pitch)
        if step.threads > 1:
            run_team(sections_task, &job, step.threads)
        for section in range(self.sections()):
            if step.threads == 1:
                self.run_section(&job, section, 0)
            if section > 0:
                self.merge_section(step, section, backward)

    cdef void forward(self, const Step* step) noexcept nogil:
        if self.expanded is not None:
            self.expanded.move_x(self.for_expansion(step))
        self.run_sections(step, False)
        barrier_wait(step.partners)
        if step.partners.size == 1 and not self.normalize:
            self.write_outputs(step[0], 1, False)
        else:
            self.write_outputs(step[0], step.partners.size, self.normalize)

    cdef inline void write_outputs(self, Step step, int partners, bint normalize) noexcept nogil:
        """y = (the partners' sums) / (the sum of h, if normalised) + bias"""
        cdef const real* total = step.scratch + self.k * step.pitch
        cdef const real* sums = step.scratch - step.partners.member * step.partner_stride
        cdef idx o, lane, partner
        cdef vec y, bias
        for o in range(self.k):
            bias = splat(self.bias[o])
            for lane from 0 <= lane < step.vectors * LANES by LANES:
                y = load(sums + o * step.pitch + lane)
                for partner in range(1, partners):
                    y += load(sums + partner * step.partner_stride + o * step.pitch + lane)
                if normalize:
                    y /= load(total + lane)
                store(step.y + o * step.pitch + lane, y + bias)

    cdef void backward(self, const Step* step) noexcept nogil:
        cdef real* total = step.scratch + self.k * step.pitch
        cdef idx o, lane, at
        cdef vec inverse, shared_grad
        if step.partners.member == 0:
            add_row_totals(
                step.gradient + self.parameter_count - self.k, step.dy, self.k,
                step.pitch, step.vectors,
            )
        if self.normalize:
            # y = sums / total, so the gradient by h[j] is dy . (weights[j] - y) / total. Its second
            # term is the same for all units, and is stored over `total`.
            for lane from 0 <= lane < step.vectors * LANES by LANES:
                inverse = splat(1) / load(total + lane)
                shared_grad = splat(0)
                for o in range(self.k):
                    at = o * step.pitch + lane
                    store(step.dy + at, load(step.dy + at) * inverse)
                    shared_grad += load(step.dy + at) * load(step.scratch + at)
                store(total + lane, shared_grad * inverse)
        self.run_sections(step, True)


cdef void sections_task(void* raw, Team team) noexcept nogil:
    cdef const Sections* job = <Sections*>raw
    cdef idx section
    while claim(team, Span(0, (<Radial>job.layer).sections()), &section):
        (<Radial>job.layer).run_section(job, section, team.member)


cdef cnp.ndarray as_real_matrix(value):
    """`value` as a C matrix of the engine's precision. A scalar or a vector becomes one column."""
    cdef cnp.ndarray array = cnp.PyArray_FROMANY(
        value, REAL_KIND, 0, 2, cnp.NPY_ARRAY_CARRAY_RO | cnp.NPY_ARRAY_FORCECAST
    )
    cdef cnp.npy_intp[2] column = [cnp.PyArray_SIZE(array), 1]
    cdef cnp.PyArray_Dims shape = cnp.PyArray_Dims(&column[0], 2)
    return array if array.ndim == 2 else cnp.PyArray_Newshape(array, &shape, cnp.NPY_CORDER)


def fixed_radial(centers, beta, weights, bias, bint normalize, str basis):
    """A `Radial` that won't be trained, from parameters in any dtype and in their public shapes."""
    cdef cnp.ndarray center_matrix = as_real_matrix(centers), beta_matrix = as_real_matrix(beta)
    if beta_matrix.shape[0] == 1:
        beta_matrix = cnp.PyArray_Repeat(beta_matrix, center_matrix.shape[0], 0)
    if weights is not None:
        weights, bias = as_real_matrix(weights), as_real_matrix(bias)
    return Radial(center_matrix, beta_matrix, weights, bias, normalize, True, basis)
