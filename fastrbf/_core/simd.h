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

#if defined(FASTRBF_ONE_LANE)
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

/* f(i, odd) for each lane i, as a list. */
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
#define NUMBER(i, odd) i
#define LANE_NUMBERS ((bits){EACH(NUMBER, 0)})

#define INLINE static inline __attribute__((always_inline))

INLINE vec splat(real x) { vec zero = {0}; return x - zero; }
INLINE vec load(const real *p) { vec v; memcpy(&v, p, sizeof v); return v; }
INLINE void store(real *p, vec v) { memcpy(p, &v, sizeof v); }
INLINE void prefetch(const void *p) { __builtin_prefetch(p); }
INLINE bits as_bits(vec v) { bits b; memcpy(&b, &v, sizeof b); return b; }
INLINE vec as_vec(bits b) { vec v; memcpy(&v, &b, sizeof v); return v; }

/* A load for a value that is used several times, which GCC would otherwise load each time. */
INLINE vec load_once(const real *p) {
    vec v = load(p);
#ifdef X86
    __asm__("" : "+v"(v));
#endif
    return v;
}

/* v, rounded: a product in it is not fused with a later sum, as it would be only on some paths. */
INLINE vec rounded(vec v) {
#if defined(__x86_64__)
    __asm__("" : "+v"(v));
#elif defined(__aarch64__)
    __asm__("" : "+w"(v));
#endif
    return v;
}

/* The first `count` lanes (1 to LANES); memory past them is not touched. */
INLINE vec load_first(const real *p, int count) {
    if (count == LANES) return load(p);
#if VECTOR_BITS == 512
    return X86(maskz_loadu)((1u << count) - 1, p);
#elif VECTOR_BITS == 256
    return X86(maskload)(p, (__m256i)(LANE_NUMBERS < (word)count));
#else
    real lanes[LANES] = {0};
    for (int i = 0; i < LANES; i++) if (i < count) lanes[i] = p[i];
    return load(lanes);
#endif
}

INLINE void store_first(real *p, vec v, int count) {
    if (count == LANES) { store(p, v); return; }
#if VECTOR_BITS == 512
    X86(mask_storeu)(p, (1u << count) - 1, v);
#else
    real lanes[LANES];
    store(lanes, v);
    for (int i = 0; i < LANES; i++) if (i < count) p[i] = lanes[i];
#endif
}

INLINE vec blend(bits mask, vec yes, vec no) {
    return as_vec((mask & as_bits(yes)) | (~mask & as_bits(no)));
}
INLINE vec if_less(vec a, vec b, vec yes, vec no) { return blend(MASK(a < b), yes, no); }
INLINE vec if_equal(vec a, vec b, vec yes, vec no) { return blend(MASK(a == b), yes, no); }
INLINE vec vabs(vec v) { return as_vec(as_bits(v) & ((word)-1 >> 1)); }

/* Bit i is the sign of lane i. */
INLINE int sign_bits(bits b) {
#if defined(X86) && VECTOR_BITS < 512
    return X86(movemask)(as_vec(b));
#else
    word lanes[LANES], found = 0;
    memcpy(lanes, &b, sizeof b);
    for (int i = 0; i < LANES; i++) found |= lanes[i] >> (REAL_BITS - 1) << i;
    return found;
#endif
}

/* Bit i is set if a[i] > b[i]. */
INLINE int lanes_above(vec a, vec b) {
#if VECTOR_BITS == 512
    return REAL_BITS == 32 ? _mm512_cmp_ps_mask((__m512)a, (__m512)b, _CMP_GT_OQ)
        : _mm512_cmp_pd_mask((__m512d)a, (__m512d)b, _CMP_GT_OQ);
#else
    return sign_bits(MASK(a > b));
#endif
}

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

/* exp(-x) = 2^n exp(r), with r = -x - n ln 2 small and a minimax polynomial for exp(r).
 * Within 2 ULP; may be 0 below the smallest normal number; NaN and infinities as in C.
 *
 * `vexp_minus` works in place on `count` vectors, a constant of at most EXP_BATCH. Each step is
 * taken for all of them before the next, since one alone is a chain too long to keep a CPU busy. */
