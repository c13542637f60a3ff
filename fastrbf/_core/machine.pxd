from libc.stdint cimport uint64_t


cdef extern from "machine.h" nogil:
    const bint HAS_OPENMP
    const char* COMPILER
    const uint64_t FLUSH_TO_ZERO
    bint cpu_has_avx2()
    bint cpu_has_avx512()
    uint64_t float_mode()
    void set_float_mode(uint64_t mode)
    ctypedef struct Barrier:
        pass
    ctypedef struct Tally:
        uint64_t taken

    uint64_t peek(Tally* tally)
    uint64_t take(Tally* tally, uint64_t amount)
    void open_barrier(Barrier* barrier, bint in_turns)
    void join_barrier(Barrier* barrier)
    void leave_barrier(Barrier* barrier)
    double wall_seconds()
    double thread_seconds()
    void close_barrier(Barrier* barrier)
    void pass_barrier(Barrier* barrier, int threads)
    void release_thread_pool()
    void omp_set_num_threads(int threads)
    int omp_get_thread_num()
    int omp_get_num_threads()
    int omp_get_max_threads()
    int omp_get_thread_limit()
    int omp_get_num_procs()
