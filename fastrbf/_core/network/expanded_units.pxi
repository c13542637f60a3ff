# Expanded distances (see expansion.pxi) between a layer's units and a block of rows, and the
# centres' gradient in the same form.
# Uses support, kernels and layers.

cdef enum:
    MIN_ROWS_TO_CACHE_CENTERS = 256


cdef inline void add_multiple(
    real* total, real factor, const real* a, const real* b, idx d,
) noexcept nogil:
    """total += factor * (a - b)"""
    cdef idx f
    for f in range(d):
        total[f] += factor * (a[f] - b[f])


@cython.final
cdef class ExpandedUnits:
    """Fixed centres, and the origin about which distances from them are expanded.

    "Moved" means less the origin. The scratch rows are: x's norms; x by rows; x moved, by rows and
    as a block; and for each thread, a patch of moved centres and their norms.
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
        return 1 + 3 * room + member * ceil_div(PATCH_ROWS * (room + 1), step.pitch)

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

    cdef void add_center_grad(
        self, Step step, RowSums sums, real* g, const real* q, idx first_unit, int member,
    ) noexcept nogil:
        """CENTER_GRAD as a matrix product: sum(g (x - c)) = sum(g (x - o)) - (c - o) sum(g).

        Pairs for which that would cancel are added directly, and their g is then set to 0.
        """
        cdef Points x = self.x(step, False)
        cdef Points units = self.units(step, first_unit, sums.units, member)
        cdef idx j, first, lane, d = self.origin.features
        cdef const real* center
        cdef real* by_center
        cdef vec total
        cdef int cancelled
        for j in range(units.count):
            center, by_center = units.given + j * d, sums.grad + j * d
            total = splat(0)
            for first from 0 <= first < x.count by LANES:
                cancelled = cancelled_lanes(
                    load(q + j * step.pitch + first),
                    splat(units.norms[j]) + load(x.norms + first), self.origin,
                )
                for lane in range(first, first + LANES if cancelled else first):
                    if cancelled >> (lane - first) & 1:
                        add_multiple(by_center, g[lane], x.given + lane * x.pitch, center, d)
                        g[lane] = 0
                total += load(g + first)
            add_multiple(by_center, -lane_sum(total), center, self.origin.at, d)
            g += step.pitch
        sums.kind, sums.x, sums.x_by_rows = OUTER_PRODUCT, self.x(step, True).moved, x.moved
        sum_rows(&sums)
