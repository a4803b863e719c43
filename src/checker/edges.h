/* The edges between host threads. They pass through locks that an allocator may hold and through
 * signal handlers, so nothing here locks or allocates. */
#pragma once

#include "race/steps.h"

/* What a thread follows, by its own synchronising and by what it has acquired. */
struct edge_clock {
    _Atomic uint32_t count;
    _Atomic uint64_t version; /* rises with each change */
    struct edge_ticks {
        _Atomic uint64_t guaranteed, possible;
    } chains[RACE_MAX_CHAINS];
};

/* The object is any address that stands for a lock, a semaphore or a thread. */
void edges_release(const struct edge_clock *thread, const void *object);
void edges_acquire(struct edge_clock *thread, const void *object);

void edge_clock_follow(struct edge_clock *thread, const struct race_clock *earlier);
void edge_clock_clear(struct edge_clock *thread);