#define EXP_BATCH 4
#define BATCH for (int i = 0; i < count; i++)
#if REAL_BITS == 32
static const real EXP_LOWEST = -87.33654f, EXP_HIGHEST = 88.72283f;
static const real LN2_HIGH = 0.693359375f, LN2_LOW = -2.12194440e-4f;
#else
static const real EXP_LOWEST = -708.3964185322641, EXP_HIGHEST = 709.782712893384;
static const real LN2_HIGH = 6.93147180369123816490e-01, LN2_LOW = 1.90821492927058770002e-10;
#endif
static const real LOG2_E = 1.4426950408889634;
/* Adding this rounds to a whole number, and leaves that number in the low bits. */
static const real ROUNDER = 1.5 * ((word)1 << MANTISSA_BITS);

#if VECTOR_BITS == 512
/* Here n is a multiple of 1/16, and a table held in registers has the powers 2^(i/16). */
static const real POWERS[16] = {
    1.0, 1.0442737824274138, 1.0905077326652577, 1.1387886347566916,
    1.189207115002721, 1.241857812073484, 1.2968395546510096, 1.3542555469368927,
    1.4142135623730951, 1.4768261459394993, 1.5422108254079407, 1.6104903319492543,
    1.681792830507429, 1.7562521603732995, 1.8340080864093424, 1.9152065613971474,
};

INLINE void vexp_minus(vec *x, int count) {
    BATCH {
        vec capped = vmax(splat(-EXP_HIGHEST - 1), vmin(splat(-2 * EXP_LOWEST), x[i]));
        vec shifted = capped * -LOG2_E + ROUNDER / 16, n = shifted - ROUNDER / 16;
        vec r = n * -LN2_HIGH - capped - n * LN2_LOW;
#if REAL_BITS == 32
        vec power = _mm512_permutexvar_ps((__m512i)shifted, load(POWERS));
        vec p = r * 0.166668516f + 0.500016515f;
#else
        vec power = _mm512_permutex2var_pd(load(POWERS), (__m512i)shifted, load(POWERS + 8));
        vec p = (r * 1.3888593423641894e-03 + 8.333472202517447e-03) * r + 4.16666666933604e-02;
        p = (p * r + 0.16666666664408775) * r + 0.499999999999996;
#endif
        x[i] = X86(scalef)((power * r) * (p * r + 1) + power, n);
    }
}
#else
INLINE void vexp_minus(vec *x, int count) {
    /* The low bits of `shifted` are the exponent field of 2^n, which is 0 at the cap. */
    const word bias = REAL_BITS == 32 ? 127 : 1023;
    const vec rounder = splat(ROUNDER + bias), near_top = splat(ROUNDER + 2 * bias);
    vec shifted[EXP_BATCH], r[EXP_BATCH], p[EXP_BATCH];
    bits headroom = {0};
    BATCH r[i] = vmin(splat((real)0.6 - EXP_LOWEST), x[i]);
    BATCH shifted[i] = r[i] * -LOG2_E + rounder;
    BATCH r[i] = (shifted[i] - rounder) * -LN2_HIGH - r[i];
    BATCH r[i] -= (shifted[i] - rounder) * LN2_LOW;
#if REAL_BITS == 32
    BATCH p[i] = (r[i] * 1.38144544e-3f + 8.36878160e-3f) * r[i] + 4.16683945e-2f;
    BATCH p[i] = (p[i] * r[i] + 0.166665201f) * r[i] + 0.499999934f;
    BATCH p[i] = (p[i] * r[i] + 1) * r[i] + 1;
#else
    vec r2[EXP_BATCH];
    BATCH r2[i] = r[i] * r[i], p[i] = r[i] * 2.500001787495649e-08 + 2.7630381403469116e-07;
    BATCH p[i] = p[i] * r2[i] + (r[i] * 2.755758719596811e-06 + 2.480149275438578e-05);
    BATCH p[i] = p[i] * r2[i] + (r[i] * 1.9841269504898944e-04 + 1.3888888943931435e-03);
    BATCH p[i] = p[i] * r2[i] + (r[i] * 8.333333333495582e-03 + 4.166666666652915e-02);
    BATCH p[i] = p[i] * r2[i] + (r[i] * 0.1666666666666641 + 0.5000000000000011);
    BATCH p[i] = (p[i] * r2[i] + r[i]) + 1;
#endif
    BATCH headroom |= as_bits(near_top - shifted[i]);
    if (__builtin_expect(sign_bits(headroom), 0)) BATCH {  /* 2^n alone overflows */
        vec top = as_vec(as_bits(p[i]) + ((as_bits(shifted[i]) - bias) << MANTISSA_BITS));
        top = if_less(x[i], splat(-EXP_HIGHEST), splat(INFINITY), top);
        p[i] = if_less(near_top, shifted[i], top, p[i]);
        shifted[i] = if_less(near_top, shifted[i], rounder, shifted[i]);
    }
    BATCH x[i] = p[i] * as_vec(as_bits(shifted[i]) << MANTISSA_BITS);
}
#endif

