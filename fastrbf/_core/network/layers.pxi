# A network is a chain of layers, each with a forward and a backward step over one block.
# Uses support and kernels.

cdef struct Step:
    idx rows
    idx vectors
    idx pitch
    real* x  # the layer's input and output blocks
    real* y
    real* dx  # the loss's gradients by them; dx is NULL if nobody needs it
    real* dy
    real* scratch
    idx room  # how many numbers the forward step may store for the backward step
    real* gradient  # this thread's sums, for this layer's parameters; NULL if only predicting
    int threads  # that the layer itself may use, when the rows are too few to share
    Team partners  # that each take this same block through their own share of the units
    idx partner_stride  # from one partner's scratch to the next
    bint first_block  # of a run of blocks that add to one gradient, which is read only afterwards
    bint last_block


cdef class Layer:
    """A layer's gradients lie end to end, in the order of its constructor's parameters."""

    cdef readonly idx inputs, outputs, parameter_count
    cdef idx first_parameter  # in the network's flat vector
    cdef double work  # of a forward step, for one vector of rows

    cdef int expect(self, idx rows) except -1:
        """Get ready for a pass over this many rows."""
        return 0

    cdef idx scratch_rows(self, const Step* step) noexcept nogil:
        return 0

    cdef idx sections(self) noexcept nogil:
        """How many threads could share one block."""
        return 1

    cdef idx divisible_units(self) noexcept nogil:
        """How many units partners could divide among them, if any."""
        return 0

    cdef void forward(self, const Step* step) noexcept nogil:
        pass

    cdef void backward(self, const Step* step) noexcept nogil:
        """Add to the gradient, and set dx. May overwrite dy."""


cdef inline void multiply(
    real* out, const real* weights, idx inputs, idx outputs, const real* x, const Step* step,
    bint add,
) noexcept nogil:
    """out[o] = sum over i of weights[i, o] * x[i]"""
    contract(
        Contraction(
            term=PRODUCT, depth=inputs, a=weights, a_row=1, a_step=outputs, b=x, b_step=step.pitch,
            beta=NULL,
        ),
        Patch(out, step.pitch, outputs, step.vectors, add),
    )


cdef void multiply_back(
    real* dx, real* gradient, const real* weights, idx inputs, idx outputs, const real* x,
    const real* dy_by_rows, const Step* step,
) noexcept nogil:
    """gradient[i, o] += sum over rows of x[i] * dy[o];  dx[i] = sum of weights[i, o] * dy[o]"""
    cdef RowSums sums = RowSums(
        kind=OUTER_PRODUCT, units=0, features=outputs, rows=step.rows, pitch=step.pitch, g=x,
        x=step.dy, x_by_rows=dy_by_rows, centers=NULL, beta=NULL, dx=NULL, grad=gradient,
        grad_beta=NULL,
    )
    cdef idx first
    for first from 0 <= first < inputs by PATCH_ROWS:
        sums.units = min(inputs - first, <idx>PATCH_ROWS)
        sums.g = x + first * step.pitch
        sums.grad = gradient + first * outputs
        sum_rows(&sums)
    if dx != NULL:
        contract(
            Contraction(
                term=PRODUCT, depth=outputs, a=weights, a_row=outputs, a_step=1, b=step.dy,
                b_step=step.pitch, beta=NULL,
            ),
            Patch(dx, step.pitch, inputs, step.vectors, False),
        )


cdef enum Activation:
    IDENTITY
    LOGISTIC
    TANH
    RELU

ACTIVATIONS = {"identity": IDENTITY, "logistic": LOGISTIC, "tanh": TANH, "relu": RELU}


cdef inline vec logistic(vec z) noexcept nogil:
    return splat(1) / (splat(1) + vexp(-z))


cdef inline vec activate(vec z, Activation activation) noexcept nogil:
    if activation == LOGISTIC:
        return logistic(z)
    if activation == TANH:
        return splat(2) * logistic(z + z) - splat(1)
    if activation == RELU:
        return vmax(splat(0), z)
    return z


cdef inline vec slope(vec y, Activation activation) noexcept nogil:
    """The activation's derivative, from its value."""
    if activation == LOGISTIC:
        return y * (splat(1) - y)
    if activation == TANH:
        return splat(1) - y * y
    return if_less(splat(0), y, splat(1), splat(0))


@cython.final
cdef class Dense(Layer):
    """y = activation(x @ weights + bias)"""

    cdef const real[:, ::1] weights
    cdef const real[::1] bias
    cdef bint has_bias
    cdef Activation activation

    def __init__(
        self, const real[:, ::1] weights not None, const real[::1] bias=None, activation="identity"
    ):
        self.inputs, self.outputs = weights.shape[0], weights.shape[1]
        self.has_bias = bias is not None
        require(self.inputs > 0 and self.outputs > 0, "a layer's weights are empty")
        require(
            not self.has_bias or bias.shape[0] == self.outputs, "a bias doesn't fit its weights"
        )
        self.weights, self.bias, self.activation = weights, bias, ACTIVATIONS[activation]
        self.parameter_count = (self.inputs + self.has_bias) * self.outputs
        self.work = (2.0 * self.inputs + EXP_WORK) * self.outputs

    cdef idx scratch_rows(self, const Step* step) noexcept nogil:
        return room_by_rows(self.outputs) if step.gradient != NULL else 0

    cdef void forward(self, const Step* step) noexcept nogil:
        cdef Activation activation = self.activation
        cdef idx o, lane, lanes = step.vectors * LANES
        cdef real* y
        cdef vec bias
        multiply(step.y, &self.weights[0, 0], self.inputs, self.outputs, step.x, step, False)
        if not self.has_bias and activation == IDENTITY:
            return
        for o in range(self.outputs):
            y = step.y + o * step.pitch
            bias = splat(self.bias[o] if self.has_bias else 0)
            for lane from 0 <= lane < lanes by LANES:
                store(y + lane, activate(load(y + lane) + bias, activation))

    cdef void backward(self, const Step* step) noexcept nogil:
        cdef Activation activation = self.activation
        cdef idx o, lane, lanes = step.vectors * LANES
        cdef real* dy
        cdef real* y
        if activation != IDENTITY:
            for o in range(self.outputs):
                dy, y = step.dy + o * step.pitch, step.y + o * step.pitch
                for lane from 0 <= lane < lanes by LANES:
                    store(dy + lane, load(dy + lane) * slope(load(y + lane), activation))
        multiply_back(
            step.dx, step.gradient, &self.weights[0, 0], self.inputs, self.outputs, step.x,
            lay_by_rows(step.scratch, step.dy, self.outputs, step.rows, step.pitch), step,
        )
        if self.has_bias:
            add_row_totals(
                step.gradient + self.inputs * self.outputs, step.dy, self.outputs, step.pitch,
                step.vectors,
            )
