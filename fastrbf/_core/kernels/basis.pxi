# The radial basis functions, of q = sum(beta * (x - c)**2). Below, r = sqrt(q).
# Uses no other file.
#
# To add one, give it a name in `Basis` and a branch in `evaluate_basis`. Each branch states how
# far its value and slope may be from the exact ones at a given q, in units in the last place (ULP).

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


cdef inline void evaluate_basis(
    vec* value, vec* slope, const vec* q, int count, Basis basis,
) noexcept nogil:
    """Set the value, and its derivative by q, for a constant `count` of at most EXP_BATCH vectors.

    The compiler drops whichever result is unused, and the other branches if `basis` is constant.
    A slope that is infinite at q = 0 is given as 0 there, because it only ever multiplies x - c.
    """
    cdef vec one = splat(1), half = splat(0.5)
    cdef vec s[EXP_BATCH]
    cdef int i
    for i in range(count):
        value[i] = q[i]
    if basis == GAUSSIAN:  # 2 ULP
        vexp_minus(value, count)
        for i in range(count):
            slope[i] = -value[i]
    elif basis == MATERN12:  # 4 + r ULP, where r comes from rounding the exponent
        matern_decay(value, s, 1, count)
        for i in range(count):
            slope[i] = zero_at_center(q[i], -half * value[i] / s[i])
    elif basis == MATERN32:  # 4 + 2 s ULP
        matern_decay(value, s, 3, count)
        for i in range(count):
            slope[i] = splat(-1.5) * value[i]
            value[i] *= one + s[i]
    elif basis == MATERN52:  # 4 + 2 s ULP
        matern_decay(value, s, 5, count)
        for i in range(count):
            slope[i] = splat(-5.0 / 6) * (one + s[i]) * value[i]
            value[i] *= one + s[i] * (one + s[i] * splat(1.0 / 3))
    elif basis == INVERSE_QUADRATIC:  # 2 ULP; the slope 4
        for i in range(count):
            value[i] = one / (one + rounded(q[i]))
            slope[i] = -value[i] * value[i]
    elif basis == INVERSE_MULTIQUADRIC:  # 2 ULP; the slope 8
        for i in range(count):
            value[i] = one / vsqrt(one + rounded(q[i]))
            slope[i] = -half * value[i] * value[i] * value[i]
    elif basis == MULTIQUADRIC:  # 2 ULP
        for i in range(count):
            value[i] = -vsqrt(one + rounded(q[i]))
            slope[i] = half / value[i]
    elif basis == LINEAR:  # 2 ULP
        for i in range(count):
            value[i] = -vsqrt(q[i])
            slope[i] = zero_at_center(q[i], half / value[i])
    elif basis == THIN_PLATE_SPLINE:  # 4 ULP; the slope, which has a root, 4 ULP of |log r| + 1/2
        vlogs(value, count)
        for i in range(count):
            slope[i] = zero_at_center(q[i], half * value[i] + half)
            value[i] *= half * q[i]
    elif basis == CUBIC:  # 2 ULP
        for i in range(count):
            value[i] = q[i] * vsqrt(q[i])
            slope[i] = splat(1.5) * vsqrt(q[i])
    else:  # QUINTIC, 3 ULP
        for i in range(count):
            value[i] = -q[i] * (q[i] * vsqrt(q[i]))
            slope[i] = splat(-2.5) * (q[i] * vsqrt(q[i]))


cdef inline vec zero_at_center(vec q, vec slope) noexcept nogil:
    return if_equal(q, splat(0), splat(0), slope)


cdef inline void matern_decay(vec* q, vec* s, real twice_nu, int count) noexcept nogil:
    """s = sqrt(2 nu q), and q becomes exp(-s). s is capped so that s**2 exp(-s) is never NaN."""
    cdef int i
    for i in range(count):
        s[i] = vmin(splat(1000), vsqrt(splat(twice_nu) * q[i]))
        q[i] = s[i]
    vexp_minus(q, count)


cdef inline void basis_values(vec* q, int count, Basis basis) noexcept nogil:
    """The values in place. A batch is quicker than its vectors one by one."""
    cdef vec value[EXP_BATCH]
    cdef vec slope[EXP_BATCH]
    cdef int i
    evaluate_basis(value, slope, q, count, basis)
    for i in range(count):
        q[i] = value[i]


cdef inline vec basis_value(vec q, Basis basis) noexcept nogil:
    basis_values(&q, 1, basis)
    return q


cdef inline vec basis_slope(vec q, Basis basis) noexcept nogil:
    cdef vec value, slope
    evaluate_basis(&value, &slope, &q, 1, basis)
    return slope