INLINE vec vexp(vec x) { x = -x; vexp_minus(&x, 1); return x; }

/* 2^-x in place, like `vexp_minus`, for x >= 0 or NaN. Within 3 ULP. In base 2, x - n is exact and
 * takes no multiplication, which makes this a fifth quicker. */
INLINE void vexp2_minus(vec *x, int count) {
    static const double series[] = {
        7.038174587016142e-09, -1.0208320732119452e-07, 1.3215653638169017e-06,
        -1.5252659440897791e-05, 0.0001540352999411123, -0.0013333558225774463,
        0.009618129107983315, -0.05550410866448201, 0.240226506959091, -0.6931471805599492, 1,
    };
    const real bias = REAL_BITS == 32 ? 127 : 1023;
    vec shifted[EXP_BATCH], r[EXP_BATCH], r2[EXP_BATCH];
    BATCH r[i] = vmin(splat(bias), x[i]);
    BATCH shifted[i] = (ROUNDER + bias) - r[i];
    BATCH r[i] += shifted[i] - (ROUNDER + bias);
    BATCH r2[i] = r[i] * r[i], x[i] = splat((real)series[0]);
    for (size_t term = 1; term < sizeof series / sizeof *series; term += 2)
        BATCH x[i] = x[i] * r2[i] + (r[i] * (real)series[term] + (real)series[term + 1]);
    BATCH x[i] *= as_vec(as_bits(shifted[i]) << MANTISSA_BITS);
}

/* log x = n ln 2 + 2 atanh(s), where x = 2^n f, f is near 1, and s = (f - 1) / (f + 1).
 * Within 3 ULP for normal x > 0, and NaN for x < 0 or NaN. At 0 and infinity it stays finite, so
 * that x log x is right there. It works in place on a batch, like `vexp_minus`. */
INLINE void vlogs(vec *x, int count) {
    const bits root_half = as_bits(splat((real)0.7071067811865476));
    const word bias = REAL_BITS == 32 ? 127 : 1023;
    vec n[EXP_BATCH], s[EXP_BATCH], z[EXP_BATCH], p[EXP_BATCH];
    BATCH {
        bits moved = as_bits(x[i]) + (as_bits(splat(1)) - root_half);
        vec f = as_vec((moved & (((word)1 << MANTISSA_BITS) - 1)) + root_half);
        s[i] = (f - 1) / (f + 1);
        n[i] = as_vec(as_bits(splat(ROUNDER)) + (moved >> MANTISSA_BITS)) - (ROUNDER + bias);
        n[i] = as_vec(as_bits(n[i]) | ~MASK(x[i] >= 0));
    }
    BATCH z[i] = s[i] * s[i];
#if REAL_BITS == 32
    BATCH p[i] = (z[i] * 0.295799494f + 0.399887806f) * z[i] + 0.66666685f;
#else
    BATCH p[i] = (z[i] * 0.14616449685043406 + 0.15331721600556042) * z[i] + 0.18182889125261723;
    BATCH p[i] = (p[i] * z[i] + 0.2222221113479508) * z[i] + 0.28571428625975487;
    BATCH p[i] = (p[i] * z[i] + 0.39999999999899505) * z[i] + 0.666666666666667;
#endif
    BATCH x[i] = n[i] * (real)0.6931471805599453 + s[i] * (p[i] * z[i] + 2);
}

INLINE vec vlog(vec x) { vlogs(&x, 1); return x; }

/* log(1 + x) for finite x >= 0, within 4 ULP. The second term restores what 1 + x rounds away. */
INLINE vec vlog1p(vec x) {
    vec u = x + 1;
    return vlog(u) + (x - (u - 1)) / u;
}
