# The smooth functions of each feature alone that begin the default network.
# Uses support and layers.

cdef enum:
    MAX_RAMPS = 64


cdef inline vec clip(vec value, real limit) noexcept nogil:
    return vmin(splat(limit), vmax(splat(-limit), value))


cdef inline vec ramp_position(vec s, const real* ramp) noexcept nogil:
    return clip(s * splat(ramp[0]) + splat(ramp[1]), 1)


cdef inline vec ramp_value(vec u) noexcept nogil:
    """Rises from -1 to 1 in two parabolas, so its slope is continuous."""
    return u * (splat(2) - vabs(u))


cdef inline vec overshoot(vec excess, real margin) noexcept nogil:
    """The excess, eased by a parabola so that it levels off at `margin`."""
    excess = vmin(splat(2 * margin), vmax(splat(0), excess))
    return excess - excess * excess * splat(0.25 / margin)


@cython.final
cdef class Clamp(Layer):
    """y = x between two limits. Beyond them y levels off within a margin, with no kink.

    A feature's row of `limits` is (low, high, the margin below, the margin above).
    """

    cdef const real[:, ::1] limits

    def __init__(self, const real[:, ::1] limits not None):
        require(limits.shape[1] == 4, "a feature needs two limits and two margins")
        self.inputs = self.outputs = limits.shape[0]
        self.limits, self.work = limits, 12.0 * self.inputs

    cdef void forward(self, const Step* step) noexcept nogil:
        cdef idx f, at
        cdef vec x, low, high
        cdef real below, above
        for f in range(self.inputs):
            low, high = splat(self.limits[f, 0]), splat(self.limits[f, 1])
            below, above = self.limits[f, 2], self.limits[f, 3]
            for at from f * step.pitch <= at < f * step.pitch + step.vectors * LANES by LANES:
                x = load(step.x + at)
                store(
                    step.y + at,
                    vmin(high, vmax(low, x))
                    + overshoot(x - high, above) - overshoot(low - x, below),
                )

    cdef void backward(self, const Step* step) noexcept nogil:
        cdef idx f, at
        cdef vec x, past
        for f in range(self.inputs if step.dx != NULL else 0):
            for at from f * step.pitch <= at < f * step.pitch + step.vectors * LANES by LANES:
                x = load(step.x + at)
                past = vmax(
                    (x - splat(self.limits[f, 1])) / splat(2 * self.limits[f, 3]),
                    (splat(self.limits[f, 0]) - x) / splat(2 * self.limits[f, 2]),
                )
                past = vmin(splat(1), vmax(splat(0), past))
                store(step.dx + at, load(step.dy + at) * (splat(1) - past))


@cython.final
cdef class Warp(Layer):
    """y = s + sum over r of heights[r] * ramp(a[r] * s + b[r]),
    where s = gain * x / sqrt(1 + (softness * x)**2) + shift.

    A feature's row of `shapes` is (softness, gain, shift, a[0], b[0], a[1], b[1], ...).
    """

    cdef const real[:, ::1] heights, shapes
    cdef idx ramps

    def __init__(self, const real[:, ::1] heights not None, const real[:, ::1] shapes not None):
        self.inputs = self.outputs = heights.shape[0]
        self.ramps = heights.shape[1]
        require(
            shapes.shape[0] == self.inputs and shapes.shape[1] == 3 + 2 * self.ramps
            and self.ramps <= MAX_RAMPS,
            "the warp's heights don't fit its shapes",
        )
        self.heights, self.shapes = heights, shapes
        self.parameter_count = self.inputs * self.ramps
        self.work = self.inputs * (40.0 + 8 * self.ramps)

    cdef idx scratch_rows(self, const Step* step) noexcept nogil:
        return self.inputs

    cdef inline vec tail_factor(self, vec x, real softness) noexcept nogil:
        x *= splat(softness)
        return splat(1) / vsqrt(splat(1) + x * x)

    cdef void forward(self, const Step* step) noexcept nogil:
        cdef idx f, r, at
        cdef vec x, s, y
        for f in range(self.inputs):
            for at from f * step.pitch <= at < f * step.pitch + step.vectors * LANES by LANES:
                x = clip(load(step.x + at), 1e15)  # its square must not overflow
                s = x * self.tail_factor(x, self.shapes[f, 0])
                s = s * splat(self.shapes[f, 1]) + splat(self.shapes[f, 2])
                store(step.scratch + at, s)
        for f in range(self.inputs):
            for at from f * step.pitch <= at < f * step.pitch + step.vectors * LANES by LANES:
                s = load(step.scratch + at)
                y = s
                for r in range(self.ramps):
                    y += splat(self.heights[f, r]) * ramp_value(
                        ramp_position(s, &self.shapes[f, 3 + 2 * r])
                    )
                store(step.y + at, y)

    cdef void backward(self, const Step* step) noexcept nogil:
        cdef vec partials[MAX_RAMPS]
        cdef vec total
        cdef idx f, r, at
        for f in range(self.inputs):
            for r in range(self.ramps):
                total = splat(0)
                for at from f * step.pitch <= at < f * step.pitch + step.vectors * LANES by LANES:
                    total += load(step.dy + at) * ramp_value(
                        ramp_position(load(step.scratch + at), &self.shapes[f, 3 + 2 * r])
                    )
                partials[r] = total
            fold_into(step.gradient + f * self.ramps, partials, self.ramps, 1, NULL)
        if step.dx != NULL:
            self.backward_to_inputs(step)

    cdef void backward_to_inputs(self, const Step* step) noexcept nogil:
        cdef idx f, r, at
        cdef vec by_s, tail
        cdef const real* ramp
        for f in range(self.inputs):
            for at from f * step.pitch <= at < f * step.pitch + step.vectors * LANES by LANES:
                by_s = splat(1)
                for r in range(self.ramps):
                    ramp = &self.shapes[f, 3 + 2 * r]
                    by_s += splat(2 * self.heights[f, r] * ramp[0]) * (
                        splat(1) - vabs(ramp_position(load(step.scratch + at), ramp))
                    )
                # ds/dx = gain / (1 + (softness * x)**2)**1.5
                tail = self.tail_factor(clip(load(step.x + at), 1e15), self.shapes[f, 0])
                store(
                    step.dx + at,
                    load(step.dy + at) * by_s * splat(self.shapes[f, 1]) * tail * tail * tail,
                )
