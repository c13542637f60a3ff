# The radial basis functions, of q = sum(beta * (x - c)**2). Below, r = sqrt(q).
# Uses no other file.
#
# To add one, give it a name in `Basis` and a branch in `basis_at`. Each branch states how far its
# value and its slope may be from the exact ones at the given q, in units in the last place (ULP).

cpdef enum Basis:
    GAUSSIAN
    MATERN12
    MATERN32
    MATERN52
    INVERSE_QUADRATIC
    INVERSE_MULTIQUADRIC
    MULTIQUADRIC
    LINEAR
    THIN_PLATE_SPLINE
    CUBIC
    QUINTIC

BASES = {name.lower(): int(basis) for name, basis in Basis.__members__.items()}

cdef enum:
    EXP_WORK = 16  # vector operations in an exponential, or in any basis function


cdef struct BasisAt:
    vec value
    vec slope  # the derivative by q


cdef inline BasisAt basis_at(vec q, Basis basis) noexcept nogil:
    """The compiler drops whichever half is unused, and the other branches if `basis` is constant.

    A slope that is infinite at q = 0 is given as 0 there, because it only ever multiplies x - c.
    """
    cdef vec one = splat(1), half = splat(0.5), value, slope, s, decay, log_r
    if basis == GAUSSIAN:  # 2 ULP
        value = vexp(-q)
        slope = -value
    elif basis == MATERN12:  # 4 + r ULP, where r comes from rounding the exponent
        s = vsqrt(q)
        value = vexp(-s)
        slope = zero_at_center(q, -half * value / s)
    elif basis == MATERN32:  # 4 + 2 s ULP
        s = matern_distance(q, 3)
        decay = vexp(-s)
        value = (one + s) * decay
        slope = splat(-1.5) * decay
    elif basis == MATERN52:  # 4 + 2 s ULP
        s = matern_distance(q, 5)
        decay = vexp(-s)
        value = (one + s * (one + s * splat(1.0 / 3))) * decay
        slope = splat(-5.0 / 6) * (one + s) * decay
    elif basis == INVERSE_QUADRATIC:  # 2 ULP; the slope 4
        value = one / (one + q)
        slope = -value * value
    elif basis == INVERSE_MULTIQUADRIC:  # 2 ULP; the slope 8
        value = one / vsqrt(one + q)
        slope = -half * value * value * value
    elif basis == MULTIQUADRIC:  # 2 ULP
        value = -vsqrt(one + q)
        slope = half / value
    elif basis == LINEAR:  # 2 ULP
        value = -vsqrt(q)
        slope = zero_at_center(q, half / value)
    elif basis == THIN_PLATE_SPLINE:  # 4 ULP; the slope, which has a root, 4 ULP of |log r| + 1/2
        log_r = half * vlog(q)
        value = q * log_r
        slope = zero_at_center(q, log_r + half)
    elif basis == CUBIC:  # 2 ULP
        value = q * vsqrt(q)
        slope = splat(1.5) * vsqrt(q)
    else:  # QUINTIC, 3 ULP
        value = -q * (q * vsqrt(q))
        slope = splat(-2.5) * (q * vsqrt(q))
    return BasisAt(value, slope)


cdef inline vec zero_at_center(vec q, vec slope) noexcept nogil:
    return if_equal(q, splat(0), splat(0), slope)


cdef inline vec matern_distance(vec q, real twice_nu) noexcept nogil:
    """s = sqrt(2 nu) r, capped where exp(-s) is 0, so that its product with s**2 is not NaN."""
    return vmin(splat(1000), vsqrt(splat(twice_nu) * q))


cdef inline vec basis_value(vec q, Basis basis) noexcept nogil:
    return basis_at(q, basis).value


cdef inline vec basis_slope(vec q, Basis basis) noexcept nogil:
    return basis_at(q, basis).slope


cdef inline void basis_values(vec* q, int count, Basis basis) noexcept nogil:
    """`basis_value` in place, for a constant `count` of at most EXP_BATCH. A batch is quicker."""
    cdef int i
    if basis == GAUSSIAN:
        vexp_minus(q, count)
    else:
        for i in range(count):
            q[i] = basis_value(q[i], basis)
