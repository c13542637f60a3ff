# Cython takes both types for doubles; C gives them their true precision and width.
cdef extern from "simd.h" nogil:
    ctypedef double real
    ctypedef double vec
    enum:
        EXP_BATCH
        LANES
        REGISTERS
    const real REAL_MAX
    vec splat(real x)
    vec load(const real* p)
    vec load_once(const real* p)
    vec rounded(vec v)
    void store(real* p, vec v)
    void prefetch(const void* p)
    vec load_first(const real* p, int count)
    void store_first(real* p, vec v, int count)
    vec if_less(vec a, vec b, vec yes, vec no)
    vec if_equal(vec a, vec b, vec yes, vec no)
    int lanes_above(vec a, vec b)
    vec vabs(vec v)
    vec vmin(vec a, vec b)
    vec vmax(vec a, vec b)
    vec vsqrt(vec v)
    vec evens(vec a, vec b, int stage)
    vec odds(vec a, vec b, int stage)
    vec vexp(vec x)
    void vexp_minus(vec* x, int count)
    void vexp2_minus(vec* x, int count)
    vec vlog(vec x)
    void vlogs(vec* x, int count)
    vec vlog1p(vec x)
