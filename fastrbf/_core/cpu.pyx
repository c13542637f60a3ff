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
