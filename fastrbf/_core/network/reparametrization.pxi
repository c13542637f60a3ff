# A reparametrisation computes a layer's parameters from the flat vector that the solvers see, once
# for each update. Its `backprop` turns the layer's gradient into that of the flat vector, in place.
# Uses support, kernels, layers, radial and chain.

cdef class Reparametrization:
    cdef idx flat_stop  # one past the last entry that it uses in the flat vector

    cdef void prepare(self, const real* flat, Chain chain, Team team) noexcept nogil:
        pass

    cdef void backprop(self, const real* flat, Chain chain, Team team) noexcept nogil:
        """Apply the chain rule to this thread's gradient. The threads' results are added later."""


@cython.final
cdef class ScaledMix(Reparametrization):
    """weights[f, o] = exp(s[f]) * (base[f, o] + a[f, o]), with `a` in the layer's own place."""

    cdef Dense layer
    cdef real[:, ::1] weights
    cdef const real[:, ::1] base
    cdef idx scales_at

    def __init__(
        self, Dense layer not None, real[:, ::1] weights not None,
        const real[:, ::1] base not None, size_t scales_at,
    ):
        require(
            weights.shape[0] == base.shape[0] == layer.inputs
            and weights.shape[1] == base.shape[1] == layer.outputs,
            "the mix doesn't fit its layer",
        )
        self.layer, self.weights, self.base, self.scales_at = layer, weights, base, scales_at
        self.flat_stop = scales_at + layer.inputs

    cdef void prepare(self, const real* flat, Chain chain, Team team) noexcept nogil:
        cdef Span mine = share(team, 0, self.layer.inputs, 1)
        cdef idx f, o, width = self.layer.outputs
        cdef const real* change = flat + self.layer.first_parameter
        cdef const real* base = &self.base[0, 0]
        cdef real* weights = &self.weights[0, 0]
        cdef real scale
        for f in range(mine.start, mine.stop):
            scale = exp(flat[self.scales_at + f])
            for o in range(f * width, (f + 1) * width):
                weights[o] = scale * (base[o] + change[o])

    cdef void backprop(self, const real* flat, Chain chain, Team team) noexcept nogil:
        cdef real* gradient = chain.spaces[team.member].gradient
        cdef real* row
        cdef idx f, o, width = self.layer.outputs
        cdef int lanes
        cdef vec scale, total, by_weights
        for f in range(self.layer.inputs):
            row = gradient + self.layer.first_parameter + f * width
            scale, total = splat(exp(flat[self.scales_at + f])), splat(0)
            for o from 0 <= o < width by LANES:
                lanes = min(width - o, <idx>LANES)
                by_weights = load_first(row + o, lanes)
                total += by_weights * load_first(&self.weights[f, o], lanes)
                store_first(row + o, by_weights * scale, lanes)
            gradient[self.scales_at + f] += lane_sum(total)


@cython.final
cdef class LogWidths(Reparametrization):
    """beta[j, f] = exp(s + b[j] + u[j, f]): `u` in the layer's own place, then `b` and `s`."""

    cdef Radial layer
    cdef real[:, ::1] beta
    cdef idx units_at

    def __init__(self, Radial layer not None, real[:, ::1] beta not None, size_t units_at):
        require(
            beta.shape[0] == layer.units > 0 and beta.shape[1] == layer.beta_columns > 0,
            "beta doesn't fit its layer",
        )
        self.layer, self.beta, self.units_at = layer, beta, units_at
        self.flat_stop = units_at + layer.units + 1

    cdef inline idx own_place(self) noexcept nogil:
        return self.layer.first_parameter + self.layer.units * self.layer.inputs

    cdef void prepare(self, const real* flat, Chain chain, Team team) noexcept nogil:
        cdef Span mine = share(team, 0, self.layer.units, LANES)
        cdef idx j, f, width = self.layer.beta_columns
        cdef const real* u = flat + self.own_place()
        cdef real* beta = &self.beta[0, 0]
        cdef real shared = flat[self.units_at + self.layer.units]
        cdef vec common
        cdef int lanes
        for j in range(mine.start, mine.stop):
            common = splat(shared + flat[self.units_at + j])
            for f from j * width <= f < (j + 1) * width by LANES:
                lanes = min((j + 1) * width - f, <idx>LANES)
                store_first(beta + f, load_first(u + f, lanes) + common, lanes)
        beta += mine.start * width
        exponentiate_run(beta, (mine.stop - mine.start) * width)

    cdef void backprop(self, const real* flat, Chain chain, Team team) noexcept nogil:
        cdef real* gradient = chain.spaces[team.member].gradient
        cdef real* by_u = gradient + self.own_place()
        cdef const real* beta = &self.beta[0, 0]
        cdef idx first, j, f, count, units = self.layer.units, width = self.layer.beta_columns
        cdef vec partials[CHUNK]
        cdef vec total, everything = splat(0)
        cdef Span mine = chain.own_units(units, team)
        for f in range(mine.start * width, mine.stop * width):
            by_u[f] *= beta[f]
        for first from mine.start <= first < mine.stop by CHUNK:
            count = min(mine.stop - first, <idx>CHUNK)
            for j in range(count):
                total = splat(0)
                for f from 0 <= f < width by LANES:
                    total += load_first(by_u + (first + j) * width + f, min(width - f, <idx>LANES))
                partials[j] = total
                everything += total
            fold_into(gradient + self.units_at + first, partials, count, 1, NULL)
        gradient[self.units_at + units] += lane_sum(everything)


