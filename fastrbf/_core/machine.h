/* What the core asks of the CPU and of OpenMP. */
#include <stdint.h>

#ifdef _OPENMP
#include <omp.h>
#define HAS_OPENMP 1
/* A forked child has none of the pool's threads, and would wait for them forever. A hard pause
 * would crash LLVM's runtime while another thread is in a parallel call. */
static inline void release_thread_pool(void) { omp_pause_resource_all(omp_pause_soft); }
#else
#define HAS_OPENMP 0
static inline void release_thread_pool(void) {}
static inline void omp_set_num_threads(int threads) {}
static inline int omp_get_thread_num(void) { return 0; }
static inline int omp_get_num_threads(void) { return 1; }
static inline int omp_get_max_threads(void) { return 1; }
static inline int omp_get_thread_limit(void) { return 1; }
static inline int omp_get_num_procs(void) { return 1; }
#endif

/* Not __x86_64__: a universal build for macOS has an x86 half, but only baseline engines. */
#ifdef FASTRBF_X86_ISAS
#define CPU_HAS(feature) __builtin_cpu_supports(feature)
#else
#define CPU_HAS(feature) 0
#endif

#ifdef __x86_64__
#define FLUSH_TO_ZERO 0x8000
static inline void relax(void) { __builtin_ia32_pause(); }
static inline uint64_t float_mode(void) { return __builtin_ia32_stmxcsr(); }
static inline void set_float_mode(uint64_t mode) { __builtin_ia32_ldmxcsr((unsigned)mode); }
#else
/* Arm cores compute subnormal numbers at full speed. */
#define FLUSH_TO_ZERO 0
static inline void relax(void) { for (int i = 0; i < 32; i++) __asm__ volatile(""); }
static inline uint64_t float_mode(void) { return 0; }
static inline void set_float_mode(uint64_t mode) {}
#endif

#include "barrier.h"

/* How much of one thread's share of the work is taken. */
typedef struct { uint64_t taken; } __attribute__((aligned(64))) Tally;

static inline uint64_t peek(Tally *tally) { return __atomic_load_n(&tally->taken, __ATOMIC_RELAXED); }
static inline uint64_t take(Tally *tally, uint64_t amount) {
    return __atomic_fetch_add(&tally->taken, amount, __ATOMIC_RELAXED);
}

static inline int cpu_has_avx2(void) { return CPU_HAS("avx2") && CPU_HAS("fma"); }
static inline int cpu_has_avx512(void) { return CPU_HAS("avx512f") && CPU_HAS("avx512dq"); }

#if defined(__clang__)
#define COMPILER "clang " __clang_version__
#else
#define COMPILER "gcc " __VERSION__
#endif
