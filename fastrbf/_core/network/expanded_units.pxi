# Expanded distances (see expansion.pxi) between a layer's units and a block of rows, and the
# centres' gradient in the same form.
# Uses support, kernels and layers.

cdef enum:
    MIN_ROWS_TO_CACHE_CENTERS = 256


cdef void add_pair_directly(
    real* grad, real* dx, idx pitch, real g, const real* x, const real* center, idx d,
) noexcept nogil:
    """grad[f] += t and dx[f * pitch] -= t, where t = g * (x[f] - center[f]). `dx` may be NULL."""
    cdef idx f
    for f in range(d):
        grad[f] += g * (x[f] - center[f])
    for f in range(d if dx != NULL else 0):
        dx[f * pitch] -= g * (x[f] - center[f])


cdef inline bint any_cancelled(const real* q, real norm, Points x, Origin origin) noexcept nogil:
    cdef idx first
    cdef int found = 0
    for first from 0 <= first < x.count by LANES:
        found |= cancelled_lanes(load(q + first), splat(norm) + load(x.norms + first), origin)
    return found != 0


@cython.final
cdef class ExpandedUnits:
    """Fixed centres, and the origin about which distances from them are expanded.

    "Moved" means less the origin. The scratch rows are: x's norms; x by rows; x moved, by rows and
    as a block; each unit's sum of g; and for each thread, a patch of moved centres and their norms.
    """

    cdef Scratch origin_memory, table_memory
    cdef Origin origin
    cdef Points centers  # `moved` is NULL until there is a table of them

    @staticmethod
    cdef ExpandedUnits of(const real* centers, idx units, idx features):
        """None, if direct differences suit these centres better."""
        cdef Origin origin
        cdef Scratch memory = choose_origin(&origin, real_rows(centers, units, features))
        if memory is None:
            return None
        cdef ExpandedUnits self = ExpandedUnits.__new__(ExpandedUnits)
        self.centers = Points(centers, features, units, NULL, NULL)
        self.origin, self.origin_memory = origin, memory
        return self

    cdef int expect(self, idx rows) except -1:
        """For many rows, move the centres once and not for each block. The bits are the same."""
        cdef idx room = row_room(self.origin.features)
        if rows >= MIN_ROWS_TO_CACHE_CENTERS and self.table_memory is None:
            self.table_memory = allocate(1, self.centers.count * (room + 1))
            self.centers.moved = self.table_memory.data
            self.centers.norms = self.centers.moved + self.centers.count * room
            move_points(self.centers, self.origin)
        return 0

    cdef inline idx rows_before(self, Step step, int member) noexcept nogil:
        cdef idx room = row_room(self.origin.features)
        return (
            1 + 3 * room + ceil_div(self.centers.count, step.pitch)
            + member * ceil_div(PATCH_ROWS * (room + 1), step.pitch)
        )

    cdef inline real* g_totals(self, Step step) noexcept nogil:
        return step.scratch + (1 + 3 * row_room(self.origin.features)) * step.pitch

    cdef inline idx rows(self, const Step* step) noexcept nogil:
        return self.rows_before(step[0], step.threads)

    cdef inline Points x(self, Step step, bint as_block) noexcept nogil:
        cdef idx room = row_room(self.origin.features)
        cdef real* given = step.scratch + step.pitch
        cdef real* moved = given + (1 + as_block) * room * step.pitch
        return Points(given, room, step.vectors * LANES, moved, step.scratch)

    cdef void move_x(self, Step step) noexcept nogil:
        cdef Points x = self.x(step, False)
        write_block(<real*>x.given, x.pitch, step.x, step.pitch, self.origin.features, x.count)
        move_into_block(self.x(step, True).moved, step.pitch, x, self.origin)

    cdef Points units(self, Step step, idx first, idx count, int member) noexcept nogil:
        cdef idx d = self.origin.features, room = row_room(d)
        cdef Points units = Points(self.centers.given + first * d, d, count, NULL, NULL)
        if self.centers.moved != NULL:
            units.moved, units.norms = self.centers.moved + first * room, self.centers.norms + first
        else:
            units.moved = step.scratch + self.rows_before(step, member) * step.pitch
            units.norms = units.moved + count * room
            move_points(units, self.origin)
        return units

    cdef void measure(self, Step step, Patch q, idx first, int member) noexcept nogil:
        expand(q, self.units(step, first, q.rows, member), self.x(step, True), self.origin)

    cdef void add_input_grad(self, Step step, RowSums sums, Points units) noexcept nogil:
        """dx -= sum(g (x - c)) = (x - o) sum(g) - sum(g (c - o)), summing over the units."""
        cdef const real* x = self.x(step, True).moved
        cdef idx j, lane, at, d = self.origin.features
        cdef vec total
        for lane from 0 <= lane < step.vectors * LANES by LANES:
            total = splat(0)
            for j in range(units.count):
                total += load(sums.g + j * step.pitch + lane)
            for at from lane <= at < d * step.pitch by step.pitch:
                store(sums.dx + at, load(sums.dx + at) - total * load(x + at))
        contract(
            Contraction(
                term=PRODUCT, depth=units.count, a=units.moved, a_row=1, a_step=row_room(d),
                b=sums.g, b_step=step.pitch, beta=NULL,
            ),
            Patch(sums.dx, step.pitch, d, step.vectors, True),
        )

    cdef void add_center_grad(
        self, Step step, RowSums sums, real* g, const real* q, idx first_unit, int member,
    ) noexcept nogil:
        """CENTER_GRAD as a matrix product: sum(g (x - c)) = sum(g (x - o)) - (c - o) sum(g).

        Pairs for which that would cancel are added directly, and their g is then set to 0. The
        last term would read every centre for each block, so it is left to `finish_center_grad`.
        """
        cdef Points x = self.x(step, False)
        cdef Points units = self.units(step, first_unit, sums.units, member)
        cdef idx j
        for j in range(units.count):
            if any_cancelled(q + j * step.pitch, units.norms[j], x, self.origin):
                self.add_cancelled_pairs(sums, g + j * step.pitch, q + j * step.pitch, x, units, j)
        add_row_totals(self.g_totals(step) + first_unit, g, units.count, step.pitch, step.vectors)
        if sums.dx != NULL:
            self.add_input_grad(step, sums, units)
        sums.kind, sums.x, sums.x_by_rows = OUTER_PRODUCT, self.x(step, True).moved, x.moved
        sum_rows(&sums)

    cdef void start_center_grad(self, Step step, Span units) noexcept nogil:
        clear(self.g_totals(step) + units.start, units.stop - units.start)

    cdef void finish_center_grad(self, Step step, Span units) noexcept nogil:
        """Subtract (c - o) sum(g), for all the blocks since `start_center_grad`."""
        cdef const real* centers = self.centers.given
        cdef const real* origin = self.origin.at
        cdef idx j, f, d = self.origin.features
        cdef real total
        for j in range(units.start, units.stop):
            total = self.g_totals(step)[j]
            for f in range(d if total != 0 else 0):  # c - o may have overflowed
                step.gradient[j * d + f] -= total * (centers[j * d + f] - origin[f])

    cdef void add_cancelled_pairs(
        self, RowSums sums, real* g, const real* q, Points x, Points units, idx j,
    ) noexcept nogil:
        cdef idx first, lane, d = self.origin.features
        cdef int cancelled
        for first from 0 <= first < x.count by LANES:
            cancelled = cancelled_lanes(
                load(q + first), splat(units.norms[j]) + load(x.norms + first), self.origin
            )
            for lane in range(first, first + LANES if cancelled else first):
                if cancelled >> (lane - first) & 1:
                    add_pair_directly(
                        sums.grad + j * d, sums.dx + lane if sums.dx != NULL else NULL, sums.pitch,
                        g[lane], x.given + lane * x.pitch, units.given + j * d, d,
                    )
                    g[lane] = 0