@cython.final
cdef class AnchoredCenters(Reparametrization):
    """centers = (anchors, put through the layers from `first` on) + offsets.

    So the centres move with the data while the map is learned. The offsets are in the layer's own
    place; the layer before it is linear. This must be the last reparametrisation.
    """

    cdef Radial layer
    cdef real[:, ::1] centers
    cdef const real[:, ::1] anchors
    cdef Span layers

    def __init__(
        self, tuple layers not None, size_t first, real[:, ::1] centers not None,
        const real[:, ::1] anchors not None,
    ):
        self.layers = Span(first, len(layers) - 1)
        require(self.layers.start < self.layers.stop, "the anchors go through no layer")
        self.layer, self.centers, self.anchors = layers[self.layers.stop], centers, anchors
        require(
            (<Dense?>layers[self.layers.stop - 1]).activation == IDENTITY
            and centers.shape[0] == anchors.shape[0] == self.layer.units > 0
            and centers.shape[1] == self.layer.inputs
            and anchors.shape[1] == (<Layer?>layers[first]).inputs,
            "the anchors don't fit their layers",
        )

    cdef void map_anchors(self, Chain chain, Workspace* space, Span units, idx stop) noexcept nogil:
        cdef Rows rows = real_rows(&self.anchors[0, 0], self.layer.units, self.anchors.shape[1])
        cdef idx count = units.stop - units.start
        read_block(space.steps[self.layers.start].x, chain.pitch, &rows, units.start, count)
        chain.forward(space, Span(self.layers.start, stop), count)

    cdef void prepare(self, const real* flat, Chain chain, Team team) noexcept nogil:
        cdef Span mine = share(team, 0, self.layer.units, LANES), units = Span(0, mine.start)
        cdef Workspace* space = chain.spaces + team.member
        cdef idx count, d = self.layer.inputs
        cdef real* centers
        barrier_wait(team)  # for the map's own parameters
        while units.stop < mine.stop:
            units = Span(units.stop, min(units.stop + chain.rows, mine.stop))
            count, centers = units.stop - units.start, &self.centers[units.start, 0]
            self.map_anchors(chain, space, units, self.layers.stop)
            write_block(centers, d, space.steps[self.layers.stop].x, chain.pitch, d, count)
            add_to(centers, flat + self.layer.first_parameter + units.start * d, count * d)

    cdef void backprop(self, const real* flat, Chain chain, Team team) noexcept nogil:
        cdef Span mine = share(team, 0, self.layer.units, LANES), units = Span(0, mine.start)
        cdef Workspace* space = chain.spaces + team.member
        cdef Step* step = space.steps + self.layers.stop
        cdef idx count, d = self.layer.inputs
        # The linear layer's backward step doesn't read its output, so that block is spare.
        cdef Rows total = real_rows(step.x, chain.rows, d)
        cdef Span contributors = chain.contributors(team)
        cdef idx member
        if not chain.by_units:
            barrier_wait(team)  # for the others' gradients
        while units.stop < mine.stop:
            units = Span(units.stop, min(units.stop + chain.rows, mine.stop))
            count = units.stop - units.start
            clear(step.x, count * d)
            for member in range(contributors.start, contributors.stop):
                add_to(
                    step.x,
                    chain.spaces[member].gradient + self.layer.first_parameter + units.start * d,
                    count * d,
                )
            read_block(step.dx, chain.pitch, &total, 0, count)
            clear_spare_lanes(step.dx, chain.pitch, d, count)
            self.map_anchors(chain, space, units, self.layers.stop - 1)
            chain.backward(space, self.layers, count, False)
