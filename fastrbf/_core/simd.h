/* One SIMD register of `real`, and the few operations on it that Cython cannot spell.
 * REAL_BITS picks the precision; the compiler's target flags pick the width. */
#include <float.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#if REAL_BITS == 32
typedef float real;
typedef uint32_t word;
#define REAL_MAX FLT_MAX
#define MANTISSA_BITS 23
#define X86_TYPE ps
#else
typedef double real;
typedef uint64_t word;
#define REAL_MAX DBL_MAX
#define MANTISSA_BITS 52
#define X86_TYPE pd
#endif

#define PASTE_(prefix, op, type) prefix##_##op##_##type
#define PASTE(prefix, op, type) PASTE_(prefix, op, type)

#if !defined(__GNUC__) || defined(FASTRBF_ONE_LANE)
#define VECTOR_BITS REAL_BITS
#elif defined(__AVX512F__)
#define VECTOR_BITS 512
#define X86(op) PASTE(_mm512, op, X86_TYPE)
#elif defined(__AVX2__)
#define VECTOR_BITS 256
#define X86(op) PASTE(_mm256, op, X86_TYPE)
#elif defined(__SSE2__)
#define VECTOR_BITS 128
#define X86(op) PASTE(_mm, op, X86_TYPE)
#else
#define VECTOR_BITS 128
#endif

#ifdef X86
#include <immintrin.h>
#endif

#define LANES (VECTOR_BITS / REAL_BITS)
#if VECTOR_BITS == 512 || defined(__aarch64__)
#define REGISTERS 32
#else
#define REGISTERS 16
#endif

#if LANES > 1
typedef real vec __attribute__((vector_size(VECTOR_BITS / 8)));
typedef word bits __attribute__((vector_size(VECTOR_BITS / 8)));
#define MASK(comparison) ((bits)(comparison))
#else
typedef real vec;
typedef word bits;
#define MASK(comparison) ((bits)0 - (comparison))
#endif

#ifdef __GNUC__
#define INLINE static inline __attribute__((always_inline))
#else
#define INLINE static __forceinline
#endif

INLINE vec splat(real x) { vec zero = {0}; return x - zero; }
INLINE vec load(const real *p) { vec v; memcpy(&v, p, sizeof v); return v; }
INLINE void store(real *p, vec v) { memcpy(p, &v, sizeof v); }
INLINE bits as_bits(vec v) { bits b; memcpy(&b, &v, sizeof b); return b; }
INLINE vec as_vec(bits b) { vec v; memcpy(&v, &b, sizeof v); return v; }

/* The first `count` lanes (1 to LANES); memory past them is not touched. */
#if VECTOR_BITS == 512
INLINE vec load_first(const real *p, int count) { return X86(maskz_loadu)((1u << count) - 1, p); }
INLINE void store_first(real *p, vec v, int count) { X86(mask_storeu)(p, (1u << count) - 1, v); }
#else
INLINE vec load_first(const real *p, int count) {
    real lanes[LANES] = {0};
    if (count == LANES) return load(p);
    for (int i = 0; i < LANES; i++) if (i < count) lanes[i] = p[i];
    return load(lanes);
}
INLINE void store_first(real *p, vec v, int count) {
    real lanes[LANES];
    if (count == LANES) { store(p, v); return; }
    store(lanes, v);
    for (int i = 0; i < LANES; i++) if (i < count) p[i] = lanes[i];
}
#endif

INLINE vec blend(bits mask, vec yes, vec no) {
    return as_vec((mask & as_bits(yes)) | (~mask & as_bits(no)));
}
INLINE vec if_less(vec a, vec b, vec yes, vec no) { return blend(MASK(a < b), yes, no); }
INLINE vec if_equal(vec a, vec b, vec yes, vec no) { return blend(MASK(a == b), yes, no); }
INLINE vec vabs(vec v) { return as_vec(as_bits(v) & ((word)-1 >> 1)); }

/* vmin and vmax return `b` when either argument is NaN. */
#ifdef X86
INLINE vec vmin(vec a, vec b) { return X86(min)(a, b); }
INLINE vec vmax(vec a, vec b) { return X86(max)(a, b); }
INLINE vec vsqrt(vec v) { return X86(sqrt)(v); }
#else
INLINE vec vmin(vec a, vec b) { return if_less(a, b, a, b); }
INLINE vec vmax(vec a, vec b) { return if_less(b, a, a, b); }
INLINE vec vsqrt(vec v) {
    real lanes[LANES];
    store(lanes, v);
    for (int i = 0; i < LANES; i++) lanes[i] = (real)sqrt(lanes[i]);
    return load(lanes);
}
#endif

