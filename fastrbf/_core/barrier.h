/* A barrier for a team of threads, and the clocks that tell whether the team gets its CPUs. */
#include <pthread.h>
#include <time.h>

static inline double seconds_on(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}
static inline double wall_seconds(void) { return seconds_on(CLOCK_MONOTONIC); }
static inline double thread_seconds(void) { return seconds_on(CLOCK_THREAD_CPUTIME_ID); }

/* Training passes a barrier every few microseconds, so a thread first spins, for some tens of
 * microseconds. Then it sleeps, because its partner has lost its CPU. It must not just yield: that
 * would hand a busy process a whole time slice at every barrier. */
#define BARRIER_SPINS 1500

typedef struct {
    int arrived, round, sleepers, in_turns;
    pthread_mutex_t lock;
    pthread_cond_t passed;
} __attribute__((aligned(64))) Barrier;

static inline void open_barrier(Barrier *barrier, int in_turns) {
    barrier->in_turns = in_turns;
    barrier->arrived = barrier->round = barrier->sleepers = 0;
    pthread_mutex_init(&barrier->lock, NULL);
    pthread_cond_init(&barrier->passed, NULL);
}

static inline void close_barrier(Barrier *barrier) {
    pthread_cond_destroy(&barrier->passed);
    pthread_mutex_destroy(&barrier->lock);
}

/* In turns, only the thread that holds the lock runs, and it hands over at a barrier. The team then
 * needs one CPU at a time, yet does the same arithmetic. */
static inline void join_barrier(Barrier *barrier) {
    if (barrier->in_turns) pthread_mutex_lock(&barrier->lock);
}

static inline void leave_barrier(Barrier *barrier) {
    if (!barrier->in_turns) return;
    pthread_mutex_unlock(&barrier->lock);
    pthread_cond_broadcast(&barrier->passed);
}

static inline void pass_in_turn(Barrier *barrier, int threads) {
    int round = barrier->round;
    if (++barrier->arrived == threads) {
        barrier->arrived = 0;
        barrier->round++;
        return;
    }
    pthread_cond_broadcast(&barrier->passed);
    while (barrier->round == round) pthread_cond_wait(&barrier->passed, &barrier->lock);
}

static inline void pass_barrier(Barrier *barrier, int threads) {
    if (barrier->in_turns) { pass_in_turn(barrier, threads); return; }
    int round = __atomic_load_n(&barrier->round, __ATOMIC_RELAXED);
    if (__atomic_add_fetch(&barrier->arrived, 1, __ATOMIC_ACQ_REL) == threads) {
        __atomic_store_n(&barrier->arrived, 0, __ATOMIC_RELAXED);
        __atomic_store_n(&barrier->round, round + 1, __ATOMIC_SEQ_CST);
        if (__atomic_load_n(&barrier->sleepers, __ATOMIC_SEQ_CST)) {
            pthread_mutex_lock(&barrier->lock);
            pthread_mutex_unlock(&barrier->lock);
            pthread_cond_broadcast(&barrier->passed);
        }
        return;
    }
    for (int spins = 0; spins < BARRIER_SPINS; spins++) {
        if (__atomic_load_n(&barrier->round, __ATOMIC_ACQUIRE) != round) return;
        relax();
    }
    pthread_mutex_lock(&barrier->lock);
    __atomic_add_fetch(&barrier->sleepers, 1, __ATOMIC_SEQ_CST);
    while (__atomic_load_n(&barrier->round, __ATOMIC_SEQ_CST) == round)
        pthread_cond_wait(&barrier->passed, &barrier->lock);
    __atomic_sub_fetch(&barrier->sleepers, 1, __ATOMIC_SEQ_CST);
    pthread_mutex_unlock(&barrier->lock);
}
