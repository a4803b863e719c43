/* The edges between host threads. They pass through locks that an allocator may hold and through
 * signal handlers, so nothing here locks or calls malloc.
 *
 * Objects are never seen to end, so their clocks lie in a table of fixed size. Those that share a
 * place give each other's edges, which can hide a race but never makes one up. */
#pragma once

#include "race/steps.h"

enum { EDGE_OBJECTS = 1 << 14 };

/* What a thread follows, by its own synchronising and by what it has acquired. Only that thread
 * changes it. */
struct edge_clock {
    _Atomic uint32_t count;
    _Atomic uint64_t version; /* rises with each change */
    struct edge_ticks {
        _Atomic uint64_t guaranteed, possible;
    } chains[RACE_MAX_CHAINS];
};

/* Objects that share their place with no other. */
enum edge_channel { EDGES_OF_ALL_THREADS, EDGES_OF_POOLS, EDGE_CHANNELS };

/* The object is a channel, or any address that stands for a lock, a semaphore or a thread. */
void edges_release(const struct edge_clock *thread, uintptr_t object);
void edges_acquire(struct edge_clock *thread, uintptr_t object);

void edge_clock_copy(struct edge_clock *to, const struct edge_clock *from);
void edge_clock_clear(struct edge_clock *thread);

/* Grows the table, so only one thread may call it at a time. False if memory ran out. */
bool edge_clock_follow(struct edge_clock *thread, const struct race_clock *earlier);

/* A view of a copy in `room`, which has RACE_MAX_CHAINS items. */
struct race_clock edge_clock_read(const struct edge_clock *thread, struct race_ticks *room);
