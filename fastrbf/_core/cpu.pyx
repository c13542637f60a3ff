"""Facts about the CPU and the build; compiled for the baseline, so safe to import anywhere."""

from fastrbf._core cimport machine

OPENMP = machine.HAS_OPENMP
COMPILER = machine.COMPILER.decode().strip()


def available_isas():
    """The instruction sets that this CPU runs, widest first."""
    runs = {"avx512": machine.cpu_has_avx512(), "avx2": machine.cpu_has_avx2(), "baseline": True}
    return [isa for isa in runs if runs[isa]]


def release_threads():
    """End OpenMP's idle threads; the next parallel call starts new ones."""
    machine.release_thread_pool()


def limit_threads(int threads):
    """Limit the parallel calls of the calling thread, and of no other."""
    machine.omp_set_num_threads(threads)


machine.omp_get_max_threads()  # LLVM's runtime reads its environment variables on first use