/* Step `stage` (1, 2, 4, ... below LANES) of a transposition: the even or odd items of `a`, then
 * of `b`. Items are first the lanes within each 128 bits, then whole 128-bit groups, because
 * those are the shuffles that take one instruction. */
#if LANES > 1
#define GROUP (128 / REAL_BITS)
#define WITHIN(i, odd) \
    (i / GROUP * GROUP + 2 * i % GROUP + odd + (i % GROUP < GROUP / 2 ? 0 : LANES))
#define ACROSS(i, odd) (((i / GROUP * 2 + odd) * GROUP + i % GROUP) % (2 * LANES))
#define EACH_2(f, odd) f(0, odd), f(1, odd)
#define EACH_4(f, odd) EACH_2(f, odd), f(2, odd), f(3, odd)
#define EACH_8(f, odd) EACH_4(f, odd), f(4, odd), f(5, odd), f(6, odd), f(7, odd)
#define EACH_16(f, odd) EACH_8(f, odd), f(8, odd), f(9, odd), f(10, odd), f(11, odd), \
    f(12, odd), f(13, odd), f(14, odd), f(15, odd)
#if LANES == 16
#define EACH EACH_16
#elif LANES == 8
#define EACH EACH_8
#elif LANES == 4
#define EACH EACH_4
#else
#define EACH EACH_2
#endif
#ifdef __clang__
#define SHUFFLE(a, b, f, odd) __builtin_shufflevector(a, b, EACH(f, odd))
#else
#define SHUFFLE(a, b, f, odd) __builtin_shuffle(a, b, (bits){EACH(f, odd)})
#endif
INLINE vec evens(vec a, vec b, int stage) {
    return stage < GROUP ? SHUFFLE(a, b, WITHIN, 0) : SHUFFLE(a, b, ACROSS, 0);
}
INLINE vec odds(vec a, vec b, int stage) {
    return stage < GROUP ? SHUFFLE(a, b, WITHIN, 1) : SHUFFLE(a, b, ACROSS, 1);
}
#else
INLINE vec evens(vec a, vec b, int stage) { return a; }
INLINE vec odds(vec a, vec b, int stage) { return b; }
#endif

/* exp(x) = 2^n exp(r), n = round(x / ln 2), with a minimax polynomial for exp(r).
 * Within 2 ULP; 0 below the smallest normal number; NaN and infinities as in C. */
INLINE vec vexp(vec x) {
#if REAL_BITS == 32
    const real lowest = -87.33654f, highest = 88.72283f, rounder = 0x1.8p23f;
    vec shifted = x * 1.44269504f + rounder, n = shifted - rounder;
    vec r = x - n * 0.693359375f + n * 2.12194440e-4f;
    vec p = r * 1.38144544e-3f + 8.36878160e-3f;
    p = ((p * r + 4.16683945e-2f) * r + 0.166665201f) * r + 0.499999934f;
#else
    const real lowest = -708.3964185322641, highest = 709.782712893384, rounder = 0x1.8p52;
    vec shifted = x * 1.4426950408889634 + rounder, n = shifted - rounder;
    vec r = x - n * 6.93147180369123816490e-01 - n * 1.90821492927058770002e-10;
    vec p = r * 2.500001787495649e-08 + 2.7630381403469116e-07;
    p = (p * r + 2.755758719596811e-06) * r + 2.480149275438578e-05;
    p = (p * r + 1.9841269504898944e-04) * r + 1.3888888943931435e-03;
    p = (p * r + 8.333333333495582e-03) * r + 4.166666666652915e-02;
    p = (p * r + 0.1666666666666641) * r + 0.5000000000000011;
#endif
    p = (p * r + 1) * r + 1;
    vec result = as_vec(as_bits(p) + (as_bits(shifted) << MANTISSA_BITS));
    return blend(MASK(x <= highest), blend(MASK(x >= lowest), result, splat(0)), x + (real)INFINITY);
}

/* log(1 + x) for finite x >= 0, within 4 ULP: 1 + x = 2^n f, and log f = 2 atanh((f-1) / (f+1)). */
INLINE vec vlog1p(vec x) {
    const real rounder = (real)((word)1 << MANTISSA_BITS);
    vec u = x + 1;
    bits n = (as_bits(u) - as_bits(splat((real)0.7071067811865476))) >> MANTISSA_BITS;
    vec f = as_vec(as_bits(u) - (n << MANTISSA_BITS));
    vec s = (f - 1) / (f + 1), series = splat(0);
    for (int odd = REAL_BITS == 32 ? 9 : 21; odd > 0; odd -= 2) series = series * (s * s) + (real)2 / odd;
    vec exponent = as_vec(as_bits(splat(rounder)) + n) - rounder;
    return exponent * (real)0.6931471805599453 + (s * series + (x - (u - 1)) / u);
}
