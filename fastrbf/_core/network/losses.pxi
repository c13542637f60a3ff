# Losses with their link functions folded in, and the layers that turn logits into answers.
# Uses support, kernels and layers.

cdef enum Loss:
    SOFTMAX_LOSS
    LOGISTIC_LOSS
    SQUARED_LOSS
    ABSOLUTE_LOSS
    QUANTILE_LOSS  # the pinball loss
    POISSON_LOSS  # half the deviance; z is the logarithm of the mean
    LINEAR_LOSS  # sum(z * y): its gradient is backpropagation from y

LOSSES = {
    "softmax": SOFTMAX_LOSS, "logistic": LOGISTIC_LOSS, "squared": SQUARED_LOSS,
    "absolute": ABSOLUTE_LOSS, "quantile": QUANTILE_LOSS, "poisson": POISSON_LOSS,
    "linear": LINEAR_LOSS,
}


cdef struct Outputs:  # one vector of rows, in three blocks
    idx count
    idx pitch
    const real* z
    const real* y
    bint y_is_index
    const real* smoothing  # may be NULL
    real quantile
    real* dz


cdef inline vec largest(const real* z, idx count, idx pitch) noexcept nogil:
    cdef vec top = load(z)
    cdef idx o
    for o in range(1, count):
        top = vmax(top, load(z + o * pitch))
    return top


cdef inline vec exponentiate(
    real* out, const real* z, vec top, idx count, idx pitch
) noexcept nogil:
    """out = exp(z - top); returns its sum."""
    cdef vec value, total = splat(0)
    cdef idx o
    for o in range(count):
        value = vexp(load(z + o * pitch) - top)
        store(out + o * pitch, value)
        total += value
    return total


cdef inline vec target(Outputs out, idx o) noexcept nogil:
    if out.y_is_index:
        return if_equal(load(out.y), splat(o), splat(1), splat(0))
    return load(out.y + o * out.pitch)


cdef inline vec softmax_loss(Outputs out, vec weight) noexcept nogil:
    cdef vec top = largest(out.z, out.count, out.pitch)
    cdef vec total = exponentiate(out.dz, out.z, top, out.count, out.pitch)
    cdef vec y, mass = splat(0), loss = splat(0)
    cdef idx o
    for o in range(out.count):
        y = target(out, o)
        mass += y
        loss += if_equal(y, splat(0), y, y * (top - load(out.z + o * out.pitch)))
    cdef vec scale = mass / total
    cdef real kept = 1
    for o in range(out.count if out.smoothing != NULL else 0):
        kept -= out.smoothing[o]
    for o in range(out.count):
        y = target(out, o)
        if out.smoothing != NULL:
            y = splat(kept) * y + splat(out.smoothing[o])
        store(out.dz + o * out.pitch, weight * (scale * load(out.dz + o * out.pitch) - y))
    return loss + mass * vlog1p(total - splat(1))


cdef inline vec separable_loss(Outputs out, vec weight, Loss kind) noexcept nogil:
    cdef vec z, y, small, by_z, loss = splat(0)
    cdef idx o
    for o in range(out.count):
        z, y = load(out.z + o * out.pitch), load(out.y + o * out.pitch)
        if kind == LOGISTIC_LOSS:
            small = vexp(-vabs(z))
            by_z = if_less(z, splat(0), small, splat(1)) / (splat(1) + small) - y
            loss += (vmax(splat(0), z) - y * z) + vlog1p(small)
        elif kind == SQUARED_LOSS:
            by_z = z - y
            loss += splat(0.5) * by_z * by_z
        elif kind == ABSOLUTE_LOSS:
            by_z = if_less(y, z, splat(1), if_less(z, y, splat(-1), splat(0)))
            loss += vabs(z - y)
        elif kind == QUANTILE_LOSS:
            by_z = if_less(y, z, splat(1 - out.quantile), splat(-out.quantile))
            loss += by_z * (z - y)
            by_z = if_equal(y, z, splat(0), by_z)
        elif kind == POISSON_LOSS:
            by_z = vexp(z) - y
            loss += by_z + y * (vlog(y) - z)
        else:
            by_z = y
            loss += z * y
        store(out.dz + o * out.pitch, weight * by_z)
    return loss


cdef double block_loss(Outputs out, const real* weights, idx vectors, Loss kind) noexcept nogil:
    """The weighted sum of a block's losses; sets dz to its gradient."""
    cdef vec weight, total = splat(0)
    cdef idx v
    for v in range(vectors):
        weight = load(weights + v * LANES)
        if kind == SOFTMAX_LOSS:
            total += weight * softmax_loss(out, weight)
        else:
            total += weight * separable_loss(out, weight, kind)
        out.z += LANES
        out.y += LANES
        out.dz += LANES
    return lane_sum(total)


@cython.final
cdef class Softmax(Layer):
    """Probabilities from logits; forward only."""

    def __init__(self, idx count):
        require(count > 0, "softmax needs an input")
        self.inputs = self.outputs = count
        self.work = 2.0 * EXP_WORK * count

    cdef void forward(self, const Step* step) noexcept nogil:
        cdef idx o, lane, pitch = step.pitch
        cdef vec total
        for lane from 0 <= lane < step.vectors * LANES by LANES:
            total = exponentiate(
                step.y + lane, step.x + lane, largest(step.x + lane, self.inputs, pitch),
                self.inputs, pitch,
            )
            for o in range(self.outputs):
                store(step.y + o * pitch + lane, load(step.y + o * pitch + lane) / total)


@cython.final
cdef class Argmax(Layer):
    """The index of the first largest input; forward only."""

    def __init__(self, idx count):
        require(count > 0, "argmax needs an input")
        self.inputs, self.outputs = count, 1
        self.work = 4.0 * count

    cdef void forward(self, const Step* step) noexcept nogil:
        cdef idx o, lane
        cdef vec z, top, index
        for lane from 0 <= lane < step.vectors * LANES by LANES:
            top, index = load(step.x + lane), splat(0)
            for o in range(1, self.inputs):
                z = load(step.x + o * step.pitch + lane)
                index = if_less(top, z, splat(o), index)
                top = vmax(z, top)
            store(step.y + lane, index)
