# Describes a parameter's gradient as a sum over a block's rows. row_sums.pxi computes it.
# Uses no other file.

# Below, j is a unit, f is a feature, the sums run over the rows, and t = g[j] * (x[f] - c[j, f]).
cdef enum GradientKind:
    # grad[j, f] += sum(g[j] * x[f])
    OUTER_PRODUCT
    # grad[j, f] += sum(t);  dx[f] -= t
    CENTER_GRAD
    # grad[j, f] += beta * sum(t);  grad_beta[j, f] -= sum(t * (x - c)) / 2;  dx[f] -= beta * t
    CENTER_AND_WIDTH_GRAD


cdef struct RowSums:
    GradientKind kind
    idx units
    idx features
    idx rows
    idx pitch  # of the blocks g, x and dx
    const real* g  # in: a block of `units`
    const real* x  # in: a block of `features`
    const real* x_by_rows  # in: x transposed by `lay_by_rows`, or NULL
    const real* centers  # in: (units, features)
    const real* beta  # in: (units, features)
    real* dx  # in and out: a block like x, or NULL
    real* grad  # in and out: (units, features), by the centres or by a matrix of weights
    real* grad_beta  # in and out: (units, features)


cdef inline void prefetch_parameters(const RowSums* job, idx at, GradientKind kind) noexcept nogil:
    """The tiles jump from unit to unit, a stride that the hardware's prefetcher doesn't follow."""
    prefetch(job.grad + at)
    if kind != OUTER_PRODUCT:
        prefetch(job.centers + at)
    if kind == CENTER_AND_WIDTH_GRAD:
        prefetch(job.beta + at)
        prefetch(job.grad_beta + at)
